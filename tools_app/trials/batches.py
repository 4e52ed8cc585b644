"""Driving a batch. Progress is all in the database, so any process can take one up where it stopped."""

import asyncio
import logging
import uuid
from contextlib import suppress
from uuid import UUID

from tools_app import fairness, tasks
from tools_app.models import Attempt, Batch, Session, Trial, lease
from tools_app.refusal import NotFound
from tools_app.runtime import actions
from tools_app.runtime.database import in_writer
from tools_app.trials import planning
from tools_app.trials.attempts import report_on

POLL_S = 0.5

logger = logging.getLogger(__name__)

# The batch that each task in this process drives, by the id that it holds its lease under.
_drivers = tasks.Registry[UUID, UUID]()


async def start(trial: Trial) -> Batch:
    batch = await in_writer(planning.new_batch, trial)
    await _take_up(batch.id)
    return batch


async def resume(batch: Batch) -> None:
    await in_writer(planning.reopen, batch)
    await _take_up(batch.id)


async def stop(trial: Trial) -> None:
    """Stops the trial's running batch, and its sessions.

    A driver in another process finds its sessions stopped at once, and its lease gone later.
    """
    running = trial.batches.filter(status=Batch.Status.RUNNING)
    await in_writer(lease.release, running, status=Batch.Status.STOPPED, driver=None)
    await _renew_or_end_ours()
    begun = Session.objects.filter(attempt__batch__trial=trial, attempt__is_done=False)
    unfinished = begun.exclude(status=Session.Status.IDLE).values_list("id", flat=True)
    for session_id in await in_writer(lambda: list(unfinished)):
        with suppress(NotFound):
            await actions.stop(session_id)


async def delete(trial: Trial) -> None:
    await stop(trial)
    await in_writer(trial.delete)


async def finished(batch: Batch) -> None:
    while await in_writer(Batch.objects.filter(id=batch.id, status=Batch.Status.RUNNING).exists):
        ours = [driver for driver, batch_id in _drivers.owners().items() if batch_id == batch.id]
        await (_drivers.wait(ours) if ours else asyncio.sleep(POLL_S))


async def sweep() -> None:
    """Renews the leases of this process's batches, and takes up those of a process that has died."""
    await _renew_or_end_ours()
    lapsed = lease.lapsed(Batch.objects.all()).values_list("id", flat=True)
    for batch_id in await in_writer(lambda: list(lapsed)):
        await _take_up(batch_id)


async def shut_down() -> None:
    """Ends this process's batches and hands them over, so that the next start goes on at once."""
    ours = list(_drivers.owners())
    await _drivers.cancel(ours)
    await in_writer(lease.hand_over, Batch.objects.filter(driver__in=ours))


async def _take_up(batch_id: UUID) -> None:
    driver, running = uuid.uuid4(), Batch.objects.filter(id=batch_id, status=Batch.Status.RUNNING)
    if await in_writer(lease.claim, running, driver=driver):
        _drivers.start(driver, batch_id, _drive(batch_id, driver))


async def _renew_or_end_ours() -> None:
    ours = _drivers.owners()
    await _drivers.cancel(
        [each for each in ours if not await in_writer(lease.renew, Batch.objects.filter(driver=each))]
    )


async def _drive(batch_id: UUID, driver: UUID) -> None:
    try:
        batch = await in_writer(Batch.objects.select_related("trial__workspace").get, id=batch_id)
        fairness.guest.set(batch.trial.workspace.guest_id)
        waiting = iter(await in_writer(lambda: list(batch.attempts.filter(is_done=False))))

        async def work() -> None:
            for attempt in waiting:
                setup, case = batch.plan.setups[attempt.setup], batch.plan.cases[attempt.case]
                still_ours = Attempt.objects.filter(id=attempt.id, batch__driver=driver)
                report = await report_on(attempt, batch.trial.workspace, setup, case, still_ours.exists)
                if not await in_writer(still_ours.update, is_done=True, report=report):
                    return

        async with asyncio.TaskGroup() as workers:
            for _ in range(batch.plan.concurrency):
                workers.create_task(work())
        await in_writer(
            lease.release, Batch.objects.filter(driver=driver), status=Batch.Status.DONE, driver=None
        )
    except Exception:
        logger.exception("A trial's run failed; it goes on when its lease has lapsed")
