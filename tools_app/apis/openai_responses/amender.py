"""Where things stand in a request of OpenAI Responses, which also defines tools inside its input."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from tools_app.apis.amending.amender import Amender, Definition, parts_in
from tools_app.apis.amending.texts import Place, remove
from tools_app.apis.openai_responses.calls import call_item, reply_items, result_fields
from tools_app.apis.openai_responses.messages import is_call
from tools_app.apis.reading import values
from tools_app.apis.reading.values import at_path, either
from tools_app.loop.conversation import ProposedCall, Reply, Result, Turn
from tools_app.loop.history import Prompt
from tools_app.loop.original import LaterResult, SentCall
from tools_app.loop.setup import full_name
from tools_app.schema.strict_json import Json, JsonObject

if TYPE_CHECKING:
    from tools_app.apis.dialect import Dialect

_NAMED_CALLS = {"function": "function_call", "custom": "custom_tool_call"}
_PLAIN_RESULTS = ("function_call_output", "custom_tool_call_output")
_OF_A_REPLY = ("reasoning", "item_reference", "mcp_list_tools", "mcp_approval_request", "program")


class ResponsesAmender(Amender):
    request_keys = frozenset(
        {
            *("model", "input", "instructions", "prompt", "tools", "tool_choice", "parallel_tool_calls"),
            *("previous_response_id", "conversation", "stream", "stream_options", "store", "include", "text"),
            *("reasoning", "temperature", "top_p", "top_logprobs", "max_output_tokens", "max_tool_calls"),
            *("truncation", "context_management", "service_tier", "user", "safety_identifier"),
            *("prompt_cache_key", "prompt_cache_retention"),
        }
    )
    setting_paths = {
        "max_tokens": ("max_output_tokens",),
        "temperature": ("temperature",),
        "reasoning_effort": ("reasoning.effort",),
        "tool_choice": ("tool_choice",),
        "parallel": ("parallel_tool_calls",),
    }
    result_keys = ("output", "tools")

    def __init__(self, dialect: "Dialect", body: JsonObject) -> None:
        super().__init__(dialect, body)
        if isinstance(self.entries, str):
            self.entries = [{"role": "user", "content": self.entries}]

    def finish(self) -> JsonObject:
        if isinstance(self.body.get("input"), str) and len(self.entries) == 1:
            return self.body | {"input": self.entries[0]["content"]}
        return super().finish()

    def is_sendable(self) -> bool:
        is_item = self.dialect.messages_reader.is_message
        return (
            isinstance(self.body.get("model"), str)
            and all(is_item(each) or each.keys() >= {"role", "content"} for each in self.entries)
            and not any(each.keys() & {"tool_calls", "tool_call_id"} for each in self.entries)
            and all("type" in each and "function" not in each for each in self.body.get("tools") or ())
        )

    def is_reply(self, entry: JsonObject) -> bool:
        kind = str(entry.get("type"))
        is_vendors_result = kind.endswith("_output") and not self.results_in(entry)
        return super().is_reply(entry) or kind.endswith("_call") or kind in _OF_A_REPLY or is_vendors_result

    def texts_in(self, entry: JsonObject) -> Iterator[Place]:
        yield from super().texts_in(entry)
        # Only the vendor's own server encrypts the task that one agent gives another.
        for part in parts_in(entry) if entry.get("type") == "agent_message" else ():
            if isinstance(task := part.get("encrypted_content"), str):
                put = partial(part.__setitem__, "encrypted_content")
                yield Place(task, put, partial(remove, entry["content"], part))

    def calls_in(self, entry: JsonObject) -> list[JsonObject]:
        return [entry] if is_call(entry) else []

    def results_in(self, entry: JsonObject) -> list[JsonObject]:
        kind = str(entry.get("type"))
        asked = "tool_search_call" if kind == "tool_search_output" else kind.removesuffix("_output")
        return [entry] if asked != kind and is_call(entry | {"type": asked}) else []

    def call_id(self, call_or_result: JsonObject) -> Json:
        return either(call_or_result, "call_id", "id")

    def set_call(self, part: JsonObject, call: ProposedCall, result: JsonObject | None) -> bool:
        new = self._call_item(replace(call, id=self.call_id(part)), part, self._by_name())
        is_same_kind: bool
        if is_same_kind := new["type"] == part["type"]:
            part.clear()
            part |= new
        return is_same_kind

    def set_result(self, part: JsonObject, sent: SentCall, result: Result) -> None:
        if part["type"] in _PLAIN_RESULTS:
            super().set_result(part, sent, result)
        elif part["type"] == "tool_search_output":
            names = at_path(values.decoded(result.content), "loaded") or ()
            part["tools"] = [each for each in part["tools"] if either(each, "name", "type") in names]
        else:
            part |= result_fields(part["type"], result)

    def definitions(self) -> Iterator[Definition]:
        return self._definitions([self.body, *self.entries])

    def vendor_tools(self) -> list[str]:
        own = {id(each.entry) for each in self.definitions()}
        tools = (tool for tools in _lists_in([self.body, *self.entries]) for tool in tools)
        return [each["type"] for each in tools if id(each) not in own and each["type"] != "namespace"]

    def set_setting(self, name: str, rebuilt: JsonObject) -> None:
        super().set_setting(name, rebuilt)
        forced = at_path(rebuilt, "tool_choice", "name") if name == "tool_choice" else None
        if tool := self._by_name().get(forced):
            named = {"name": tool.entry["name"]} if tool.entry["type"] in _NAMED_CALLS else {}
            self.body["tool_choice"] = {"type": tool.entry["type"], **named}

    def append(self, prompt: Prompt, turns: Sequence[Turn], later: Sequence[LaterResult]) -> None:
        # Those of the set-up come last, since a later search can give two tools of one name their full names.
        tools = self._by_name([each.fields for each in later]) | self._by_name()
        for turn in turns:
            if isinstance(turn, Reply):
                self.entries += reply_items(turn, lambda call, item: self._call_item(call, item, tools))
            else:
                self.entries += self.dialect.messages(prompt, [turn])

    def _by_name(self, more: Sequence[JsonObject] = ()) -> dict[Json, Definition]:
        return {each.name: each for each in self._definitions([self.body, *self.entries, *more])}

    def _definitions(self, holders: list[JsonObject]) -> Iterator[Definition]:
        found = [each for tools in _lists_in(holders) for each in _defined_in(tools)]
        uses = Counter(name for _, name in {(each.namespace, each.name) for each in found})
        for each in found:
            is_shared = each.namespace and uses[each.name] > 1
            yield each._replace(name=full_name(each.namespace, each.name)) if is_shared else each

    def _call_item(
        self, call: ProposedCall, item: JsonObject | None, tools: dict[Json, Definition]
    ) -> JsonObject:
        """A call as an item of its tool's kind and namespace. `item` is how the model wrote it, if that is known."""
        own_names = (
            (item["name"], full_name(item.get("namespace") or "", item["name"]))
            if item and "name" in item
            else ()
        )
        if item and call.name in own_names:
            return call_item(item, replace(call, name=item["name"]))
        if not (tool := tools.get(call.name)):
            return call_item(item or {"type": "function_call"}, call)
        kind = tool.entry["type"].removesuffix("_use_preview")
        head: JsonObject = {"type": _NAMED_CALLS.get(kind, f"{kind}_call")}
        if item and item["type"] == head["type"]:
            head = {key: value for key, value in item.items() if key != "namespace"}
        elif kind not in _NAMED_CALLS:
            head |= {"status": "completed"} | ({"execution": "client"} if "execution" in tool.entry else {})
        if tool.namespace:
            head["namespace"] = tool.namespace
        return call_item(head, replace(call, name=tool.entry.get("name", call.name)))


def _lists_in(holders: list[JsonObject]) -> Iterator[list[JsonObject]]:
    for holder in holders:
        tools = holder.get("tools") if holder.get("type") != "mcp_list_tools" else None
        if isinstance(tools := either(tools, "replace", "add") if isinstance(tools, dict) else tools, list):
            yield tools


def _defined_in(tools: list[JsonObject], namespace: str = "") -> Iterator[Definition]:
    for tool in tools:
        kind = str(tool.get("type")).removesuffix("_use_preview")
        if kind == "namespace":
            yield from _defined_in(tool.get("tools") or [], tool["name"])
        elif kind in _NAMED_CALLS:
            yield Definition(tool["name"], tools, tool, tool, namespace)
        elif is_call(tool | {"type": f"{kind}_call"}):
            yield Definition(kind, tools, tool, tool)
