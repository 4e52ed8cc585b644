"""Saves what has passed through each recorder, in the background.

A reply never waits for the database, unless only the session can give it: a failure to record must not fail the
application. What cannot be saved now is tried again, and what is given up is counted.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from uuid import UUID

from tools_app import fairness, tasks
from tools_app.formats.runs.toolsets import Toolsets
from tools_app.models import Recorder
from tools_app.recording import other_requests
from tools_app.recording.backlog import Backlog
from tools_app.recording.capture import Capture
from tools_app.recording.locking import WriteLock, write_lock
from tools_app.recording.patience import Attempt, Patience, once
from tools_app.recording.placing import write_captures
from tools_app.recording.write_batch import WriteBatch
from tools_app.refusal import DiskFull, StorageFailure
from tools_app.runtime.journal import DatabaseJournal
from tools_app.runtime.live import news

# What happens within this time after one batch is saved together in the next.
GATHER_S = 0.05
IDLE_S = 60
# With more requests than this still to be written, new ones pause for a moment.
LONG_BACKLOG = 200

logger = logging.getLogger(__name__)

_queues = tasks.Registry[UUID, "SaveQueue"]()


@dataclass
class _Stop:
    """How this process's stop goes."""

    is_forced: bool = False
    # How many requests it had to leave unsaved.
    unsaved: int = 0


stop = _Stop()


