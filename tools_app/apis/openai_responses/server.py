"""The server's side of OpenAI Responses."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tools_app.apis.openai_chat.server import openai_error
from tools_app.apis.openai_responses.client import OpenAIResponses
from tools_app.apis.reading.values import at_path, text
from tools_app.apis.vendor import Vendor, at_most, new_id, not_lent, only, pieces_of, require_kinds
from tools_app.loop.conversation import ProposedCall, Reply
from tools_app.loop.setup import ModelSpec, full_name
from tools_app.loop.steps import Usage
from tools_app.schema.strict_json import JsonObject

_FREE_OPTIONS = (
    *("input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "previous_response_id"),
    *("stream", "store", "include", "text", "temperature", "top_p", "truncation"),
)
_TEXT_PARTS = ("input_text", "output_text", "reasoning_text", "refusal")


class ResponsesVendor(Vendor):
    dialect = OpenAIResponses()
    route = re.compile(r"(/v1)?/responses")
    path = "/responses"
    fetch_route = re.compile(r"(/v1)?/responses/(?P<id>resp[\w-]+)(/cancel)?")

    def error(self, status: int, code: str, message: str) -> JsonObject:
        return openai_error(status, code, message)

    def whole(self, reply: Reply, model: str) -> JsonObject:
        items = self.as_history(reply)
        usage = reply.usage or Usage()
        return {
            "id": reply.id or new_id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "status": "incomplete" if reply.truncated else "completed",
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if reply.truncated else None,
            "model": model,
            "output": list(map(_output_item, items)),
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": usage.input_tokens,
                "input_tokens_details": {
                    "cached_tokens": usage.cached_tokens,
                    "cache_write_tokens": usage.cache_write_tokens,
                },
                "output_tokens": usage.output_tokens,
                "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
                "total_tokens": usage.input_tokens + usage.output_tokens,
            },
        }

    def events(self, reply: Reply, model: str) -> Iterator[JsonObject]:
        for number, (kind, fields) in enumerate(_events(self.whole(reply, model))):
            yield {"type": f"response.{kind}", "sequence_number": number, **fields}

    def as_offered(self, reply: Reply, tools: Mapping[str, JsonObject]) -> Reply:
        items = [_call_item(call, tools.get(call.name, {})) for call in reply.calls]
        calls = [replace(call, name=item["name"]) for call, item in zip(reply.calls, items, strict=True)]
        words = [_output_item({"role": "assistant", "content": reply.text})] if reply.text else []
        return replace(reply, calls=calls, native=words + items)

    def restricted_for_lending(self, body: JsonObject, model: ModelSpec, most_tokens: int) -> JsonObject:
        for key in body.keys() & {"conversation", "prompt"}:
            if body[key]:
                raise not_lent(key)
        require_kinds(body.get("tools"), "function")
        require_kinds(body["input"], None, "message", "reasoning", "function_call", "function_call_output")
        for item in [] if isinstance(body["input"], str) else body["input"]:
            if not item.keys() & {"role", "call_id", "summary"}:
                raise not_lent("item_reference")
            require_kinds(item.get("content"), *_TEXT_PARTS)
            require_kinds(item.get("output"), *_TEXT_PARTS)
        limit = {"max_output_tokens": at_most(most_tokens, body.get("max_output_tokens"))}
        reasoning = only(body.get("reasoning") or {}, ("effort", "summary"))
        options = only(body, _FREE_OPTIONS) | ({"reasoning": reasoning} if reasoning else {})
        return {"model": model.model} | options | limit


def _call_item(call: ProposedCall, tool: JsonObject) -> JsonObject:
    name = (
        call.name.removeprefix(full_name(tool.get("namespace", ""), "")) if "namespace" in tool else call.name
    )
    item = {"type": "function_call", "name": name} | only(tool, ["namespace"])
    if tool.get("is_free_text"):
        free_text = text(at_path(call.as_object, "input"))
        item |= {"type": "custom_tool_call", "id": new_id("ctc_"), "call_id": call.id, "input": free_text}
    return item


def _output_item(item: JsonObject) -> JsonObject:
    if "type" not in item:
        content = [{"type": "output_text", "text": item["content"], "annotations": [], "logprobs": []}]
        return item | {"type": "message", "id": new_id("msg_"), "status": "completed", "content": content}
    return {"id": new_id("fc_"), "status": "completed"} | item if item["type"] == "function_call" else item


def _events(response: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    begun: JsonObject = response | {
        "status": "in_progress",
        "output": [],
        "usage": None,
        "incomplete_details": None,
    }
    yield from (("created", {"response": begun}), ("in_progress", {"response": begun}))
    for index, item in enumerate(response["output"]):
        emptied = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"])
        opened = item | emptied | {"status": "in_progress"} if emptied else item
        yield "output_item.added", {"output_index": index, "item": opened}
        place = {"output_index": index, "item_id": item.get("id")}
        if item["type"] == "function_call":
            yield "function_call_arguments.delta", place | {"delta": item["arguments"]}
            yield "function_call_arguments.done", place | only(item, ("name", "arguments"))
        for at, part in enumerate(item["content"] if item["type"] == "message" else ()):
            yield from _text_events(part, place | {"content_index": at})
        yield "output_item.done", {"output_index": index, "item": item}
    yield response["status"], {"response": response}


def _text_events(part: JsonObject, place: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    words = part.get("text") or ""
    yield "content_part.added", place | {"part": part | {"text": ""}}
    for piece in pieces_of(words):
        yield "output_text.delta", place | {"delta": piece, "logprobs": []}
    yield "output_text.done", place | {"text": words, "logprobs": []}
    yield "content_part.done", place | {"part": part}
