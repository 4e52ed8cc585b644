"""Saves what has passed through each recorder, in the background.

A reply never waits for the database, unless only the session can give it: a failure to record must not fail the
application.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from uuid import UUID

from django.conf import settings

from tools_app import fairness, limits, tasks
from tools_app.formats.runs.toolsets import Toolsets
from tools_app.models import Recorder
from tools_app.recording.capture import Capture
from tools_app.recording.locking import WriteLock, write_lock
from tools_app.recording.matching import LONGEST_WAIT, SessionMatcher
from tools_app.recording.write_batch import WriteBatch
from tools_app.refusal import Refusal, StorageFailure
from tools_app.runtime.journal import DatabaseJournal
from tools_app.runtime.live import news

# What happens within this time after one batch is saved together in the next.
GATHER_S = 0.05
IDLE_S = 60
# How long a request whose session cannot be told for certain waits to be written, since the one before it may not have
# been saved yet: with one worker, and with several.
PATIENCE, PATIENCE_WITH_OTHERS = timedelta(seconds=0.5), timedelta(seconds=1.5)
# With more requests than this still to be written, new ones pause for a moment.
BACKLOG = 200
CLOSING_S = 5

logger = logging.getLogger(__name__)

_queues = tasks.Registry[UUID, "SaveQueue"]()


class SaveQueue:
    """One recorder's captures that are still to be saved, and the task that saves them a batch at a time."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.toolsets = recorder, Toolsets()
        # In the order of their arrival, until their replies are saved.
        self._captures: list[Capture] = []
        self._bytes = 0
        self._traces_being_read = 0
        self._trouble = ""
        self._woken, self._writing = asyncio.Event(), asyncio.Lock()
        self._is_closing = False
        self._task = _queues.start(recorder.id, self, self._work())

    def take(self, capture: Capture) -> None:
        if self._bytes + len(capture.body) > limits.UNSAVED_BYTES:
            capture.settle(None)
            return self.report_trouble(
                "Requests came faster than they could be saved, so some were not recorded."
            )
        self._captures.append(capture)
        self._bytes += len(capture.body)
        return self.wake()

    def wake(self) -> None:
        self._woken.set()

    def report_trouble(self, trouble: str) -> None:
        """Has the recorder's page show the failure of a request that has no session to show it in."""
        self._trouble = trouble
        self.wake()

    async def keep_up(self) -> None:
        if len(self._captures) > BACKLOG and self._writing.locked():
            await asyncio.sleep(GATHER_S)

    @asynccontextmanager
    async def batch(self) -> AsyncIterator[tuple[WriteBatch, WriteLock]]:
        async with self._writing, write_lock(self.recorder.id) as lock:
            try:
                yield WriteBatch(self.recorder, self.toolsets), lock
            finally:
                lock.unplaced_here = next((each.started for each in self._captures if not each.writer), None)

    @contextmanager
    def taking_traces(self) -> Iterator[None]:
        """Counts as writing while traces are read, so that indexing does not begin between an exporter's batches."""
        self._traces_being_read += 1
        try:
            yield
        finally:
            self._traces_being_read -= 1

    async def close(self) -> None:
        self._is_closing = True
        self.wake()
        await asyncio.wait([self._task], timeout=CLOSING_S)
        self._task.cancel()

    @property
    def journals(self) -> list[DatabaseJournal]:
        return [each.journal for each in self._captures if each.journal]

    @property
    def is_writing(self) -> bool:
        return self._writing.locked() or self._woken.is_set() or self._traces_being_read > 0

    async def _work(self) -> None:
        fairness.guest.set(self.recorder.workspace.guest_id)
        while await self._has_work():
            self._woken.clear()
            await self._write_batch()
            await asyncio.sleep(GATHER_S)

    async def _has_work(self) -> bool:
        while not (self._woken.is_set() or any(not each.writer for each in self._captures)):
            if self._is_closing:
                return False
            try:
                await asyncio.wait_for(self._woken.wait(), IDLE_S)
            except TimeoutError:
                if not (self._captures or self.is_writing):
                    return False
        return True

    async def _write_batch(self) -> None:
        written: dict[Capture, DatabaseJournal | None] = {}
        trouble, self._trouble = self._trouble, ""
        try:
            async with self.batch() as (batch, lock):
                batch.trouble = trouble
                await self._write(batch, lock, written)
                await batch.save()
                written = {
                    each: journal if journal and journal.session.id not in batch.lost else None
                    for each, journal in written.items()
                }
        except Exception as error:
            if not isinstance(error, StorageFailure):
                logger.exception("Recorder %s could not save some requests", self.recorder.id)
            self._trouble = "Some requests were passed on, but could not be saved."
            # A session's next request holds its history, and so makes up for them.
            written = dict.fromkeys(
                each for each in self._captures if each in written or not each.journal or each.ended
            )
        for capture, journal in written.items():
            capture.settle(journal)
            if capture.journal and not journal:
                news.conclude(capture.journal.session.id)
        done = {each for each, journal in written.items() if not journal or each.is_answered}
        self._captures = [each for each in self._captures if each not in done]
        self._bytes -= sum(len(each.body) for each in done)

    async def _write(
        self, batch: WriteBatch, lock: WriteLock, written: dict[Capture, DatabaseJournal | None]
    ) -> None:
        matcher = SessionMatcher(batch, held := {journal.session.id for journal in self.journals})
        captures = list(self._captures)
        for capture in captures:
            if capture.journal and capture.ended:
                written[capture] = capture.journal
                await matcher.finish(capture, capture.journal)
        requests = []
        for capture in captures:
            with suppress(Exception):  # It is met again below.
                requests += [] if capture.writer else [await capture.sent()]
        await matcher.look_ahead(requests)
        is_any_unplaced = is_any_under_way = False
        for capture in captures:
            if not capture.writer:
                is_first = (
                    not is_any_unplaced and (lock.unplaced_elsewhere or capture.started) >= capture.started
                )
                may_guess = self._may_guess(capture, is_first, is_any_under_way)
                try:
                    journal = await matcher.place(capture, may_guess)
                except StorageFailure:
                    raise
                except Exception as error:
                    written[capture], batch.trouble = None, _why_unrecorded(error, capture)
                    continue
                if journal:
                    written[capture] = journal
                    held.add(journal.session.id)
                    if capture.ended:
                        await matcher.finish(capture, journal)
                is_any_unplaced |= not journal
            is_any_under_way |= not capture.is_answered

    def _may_guess(self, capture: Capture, is_first_unplaced: bool, is_any_under_way: bool) -> bool:
        """Whether the request before it, if that came this way at all, must have been written by now."""
        patience = PATIENCE_WITH_OTHERS if settings.REDIS_URL else PATIENCE * is_any_under_way
        return (
            self._is_closing or capture.age > LONGEST_WAIT or (is_first_unplaced and capture.age >= patience)
        )


def of(recorder: Recorder) -> SaveQueue:
    queue = _queues.get(recorder.id) or SaveQueue(recorder)
    # It is as it was read for this request, with the workspace's latest marks.
    queue.recorder = recorder
    return queue


def journals_held() -> list[DatabaseJournal]:
    return [journal for queue in _queues.owners().values() for journal in queue.journals]


def is_any_writing() -> bool:
    return any(queue.is_writing for queue in _queues.owners().values())


async def shut_down() -> None:
    await asyncio.gather(*(queue.close() for queue in _queues.owners().values()))


def _why_unrecorded(error: Exception, capture: Capture) -> str:
    if not isinstance(error, Refusal):
        logger.error("Recorder %s could not read a request", capture.recorder.id, exc_info=error)
    reason = error.message if isinstance(error, Refusal) else "The server's console has the details."
    return f"A request was not recorded. {reason}"
