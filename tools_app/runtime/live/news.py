"""Passes a session's news, its latest committed state, to its open pages in this process.

A watcher reads only the latest news, so a slow one delays nobody. Channels' in-memory layer is not used, since it drops
messages past 100.
"""

import asyncio
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from uuid import UUID

from tools_app.loop.log import Log
from tools_app.loop.masking import Mask
from tools_app.loop.ports import Channel
from tools_app.loop.rounds import Totals

Piece = tuple[Channel, str]


@dataclass(eq=False)
class News:
    """A session as of a committed step, and the reply that has been streaming in since."""

    log: Log
    seq: int
    totals: Totals
    mask: Mask
    is_paused: bool
    title: str
    draft: list[Piece] = field(default_factory=list)
    # Rendered once for all the watchers that are equally far behind.
    frames: dict[Hashable, str] = field(default_factory=dict)

    @property
    def turn(self) -> Log:
        return self.log.turn_until(self.seq, self.is_paused)

    def rounds(self, first_seq: int, last_seq: int) -> Log:
        # The run's own log may already hold steps that are not committed.
        end = min(self.log.end_of_round(last_seq), self.seq)
        return self.log.rounds_between(first_seq, end, self.is_paused and end == self.seq)


class Watcher:
    """One open page's subscription to a session: the latest news, and an event that is set when there is more."""

    def __init__(self, news: News | None) -> None:
        self.news = news
        self.woken = asyncio.Event()
        self.must_reread = True
        self.trouble = ""
        self.follows_setup = False

    def pop_must_reread(self) -> bool:
        """True, once, when the session and the viewer's access must be read again, as after a link is revoked."""
        must_reread, self.must_reread = self.must_reread, False
        return must_reread


_watchers: dict[UUID, set[Watcher]] = {}
_in_progress: dict[UUID, News] = {}
_last_published = 0.0


def publish(session_id: UUID, news: News) -> None:
    global _last_published
    _last_published = time.monotonic()
    _in_progress[session_id] = news
    _wake(session_id, news)


def extend_draft(session_id: UUID, news: News, pieces: list[Piece]) -> None:
    news.draft += pieces
    news.frames.clear()
    publish(session_id, news)


def joined(pieces: list[Piece]) -> list[Piece]:
    return [
        (channel, "".join(text for _, text in run)) for channel, run in groupby(pieces, key=itemgetter(0))
    ]


def seconds_since_any() -> float:
    return time.monotonic() - _last_published


def watched() -> list[UUID]:
    return list(_watchers)


def warn(session_id: UUID, trouble: str) -> None:
    """Tell open pages of a storage failure, which cannot itself be saved as a step."""
    for watcher in _watchers.get(session_id, ()):
        watcher.trouble = trouble
        watcher.woken.set()


def conclude(session_id: UUID) -> None:
    _in_progress.pop(session_id, None)


def announce_change(session_id: UUID) -> None:
    """Have watchers look at the database again."""
    _wake(session_id, None)


def announce_setup(session_id: UUID) -> None:
    """Has the watchers that show the set-up read it again.

    Only the owner's pages show it, so an audience is spared a read of the database.
    """
    for watcher in _watchers.get(session_id, ()):
        if watcher.follows_setup:
            watcher.must_reread = True
            watcher.woken.set()


def announce_change_to_all() -> None:
    for session_id in watched():
        announce_change(session_id)


@contextmanager
def watching(*keys: UUID) -> Iterator[Watcher]:
    """Subscribes to a session. A recorder, a room or a guest has no news, but its changes are announced alike."""
    watcher = Watcher(_in_progress.get(keys[0]))
    for key in keys:
        _watchers.setdefault(key, set()).add(watcher)
    try:
        yield watcher
    finally:
        for key in keys:
            _watchers[key].remove(watcher)
            if not _watchers[key]:
                del _watchers[key]


def _wake(session_id: UUID, news: News | None) -> None:
    for watcher in _watchers.get(session_id, ()):
        watcher.news = news
        watcher.must_reread |= news is None
        watcher.woken.set()
