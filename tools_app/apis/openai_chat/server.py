"""The server's side of OpenAI Chat Completions."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tools_app.apis.dialect import without_none
from tools_app.apis.openai_chat.client import OpenAIChat, output_limit_key, stream_options
from tools_app.apis.vendor import Vendor, at_most, new_id, only, pieces_of, require_kinds
from tools_app.loop.conversation import Reply
from tools_app.loop.setup import ModelSpec
from tools_app.schema.strict_json import JsonObject

_FREE_OPTIONS = (
    *("messages", "tools", "tool_choice", "parallel_tool_calls", "functions", "function_call"),
    *("stream", "stream_options", "response_format", "reasoning_effort", "verbosity"),
    *("temperature", "top_p", "stop", "seed", "frequency_penalty", "presence_penalty"),
)


class ChatVendor(Vendor):
    dialect = OpenAIChat()
    route = re.compile(r"(/v1)?/chat/completions")
    path = "/chat/completions"
    last_event = b"data: [DONE]\n\n"

    def error(self, status: int, code: str, message: str) -> JsonObject:
        return openai_error(status, code, message)

    def whole(self, reply: Reply, model: str) -> JsonObject:
        choice = {"index": 0, "message": self.as_history(reply)[0], "finish_reason": _finish_reason(reply)}
        return _head(reply, model, "chat.completion") | {"choices": [choice]} | _usage(reply)

    def events(self, reply: Reply, model: str) -> Iterator[JsonObject]:
        head, message = _head(reply, model, "chat.completion.chunk"), self.as_history(reply)[0]
        text, calls = message.pop("content"), message.pop("tool_calls", [])
        deltas = [
            message,
            *({"content": piece} for piece in pieces_of(text or "")),
            *({"tool_calls": [{"index": index, **call}]} for index, call in enumerate(calls)),
        ]
        for delta in deltas:
            yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        ending = {"index": 0, "delta": {}, "finish_reason": _finish_reason(reply)}
        yield head | {"choices": [ending]} | _usage(reply)

    def as_offered(self, reply: Reply, tools: Mapping[str, JsonObject]) -> Reply:
        kinds = [
            {"custom": True} if tools.get(call.name, {}).get("is_free_text") else {} for call in reply.calls
        ]
        return replace(reply, native={"message": {}, "calls": kinds})

    def restricted_for_lending(self, body: JsonObject, model: ModelSpec, most_tokens: int) -> JsonObject:
        require_kinds(body.get("tools"), "function")
        for message in body["messages"]:
            require_kinds(message.get("content"), "text", "refusal")
            require_kinds(message.get("audio") and {"type": "audio"})
        limit = at_most(most_tokens, body.get("max_tokens"), body.get("max_completion_tokens"))
        options = only(body, _FREE_OPTIONS)
        if body.get("stream") and (for_usage := stream_options(model)):
            options["stream_options"] = (body.get("stream_options") or {}) | for_usage
        return {"model": model.model} | options | {output_limit_key(model): limit}


def openai_error(status: int, code: str, message: str) -> JsonObject:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def _head(reply: Reply, model: str, kind: str) -> JsonObject:
    return {
        "id": reply.id or new_id("chatcmpl-"),
        "object": kind,
        "created": int(time.time()),
        "model": model,
    }


def _finish_reason(reply: Reply) -> str:
    return "length" if reply.truncated else "tool_calls" if reply.calls else "stop"


def _usage(reply: Reply) -> JsonObject:
    counts = reply.usage and {
        "prompt_tokens": reply.usage.input_tokens,
        "completion_tokens": reply.usage.output_tokens,
        "total_tokens": reply.usage.input_tokens + reply.usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.usage.cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": reply.usage.reasoning_tokens},
    }
    return without_none(usage=counts)
