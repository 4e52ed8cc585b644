"""A request for a model's reply: who answers it, what it may cost, and how the answer goes back."""

import json
from collections.abc import Iterable
from contextlib import suppress

from tools_app.apis import DIALECTS
from tools_app.apis.received import EVENT_STREAM, Received
from tools_app.apis.remote import WRONG_SHAPE
from tools_app.apis.scripted import paced
from tools_app.apis.vendor import new_id
from tools_app.formats.runs import joining
from tools_app.formats.runs.writer import Writer
from tools_app.loop.memory_journal import MemoryJournal
from tools_app.loop.ports import Reply, TurnFailure
from tools_app.loop.setup import Setup
from tools_app.models import ChatModel
from tools_app.net.outbound import Download, NetworkFailure
from tools_app.recording import faults, scribe, stand_ins
from tools_app.recording.admission import Line
from tools_app.recording.caller import Caller, HungUp
from tools_app.recording.passage import Passage
from tools_app.recording.refusing import as_refusal, refuse
from tools_app.recording.targets import Target
from tools_app.recording.upstream import Upstream, own_credentials
from tools_app.refusal import Forbidden, Refusal
from tools_app.runtime import budgets
from tools_app.runtime.actions import SERVER_STOPPED
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson

_PLAIN = {"content-type": "application/json"}
_HUNG_UP = "The application hung up before the reply was complete, so the request was cancelled."


async def converse(line: Line, caller: Caller, target: Target, body: bytes) -> None:
    """Whatever becomes of it is recorded, a refusal too."""
    upstream, refusal = None, None
    try:
        if (model := line.model).api in DIALECTS:
            _check_api(model, target, is_lent=bool(line.lender))
            upstream = Upstream(model, caller, is_lent=bool(line.lender))
            if line.lender:
                target, body = _confined(target, body, model, budgets.most_output_tokens(line.lender))
    except Refusal as refused:
        refusal = refused
    credentials = [*own_credentials(caller), *(upstream.saved_credentials if upstream else ())]
    passage = Passage(line.recorder, target, body, caller.headers, credentials)
    await scribe.of(line.recorder).keep_up()
    scribe.of(line.recorder).take(passage)
    conversation = _Conversation(line, caller, passage, upstream)
    try:
        await (conversation.refuse(refusal) if refusal else conversation.run())
    finally:
        passage.end(TurnFailure("interrupted", SERVER_STOPPED))
        scribe.of(line.recorder).wake()


