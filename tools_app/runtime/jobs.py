"""Driving long jobs whose progress is all in the database, so that any process can take one up where it stopped."""

import asyncio
import logging
import uuid
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar
from uuid import UUID

from django.db.models import QuerySet

from tools_app import tasks
from tools_app.models import lease
from tools_app.models.lease import Job
from tools_app.runtime.database import in_writer

POLL_S = 0.5

J = TypeVar("J", bound=Job)

logger = logging.getLogger(__name__)


class Jobs(Generic[J]):
    """This process's drivers for one table of jobs. `drive` gets a job's id and its own, and does what is left."""

    def __init__(self, table: type[J], drive: Callable[[UUID, UUID], Awaitable[None]]) -> None:
        self._rows, self._drive = table._default_manager, drive
        # The job that each task drives, by the id that it holds its lease under.
        self._drivers = tasks.Registry[UUID, UUID]()

    async def take_up(self, job_id: UUID) -> None:
        driver = uuid.uuid4()
        if await in_writer(lease.claim, self._running(job_id), driver=driver):
            self._drivers.start(driver, job_id, self._run(job_id, driver))

    async def stop(self, rows: QuerySet[J]) -> None:
        """Stops those of the jobs that are running. A driver in another process finds its lease gone."""
        running = rows.filter(status=Job.Status.RUNNING)
        await in_writer(lease.release, running, status=Job.Status.STOPPED, driver=None)
        await self._renew_or_end_ours()

    async def finished(self, job_id: UUID) -> None:
        while await in_writer(self._running(job_id).exists):
            ours = [driver for driver, driven in self._drivers.owners().items() if driven == job_id]
            await (self._drivers.wait(ours) if ours else asyncio.sleep(POLL_S))

    async def sweep(self) -> None:
        """Renews the leases of this process's jobs, and takes up those of a process that has died."""
        await self._renew_or_end_ours()
        lapsed = lease.lapsed(self._rows.all()).values_list("pk", flat=True)
        for job_id in await in_writer(lambda: list(lapsed)):
            await self.take_up(job_id)

    async def shut_down(self) -> None:
        """Ends this process's jobs and hands them over, so that the next start goes on at once."""
        ours = list(self._drivers.owners())
        await self._drivers.cancel(ours)
        await in_writer(lease.hand_over, self._rows.filter(driver__in=ours))

    def _running(self, job_id: UUID) -> QuerySet[J]:
        return self._rows.filter(pk=job_id, status=Job.Status.RUNNING)

    async def _renew_or_end_ours(self) -> None:
        ours = self._drivers.owners()
        await self._drivers.cancel(
            [each for each in ours if not await in_writer(lease.renew, self._rows.filter(driver=each))]
        )

    async def _run(self, job_id: UUID, driver: UUID) -> None:
        try:
            await self._drive(job_id, driver)
            await in_writer(
                lease.release, self._rows.filter(driver=driver), status=Job.Status.DONE, driver=None
            )
        except Exception:
            logger.exception(
                "%s %s failed; it goes on when its lease has lapsed", self._rows.model.__name__, job_id
            )
