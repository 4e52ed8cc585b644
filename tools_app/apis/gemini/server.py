"""The server's side of Gemini's generateContent."""

import re
from collections.abc import Iterator

from tools_app.apis.gemini.client import Gemini
from tools_app.apis.vendor import Vendor, at_most, new_id, not_lent, pieces_of
from tools_app.loop.conversation import Reply
from tools_app.loop.setup import ModelSpec
from tools_app.loop.steps import Usage
from tools_app.schema.fields import snake_case
from tools_app.schema.strict_json import Json, JsonObject

_STATUSES = {403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
# The API takes each key in camel case or, as here, in snake case.
_FREE_OPTIONS = ("contents", "system_instruction", "tools", "tool_config", "safety_settings")
_FREE_SETTINGS = (
    *("temperature", "top_p", "top_k", "seed", "stop_sequences", "thinking_config"),
    *("response_mime_type", "response_schema", "response_json_schema"),
)
_TEXT_PART = ("text", "thought", "thought_signature", "function_call", "function_response")


class GeminiVendor(Vendor):
    dialect = Gemini()
    route = re.compile(
        r"(/(?P<version>v1\w*))?/models/(?P<model>[^/]+?)(:|%3[aA])(?P<action>generateContent|streamGenerateContent)"
    )
    path = "/{version}/models/{model}:{action}"

    def error(self, status: int, code: str, message: str) -> JsonObject:
        kind = _STATUSES.get(status, "UNAVAILABLE" if status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": kind}}

    def whole(self, reply: Reply, model: str) -> JsonObject:
        usage, reason = reply.usage or Usage(), "MAX_TOKENS" if reply.truncated else "STOP"
        return {
            "candidates": [{"content": self.as_history(reply)[0], "finishReason": reason, "index": 0}],
            "usageMetadata": {
                "promptTokenCount": usage.input_tokens,
                "cachedContentTokenCount": usage.cached_tokens,
                "candidatesTokenCount": usage.output_tokens - usage.reasoning_tokens,
                "thoughtsTokenCount": usage.reasoning_tokens,
                "totalTokenCount": usage.input_tokens + usage.output_tokens,
            },
            "modelVersion": model,
            "responseId": reply.id or new_id(""),
        }

    def events(self, reply: Reply, model: str) -> Iterator[JsonObject]:
        last = self.whole(reply, model)
        parts = last["candidates"][0]["content"]["parts"]
        if parts and parts[0].keys() == {"text"} and (pieces := pieces_of(parts[0]["text"])):
            parts[0] = {"text": pieces.pop()}
            for piece in pieces:
                candidate = {"content": {"role": "model", "parts": [{"text": piece}]}, "index": 0}
                yield {"candidates": [candidate], "modelVersion": model, "responseId": last["responseId"]}
        yield last

    def restricted_for_lending(self, body: JsonObject, model: ModelSpec, most_tokens: int) -> JsonObject:
        """The request cut down to what a lent model allows. It names no model, since Gemini has that in the path."""
        if _values(body, "cached_content"):
            raise not_lent("cachedContent")
        for tool in _values(body, "tools"):
            _require_keys(tool, "function_declarations")
        for part in _parts_in(_values(body, "contents", "system_instruction")):
            _require_keys(part, *_TEXT_PART)
            for response in _values(part, "function_response"):
                _require_keys(response, "id", "name", "response")
        config: JsonObject = next(iter(_values(body, "generation_config")), {})
        limit = {"maxOutputTokens": at_most(most_tokens, *_values(config, "max_output_tokens"))}
        return _only(body, _FREE_OPTIONS) | {"generationConfig": _only(config, _FREE_SETTINGS) | limit}


def _only(holder: JsonObject, keys: tuple[str, ...]) -> JsonObject:
    return {key: value for key, value in holder.items() if snake_case(key) in keys and value is not None}


def _values(holder: JsonObject, *keys: str) -> list[Json]:
    """The values under these keys, as one flat list. The API takes one value where it would take a list of them."""
    found = _only(holder, keys).values()
    return [each for value in found for each in (value if isinstance(value, list) else [value])]


def _parts_in(contents: list[Json]) -> list[JsonObject]:
    return [part for content in contents for part in _values(content, "parts")]


def _require_keys(holder: JsonObject, *allowed: str) -> None:
    for key, value in holder.items():
        if value is not None and snake_case(key) not in allowed:
            raise not_lent(key)
