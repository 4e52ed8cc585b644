"""Workers take turns at writing a recorder's sessions, so that two never begin the same conversation."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID, uuid4

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from tools_app import tasks
from tools_app.models import Recorder, lease
from tools_app.recording.matching import LONGEST_WAIT
from tools_app.recording.patience import Attempt
from tools_app.refusal import StorageFailure
from tools_app.runtime.database import in_writer

POLL_S = 0.01
RENEWAL_S = lease.TERM.total_seconds() / 4

_worker = uuid4().hex


@dataclass
class WriteLock:
    """What the holder of a recorder's lease learns from other workers, and leaves for them."""

    # When the oldest request arrived that is still without a session: in another worker, and in this one.
    unplaced_elsewhere: datetime | None = None
    unplaced_here: datetime | None = None


@asynccontextmanager
async def write_lock(recorder_id: UUID, attempt: Attempt) -> AsyncIterator[WriteLock]:
    if not settings.REDIS_URL:
        yield WriteLock()
        return
    until = None
    while not until:
        until, others = await attempt(lambda: in_writer(_claim, recorder_id))
        await asyncio.sleep(0 if until else POLL_S)
    held = _HeldLease(recorder_id, until)
    lock = WriteLock(min(map(datetime.fromisoformat, others.values()), default=None))
    renewing = tasks.start(held.keep_renewed())
    try:
        yield lock
    finally:
        renewing.cancel()
        unplaced = others | ({_worker: lock.unplaced_here.isoformat()} if lock.unplaced_here else {})
        with suppress(StorageFailure):  # The lease then lapses.
            await in_writer(held.release, unplaced)


@dataclass
class _HeldLease:
    """A recorder's lease. Its end tells it from another worker's, so only the writing thread reads or changes that."""

    recorder_id: UUID
    until: datetime

    async def keep_renewed(self) -> None:
        while True:
            await asyncio.sleep(RENEWAL_S)
            with suppress(StorageFailure):
                await in_writer(self._renew)

    def release(self, unplaced: dict[str, str]) -> None:
        lease.release(self._row, unplaced=unplaced)

    @property
    def _row(self) -> QuerySet[Recorder]:
        return Recorder.objects.filter(id=self.recorder_id, lease_until=self.until)

    def _renew(self) -> None:
        if self._row.update(lease_until=(until := lease.expiry())):
            self.until = until


def _claim(recorder_id: UUID) -> tuple[datetime | None, dict[str, str]]:
    """Tries to take a recorder's lease.

    Returns the lease's end, or None if another worker has it; and for each other living worker, when its oldest request
    without a session arrived.
    """
    row = Recorder.objects.filter(id=recorder_id)
    until = lease.claim(row)
    if (unplaced := row.values_list("unplaced", flat=True).first()) is None:
        return lease.expiry(), {}  # The recorder has been deleted, so there is nobody to wait for.
    oldest = (timezone.now() - LONGEST_WAIT).isoformat()
    return until, {key: at for key, at in unplaced.items() if key != _worker and at > oldest}
