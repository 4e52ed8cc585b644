"""A request for a model's reply: who answers it, what it may cost, and how the answer goes back."""

import asyncio
import json
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from tools_app.apis import DIALECTS, azure
from tools_app.apis.reading import offered_tools
from tools_app.apis.received import EVENT_STREAM, ReceivedReply
from tools_app.apis.scripted import paced
from tools_app.apis.vendor import new_id
from tools_app.formats.runs.observer import Observer
from tools_app.loop.conversation import Reply
from tools_app.loop.memory_journal import MemoryJournal
from tools_app.loop.ports import TurnFailure
from tools_app.loop.setup import Setup
from tools_app.models import ChatModel
from tools_app.net.outbound import Download, NetworkFailure
from tools_app.recording import faults, request_bodies, save_queues, stand_ins
from tools_app.recording.admission import AdmittedRecorder
from tools_app.recording.capture import Capture
from tools_app.recording.downstream import Downstream, HungUp
from tools_app.recording.endpoints import Endpoint
from tools_app.recording.errors import as_refusal, refuse
from tools_app.recording.upstream import Upstream, own_credentials
from tools_app.recording.usage_filter import UsageFilter
from tools_app.refusal import Forbidden, Refusal
from tools_app.runtime import budgets
from tools_app.runtime.actions import SERVER_STOPPED

_PLAIN = {"content-type": "application/json"}
_HUNG_UP = "The application hung up before the reply was complete, so the request was cancelled."


async def converse(
    admitted: AdmittedRecorder, downstream: Downstream, endpoint: Endpoint, body: bytes
) -> None:
    """Relays or answers one request for a model's reply. Whatever becomes of it is recorded, a refusal too."""
    upstream, refusal, usage_filter, headers = None, None, None, downstream.headers
    unpacked = partial(request_bodies.unpacked, body, headers, admitted.recorder)
    if (deployment := azure.deployment_in(downstream.path)) and not admitted.lender:
        with suppress(Refusal):  # It is passed on all the same, and the capture meets the fault again.
            is_named = await asyncio.to_thread(request_bodies.names_a_model, await unpacked())
            endpoint = endpoint if is_named else endpoint.under_name(deployment)
    try:
        if (model := admitted.model).api in DIALECTS:
            _check_api(model, endpoint, is_lent=bool(admitted.lender))
            upstream = Upstream(model, downstream, is_lent=bool(admitted.lender))
            if admitted.lender:
                endpoint, most_tokens = (
                    endpoint.for_model(model.model),
                    budgets.most_output_tokens(admitted.lender),
                )
                body, usage_filter = request_bodies.confined(endpoint, await unpacked(), model, most_tokens)
                headers = headers | {"content-encoding": "identity"}
    except Refusal as refused:
        refusal = refused
    credentials = [*own_credentials(downstream), *(upstream.saved_credentials if upstream else ())]
    await save_queues.of(admitted.recorder).keep_up()
    capture = Capture(admitted.recorder, endpoint, body, headers, credentials)
    save_queues.of(admitted.recorder).take(capture)
    conversation = _Conversation(admitted, downstream, capture, upstream, usage_filter)
    try:
        await (conversation.refuse(refusal) if refusal else conversation.run())
    finally:
        capture.end(TurnFailure("interrupted", SERVER_STOPPED))
        save_queues.of(admitted.recorder).take_reply(capture)