class _Conversation:
    def __init__(self, line: Line, caller: Caller, passage: Passage, upstream: Upstream | None) -> None:
        self.line, self.caller, self.passage, self.upstream = line, caller, passage, upstream
        self.recorder, self.vendor = line.recorder, passage.target.vendor

    async def run(self) -> None:
        if not (room := self.line.lender):
            return await self._answer()
        meter = budgets.Meter(room.id, self.recorder.workspace_id)
        try:
            size = len(self.passage.body) + await self._tokens_kept_by_server()
            await meter.charge(self._answer_and_read, size, budgets.most_output_tokens(room))
        except (Refusal, TurnFailure) as failure:
            if not self.passage.ended:
                await self.refuse(failure)
        return None

    async def refuse(self, cause: Refusal | TurnFailure | NetworkFailure) -> None:
        refusal = as_refusal(cause)
        # A status says that nothing was spent, which is not known once the request has gone out.
        status = None if isinstance(cause, NetworkFailure) else refusal.status
        self.passage.end(TurnFailure(refusal.code, refusal.message, status))
        await refuse(self.caller, refusal)

    async def _answer_and_read(self) -> Reply:
        await self._answer()
        if isinstance(outcome := self.passage.outcome, TurnFailure):
            raise outcome
        return outcome

    async def _answer(self) -> None:
        try:
            async with self.caller.while_connected():
                await (self._relay(self.upstream) if self.upstream else self._stand_in())
        except HungUp:
            self.passage.end(TurnFailure("hung_up", _HUNG_UP))
        except (NetworkFailure, Refusal) as failure:
            await self.refuse(failure)
        else:
            self.passage.end()
            await self.caller.finish()

    async def _relay(self, upstream: Upstream) -> None:
        async with upstream.request(self.passage.target.path, self.passage.body) as download:
            status, headers = download.response.status_code, download.response.headers
            if status in (404, 405) and self.passage.target.api != self.line.model.api:
                raise _not_spoken(self.line.model, self.passage.target, f"Its server answered {status}.")
            if self.recorder.fault and download.response.is_success and await self._offers_tools():
                return await self._relay_whole(upstream, download)
            await self.caller.start(status, upstream.returned_headers(download))
            self.passage.begin_reply(status, headers)
            async for piece in upstream.pieces(download):
                await self._pass_back(piece)
        return None

    async def _relay_whole(self, upstream: Upstream, download: Download) -> None:
        """A fault can be put in only once the whole reply is known."""
        status, headers = download.response.status_code, download.response.headers
        pieces: Iterable[bytes] = [await upstream.whole(download)]
        received = Received(self.vendor.dialect, lambda *_: None, status, headers)
        received.add(b"".join(pieces))
        spoiled = None
        with suppress(TurnFailure, Refusal):
            if spoiled := await faults.spoiled(received.reply(), self.recorder, await self._setup()):
                pieces = await self._spelled(spoiled, received.is_stream)
        await self.caller.start(status, upstream.returned_headers(download, is_respelled=bool(spoiled)))
        self.passage.begin_reply(status, headers)
        for piece in pieces:
            await self._pass_back(piece)

    async def _stand_in(self) -> None:
        model, passage, setup = self.line.model, self.passage, await self._setup()
        reply = await (
            stand_ins.scripted(passage, model.script, setup)
            if model.is_scripted
            else stand_ins.typed(passage)
        )
        for call in reply.calls:
            call.id = new_id(self.vendor.call_prefix)
        reply = await faults.spoiled(reply, self.recorder, setup) or reply
        is_stream = (
            "alt=sse" in self.caller.query if passage.target.is_streamed else await passage.option("stream")
        )
        pieces, headers = await self._spelled(reply, bool(is_stream)), EVENT_STREAM if is_stream else _PLAIN
        await self.caller.start(200, [(name.encode(), value.encode()) for name, value in headers.items()])
        passage.begin_reply(200, headers)
        async for piece in paced(pieces, model.script.delay_ms if model.is_scripted else 0):
            await self._pass_back(piece)

    async def _spelled(self, reply: Reply, is_stream: bool) -> Iterable[bytes]:
        self.passage.spoiled_calls = reply.calls
        name = (await self.passage.sent()).last.preamble.model
        if is_stream:
            return self.vendor.stream(reply, name)
        # Without `alt=sse`, Gemini streams the items of one list.
        is_list = self.passage.target.is_streamed
        return [
            json.dumps(
                list(self.vendor.events(reply, name)) if is_list else self.vendor.whole(reply, name)
            ).encode()
        ]

    async def _pass_back(self, piece: bytes) -> None:
        self.passage.receive(piece)
        await self.caller.send(piece)

    async def _offers_tools(self) -> bool:
        with suppress(Refusal):
            return bool((await self.passage.sent()).last.preamble.tools)
        return False

    async def _setup(self) -> Setup:
        writer = Writer(MemoryJournal(), scribe.of(self.recorder).toolsets)
        return await writer.setup((await self.passage.sent()).last.preamble)

    async def _tokens_kept_by_server(self) -> int:
        """A request that names an earlier response pays for all of that conversation."""
        sent = await self.passage.sent()
        if not sent.clues.previous_response:
            return 0
        journal = await self.passage.until_saved()
        if not self.passage.follows_named_response:
            raise Forbidden(
                "With a lent model, `previous_response_id` must name a response of this recorder."
            )
        answered = joining.last_answered(journal.log)
        usage = answered.response.usage if answered and answered.response else None
        return usage.input_tokens + usage.output_tokens if usage else journal.session.stored_bytes


def _check_api(model: ChatModel, target: Target, is_lent: bool) -> None:
    """A server of one of OpenAI's two APIs may well speak the other, and is asked."""
    may_speak = not is_lent and DIALECTS[model.api].vendor == target.vendor.dialect.vendor
    if target.api != model.api and not may_speak:
        raise _not_spoken(model, target)


def _not_spoken(model: ChatModel, target: Target, evidence: str = "") -> Refusal:
    asked = target.vendor.dialect.label
    parts = (
        f"This request is in {asked}, but the recorder's model, {model.name}, speaks {model.api_label}.",
        evidence,
        f"A recorder does not translate: choose a model that speaks {asked}, or change the application's client.",
    )
    return Refusal(" ".join(filter(None, parts)))


def _confined(target: Target, body: bytes, model: ChatModel, most_tokens: int) -> tuple[Target, bytes]:
    try:
        confined = target.vendor.confined(strict_json.loads(body), model.spec, most_tokens)
    except BadJson as fault:
        raise Refusal(f"The request's body is not JSON: {fault}.") from None
    except WRONG_SHAPE:
        raise Refusal(f"This is not a request of {target.vendor.dialect.label}.") from None
    return target.for_model(model.model), strict_json.dumps(confined).encode()
