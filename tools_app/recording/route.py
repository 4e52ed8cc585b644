"""Everything under a recorder's URL, as an ASGI application."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tools_app import fairness
from tools_app.apis import DIALECTS
from tools_app.net.outbound import NetworkFailure
from tools_app.recording import admission, otlp, save_queues
from tools_app.recording.admission import AdmittedRecorder
from tools_app.recording.downstream import Downstream, HungUp, Message
from tools_app.recording.endpoints import Endpoint
from tools_app.recording.errors import as_refusal, refuse
from tools_app.recording.model_requests import converse
from tools_app.recording.upstream import Upstream
from tools_app.refusal import NotFound, Refusal
from tools_app.schema.strict_json import JsonObject

_MODEL_LIST = re.compile(r"(/v1\w*)?/models/?")
_NOT_A_PATH = (
    "This is a recorder's base URL. It takes /v1/chat/completions, /v1/responses, /v1/messages, "
    "/v1beta/models/NAME:generateContent and /v1/traces."
)


async def serve(
    scope: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
) -> None:
    downstream, admitted = Downstream(scope, receive, send), None
    with suppress(HungUp):
        try:
            admitted = await admission.admit(downstream.token)
            fairness.guest.set(admitted.recorder.workspace.guest_id)
            with admission.counted(admitted):
                await _dispatch(admitted, downstream, await downstream.read(admitted.most_bytes))
        except (Refusal, NetworkFailure) as failure:
            if admitted:
                _complain(admitted, downstream, failure.message)
            await refuse(downstream, as_refusal(failure))


async def _dispatch(admitted: AdmittedRecorder, downstream: Downstream, body: bytes) -> None:
    if downstream.method == "OPTIONS":
        await _allow_browsers(downstream)
    elif downstream.path in otlp.PATHS:
        await otlp.take(admitted, downstream, body)
    elif endpoint := Endpoint.of(downstream):
        await admission.check_storage(admitted)
        await converse(admitted, downstream, endpoint, body)
    elif not downstream.path.strip("/"):
        raise NotFound(_NOT_A_PATH)
    elif admitted.is_hosts and admitted.model.api in DIALECTS:
        await _pass_unrecorded(admitted, downstream, body)
    elif downstream.method == "GET" and _MODEL_LIST.fullmatch(downstream.path):
        await downstream.answer_json(200, _listing(admitted.model.model))
    else:
        whose = f"{admitted.model.name} has no server, so it" if admitted.is_hosts else "A guest's recorder"
        raise NotFound(f"{whose} answers only requests for a reply, and lists its model.")


async def _pass_unrecorded(admitted: AdmittedRecorder, downstream: Downstream, body: bytes) -> None:
    upstream = Upstream(admitted.model, downstream)
    # The base URL of OpenAI's APIs has the version in it.
    has_version = DIALECTS[admitted.model.api].vendor == "openai" and downstream.path.startswith("/v1/")
    path = downstream.path.removeprefix("/v1") if has_version else downstream.path
    async with downstream.while_connected(), upstream.request(path, body) as download:
        if (status := download.response.status_code) >= 400:
            _complain(admitted, downstream, f"The model's server answered {status}.")
        await downstream.start(status, upstream.returned_headers(download))
        async for piece in upstream.pieces(download):
            await downstream.send(piece)
    await downstream.finish()


async def _allow_browsers(downstream: Downstream) -> None:
    asked_for = downstream.headers.get("access-control-request-headers", "*").encode("latin-1")
    await downstream.answer(
        200, b"", (b"access-control-allow-headers", asked_for), (b"access-control-allow-methods", b"*")
    )


def _listing(name: str) -> JsonObject:
    """Returns a list of one model, in a body that all three vendors' SDKs can read."""
    as_openai = {"id": name, "object": "model", "created": 0, "owned_by": "tool-playground"}
    as_anthropic = {"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z"}
    as_gemini = {"name": f"models/{name}", "supportedGenerationMethods": ["generateContent"]}
    return {"object": "list", "data": [as_openai | as_anthropic], "has_more": False, "models": [as_gemini]}


def _complain(admitted: AdmittedRecorder, downstream: Downstream, cause: str) -> None:
    # Without the query, which can hold a key.
    save_queues.of(admitted.recorder).report_trouble(
        f"{downstream.method} {downstream.path[:200] or '/'}: {cause}"
    )