class SaveQueue:
    """One recorder's backlog, and the task that saves it a batch at a time."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.toolsets, self.backlog = recorder, Toolsets(), Backlog()
        self._patience = Patience(lambda: news.announce_change(recorder.id))
        self._traces_being_read = 0
        # For the next batch to put in the recorder's row.
        self._trouble, self._unrecorded = "", 0
        self._other_requests: dict[str, int] = {}
        self._woken, self._writing = asyncio.Event(), asyncio.Lock()
        self._is_closing = self._is_behind = False
        self._task = _queues.start(recorder.id, self, self._work())

    async def keep_up(self) -> None:
        """Slows down an application whose requests come faster than they are saved."""
        if len(self.backlog) > LONG_BACKLOG and self._writing.locked():
            await asyncio.sleep(GATHER_S)
        await self.backlog.wait_while(lambda: self.backlog.is_full)

    def take(self, capture: Capture) -> None:
        if self.backlog.is_full:
            capture.settle(None)
            self._give_up(1, "Nothing could be saved for so long that there was no room for more.")
        else:
            self.backlog.put(capture)
            self.wake()

    def take_reply(self, capture: Capture) -> None:
        if capture in self.backlog:
            self.backlog.put(capture)
            self.wake()

    def wake(self) -> None:
        self._woken.set()

    def report_trouble(self, trouble: str) -> None:
        """Has the recorder's page show the failure of a request that has no session to show it in."""
        self._trouble = trouble
        self.wake()

    def count_other(self, method: str, path: str) -> None:
        """Has the recorder's page count a request that belongs in no session."""
        label = other_requests.label(method, path)
        self._other_requests = other_requests.added(self._other_requests, {label: 1})
        self.wake()

    @asynccontextmanager
    async def batch(self, attempt: Attempt = once) -> AsyncIterator[tuple[WriteBatch, WriteLock]]:
        if self._patience.failure:  # An exporter still has its spans, and will send them again.
            raise StorageFailure(self._patience.failure.message)
        async with self._writing, write_lock(self.recorder.id, attempt) as lock:
            try:
                yield WriteBatch(self.recorder, self.toolsets, attempt), lock
            finally:
                lock.unplaced_here = next((each.started for each in self.backlog if not each.writer), None)

    @contextmanager
    def taking_traces(self) -> Iterator[None]:
        """Counts as writing while traces are read, so that indexing does not begin between an exporter's batches."""
        self._traces_being_read += 1
        try:
            yield
        finally:
            self._traces_being_read -= 1

    async def flush(self) -> None:
        """Waits until the requests that have ended by now are saved, unless the database is failing."""
        if ended := [each for each in self.backlog if each.ended]:
            await self.backlog.wait_while(lambda: ended[-1] in self.backlog and not self._patience.failure)

    async def close(self) -> None:
        """Saves the whole backlog, for as long as that makes progress."""
        self._is_closing = True
        self.wake()
        self.backlog.note_progress()
        await self.backlog.wait_while(lambda: not (self._task.done() or stop.is_forced))
        await tasks.cancel([self._task])

    @property
    def journals(self) -> list[DatabaseJournal]:
        return [each.journal for each in self.backlog if each.journal]

    @property
    def stall(self) -> str:
        """Says what waits and why, while the database takes nothing."""
        if not ((failure := self._patience.failure) and self.backlog):
            return ""
        cause = (
            "The server's disk is full."
            if isinstance(failure, DiskFull)
            else "The database is locked or cannot be reached."
        )
        return f"{cause} Requests that wait in memory until they can be saved: {len(self.backlog):,}."

    @property
    def is_writing(self) -> bool:
        return self._writing.locked() or self._woken.is_set() or self._traces_being_read > 0

    async def _work(self) -> None:
        fairness.guest.set(self.recorder.workspace.guest_id)
        try:
            while await self._has_work():
                self._woken.clear()
                await self._write_batch()
                await asyncio.sleep(0 if self._is_behind else GATHER_S)
        finally:
            if unsaved := len(self.backlog) + self._unrecorded:
                stop.unsaved += unsaved
                logger.error(
                    "Requests to the recorder “%s” that could not be saved: %s", self.recorder, unsaved
                )

    async def _has_work(self) -> bool:
        while not (self._woken.is_set() or any(not each.writer for each in self.backlog)):
            if self._is_closing and not self.backlog:
                return False
            try:
                await asyncio.wait_for(self._woken.wait(), IDLE_S)
            except TimeoutError:
                if not (self.backlog or self.is_writing):
                    return False
        return True

    async def _write_batch(self) -> None:
        written: dict[Capture, DatabaseJournal | None] = {}
        captures, unrecorded = self.backlog.next_batch(), self._unrecorded
        self._is_behind = len(captures) < len(self.backlog)
        trouble, self._trouble = self._trouble, ""
        try:
            async with self.batch(self._patience) as (batch, lock):
                batch.trouble, batch.unrecorded = trouble, unrecorded
                batch.other_requests, self._other_requests = self._other_requests, {}
                held = {journal.session.id for journal in self.journals}
                await write_captures(batch, lock, captures, held, written, self._is_closing)
                await batch.save()
                self._unrecorded -= unrecorded
            lost = [each for each, journal in written.items() if journal and journal.session.id in batch.lost]
            reason = (
                "Their session or recorder was deleted, or closed by another worker, before they were saved."
            )
        except Exception:
            logger.exception("Recorder %s could not save some requests", self.recorder.id)
            lost = [each for each in captures if each in written or not each.journal or each.ended]
            reason = "The server's console has the details."
        if lost:
            self._give_up(len(lost), reason)
        self._settle(written | dict.fromkeys(lost))

    def _settle(self, written: dict[Capture, DatabaseJournal | None]) -> None:
        for capture, journal in written.items():
            capture.settle(journal)
            if capture.journal and not journal:
                news.conclude(capture.journal.session.id)
            if journal and not capture.is_answered:
                self.backlog.put(capture)
            else:
                self.backlog.remove(capture)
            self.backlog.note_progress()

    def _give_up(self, count: int, reason: str) -> None:
        trouble = f"Some requests were passed on, but could not be saved. {reason}"
        if not self._unrecorded:
            logger.warning("Recorder “%s”: %s", self.recorder, trouble)
        self._unrecorded += count
        self.report_trouble(trouble)


def of(recorder: Recorder) -> SaveQueue:
    queue = _queues.get(recorder.id) or SaveQueue(recorder)
    # It is as it was read for this request, with the workspace's latest marks.
    queue.recorder = recorder
    return queue


def journals_held() -> list[DatabaseJournal]:
    return [journal for queue in _queues.owners().values() for journal in queue.journals]


def is_any_writing() -> bool:
    return any(queue.is_writing for queue in _queues.owners().values())


def stall_of(recorder_id: UUID) -> str:
    return queue.stall if (queue := _queues.get(recorder_id)) else ""


async def flush(recorder_id: UUID) -> None:
    if queue := _queues.get(recorder_id):
        await queue.flush()


async def shut_down() -> None:
    queues = _queues.owners().values()
    # Only someone who has read the line below can mean it. A launcher may pass one Ctrl+C on as two.
    stop.is_forced = False
    if waiting := sum(len(queue.backlog) for queue in queues):
        logger.warning("Saving recorded requests before stopping: %s to go. Ctrl+C gives them up.", waiting)
    await asyncio.gather(*(queue.close() for queue in queues))
    if waiting and not stop.unsaved:
        logger.warning("Done.")
