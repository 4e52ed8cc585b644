"""Driving a batch: one press of a trial's Run."""

import asyncio
from contextlib import suppress
from uuid import UUID

from tools_app import fairness
from tools_app.models import Attempt, Batch, Session, Trial
from tools_app.refusal import NotFound
from tools_app.runtime import actions
from tools_app.runtime.database import in_writer
from tools_app.runtime.jobs import Jobs
from tools_app.trials import planning
from tools_app.trials.attempts import report_on


async def start(trial: Trial) -> Batch:
    batch = await in_writer(planning.new_batch, trial)
    await jobs.take_up(batch.id)
    return batch


async def resume(batch: Batch) -> None:
    await in_writer(planning.reopen, batch)
    await jobs.take_up(batch.id)


async def stop(trial: Trial) -> None:
    """Stops the trial's running batch, and its sessions.

    A driver in another process finds its sessions stopped at once, and its lease gone later.
    """
    await jobs.stop(trial.batches.all())
    begun = Session.objects.filter(attempt__batch__trial=trial, attempt__is_done=False)
    unfinished = begun.exclude(status=Session.Status.IDLE).values_list("id", flat=True)
    for session_id in await in_writer(lambda: list(unfinished)):
        with suppress(NotFound):
            await actions.stop(session_id)


async def delete(trial: Trial) -> None:
    await stop(trial)
    await in_writer(trial.delete)


async def _drive(batch_id: UUID, driver: UUID) -> None:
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


jobs = Jobs(Batch, _drive)
