"""Where things stand in a request of Gemini's generateContent, whose keys are in camel case or snake case."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from tools_app.apis.amending.amender import Amender, Definition, key_in, parts_in
from tools_app.apis.amending.texts import Place, places_in
from tools_app.apis.reading.values import decoded, either
from tools_app.loop.conversation import ProposedCall, Result
from tools_app.loop.original import SentCall
from tools_app.loop.setup import ModelSpec, ToolSpec
from tools_app.schema.fields import snake_case
from tools_app.schema.strict_json import Json, JsonObject

if TYPE_CHECKING:
    from tools_app.apis.dialect import Dialect

_KEYS = (
    "contents",
    "systemInstruction",
    "tools",
    "toolConfig",
    "generationConfig",
    "safetySettings",
    "cachedContent",
)
_CHOICE = ("toolConfig.functionCallingConfig",)
_PATH = re.compile(r"/(v1[a-z0-9]{0,10})/models/[^/]+:(generateContent|streamGenerateContent)")


class GeminiAmender(Amender):
    request_keys = frozenset({*_KEYS, *map(snake_case, _KEYS)})
    setting_paths = {
        "max_tokens": ("generationConfig.maxOutputTokens",),
        "temperature": ("generationConfig.temperature",),
        "reasoning_effort": ("generationConfig.thinkingConfig",),
        "tool_choice": _CHOICE,
        "strict": _CHOICE,
    }
    content_key = "parts"
    result_keys = ("response",)

    def __init__(self, dialect: "Dialect", body: JsonObject) -> None:
        super().__init__(dialect, body)
        self.entries = _listed(self.entries)

    def is_sendable(self) -> bool:
        prompt = either(self.body, *self.dialect.messages_reader.system_keys)
        return all(
            each.keys() <= {"role", "parts"} and all(isinstance(part, dict) for part in each["parts"])
            for each in [*self.entries, *filter(None, [prompt])]
        ) and all(each.get("role", "user") in ("user", "model") for each in self.entries)

    def is_reply(self, entry: JsonObject) -> bool:
        return entry.get("role") == "model"

    def calls_in(self, entry: JsonObject) -> list[JsonObject]:
        return _values_in(parts_in(entry, "parts"), "functionCall")

    def results_in(self, entry: JsonObject) -> list[JsonObject]:
        return _values_in(parts_in(entry, "parts"), "functionResponse")

    def call_id(self, call_or_result: JsonObject) -> Json:
        return call_or_result.get("id")

    def set_call(self, part: JsonObject, call: ProposedCall, result: JsonObject | None) -> bool:
        part |= {"name": call.name, "args": call.as_object}
        if result:
            result["name"] = call.name
        return True

    def set_result(self, part: JsonObject, sent: SentCall, result: Result) -> None:
        was = part.get("response")
        # The words for its pictures follow the response's own text.
        words = "".join(f"\n{place.text}" for place in places_in(part, "parts"))
        if not result.pictures:
            part.pop("parts", None)
        content = result.content.removesuffix(words)
        is_wrapped = isinstance(was, dict) and len(was) == 1 and was.keys() <= {"output", "error"}
        value = content if is_wrapped and isinstance(*was.values(), str) else decoded(content)  # type: ignore[call-arg,union-attr]
        is_whole = not is_wrapped and isinstance(value, dict) and sent.is_error == result.is_error
        part["response"] = value if is_whole else {"error" if result.is_error else "output": value}

    def system_places(self) -> Iterator[Place]:
        key = key_in(self.body, "systemInstruction")
        if isinstance(prompt := self.body.get(key), dict):
            yield from places_in(prompt, "parts", partial(self.body.pop, key))

    def add_system(self, text: str) -> None:
        self.body[key_in(self.body, "systemInstruction")] = {"parts": [{"text": text}]}

    def definitions(self) -> Iterator[Definition]:
        for declarations in _values_in(_listed(self.body.get("tools")), "functionDeclarations"):
            yield from (Definition(each["name"], declarations, each, each) for each in declarations)

    def vendor_tools(self) -> list[str]:
        kinds = (
            snake_case(key)
            for tool in _listed(self.body.get("tools"))
            for key in tool
            if tool[key] is not None
        )
        return [kind for kind in kinds if kind not in ("function_declarations", "computer_use")]

    def add_tool(self, tool: ToolSpec, strict: bool) -> None:
        if last := next(reversed(list(self.definitions())), None):
            last.among.append(self.dialect.definition(tool))
        else:
            self.body["tools"] = [*_listed(self.body.get("tools")), *self.dialect.definitions([tool])]

    def set_schema(self, definition: Definition, schema: JsonObject) -> None:
        if definition.fields.get("parameters") != schema:
            definition.fields.pop("parameters", None)
            definition.fields[key_in(definition.fields, "parametersJsonSchema")] = schema

    def set_strict(self, definition: Definition, strict: bool) -> None:
        """Does nothing: Gemini's strict mode is one switch for all tools."""

    def set_model(self, name: str) -> None:
        self.body.pop("model", None)  # It is in the path.

    def url(self, model: ModelSpec, path: str) -> str:
        url = super().url(model, path)
        if not (asked := _PATH.fullmatch(path)):
            return url
        base, _, rest = url.rpartition("/v1beta/models/")
        if asked[2] == "generateContent":
            rest = re.sub(r"[?&]alt=sse$", "", rest).replace(":streamGenerateContent", ":generateContent", 1)
        return f"{base}/{asked[1]}/models/{rest}"


def _listed(value: Json) -> list[JsonObject]:
    """The API takes one value where it would take a list of them."""
    return value if isinstance(value, list) else [value] if value else []


def _values_in(holders: list[JsonObject], key: str) -> list[Json]:
    return list(filter(None, (each.get(key_in(each, key)) for each in holders)))
