"""Brings a recorder's sessions up to date with spans, in whatever order those come.

New spans are read together with the kept ones that they may belong with, just as a file of them all would be.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from uuid import UUID

from django.db.models import Q

from tools_app import fairness, limits
from tools_app.formats.runs import traces
from tools_app.formats.runs.matching.clues import Sign
from tools_app.formats.runs.matching.points import ending_hash
from tools_app.formats.runs.matching.sent import SentRequest
from tools_app.formats.runs.traces.readings import ReadSpan
from tools_app.formats.runs.traces.spans import Span
from tools_app.loop.exchanges import Exchange, ObservedRun
from tools_app.loop.rounds import Round
from tools_app.models import Recorder, Session
from tools_app.recording import kept_spans, retention
from tools_app.recording.kept_spans import LoadedSpan
from tools_app.recording.save_queues import SaveQueue
from tools_app.recording.signs import digest, relayed_signs
from tools_app.recording.traced_steps import TracedSteps
from tools_app.recording.write_batch import WriteBatch
from tools_app.refusal import Refusal, TooLarge
from tools_app.runtime.database import in_chunks, in_pool
from tools_app.runtime.live import relay

# Beyond one for each span that seeks it, this many more of the sessions with a sign are looked at.
SPARE_CANDIDATES = 3
WRITTEN_AT_ONCE = 32
MOST_SCOPES = 8


async def add(queue: SaveQueue, arrived: list[ReadSpan], faults: list[str]) -> None:
    fairness.guest.set(queue.recorder.workspace.guest_id)
    await queue.flush()
    async with queue.batch() as (batch, _):
        await _disregard_relayed(batch, arrived)
        if new := await in_pool(_unknown, batch.recorder.id, arrived):
            update = _Update(batch, new)
            await update.read_related()
            await update.write()
            batch.trouble = next(iter(faults), "") or batch.trouble or await update.complaint()
            batch.afterwards.append(update.save)
            await batch.save()
            for session_id in update.merged:
                relay.announce_change(session_id)


async def _disregard_relayed(batch: WriteBatch, arrived: list[ReadSpan]) -> None:
    """Empties the spans of requests that have passed through this recorder. Their bytes say more than a span can."""
    sought: dict[ReadSpan, list[int]] = {}
    for each in arrived:
        if each.run:
            signs = partial(relayed_signs, batch.recorder.id, each.run.exchanges[-1], each.clues.response)
            # The application's clock is not ours.
            sought[each] = signs()[1:] or [signs(minutes_off)[0] for minutes_off in (-1, 0, 1)]
    await batch.signs.look_up(sign for some in sought.values() for sign in some)
    for each, some in sought.items():
        each.run = None if any(map(batch.signs.holders, some)) else each.run


def _unknown(recorder_id: UUID, arrived: list[ReadSpan]) -> list[LoadedSpan]:
    """Returns the spans that have not come before. An exporter sends a batch again when its answer is lost."""
    new = {each.row.id: each for each in map(partial(LoadedSpan.new, recorder_id), arrived)}
    known = kept_spans.known(new)
    return [each for key, each in new.items() if key not in known]


@dataclass
class _Signs:
    """The signs of one request's span: those that the request before it would leave, and those that it leaves."""

    sought: list[int]
    left: list[int]
    # What another instrumentation's span of this request has in common with it, even in another trace.
    marks: list[str | bytes]
    scope: int


@dataclass(eq=False)
class _TracedRun:
    run: ObservedRun
    # The spans of each exchange that has any.
    requests: dict[Exchange, list[LoadedSpan]]
    tools: list[LoadedSpan] = field(default_factory=list)
    draft: TracedSteps | None = None

    @property
    def request_spans(self) -> list[LoadedSpan]:
        return [each for twins in self.requests.values() for each in twins]


