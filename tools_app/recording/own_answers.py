"""What a recorder answers by itself, beside replies, when it passes nothing else on to a server."""

import re
import time
from contextlib import suppress

from tools_app.apis import DIALECTS, azure
from tools_app.apis.vendor import new_id
from tools_app.models import ChatModel
from tools_app.recording.downstream import Downstream
from tools_app.refusal import Refusal
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, JsonObject

_VERSION = re.compile(r"^/v1\w*")


def answer_to(downstream: Downstream, body: bytes, model: ChatModel) -> JsonObject | None:
    """Returns the answer to a request, or None if only a server could give a true one."""
    path = _VERSION.sub("", azure.without_prefix(downstream.path))
    asked = f"{downstream.method} {path.rstrip('/')}"
    if asked == "GET /models":
        return _listing(model.model)
    if model.api in DIALECTS:
        return None
    # A stand-in takes no tokens, as the usage in its replies also says.
    if asked == "POST /messages/count_tokens":
        return {"input_tokens": 0}
    if asked == "POST /responses/input_tokens":
        return {"object": "response.input_tokens", "input_tokens": 0}
    if re.fullmatch(r"POST /models/[^/]+(:|%3[aA])countTokens", asked):
        return {"totalTokens": 0}
    return _new_conversation(body) if asked == "POST /conversations" else None


def _listing(name: str) -> JsonObject:
    """Returns a list of one model, in a body that all three vendors' SDKs can read."""
    as_openai = {"id": name, "object": "model", "created": 0, "owned_by": "tool-playground"}
    as_anthropic = {"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z"}
    as_gemini = {"name": f"models/{name}", "supportedGenerationMethods": ["generateContent"]}
    return {"object": "list", "data": [as_openai | as_anthropic], "has_more": False, "models": [as_gemini]}


def _new_conversation(body: bytes) -> JsonObject:
    """Returns an empty conversation. Nothing is stored: its first request begins a session under its id."""
    with suppress(BadJson):
        if isinstance(asked := strict_json.loads(body or b"{}"), dict) and not asked.get("items"):
            made = {"id": new_id("conv_"), "object": "conversation", "created_at": int(time.time())}
            return made | {"metadata": asked.get("metadata") or {}}
    raise Refusal("Without a server, a conversation must begin empty. Send its items with the first request.")
