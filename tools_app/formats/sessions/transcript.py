"""A run from someone's own application as a session."""

from tools_app import limits
from tools_app.formats import runs
from tools_app.formats.runs import kept_bodies
from tools_app.formats.runs.observer import Observer
from tools_app.formats.runs.toolsets import Toolsets
from tools_app.formats.sessions.consistency import closed
from tools_app.formats.sessions.saved import SavedSession
from tools_app.formats.text.records import Record
from tools_app.loop.conversation import UserInput
from tools_app.loop.exchanges import ObservedRun
from tools_app.loop.memory_journal import MemoryJournal
from tools_app.refusal import Refusal


async def read_with_sub_runs(found: list[Record]) -> list[SavedSession]:
    """Reads records of one conversation. Returns its session, and then those of the runs that it began."""
    read = runs.read(found, refuse, joins_repeats=True)
    begun = {key for run in read for key in run.sub_runs}
    main = [run for run in read if run.key not in begun]
    if not main:
        raise Refusal(runs.NO_TRANSCRIPT)
    if len(main) > 1:
        raise Refusal(
            f"These requests are not all of one conversation, but of {len(main):,}. "
            "Import them on the Sessions page, or with ?many=true."
        )
    toolsets = Toolsets()
    return [await as_session(run, toolsets) for run in sorted(read, key=lambda run: run is not main[0])]


def refuse(record: Record, refusal: Refusal) -> None:
    raise type(refusal)(f"{record.place}: {refusal.message}" if record.place else refusal.message)


async def as_session(run: ObservedRun, toolsets: Toolsets) -> SavedSession:
    writer = Observer(MemoryJournal(), toolsets, run.started)
    for exchange in run.exchanges:
        await writer.add(exchange)
    writer.close_round()
    log, setup = closed(writer.journal.log), await writer.setup(run.exchanges[-1].preamble)
    proposed = (id(call) for exchange in run.exchanges for call in exchange.calls)
    seqs = dict(zip(proposed, (call.step.seq for call in log.calls.values()), strict=True))
    said = (given.text for each in run.exchanges for given in each.given if isinstance(given, UserInput))
    notes = "\n".join((run.notes | writer.notes).values()).replace("\0", "")[: limits.NOTE_CHARS]
    return SavedSession(
        log.steps,
        setup,
        title=run.title or next((text for text in said if not text.startswith("/")), ""),
        notes={1: notes} if notes else {},
        wires=kept_bodies.packed(run, log),
        key=run.key,
        sub_runs={key: seqs.get(id(call), 0) for key, call in run.sub_runs.items()},
        aliases=run.aliases,
        created=run.started,
    )
