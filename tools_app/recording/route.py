"""Everything under a recorder's URL, as an ASGI application."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from tools_app import fairness
from tools_app.apis import DIALECTS, azure
from tools_app.net.outbound import NetworkFailure
from tools_app.recording import admission, background, otlp, own_answers, save_queues
from tools_app.recording.admission import AdmittedRecorder
from tools_app.recording.downstream import WEBSOCKET, Downstream, HungUp, Message
from tools_app.recording.endpoints import Endpoint
from tools_app.recording.errors import as_refusal, refuse
from tools_app.recording.model_requests import converse
from tools_app.recording.upstream import Upstream
from tools_app.refusal import NotFound, Refusal

_NOT_A_PATH = (
    "This is a recorder's base URL. It takes /v1/chat/completions, /v1/responses, /v1/messages, "
    "/v1beta/models/NAME:generateContent and /v1/traces."
)


class _NoWebSockets(Refusal):
    # On any other status, Codex tries again for seconds before it turns to HTTP.
    code, status = "upgrade_required", 426


async def serve(
    scope: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
) -> None:
    downstream, admitted = Downstream(scope, receive, send), None
    with suppress(HungUp):
        try:
            admitted = await admission.admit(downstream.token)
            fairness.guest.set(admitted.recorder.workspace.guest_id)
            with admission.counted(admitted):
                await _dispatch(admitted, downstream, await downstream.read(admitted.recorder.most_bytes))
        except (Refusal, NetworkFailure) as failure:
            if admitted:
                _complain(admitted, downstream, failure.message)
            is_exporter = downstream.path in otlp.PATHS
            await (otlp.refuse if is_exporter else refuse)(downstream, as_refusal(failure))


async def _dispatch(admitted: AdmittedRecorder, downstream: Downstream, body: bytes) -> None:
    if downstream.method == WEBSOCKET:
        _count(admitted, downstream)
        await refuse(downstream, _NoWebSockets("A recorder takes no WebSockets. Send the request by HTTP."))
    elif downstream.method == "OPTIONS":
        await _allow_browsers(downstream)
    elif downstream.path in otlp.PATHS:
        await otlp.take(admitted, downstream, body)
    elif endpoint := Endpoint.of(downstream):
        await admission.check_storage(admitted)
        await converse(admitted, downstream, endpoint, body)
    elif not downstream.path.strip("/"):
        raise NotFound(_NOT_A_PATH)
    elif admitted.is_hosts and admitted.model.api in DIALECTS:
        await _pass_on(admitted, downstream, body)
    elif answer := own_answers.answer_to(downstream, body, admitted.model):
        await downstream.answer_json(200, answer)
    else:
        whose = f"{admitted.model.name} has no server, so it" if admitted.is_hosts else "A guest's recorder"
        raise NotFound(f"{whose} cannot answer this. It gives replies, and lists its model.")


async def _pass_on(admitted: AdmittedRecorder, downstream: Downstream, body: bytes) -> None:
    upstream, fetch = Upstream(admitted.model, downstream), background.Fetch.of(downstream)
    if not fetch:
        _count(admitted, downstream)
    path = downstream.path
    # The base URL of OpenAI's APIs has the version in it.
    if DIALECTS[admitted.model.api].vendor == "openai":
        path = path.removeprefix("/v1") if path.startswith("/v1/") else azure.without_prefix(path)
    async with downstream.while_connected(), upstream.request(path, body) as download:
        if (status := download.response.status_code) >= 400:
            _complain(admitted, downstream, f"The model's server answered {status}.")
        await downstream.start(status, upstream.returned_headers(download))
        if fetch and download.response.is_success:
            await background.pass_back(admitted.recorder, fetch, downstream, upstream, download)
        else:
            async for piece in upstream.pieces(download):
                await downstream.send(piece)
    await downstream.finish()


async def _allow_browsers(downstream: Downstream) -> None:
    asked_for = downstream.headers.get("access-control-request-headers", "*").encode("latin-1")
    await downstream.answer(
        200, b"", (b"access-control-allow-headers", asked_for), (b"access-control-allow-methods", b"*")
    )


def _count(admitted: AdmittedRecorder, downstream: Downstream) -> None:
    save_queues.of(admitted.recorder).count_other(downstream.method, downstream.path)


def _complain(admitted: AdmittedRecorder, downstream: Downstream, cause: str) -> None:
    # Without the query, which can hold a key.
    save_queues.of(admitted.recorder).report_trouble(
        f"{downstream.method} {downstream.path[:200] or '/'}: {cause}"
    )
