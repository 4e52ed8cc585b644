"""The parts of a log that are not its conversation: turns that were undone, and those that a fork copied."""

from collections.abc import Iterator

from tools_app.apis.reading.transcript import Transcript
from tools_app.loop.conversation import Result, UserInput
from tools_app.loop.exchanges import Exchange, ObservedRun

INHERITED = "[The history that this conversation was forked from]"


def note_undone(transcript: Transcript, place: str) -> None:
    transcript.note(f"undone {place}", f"{place} begins turns that were rewound. They are left out.")


def fold_inherited(transcript: Transcript) -> None:
    """Turns all that has been read into context. Its calls and tokens count in the session that it was copied from."""
    exchanges = transcript.take_exchanges()
    transcript.run.sub_runs.clear()
    transcript.inject("\n\n".join([INHERITED, *(text for each in exchanges for text in _texts_in(each))]))
    for each in exchanges:
        for what in [*each.unseen, *("a picture" for given in each.given if given.pictures)]:
            transcript.hide(what)


def finish(transcript: Transcript) -> ObservedRun:
    """The run, without the context at the end of its log. No request is known to have held that."""
    transcript.pending.context.clear()
    run = transcript.finish()
    # A log that opens with results goes on from another file, which has their calls.
    for given in run.exchanges[0].given if run.exchanges else ():
        if not isinstance(given, Result):
            break
        given.call_unseen = True
    return run


def _texts_in(exchange: Exchange) -> Iterator[str]:
    for given in exchange.given:
        yield f"User: {given.text}" if isinstance(given, UserInput) else f"Result: {given.content}"
    yield from exchange.context
    if exchange.reply and exchange.reply.text:
        yield f"Model: {exchange.reply.text}"
    yield from (f"Call: {call.name} {call.arguments}" for call in exchange.calls)
