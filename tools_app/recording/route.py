"""Everything under a recorder's URL, as an ASGI application."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tools_app import fairness
from tools_app.apis import DIALECTS
from tools_app.net.outbound import NetworkFailure
from tools_app.recording import admission, otlp, scribe
from tools_app.recording.admission import Line
from tools_app.recording.caller import Caller, HungUp, Message
from tools_app.recording.conversing import converse
from tools_app.recording.refusing import as_refusal, refuse
from tools_app.recording.targets import Target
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
    caller, line = Caller(scope, receive, send), None
    with suppress(HungUp):
        try:
            line = await admission.line_for(caller.token)
            fairness.guest.set(line.recorder.workspace.guest_id)
            with admission.counted(line):
                await _dispatch(line, caller, await caller.read(line.most_bytes))
        except (Refusal, NetworkFailure) as failure:
            if line:
                _complain(line, caller, failure.message)
            await refuse(caller, as_refusal(failure))


async def _dispatch(line: Line, caller: Caller, body: bytes) -> None:
    if caller.method == "OPTIONS":
        await _allow_browsers(caller)
    elif caller.path in otlp.PATHS:
        await otlp.take(line, caller, body)
    elif target := Target.of(caller):
        await admission.check_storage(line)
        await converse(line, caller, target, body)
    elif not caller.path.strip("/"):
        raise NotFound(_NOT_A_PATH)
    elif line.is_hosts and line.model.api in DIALECTS:
        await _pass_unrecorded(line, caller, body)
    elif caller.method == "GET" and _MODEL_LIST.fullmatch(caller.path):
        await caller.answer_json(200, _listing(line.model.model))
    else:
        whose = f"{line.model.name} has no server, so it" if line.is_hosts else "A guest's recorder"
        raise NotFound(f"{whose} answers only requests for a reply, and lists its model.")


async def _pass_unrecorded(line: Line, caller: Caller, body: bytes) -> None:
    upstream = Upstream(line.model, caller)
    # The base URL of OpenAI's APIs has the version in it.
    has_version = DIALECTS[line.model.api].vendor == "openai" and caller.path.startswith("/v1/")
    path = caller.path.removeprefix("/v1") if has_version else caller.path
    async with caller.while_connected(), upstream.request(path, body) as download:
        if (status := download.response.status_code) >= 400:
            _complain(line, caller, f"The model's server answered {status}.")
        await caller.start(status, upstream.returned_headers(download))
        async for piece in upstream.pieces(download):
            await caller.send(piece)
    await caller.finish()


async def _allow_browsers(caller: Caller) -> None:
    asked_for = caller.headers.get("access-control-request-headers", "*").encode("latin-1")
    await caller.answer(
        200, b"", (b"access-control-allow-headers", asked_for), (b"access-control-allow-methods", b"*")
    )


def _listing(name: str) -> JsonObject:
    """One body that all three vendors' SDKs can read."""
    as_openai = {"id": name, "object": "model", "created": 0, "owned_by": "tool-playground"}
    as_anthropic = {"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z"}
    as_gemini = {"name": f"models/{name}", "supportedGenerationMethods": ["generateContent"]}
    return {"object": "list", "data": [as_openai | as_anthropic], "has_more": False, "models": [as_gemini]}


def _complain(line: Line, caller: Caller, cause: str) -> None:
    # Without the query, which can hold a key.
    scribe.of(line.recorder).complain(f"{caller.method} {caller.path[:200] or '/'}: {cause}")
