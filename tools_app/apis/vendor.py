"""The base class and helpers for the server's side of a model API."""

import json
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import ClassVar

from tools_app.apis.dialect import Dialect
from tools_app.loop.conversation import Reply
from tools_app.loop.history import Prompt
from tools_app.loop.setup import ModelSpec, Setup
from tools_app.refusal import Forbidden
from tools_app.schema.strict_json import Json, JsonObject

MAX_TEXT_CHUNKS = 20


class Vendor(ABC):
    """Answers as one API's server would: writes its replies, streams and errors."""

    dialect: ClassVar[Dialect]
    # The path of a request for a reply. SDKs disagree on whether the version belongs to the base URL.
    route: ClassVar[re.Pattern[str]]
    # The same as a path under a model's base URL. Its fields are the route's groups.
    path: ClassVar[str]
    # The path at which a reply that was made in the background is fetched or cancelled, with its `id` as a group.
    fetch_route: ClassVar[re.Pattern[str] | None] = None
    call_prefix: ClassVar[str] = "call_"
    # The key of an event's data that holds its name, and what is sent after the last event.
    event_name_key: ClassVar[str] = "type"
    last_event: ClassVar[bytes] = b""

    @abstractmethod
    def error(self, status: int, code: str, message: str) -> JsonObject: ...

    @abstractmethod
    def whole(self, reply: Reply, model: str) -> JsonObject:
        """The body of a reply that is not streamed. A real model's signatures are kept."""

    @abstractmethod
    def events(self, reply: Reply, model: str) -> Iterator[JsonObject]: ...

    @abstractmethod
    def restricted_for_lending(self, body: JsonObject, model: ModelSpec, most_tokens: int) -> JsonObject:
        """The request cut down to what a lent model allows. Raises Forbidden for content that it does not take.

        The result can cost no more than its own size and one reply of this model, `most_tokens` long.
        """

    def as_offered(self, reply: Reply, tools: Mapping[str, JsonObject]) -> Reply:
        """A stand-in's reply with each call in the form of its tool. `tools` are the definitions, by name."""
        return reply

    def stream(self, reply: Reply, model: str) -> Iterator[bytes]:
        for event in self.events(reply, model):
            name = f"event: {event[self.event_name_key]}\n" if self.event_name_key in event else ""
            yield f"{name}data: {json.dumps(event)}\n\n".encode()
        if self.last_event:
            yield self.last_event

    def as_history(self, reply: Reply) -> list[JsonObject]:
        """A reply as entries of a request's history, which is much the form that it has in a response too."""
        prompt = Prompt(Setup(model=ModelSpec(name="", api="")), [reply])
        entries: list[JsonObject] = self.dialect.build_body(prompt)[self.dialect.history_key]
        return entries


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def pieces_of(text: str) -> list[str]:
    words = re.findall(r"\s+|\S+\s*", text)
    per_piece = len(words) // MAX_TEXT_CHUNKS + 1
    return ["".join(words[start : start + per_piece]) for start in range(0, len(words), per_piece)]


def only(holder: JsonObject, keys: Collection[str]) -> JsonObject:
    return {key: value for key, value in holder.items() if key in keys}


def at_most(most: int, *asked: Json) -> int:
    return min([most, *(each for each in asked if type(each) is int and each > 0)])


def require_kinds(parts: Json, *allowed: str | None) -> None:
    """Raises Forbidden if a part's `type` is not among those allowed.

    A picture, a file or a tool that the vendor runs costs more than the bytes that name it.
    """
    for part in parts if isinstance(parts, list) else [parts]:
        if isinstance(part, dict) and part.get("type") not in allowed:
            raise not_lent(str(part.get("type")))


def not_lent(what: str) -> Forbidden:
    return Forbidden(f"A lent model takes text and function tools only, and this request has “{what[:60]}”.")
