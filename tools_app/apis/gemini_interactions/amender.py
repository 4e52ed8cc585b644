"""Where things stand in a request of Gemini's Interactions API, whose input is steps or else one message's content."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from tools_app.apis.amending.amender import Amender, Definition, parts_in
from tools_app.apis.amending.texts import Place, places_in, remove, rewrite
from tools_app.apis.reading.values import decoded, either
from tools_app.loop.conversation import ProposedCall, Result
from tools_app.loop.original import SentCall
from tools_app.loop.setup import ModelSpec
from tools_app.schema.strict_json import Json, JsonObject

if TYPE_CHECKING:
    from tools_app.apis.dialect import Dialect

_GIVEN = ("user_input", "system_input", "function_result")
_CHOICE = ("generation_config.tool_choice",)
_PATH = re.compile(r"/v1[a-z0-9]{0,10}/interactions")


class InteractionsAmender(Amender):
    request_keys = frozenset(
        {
            *("model", "input", "system_instruction", "tools", "generation_config", "response_format"),
            *("previous_interaction_id", "stream", "store", "safety_settings", "cached_content"),
        }
    )
    setting_paths = {
        "max_tokens": ("generation_config.max_output_tokens",),
        "temperature": ("generation_config.temperature",),
        "reasoning_effort": ("generation_config.thinking_level",),
        "tool_choice": _CHOICE,
        "strict": _CHOICE,
    }
    result_keys = ("result",)

    def __init__(self, dialect: "Dialect", body: JsonObject) -> None:
        super().__init__(dialect, body)
        given: Json = self.entries
        listed = [{"type": "text", "text": given}] if isinstance(given, str) else given
        self._listed = listed if isinstance(listed, list) else [listed]
        self.entries = dialect.messages_reader.history(self._listed)

    def finish(self) -> JsonObject:
        given = self.body.get("input")
        is_content = self.entries is not self._listed
        if len(self.entries) != 1 or (isinstance(given, list) and not is_content):
            return super().finish()
        [only, *others] = self.entries[0]["content"] if is_content else self.entries
        if isinstance(given, list) or others:
            return self.body | {"input": [only, *others]}
        return self.body | {"input": only["text"] if isinstance(given, str) else only}

    def is_sendable(self) -> bool:
        is_step = self.dialect.messages_reader.is_message
        return isinstance(self.body.get("model"), str) and all(map(is_step, self.entries))

    def is_reply(self, entry: JsonObject) -> bool:
        return entry.get("type") not in _GIVEN

    def calls_in(self, entry: JsonObject) -> list[JsonObject]:
        return [entry] if entry.get("type") == "function_call" else []

    def results_in(self, entry: JsonObject) -> list[JsonObject]:
        return [entry] if entry.get("type") == "function_result" else []

    def call_id(self, call_or_result: JsonObject) -> Json:
        return either(call_or_result, "call_id", "id")

    def set_call(self, part: JsonObject, call: ProposedCall, result: JsonObject | None) -> bool:
        part |= {"name": call.name, "arguments": call.as_object}
        if result and "name" in result:
            result["name"] = call.name
        return True

    def set_result(self, part: JsonObject, sent: SentCall, result: Result) -> None:
        if sent.result != result.content and not rewrite(
            list(places_in(part, "result")), sent.result, result.content
        ):
            is_data = isinstance(part.get("result"), dict) and isinstance(decoded(result.content), dict)
            part["result"] = decoded(result.content) if is_data else result.content
        if sent.is_error != result.is_error:
            part["is_error"] = result.is_error

    def system_places(self) -> Iterator[Place]:
        yield from super().system_places()
        for entry in self.entries:
            if entry.get("type") == "system_input":
                has_tools = entry.keys() & {"added_tools", "removed_tools"}
                emptied = partial(entry.pop, "content") if has_tools else partial(remove, self.entries, entry)
                yield from places_in(entry, "content", emptied)

    def definitions(self) -> Iterator[Definition]:
        added = (parts_in(entry, key) for entry in self.entries for key in ("added_tools", "result"))
        for tools in (parts_in(self.body, "tools"), *added):
            yield from (
                Definition(each["name"], tools, each, each) for each in filter(_is_the_applications, tools)
            )

    def vendor_tools(self) -> list[str]:
        tools = parts_in(self.body, "tools")
        return [
            each["type"]
            for each in tools
            if not _is_the_applications(each) and each["type"] != "computer_use"
        ]

    def set_strict(self, definition: Definition, strict: bool) -> None:
        """Does nothing: Gemini's strict mode is one switch for all tools."""

    def set_model(self, name: str) -> None:
        self.body.pop("agent", None)
        super().set_model(name.removeprefix("models/"))

    def url(self, model: ModelSpec, path: str) -> str:
        base, own, query = super().url(model, path).rpartition("/v1beta/interactions")
        return base + (path if _PATH.fullmatch(path) else own) + query


def _is_the_applications(tool: Json) -> bool:
    return (
        isinstance(tool, dict)
        and "name" in tool
        and (tool.get("type") == "function" or tool.get("execution") == "client")
    )