class _Conversation:
    def __init__(
        self,
        admitted: AdmittedRecorder,
        downstream: Downstream,
        capture: Capture,
        upstream: Upstream | None,
        usage_filter: UsageFilter | None,
    ) -> None:
        self.admitted, self.downstream, self.capture, self.upstream = admitted, downstream, capture, upstream
        self.recorder, self.vendor, self.usage_filter = (
            admitted.recorder,
            capture.endpoint.vendor,
            usage_filter,
        )

    async def run(self) -> None:
        if not (room := self.admitted.lender):
            return await self._answer()
        meter = budgets.Meter(room.id, self.recorder.workspace_id)
        try:
            size = len(self.capture.body) + await self._tokens_kept_by_server()
            await meter.charge(self._answer_and_read, size, budgets.most_output_tokens(room))
        except (Refusal, TurnFailure) as failure:
            if not self.capture.ended:
                await self.refuse(failure)
        return None

    async def refuse(self, cause: Refusal | TurnFailure | NetworkFailure) -> None:
        refusal = as_refusal(cause)
        # A status says that nothing was spent, which is not known once the request has gone out.
        status = None if isinstance(cause, NetworkFailure) else refusal.status
        self.capture.end(TurnFailure(refusal.code, refusal.message, status))
        await refuse(self.downstream, refusal)

    async def _answer_and_read(self) -> Reply:
        await self._answer()
        if isinstance(outcome := self.capture.outcome, TurnFailure):
            raise outcome
        return outcome

    async def _answer(self) -> None:
        try:
            async with self.downstream.while_connected():
                await (self._relay(self.upstream) if self.upstream else self._stand_in())
        except HungUp:
            self.capture.end(TurnFailure("hung_up", _HUNG_UP))
        except (NetworkFailure, Refusal) as failure:
            await self.refuse(failure)
        else:
            self.capture.end()
            await self.downstream.finish(self.usage_filter.rest if self.usage_filter else b"")

    async def _relay(self, upstream: Upstream) -> None:
        async with upstream.request(self.capture.endpoint.path, self.capture.body) as download:
            status, headers = download.response.status_code, download.response.headers
            is_other_api = self.capture.endpoint.api != self.admitted.model.api
            if status in (404, 405) and is_other_api:
                return await self._relay_not_found(upstream, download)
            if self.recorder.fault and download.response.is_success and await self._offers_tools():
                return await self._relay_whole(upstream, download)
            await self.downstream.start(
                status, upstream.returned_headers(download, is_respelled=bool(self.usage_filter))
            )
            self.capture.begin_reply(status, headers)
            async for piece in upstream.pieces(download):
                await self._pass_back(piece)
        return None

    async def _relay_not_found(self, upstream: Upstream, download: Download) -> None:
        """Passes back a server's own error, as for an unknown model. A bare 404 means that it lacks this API."""
        status, body = download.response.status_code, await upstream.whole(download)
        if b'"error"' not in body:
            raise _not_spoken(self.admitted.model, self.capture.endpoint, f"Its server answered {status}.")
        await self.downstream.start(status, upstream.returned_headers(download))
        self.capture.begin_reply(status, download.response.headers)
        await self._pass_back(body)

    async def _relay_whole(self, upstream: Upstream, download: Download) -> None:
        """Reads the server's whole reply, puts the recorder's fault in, and passes it back.

        A fault can be put in only once the whole reply is known.
        """
        status, headers = download.response.status_code, download.response.headers
        pieces: Iterable[bytes] = [await upstream.whole(download)]
        received = ReceivedReply(self.vendor.dialect, lambda *_: None, status, headers)
        received.add(b"".join(pieces))
        spoiled = None
        with suppress(TurnFailure, Refusal):
            if spoiled := await faults.with_fault(received.reply(), self.recorder, await self._setup()):
                pieces = await self._spelled(spoiled, received.is_stream)
        await self.downstream.start(
            status, upstream.returned_headers(download, is_respelled=bool(spoiled or self.usage_filter))
        )
        self.capture.begin_reply(status, headers)
        for piece in pieces:
            await self._pass_back(piece)

    async def _stand_in(self) -> None:
        model, capture, setup = self.admitted.model, self.capture, await self._setup()
        reply = await (
            stand_ins.scripted(capture, model.script, setup)
            if model.is_scripted
            else stand_ins.typed(capture)
        )
        for call in reply.calls:
            call.id = new_id(self.vendor.call_prefix)
        reply = await faults.with_fault(reply, self.recorder, setup) or reply
        if reply.calls:
            reply = self.vendor.as_offered(
                reply, offered_tools.by_name((await capture.sent()).last.preamble.tools)
            )
        is_stream = (
            "alt=sse" in self.downstream.query
            if capture.endpoint.is_streamed
            else await capture.option("stream")
        )
        pieces, headers = await self._spelled(reply, bool(is_stream)), EVENT_STREAM if is_stream else _PLAIN
        await self.downstream.start(200, [(name.encode(), value.encode()) for name, value in headers.items()])
        capture.begin_reply(200, headers)
        async for piece in paced(pieces, model.script.delay_ms if model.is_scripted else 0):
            await self._pass_back(piece)

    async def _spelled(self, reply: Reply, is_stream: bool) -> Iterable[bytes]:
        self.capture.spoiled_calls = reply.calls
        name = (await self.capture.sent()).last.preamble.model
        if is_stream:
            return self.vendor.stream(reply, name)
        # Without `alt=sse`, Gemini streams the items of one list.
        is_list = self.capture.endpoint.is_streamed
        return [
            json.dumps(
                list(self.vendor.events(reply, name)) if is_list else self.vendor.whole(reply, name)
            ).encode()
        ]

    async def _pass_back(self, piece: bytes) -> None:
        self.capture.receive(piece)
        await self.downstream.send(self.usage_filter.passed(piece) if self.usage_filter else piece)

    async def _offers_tools(self) -> bool:
        with suppress(Refusal):
            return bool((await self.capture.sent()).last.preamble.tools)
        return False

    async def _setup(self) -> Setup:
        writer = Observer(MemoryJournal(), save_queues.of(self.recorder).toolsets)
        return await writer.setup((await self.capture.sent()).last.preamble)

    async def _tokens_kept_by_server(self) -> int:
        """Estimates the tokens of history that the server holds for this request.

        A request that names an earlier response pays for all of that conversation.
        """
        sent = await self.capture.sent()
        if not sent.clues.previous_response:
            return 0
        journal = await self.capture.until_saved()
        if not self.capture.follows_named_response:
            raise Forbidden("With a lent model, a request can go on only from a response of this recorder.")
        usage = response.usage if (response := journal.log.last_response) else None
        return usage.input_tokens + usage.output_tokens if usage else journal.session.stored_bytes


def _check_api(model: ChatModel, endpoint: Endpoint, is_lent: bool) -> None:
    """Refuses a request in an API that the model does not speak.

    A server of one of OpenAI's two APIs may well speak the other, and is asked.
    """
    may_speak = not is_lent and DIALECTS[model.api].vendor == endpoint.vendor.dialect.vendor
    if endpoint.api != model.api and not may_speak:
        raise _not_spoken(model, endpoint)


def _not_spoken(model: ChatModel, endpoint: Endpoint, evidence: str = "") -> Refusal:
    asked = endpoint.vendor.dialect.label
    parts = (
        f"This request is in {asked}, but the recorder's model, {model.name}, speaks {model.api_label}.",
        evidence,
        f"A recorder does not translate: choose a model that speaks {asked}, or change the application's client.",
    )
    return Refusal(" ".join(filter(None, parts)))
