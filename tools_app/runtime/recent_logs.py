"""The logs of the sessions that this process drove last, so that their next turn need not read them again.

A log keeps its encoded history, so that turn also encodes only its new messages. It is used only if the session's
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

# A log takes up to ten times its stored size in memory.
MOST_LOGS, MOST_STORED_BYTES = 64, 16 * limits.MB
KEPT_S = 300


class CachedSetup(NamedTuple):
    """A session's set-up and model, which hold for as long as its rows are stored the same."""

    stored: object
    setup: Setup
    model: ChatModel


class RecentLog(NamedTuple):
    log: Log
    last_request: bytes
    reading: CachedSetup | None
    # Every commit sets a session's writer, so the log is whole as long as this is still the session's.
    writer: UUID
    stored_bytes: int
    kept_at: float


# The oldest comes first.
_logs: dict[UUID, RecentLog] = {}
_lock = Lock()


def keep(session: Session, log: Log, last_request: bytes, reading: CachedSetup | None, writer: UUID) -> None:
    """Remembers a session's log, unless it is too large or has pictures. All of `log` must be saved already."""
    if log.pictures or session.stored_bytes > MOST_STORED_BYTES:
        return
    with _lock:
        _logs[session.id] = RecentLog(
            log, last_request, reading, writer, session.stored_bytes, time.monotonic()
        )
        while len(_logs) > MOST_LOGS or sum(each.stored_bytes for each in _logs.values()) > MOST_STORED_BYTES:
            del _logs[next(iter(_logs))]


def take(session: Session) -> RecentLog | None:
    """Removes and returns a session's log, if it is remembered and still current.

    Only one taker gets it, since they will add steps that may never be saved.
    """
    with _lock:
        recent = _logs.pop(session.id, None)
    is_current = recent and (recent.writer, recent.log.last_seq) == (session.writer, session.last_seq)
    return recent if is_current else None


def forget_old() -> None:
    with _lock:
        for session_id in [key for key, each in _logs.items() if each.kept_at < time.monotonic() - KEPT_S]:
            del _logs[session_id]
