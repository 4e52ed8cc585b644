"""Keeps the requests in a file that could be sent as they stand, so that a rerun can send them again."""

from contextlib import suppress

from tools_app.apis.amending.edits import NotAmendable
from tools_app.apis.amending.requests import amender_of
from tools_app.apis.reading import values
from tools_app.apis.remote import WRONG_SHAPE
from tools_app.apis.vendor import only
from tools_app.formats.runs.bodies import RequestBody, begin
from tools_app.loop import wire
from tools_app.loop.credentials import credentials_in
from tools_app.loop.exchanges import Exchange, ObservedRun
from tools_app.loop.log import Log
from tools_app.loop.steps import Unfinished
from tools_app.schema.strict_json import JsonObject, dumps


def keep(request: RequestBody, last: Exchange) -> None:
    """Gives the exchange its body, if that is in one API's own shape and has no credential outside its history.

    Only that API's fields are kept. A reply at the end of the history is the exchange's own, and is taken off.
    """
    with suppress(NotAmendable, *WRONG_SHAPE):
        amender = amender_of(last.preamble.api, dict(request.body))
        amender.body = body = only(request.body, amender.request_keys)
        key = amender.dialect.history_key
        if not (amender.is_sendable() and _says_the_same(body, request.body, key)):
            return
        if credentials_in(dumps({name: value for name, value in body.items() if name != key})):
            return
        if last.reply and not request.response:
            amender.entries = list(amender.entries)
            while amender.is_reply(amender.entries[-1]):
                amender.entries.pop()
            body = amender.finish()
        last.wire = dumps(body).encode()


def packed(run: ObservedRun, log: Log) -> dict[int, bytes]:
    """The run's bodies as they are stored. A last request that got no reply has no step, so the closing one has it."""
    asked = [each for each in run.exchanges if each.reply or each.failure]
    wires, previous, pictures = {}, b"", {each.id for each in log.pictures}
    for exchange, round_ in zip(asked, log.rounds, strict=False):
        if exchange.wire and len(asked) == len(log.rounds):
            body = wire.without_pictures(exchange.wire, pictures)
            wires[round_.request.seq], previous = wire.pack_request(previous, body), body
    if (last := run.exchanges[-1]).wire and last not in asked and isinstance(log.steps[-1], Unfinished):
        wires[log.last_seq] = wire.pack_response(wire.without_pictures(last.wire, pictures))
    return wires


def _says_the_same(kept: JsonObject, whole: JsonObject, history_key: str) -> bool:
    """Whether the fields that were left out hold nothing that we read, as a library's own spelling would."""
    if kept.keys() == whole.keys() or values.options_in(kept) != values.options_in(whole):
        return kept.keys() == whole.keys()
    ours, theirs = (begin(each | {history_key: []}).preamble for each in (kept, whole))
    return (ours.system, ours.tools) == (theirs.system, theirs.tools)
