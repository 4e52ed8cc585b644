"""The logs of the sessions that this process drove or recorded last, so that their next request need not read them.

A log keeps its encoded history, so a turn also encodes only its new messages. It is used only if the session's
`writer` and `last_seq` are still its own.
"""

import time
from threading import Lock
from typing import NamedTuple
from uuid import UUID

from tools_app import limits
from tools_app.loop.log import Log
from tools_app.loop.setup import Setup
from tools_app.models import ChatModel, Session
from tools_app.models.step_codec import StepCodec

# Of memory. Even the shortest log counts as `LEAST_BYTES`, which bounds their number.
MOST_BYTES, LEAST_BYTES = 256 * limits.MB, 2 * limits.MB
# What a step and a character of its JSON take, roughly.
STEP_BYTES, CHAR_BYTES = 1500, 2
KEPT_S = 300


class CachedSetup(NamedTuple):
    """A session's set-up and model, which hold for as long as its rows are stored the same."""

    stored: object
    setup: Setup
    model: ChatModel


class LoadedLog(NamedTuple):
    """A log in memory, with all that it takes to add to it."""

    log: Log
    codec: StepCodec
    last_request: bytes = b""
    reading: CachedSetup | None = None

    @property
    def size(self) -> int:
        held = len(self.last_request) + sum(len(each.data) for each in self.log.pictures)
        return max(held + len(self.log.steps) * STEP_BYTES + self.codec.chars * CHAR_BYTES, LEAST_BYTES)


class _Kept(NamedTuple):
    loaded: LoadedLog
    # Every commit sets a session's writer, so the log is whole as long as this is still the session's.
    writer: UUID
    size: int
    kept_at: float


# The oldest comes first.
_logs: dict[UUID, _Kept] = {}
_lock = Lock()


def keep(session_id: UUID, writer: UUID, loaded: LoadedLog) -> None:
    """Remembers a session's log, all of which must be saved already. The oldest others make room for it."""
    with _lock:
        _logs.pop(session_id, None)
        total = (size := loaded.size) + sum(each.size for each in _logs.values())
        while _logs and total > MOST_BYTES:
            total -= _logs.pop(next(iter(_logs))).size
        _logs[session_id] = _Kept(loaded, writer, size, time.monotonic())


def take(session: Session) -> LoadedLog | None:
    """Removes and returns a session's log, if it is remembered and still current.

    Only one taker gets it, since they will add steps that may never be saved.
    """
    with _lock:
        kept = _logs.pop(session.id, None)
    if kept and (kept.writer, kept.loaded.log.last_seq) == (session.writer, session.last_seq):
        return kept.loaded
    return None


def forget_old() -> None:
    with _lock:
        for session_id in [key for key, each in _logs.items() if each.kept_at < time.monotonic() - KEPT_S]:
            del _logs[session_id]
