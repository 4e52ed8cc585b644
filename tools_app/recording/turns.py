"""Workers take turns at writing a recorder's sessions, so that two never begin the same conversation."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID, uuid4

from django.conf import settings
from django.db.models import Q

from tools_app.models import Recorder
from tools_app.recording.placing import LONGEST_WAIT
from tools_app.refusal import StorageFailure
from tools_app.runtime.database import in_writer
from tools_app.runtime.journal import LEASE

POLL_S = 0.01

_worker = uuid4().hex


@dataclass
class WritingTurn:
    # When the oldest request arrived that is still without a session: in another worker, and in this one.
    unplaced_elsewhere: datetime | None = None
    unplaced_here: datetime | None = None


@asynccontextmanager
async def writing_turn(recorder_id: UUID) -> AsyncIterator[WritingTurn]:
    if not settings.REDIS_URL:
        yield WritingTurn()
        return
    until = None
    while not until:
        until, others = await in_writer(_claim, recorder_id)
        await asyncio.sleep(0 if until else POLL_S)
    turn = WritingTurn(min(map(datetime.fromisoformat, others.values()), default=None))
    try:
        yield turn
    finally:
        unplaced = others | ({_worker: turn.unplaced_here.isoformat()} if turn.unplaced_here else {})
        claimed = Recorder.objects.filter(id=recorder_id, lease_until=until)
        with suppress(StorageFailure):  # The lease then lapses.
            await in_writer(claimed.update, lease_until=None, unplaced=unplaced)


def _claim(recorder_id: UUID) -> tuple[datetime | None, dict[str, str]]:
    """The end of the lease, or None if another worker has it; and what living workers have left unplaced."""
    now, row = datetime.now(UTC), Recorder.objects.filter(id=recorder_id)
    is_claimed = row.filter(Q(lease_until=None) | Q(lease_until__lt=now)).update(lease_until=now + LEASE)
    unplaced = row.values_list("unplaced", flat=True).first()
    if not is_claimed and unplaced is not None:
        return None, {}
    oldest = (now - LONGEST_WAIT).isoformat()
    return now + LEASE, {key: at for key, at in (unplaced or {}).items() if key != _worker and at > oldest}
