"""The base of each API's amender, which knows where things stand in a body of that API."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from tools_app.apis.amending.texts import Place, places_in, remove, rewrite
from tools_app.loop.conversation import ProposedCall, Result, Turn
from tools_app.loop.history import Prompt
from tools_app.loop.original import LaterResult, SentCall
from tools_app.loop.setup import ModelSpec, ToolSpec
from tools_app.schema.fields import snake_case
from tools_app.schema.strict_json import Json, JsonObject

if TYPE_CHECKING:
    from tools_app.apis.dialect import Dialect


class Definition(NamedTuple):
    """Where a body defines a tool."""

    # The name that the tool has in a set-up.
    name: str
    # The list that holds its entry.
    among: list[Json]
    entry: JsonObject
    # The object in the entry that has its description.
    fields: JsonObject
    namespace: str = ""


class Amender(ABC):
    """Changes one request's body in place. The defaults suit a history of messages with a role and content."""

    # The fields that a request can have. A file's other fields are some logger's, and may hold its key.
    request_keys: ClassVar[frozenset[str]]
    # Where each of our settings stands in a body, as keys with dots between them.
    setting_paths: ClassVar[dict[str, tuple[str, ...]]]
    # The keys of a result that say what the tool returned.
    result_keys: ClassVar[tuple[str, ...]] = ("content",)
    content_key: ClassVar[str] = "content"
    schema_key: ClassVar[str] = "parameters"

    def __init__(self, dialect: "Dialect", body: JsonObject) -> None:
        self.dialect, self.body = dialect, body
        self.entries: list[JsonObject] = body.get(dialect.history_key) or []

    def finish(self) -> JsonObject:
        if self.entries:
            self.body[self.dialect.history_key] = self.entries
        return self.body

    @abstractmethod
    def is_sendable(self) -> bool:
        """Whether a body from a file is in this API's own shape throughout, and not in some library's."""

    def is_reply(self, entry: JsonObject) -> bool:
        return entry.get("role") == "assistant"

    def texts_in(self, entry: JsonObject) -> Iterator[Place]:
        return places_in(entry, self.content_key)

    @abstractmethod
    def calls_in(self, entry: JsonObject) -> list[JsonObject]: ...

    @abstractmethod
    def results_in(self, entry: JsonObject) -> list[JsonObject]: ...

    @abstractmethod
    def call_id(self, call_or_result: JsonObject) -> Json: ...

    @abstractmethod
    def set_call(self, part: JsonObject, call: ProposedCall, result: JsonObject | None) -> bool:
        """Gives a call another name or other arguments. False if a call of its kind cannot have them."""

    def set_result(self, part: JsonObject, sent: SentCall, result: Result) -> None:
        key = self.result_keys[0]
        if not rewrite(list(places_in(part, key)), sent.result, result.content):
            part[key] = result.content

    def system_places(self) -> Iterator[Place]:
        """The texts that may be part of the system prompt, in the order in which they are read."""
        for key in self.dialect.messages_reader.system_keys:
            yield from places_in(self.body, key, partial(self.body.pop, key))
        for entry in self.entries:
            if entry.get("role") in ("system", "developer"):
                yield from places_in(entry, self.content_key, partial(remove, self.entries, entry))

    def add_system(self, text: str) -> None:
        """Gives a system prompt to a request that had none."""
        key = self.dialect.messages_reader.system_keys[0]
        kept = self.body.get(key)
        self.body[key] = [*kept, {"type": "text", "text": text}] if isinstance(kept, list) else text

    def definitions(self) -> Iterator[Definition]:
        for tool in (tools := self.body.get("tools") or []):
            if "name" in tool:
                yield Definition(tool["name"], tools, tool, tool)

    def vendor_tools(self) -> list[str]:
        """The kinds of tool in the request that the vendor runs by itself."""
        return []

    def add_tool(self, tool: ToolSpec, strict: bool) -> None:
        self.body["tools"] = [*(self.body.get("tools") or ()), self.dialect.definition(tool, strict)]

    def set_schema(self, definition: Definition, schema: JsonObject) -> None:
        if self.schema_key in definition.fields:
            definition.fields[self.schema_key] = schema

    def set_strict(self, definition: Definition, strict: bool) -> None:
        if self.schema_key in definition.fields:
            definition.fields["strict"] = strict

    def set_model(self, name: str) -> None:
        self.body["model"] = name

    def set_setting(self, name: str, rebuilt: JsonObject) -> None:
        """Makes a setting what it is in a body that we have written."""
        for path in self.setting_paths.get(name, ()):
            copy_at(path.split("."), rebuilt, self.body)

    def append(self, prompt: Prompt, turns: Sequence[Turn], later: Sequence[LaterResult]) -> None:
        """Adds turns to the history. `later` has results that may define tools which those turns call."""
        self.entries += self.dialect.messages(prompt, turns)

    def drop_reasoning(self) -> bool:
        """Takes out the reasoning that is signed for the request as it was. False if there is none."""
        return False

    def wait_for_reply(self) -> None:
        """Has the reply come back to this request. An application may have fetched it later."""
        if self.body.get("background"):
            self.body.pop("background")
            self.body.pop("background_options", None)

    def url(self, model: ModelSpec, path: str) -> str:
        """Where to send the request. `path` is where the application sent it, if that is known."""
        return self.dialect.url(model)


def key_in(holder: JsonObject, key: str) -> str:
    """A key as an object spells it. Gemini takes camel case and snake case alike."""
    return snake_case(key) if key not in holder and snake_case(key) in holder else key


def copy_at(path: list[str], source: JsonObject, target: JsonObject) -> None:
    """Copies the value at a path, or removes it from the target if the source has none."""
    value, key = source.get(path[0]), key_in(target, path[0])
    if path[1:]:
        copy_at(path[1:], value or {}, inner := target.get(key) or {})
        value = inner or None
    if value is None:
        target.pop(key, None)
    else:
        target[key] = value


def parts_in(entry: JsonObject, key: str = "content") -> list[JsonObject]:
    return entry[key] if isinstance(entry.get(key), list) else []
