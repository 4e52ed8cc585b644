"""Writes down what has passed through a recorder, apart from the requests, which never wait for it to succeed."""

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
from tools_app.recording.ledger import Ledger
from tools_app.recording.passage import Passage
from tools_app.recording.placing import LONGEST_WAIT, Placer
from tools_app.recording.turns import WritingTurn, writing_turn
from tools_app.refusal import Refusal, StorageFailure
from tools_app.runtime.journal import DatabaseJournal
from tools_app.runtime.live import news

# What happens within this time after one batch is saved together in the next.
GATHER_S = 0.05
IDLE_S = 60
# How long a request waits for the one before it to be written: by this worker, and by another.
PATIENCE, PATIENCE_WITH_OTHERS = timedelta(seconds=0.5), timedelta(seconds=1.5)
# With more requests than this still to be written, new ones pause for a moment.
BACKLOG = 200
LAST_WORDS_S = 5

logger = logging.getLogger(__name__)

_scribes = tasks.Registry[UUID, "Scribe"]()


class Scribe:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.toolsets = recorder, Toolsets()
        # In the order of their arrival, until their replies are saved.
        self._passages: list[Passage] = []
        self._bytes = 0
        self._traces_in_hand = 0
        self._trouble = ""
        self._woken, self._pen = asyncio.Event(), asyncio.Lock()
        self._is_closing = False
        self._task = _scribes.start(recorder.id, self, self._work())

    def take(self, passage: Passage) -> None:
        if self._bytes + len(passage.body) > limits.UNSAVED_BYTES:
            passage.settle(None)
            return self.complain("Requests came faster than they could be saved, so some were not recorded.")
        self._passages.append(passage)
        self._bytes += len(passage.body)
        return self.wake()

    def wake(self) -> None:
        self._woken.set()

    def complain(self, trouble: str) -> None:
        """Of a request that has no session to show it in."""
        self._trouble = trouble
        self.wake()

    async def keep_up(self) -> None:
        if len(self._passages) > BACKLOG and self._pen.locked():
            await asyncio.sleep(GATHER_S)

    @asynccontextmanager
    async def ledger(self) -> AsyncIterator[tuple[Ledger, WritingTurn]]:
        async with self._pen, writing_turn(self.recorder.id) as turn:
            try:
                yield Ledger(self.recorder, self.toolsets), turn
            finally:
                turn.unplaced_here = next((each.started for each in self._passages if not each.writer), None)

    @contextmanager
    def taking_traces(self) -> Iterator[None]:
        """Reading them counts as writing, so that indexing does not begin between an exporter's batches."""
        self._traces_in_hand += 1
        try:
            yield
        finally:
            self._traces_in_hand -= 1

    async def close(self) -> None:
        self._is_closing = True
        self.wake()
        await asyncio.wait([self._task], timeout=LAST_WORDS_S)
        self._task.cancel()

    @property
    def journals(self) -> list[DatabaseJournal]:
        return [each.journal for each in self._passages if each.journal]

    @property
    def is_writing(self) -> bool:
        return self._pen.locked() or self._woken.is_set() or self._traces_in_hand > 0

    async def _work(self) -> None:
        fairness.guest.set(self.recorder.workspace.guest_id)
        while await self._has_work():
            self._woken.clear()
            await self._write_batch()
            await asyncio.sleep(GATHER_S)

    async def _has_work(self) -> bool:
        while not (self._woken.is_set() or any(not each.writer for each in self._passages)):
            if self._is_closing:
                return False
            try:
                await asyncio.wait_for(self._woken.wait(), IDLE_S)
            except TimeoutError:
                if not (self._passages or self.is_writing):
                    return False
        return True

    async def _write_batch(self) -> None:
        written: dict[Passage, DatabaseJournal | None] = {}
        trouble, self._trouble = self._trouble, ""
        try:
            async with self.ledger() as (ledger, turn):
                ledger.trouble = trouble
                await self._write(ledger, turn, written)
                await ledger.save()
                written = {
                    each: journal if journal and journal.session.id not in ledger.lost else None
                    for each, journal in written.items()
                }
        except Exception as error:
            if not isinstance(error, StorageFailure):
                logger.exception("Recorder %s could not save some requests", self.recorder.id)
            self._trouble = "Some requests were passed on, but could not be saved."
            # A session's next request holds its history, and so makes up for them.
            written = dict.fromkeys(
                each for each in self._passages if each in written or not each.journal or each.ended
            )
        for passage, journal in written.items():
            passage.settle(journal)
            if passage.journal and not journal:
                news.conclude(passage.journal.session.id)
        done = {each for each, journal in written.items() if not journal or each.is_answered}
        self._passages = [each for each in self._passages if each not in done]
        self._bytes -= sum(len(each.body) for each in done)

    async def _write(
        self, ledger: Ledger, turn: WritingTurn, written: dict[Passage, DatabaseJournal | None]
    ) -> None:
        placer = Placer(ledger, held := {journal.session.id for journal in self.journals})
        passages = list(self._passages)
        for passage in passages:
            if passage.journal and passage.ended:
                written[passage] = passage.journal
                await placer.finish(passage, passage.journal)
        requests = []
        for passage in passages:
            with suppress(Exception):  # It is met again below.
                requests += [] if passage.writer else [await passage.sent()]
        await placer.look_ahead(requests)
        is_any_unplaced = is_any_under_way = False
        for passage in passages:
            if not passage.writer:
                is_first = (
                    not is_any_unplaced and (turn.unplaced_elsewhere or passage.started) >= passage.started
                )
                may_guess = self._may_guess(passage, is_first, is_any_under_way)
                try:
                    journal = await placer.place(passage, may_guess)
                except StorageFailure:
                    raise
                except Exception as error:
                    written[passage], ledger.trouble = None, _why_unrecorded(error, passage)
                    continue
                if journal:
                    written[passage] = journal
                    held.add(journal.session.id)
                    if passage.ended:
                        await placer.finish(passage, journal)
                is_any_unplaced |= not journal
            is_any_under_way |= not passage.is_answered

    def _may_guess(self, passage: Passage, is_first_unplaced: bool, is_any_under_way: bool) -> bool:
        """Whether the request before it, if that came this way at all, must have been written by now."""
        patience = PATIENCE_WITH_OTHERS if settings.REDIS_URL else PATIENCE * is_any_under_way
        return (
            self._is_closing or passage.age > LONGEST_WAIT or (is_first_unplaced and passage.age >= patience)
        )


def of(recorder: Recorder) -> Scribe:
    scribe = _scribes.get(recorder.id) or Scribe(recorder)
    # It is as it was read for this request, with the workspace's latest marks.
    scribe.recorder = recorder
    return scribe


def journals_held() -> list[DatabaseJournal]:
    return [journal for scribe in _scribes.owners().values() for journal in scribe.journals]


def is_any_writing() -> bool:
    return any(scribe.is_writing for scribe in _scribes.owners().values())


async def shut_down() -> None:
    await asyncio.gather(*(scribe.close() for scribe in _scribes.owners().values()))


def _why_unrecorded(error: Exception, passage: Passage) -> str:
    if not isinstance(error, Refusal):
        logger.error("Recorder %s could not read a request", passage.recorder.id, exc_info=error)
    reason = error.message if isinstance(error, Refusal) else "The server's console has the details."
    return f"A request was not recorded. {reason}"
