"""The server's side of Anthropic Messages."""

import re
from collections.abc import Iterator

from tools_app.apis.anthropic.client import Anthropic
from tools_app.apis.reading import values
from tools_app.apis.vendor import Vendor, at_most, new_id, only, pieces_of, require_kinds
from tools_app.loop.conversation import Reply
from tools_app.loop.setup import ModelSpec
from tools_app.loop.steps import Usage
from tools_app.schema.strict_json import JsonObject

_ERROR_TYPES = {
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
}
_FREE_OPTIONS = (
    *("messages", "system", "tools", "tool_choice", "stream", "thinking", "output_config"),
    *("temperature", "top_p", "top_k", "stop_sequences"),
)


class AnthropicVendor(Vendor):
    dialect = Anthropic()
    route = re.compile(r"(/v1)?/messages")
    path = "/v1/messages"
    call_prefix = "toolu_"

    def error(self, status: int, code: str, message: str) -> JsonObject:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}

    def whole(self, reply: Reply, model: str) -> JsonObject:
        usage = reply.usage or Usage()
        return {
            "id": reply.id or new_id("msg_"),
            "type": "message",
            "model": model,
            **self.as_history(reply)[0],
            "stop_reason": "max_tokens" if reply.truncated else "tool_use" if reply.calls else "end_turn",
            "stop_sequence": None,
            "usage": {
                "input_tokens": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
                "cache_read_input_tokens": usage.cached_tokens,
                "cache_creation_input_tokens": usage.cache_write_tokens,
                "output_tokens": usage.output_tokens,
            },
        }

    def events(self, reply: Reply, model: str) -> Iterator[JsonObject]:
        message = self.whole(reply, model)
        yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
        for index, block in enumerate(message["content"]):
            emptied, deltas = _in_pieces(block)
            yield {"type": "content_block_start", "index": index, "content_block": block | emptied}
            yield from ({"type": "content_block_delta", "index": index, "delta": each} for each in deltas)
            yield {"type": "content_block_stop", "index": index}
        ending = only(message, ("stop_reason", "stop_sequence"))
        yield {"type": "message_delta", "delta": ending, "usage": only(message["usage"], ["output_tokens"])}
        yield {"type": "message_stop"}

    def restricted_for_lending(self, body: JsonObject, model: ModelSpec, most_tokens: int) -> JsonObject:
        require_kinds(body.get("tools"), None, "custom")
        require_kinds(body.get("system"), "text")
        for content in (message.get("content") for message in body["messages"]):
            require_kinds(content, "text", "tool_use", "tool_result", "thinking", "redacted_thinking")
            for block in content if isinstance(content, list) else ():
                require_kinds(block.get("content"), "text")
        limit = {"max_tokens": at_most(most_tokens, body.get("max_tokens"))}
        return {"model": model.model} | only(body, _FREE_OPTIONS) | limit


def _in_pieces(block: JsonObject) -> tuple[JsonObject, list[JsonObject]]:
    """Splits a block for streaming: the empty fields that it starts with, and the deltas that fill them in."""
    match block["type"]:
        case "text":
            return {"text": ""}, [{"type": "text_delta", "text": each} for each in pieces_of(block["text"])]
        case "tool_use":
            text = values.text(block["input"])
            return {"input": {}}, [{"type": "input_json_delta", "partial_json": text}]
        case "thinking":
            keys = ("thinking", "signature")
            return dict.fromkeys(keys, ""), [
                {"type": f"{key}_delta", key: block.get(key, "")} for key in keys
            ]
    return {}, []
