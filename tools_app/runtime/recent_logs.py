"""The logs of the sessions that this process drove or recorded last, so that their next request need not read them.

A log keeps its encoded history, so a turn also encodes only its new messages. A log only grows, so
it stays of use when another worker has added to it, until the session is rewritten.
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
# The rest of a log is read in the thread that commits, so it must be short.
MOST_STEPS_BEHIND = 100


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
    rewrites: int
    size: int
    kept_at: float


# The oldest comes first.
_logs: dict[UUID, _Kept] = {}
_lock = Lock()


def keep(session: Session, loaded: LoadedLog) -> None:
    """Remembers a session's log, all of which must be saved already. The oldest others make room for it."""
    with _lock:
        _logs.pop(session.id, None)
        total = (size := loaded.size) + sum(each.size for each in _logs.values())
        while _logs and total > MOST_BYTES:
            total -= _logs.pop(next(iter(_logs))).size
        _logs[session.id] = _Kept(loaded, session.rewrites, size, time.monotonic())


def take(session: Session) -> LoadedLog | None:
    """Removes and returns a session's log, if it is remembered. It may lack the latest steps.

    Only one taker gets it, since they will add steps that may never be saved.
    """
    with _lock:
        kept = _logs.pop(session.id, None)
    if not kept or kept.rewrites != session.rewrites:
        return None
    return kept.loaded if 0 <= session.last_seq - kept.loaded.log.last_seq <= MOST_STEPS_BEHIND else None


def forget_old() -> None:
    with _lock:
        for session_id in [key for key, each in _logs.items() if each.kept_at < time.monotonic() - KEPT_S]:
            del _logs[session_id]
