"""A traced run as the steps of its session. Where a late span has changed them, they are written again.

A traced session is the one kind whose steps can be rewritten, and `Session.rewrites` tells its pages to reload. A span
is sent when it ends, so spans arrive out of order, and waiting for a trace's last span would show nothing live.
"""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from uuid import UUID

from tools_app.formats.runs.matching.joining import alike_at_start
from tools_app.formats.runs.observer import Observer
from tools_app.loop.conversation import ProposedCall
from tools_app.loop.exchanges import Exchange, ObservedRun
from tools_app.loop.log import Log
from tools_app.loop.memory_journal import MemoryJournal
from tools_app.loop.steps import Step
from tools_app.models import Answer, Note, Ruling, Session
from tools_app.recording.write_batch import WriteBatch
from tools_app.runtime.journal import DatabaseJournal


@dataclass
class TracedSteps:
    batch: WriteBatch
    session: Session
    # From its last final round on.
    log: Log
    # The last step of each exchange's reply, and the step of each call by its id().
    last_seqs: dict[Exchange, int]
    call_seqs: dict[int, int]

    @classmethod
    async def write(
        cls,
        batch: WriteBatch,
        run: ObservedRun,
        stored: DatabaseJournal | None,
        anchor: tuple[Exchange, int] | None,
    ) -> "TracedSteps":
        """Writes a run's steps to its `stored` session, or to a new one.

        The steps up to the `anchor`, an exchange and its last step, are final.
        """
        exchanges, last_seqs = run.exchanges, dict([anchor] if anchor else [])
        final = stored.log.steps[: anchor[1]] if stored and anchor else []
        # Writing goes on from the last final round, so the rounds before it are not gone through again.
        last_round = stored.log.rounds_between(len(final), len(final)) if stored and final else None
        journal = MemoryJournal(last_round) if stored else batch.new_journal()
        writer = Observer(journal, batch.toolsets, max(each.at for each in final) if final else run.started)
        call_seqs = _call_seqs(anchor[0], journal.log) if anchor else {}
        for exchange in exchanges[exchanges.index(anchor[0]) + 1 if anchor else 0 :]:
            if exchange.reply or exchange.failure:
                await writer.add(exchange)
                last_seqs[exchange] = journal.log.last_seq
                call_seqs |= _call_seqs(exchange, journal.log)
            else:
                writer.add_results(exchange.given)  # The other tools may still be running.
        if stored:
            _bring_in_line(batch, stored, final + journal.log.after(len(final)), len(final))
        else:
            assert isinstance(journal, DatabaseJournal)
            batch.keep(stored := journal)
        return cls(batch, stored.session, journal.log, last_seqs, call_seqs)

    def link(self, caller: "TracedSteps", call: ProposedCall | None) -> None:
        """Makes this session a sub-agent's run of `caller`.

        A link by a call stands, even once that call's span is retired.
        """
        link = {"caller_id": caller.session.id, "caller_seq": caller.call_seqs.get(id(call), 0)}
        is_known = (self.session.caller_id, self.session.caller_seq) == tuple(link.values())
        if not is_known and (link["caller_seq"] or not self.session.caller_seq):
            vars(self.session).update(link)
            self.batch.changes[self.session.id] |= link


def _call_seqs(exchange: Exchange, log: Log) -> dict[int, int]:
    return {id(each): call.step.seq for each, call in zip(exchange.calls, log.rounds[-1].calls, strict=False)}


def _bring_in_line(batch: WriteBatch, journal: DatabaseJournal, steps: list[Step], final: int) -> None:
    before = journal.log.steps
    same = final + alike_at_start(before[final:], steps[final:])
    if same < len(before):
        journal = batch.cut(journal, min(same, len(steps) - 1))
        batch.afterwards.append(partial(move_remarks, journal.session.id, before, steps))
    for step in steps[journal.log.last_seq :]:
        journal.add(step)


def move_remarks(session_id: UUID, before: list[Step], now: list[Step]) -> None:
    """Moves notes, rulings and models' answers to where their steps stand after a rewrite."""
    notes = list(Note.objects.filter(session=session_id))
    rulings = list(Ruling.objects.filter(session=session_id))
    answers = list(Answer.objects.filter(session=session_id, seq__gt=0))
    if not (notes or rulings or answers):
        return
    places: dict[int, int] = {}
    for _, start, end, new_start, new_end in SequenceMatcher(None, _gist(before), _gist(now)).get_opcodes():
        places |= {at + 1: min(new_start + at - start + 1, max(new_end, 1)) for at in range(start, end)}
    texts: dict[int, str] = {}
    for note in notes:
        texts[places[note.seq]] = f"{texts.get(places[note.seq], '')}\n\n{note.text}".strip()
    Note.objects.filter(session=session_id).delete()
    Ruling.objects.filter(session=session_id).delete()
    Note.objects.bulk_create(Note(session_id=session_id, seq=seq, text=text) for seq, text in texts.items())
    moved = [
        Ruling(session_id=session_id, seq=places[each.seq], code=each.code, confirms=each.confirms)
        for each in rulings
    ]
    Ruling.objects.bulk_create(moved, ignore_conflicts=True)
    for answer in answers:
        Answer.objects.filter(id=answer.id).update(seq=places.get(answer.seq or 0))


def _gist(steps: list[Step]) -> list[tuple[object, ...]]:
    return [
        tuple(getattr(step, name, None) for name in ("kind", "text", "name", "content")) for step in steps
    ]