class _Update:
    def __init__(self, batch: WriteBatch, new: list[LoadedSpan]) -> None:
        self.batch, self.new, self.spans = batch, new, list(new)
        # Sessions that turned out to be the rest of another.
        self.merged: set[UUID] = set()
        self._signs: dict[Span, _Signs] = {}
        # Complaints about spans that no longer hold, since a twin has brought what they lacked.
        self._mended: set[str] = set()

    async def read_related(self) -> None:
        """Loads the kept spans that the new ones may belong with, and opens their sessions.

        Spans find each other in either order: a run also leaves word of the signs that its start sought.
        """
        self._note_signs(self.new)
        scopes = await self._scopes()
        seekers = Counter(
            sign
            for each in self._signs.values()
            for sign in (
                *each.sought,
                *map(_wanted, each.left),
                *self._twin_signs(each, [scope for scope in scopes if scope != each.scope]),
            )
        )
        await self.batch.signs.look_up(seekers)
        sessions = {
            holder.session_id
            for sign, count in seekers.items()
            for holder in self.batch.signs.holders(sign)[: count + SPARE_CANDIDATES]
        }
        own_traces = {each.row.trace for each in self.new}
        earlier = await in_pool(kept_spans.related, self.batch.recorder.id, own_traces, sessions)
        self._note_signs(earlier)
        self.spans += earlier
        await self.batch.open(each.row.session_id for each in earlier if each.row.session_id)

    async def write(self) -> None:
        trace, by_span = (
            traces.Trace(each.read for each in self.spans),
            {each.read.span: each for each in self.spans},
        )
        noted = {note for each in self.spans if each.read.run for note in each.read.run.notes.values()}
        found = [
            _TracedRun(
                run,
                {
                    exchange: [by_span[span] for span in trace.request_spans[exchange]]
                    for exchange in run.exchanges
                    if exchange in trace.request_spans
                },
            )
            for run in await asyncio.to_thread(trace.runs)
        ]
        self._mended = noted - {note for each in found for note in each.run.notes.values()}
        before = {each.row.session_id for run in found for each in run.request_spans if each.row.session_id}
        tools = {key: by_span[span] for key, span in trace.tool_spans.items()}
        # Side by side, so that one run is written while another's calls are validated in the child process.
        for some in in_chunks(self._sessions_for(found), WRITTEN_AT_ONCE):
            await asyncio.gather(*(self._write(run, session_id, tools) for run, session_id in some))
        self.merged = before - {each.row.session_id for run in found for each in run.request_spans}
        written = [run for run in found if run.draft]
        self._link(written)
        self._retire(written)

    async def complaint(self) -> str:
        """Returns a complaint if the new spans hold no request to a model and the recorder has no session yet.

        An application's other spans come all the time, so they matter only until it is known to be set up.
        """
        if bool(self._signs) or await in_pool(self.batch.recorder.sessions.exists):
            return ""
        return traces.no_request_in(each.read.span for each in self.new)

    def save(self) -> None:
        kept_spans.save(self.spans, self.batch.lost)
        if self._signs:
            is_mended = Q(trouble__in=self._mended) | Q(trouble__startswith=traces.NO_REQUEST)
            Recorder.objects.filter(is_mended, id=self.batch.recorder.id).update(trouble="", failed=None)
        if self.merged:
            retention.deletable(Session.objects.filter(id__in=self.merged)).delete()
        workspace = self.batch.recorder.workspace
        if not workspace.is_host and workspace.sessions.count() > (most := limits.GUEST_ROWS["sessions"]):
            raise TooLarge(f"A guest can keep {most:,} sessions. Delete some first.")

    def _note_signs(self, spans: list[LoadedSpan]) -> None:
        for read in (each.read for each in spans):
            if read.run:
                sent, reply = SentRequest(read.run.exchanges, read.clues), read.run.exchanges[-1].reply
                left = sent.signs_when_answered(reply) if reply else sent.signs_when_sent
                left += (
                    [(read.clues.conversation, "response", read.clues.response)]
                    if read.clues.response
                    else []
                )
                last = read.run.exchanges[-1]
                self._signs[read.span] = _Signs(
                    self._digests(lead.sign for lead in sent.leads if lead.kind != "past"),
                    self._digests(left),
                    list(filter(None, [read.clues.response, b"" if last.is_blank else ending_hash(last)])),
                    digest(self.batch.recorder.id, read.span.scope),
                )

    async def _scopes(self) -> list[int]:
        """Returns the recorder's instrumentation scopes, with those of the new spans.

        With only one, no twin is looked for.
        """
        row = Recorder.objects.filter(id=self.batch.recorder.id)
        known = await in_pool(row.values_list("scopes", flat=True).first) or []
        scopes = list(dict.fromkeys([*known, *(each.scope for each in self._signs.values())]))[-MOST_SCOPES:]
        if scopes != known:
            self.batch.afterwards.append(partial(row.update, scopes=scopes))
        return scopes

    def _twin_signs(self, signs: _Signs, scopes: list[int]) -> list[int]:
        return self._digests(("", "twin", mark, scope) for mark in signs.marks for scope in scopes)

    def _digests(self, signs: Iterable[Sign]) -> list[int]:
        return [digest(self.batch.recorder.id, "traced", *sign) for sign in signs]

    def _sessions_for(self, found: list[_TracedRun]) -> list[tuple[_TracedRun, UUID | None]]:
        """Pairs each run with the session that its earliest span was in, unless another run has that.

        None is a new one.
        """
        taken: set[UUID | None] = {None}
        chosen = []
        for run in found:
            spans = sorted(run.request_spans, key=lambda each: not each.row.is_anchor)
            chosen.append(
                next((each.row.session_id for each in spans if each.row.session_id not in taken), None)
            )
            taken.add(chosen[-1])
        return list(zip(found, chosen, strict=True))

    async def _write(self, traced: _TracedRun, session_id: UUID | None, tools: dict[int, LoadedSpan]) -> None:
        stored = await self.batch.journal_of(session_id) if session_id else None
        anchors = (
            (exchange, each.row.seq)
            for exchange, twins in traced.requests.items()
            for each in twins
            if stored and each.row.is_anchor and each.row.session_id == session_id
        )
        try:
            draft = traced.draft = await TracedSteps.write(
                self.batch, traced.run, stored, next(anchors, None)
            )
        except Refusal as refusal:
            self.batch.trouble = f"A trace was not recorded. {refusal.message}"
            return
        for exchange in traced.run.exchanges:
            ran = [tools[id(call)] for call in exchange.calls if id(call) in tools]
            traced.tools += ran
            for each in (*traced.requests.get(exchange, ()), *ran):
                each.row.session_id, each.row.seq = draft.session.id, draft.last_seqs.get(exchange, 0)
        self.batch.signs.replace(draft.session.id, self._signs_left_by(traced))
        if any(each.is_new for each in traced.request_spans):
            self.batch.has_succeeded = True
            self.batch.trouble = next(iter(traced.run.notes.values()), self.batch.trouble)

    def _signs_left_by(self, traced: _TracedRun) -> Iterator[int]:
        """Yields the signs by which later spans find a run.

        They are for twins; and at its start, at its end, and before each request whose own span has not come.
        """
        for own in (self._signs[each.read.span] for each in traced.request_spans):
            yield from self._twin_signs(own, [own.scope])
        signs = {exchange: self._signs[twins[0].read.span] for exchange, twins in traced.requests.items()}
        yield from map(_wanted, next(iter(signs.values())).sought)
        for exchange, following in pairwise([*traced.run.exchanges, None]):
            if exchange in signs and following not in signs:
                yield from signs[exchange].left

    def _link(self, written: list[_TracedRun]) -> None:
        drafts = {each.run.key: each.draft for each in written if each.draft}
        for caller in written:
            for key, call in caller.run.sub_runs.items():
                if caller.draft and key in drafts:
                    drafts[key].link(caller.draft, call)

    def _retire(self, written: list[_TracedRun]) -> None:
        placed = {each for run in written for each in (*run.request_spans, *run.tools)}
        by_trace: defaultdict[int, list[_TracedRun]] = defaultdict(list)
        anchors: dict[UUID | None, Round | None] = {}
        for run in written:
            assert run.draft
            final_seq = kept_spans.retire_earlier(list(run.requests.values()), run.tools)
            anchors[run.draft.session.id] = run.draft.log.round_of(final_seq)
            for trace in {each.row.trace for each in run.request_spans}:
                by_trace[trace].append(run)
        for run in written:
            assert run.draft
            session, peers = run.draft.session, by_trace[run.request_spans[-1].row.trace]
            # A run that waits for a call may go on, however long ago it began.
            is_crowded_out = run in peers[: -kept_spans.MOST_RUNS] and not run.draft.log.open_calls
            callers_anchor = anchors.get(session.caller_id)
            if is_crowded_out or (callers_anchor and 0 < session.caller_seq < callers_anchor.request.seq):
                kept_spans.retire([*run.request_spans, *run.tools])
        others = [each for each in self.spans if each not in placed]
        for each in others:
            runs = by_trace.get(each.row.trace)
            each.row.session_id, each.row.seq = runs[-1].request_spans[0].row.session_id if runs else None, 0
        kept_spans.drop_needless(others, [each for run in written for each in run.request_spans])


def _wanted(sign: int) -> int:
    return ~sign
