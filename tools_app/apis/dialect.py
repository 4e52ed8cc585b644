"""What differs between the model APIs: how a request is spelled, and how a reply is read."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from tools_app.apis import azure
from tools_app.apis.amending.amender import Amender
from tools_app.apis.reading.messages import MessageReader
from tools_app.loop.conversation import Reply, Turn
from tools_app.loop.history import Envelope, Prompt
from tools_app.loop.ports import Channel, OnDelta
from tools_app.loop.setup import ModelSpec, Setup, ToolSpec
from tools_app.schema.strict_json import Json, JsonObject

# Every reasoning effort that some API has, from least to most.
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

# A history with fewer turns is quicker to spell whole.
LONG_TURNS = 20

# Azure's own hosts, but for its v1 API, which takes a key as OpenAI does.
_AZURE = re.compile(
    r"https://[\w-]+\.(openai|services\.ai|cognitiveservices)\.azure\.com/(?!openai/v1/)", re.IGNORECASE
)
# A list of versions or features. It has nothing that a header or a shell would read as more than text.
_VERSIONS = re.compile(r"[\w.=-][\w.=,; -]{0,2000}(?<! )", re.ASCII)
_VERSION_PAIR = re.compile(r"beta=true|api-version=[\w.-]{1,30}", re.ASCII)


class ReplyReader(ABC):
    """Gathers one reply. It may raise a TurnFailure, or any error if the data is not of this API."""

    def __init__(self, on_delta: OnDelta) -> None:
        self.is_complete = False
        self._on_delta = on_delta
        self._pieces: dict[Channel, list[str]] = {"text": [], "reasoning": []}

    @abstractmethod
    def read_event(self, event: JsonObject) -> None: ...

    @abstractmethod
    def read_whole(self, body: Json) -> None:
        """Read a plain JSON reply."""

    @abstractmethod
    def finish(self) -> Reply: ...

    def emit(self, channel: Channel, text: str | None) -> None:
        if text:
            if not isinstance(text, str):
                raise TypeError(f"{channel} is not a string")
            self._pieces.setdefault(channel, []).append(text)
            self._on_delta(channel, text)

    def gathered(self, channel: Channel) -> str:
        return "".join(self._pieces[channel])


class Dialect(ABC):
    """The client's side of one model API: its URLs, headers, request bodies and reader of replies."""

    label: ClassVar[str]
    # The key of the request body that holds the conversation.
    history_key: ClassVar[str]
    # The vendor's name in the price list.
    vendor: ClassVar[str]
    default_base_url: ClassVar[str]
    reader: ClassVar[type[ReplyReader]]
    messages_reader: ClassVar[MessageReader]
    # Without one, a rerun's request is rebuilt from its steps, and says so.
    amender: ClassVar[type[Amender] | None] = None
    azure_key_headers: ClassVar[tuple[str, ...]] = ("api-key",)
    # The headers that say which version and which betas a body is written for. None holds a credential or an id.
    version_headers: ClassVar[tuple[str, ...]] = ()
    # The reasoning efforts that the API has.
    efforts: ClassVar[tuple[str, ...]] = EFFORTS
    # The models that take others, by a pattern in their names. The first that fits counts.
    efforts_by_family: ClassVar[dict[str, tuple[str, ...]]] = {}

    def read_response(self, body: Json) -> Reply:
        """Reads a reply that was kept whole, as one that comes from the server is read. Raises as a reader does."""
        reader = self.reader(lambda *_: None)
        reader.read_whole(body)
        return reader.finish()

    @abstractmethod
    def url(self, model: ModelSpec) -> str: ...

    @abstractmethod
    def definition(self, tool: ToolSpec, strict: bool = False) -> JsonObject: ...

    @abstractmethod
    def build_body(self, prompt: Prompt) -> JsonObject:
        """The request body for a prompt.

        Options that vary between requests come last, where they are cheap to store.
        """

    def messages(self, prompt: Prompt, turns: Sequence[Turn]) -> Iterator[JsonObject]:
        """Some of the prompt's turns, as items of the body's history."""
        bare = Prompt(prompt.setup.model_copy(update={"system": ""}), list(turns))
        yield from self.build_body(bare)[self.history_key]

    def style(self, prompt: Prompt) -> Json:
        """Whatever in the prompt as a whole affects how each turn is encoded.

        When it changes, all are encoded again.
        """
        return None

    def definitions(self, tools: Sequence[ToolSpec], strict: bool = False) -> list[JsonObject]:
        """The tools' definitions, as the value of a request's `tools`."""
        return [self.definition(tool, strict) for tool in tools]

    def headers(self, api_key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {api_key}"} if api_key else {}

    def headers_at(self, url: str, api_key: str) -> dict[str, str]:
        """The headers for a request to this URL, with the key where that server reads it.

        Azure reads a key from a header of its own, and only an Entra token, which is a JWT, as a bearer.
        """
        is_azure = _AZURE.match(url)
        if not api_key or api_key.startswith("eyJ") or not (is_azure or re.search(r"[?&]api-version=", url)):
            return self.headers(api_key)
        # A gateway that takes Azure's URLs may read either.
        return self.headers("" if is_azure else api_key) | dict.fromkeys(self.azure_key_headers, api_key)

    def versions_in(self, headers: Mapping[str, str]) -> dict[str, str]:
        """The version and beta headers among an application's, which a rerun sends again."""
        named = {name: headers.get(name, "") for name in self.version_headers}
        return {name: value for name, value in named.items() if _VERSIONS.fullmatch(value)}

    def versions_needed(self, options: JsonObject) -> dict[str, str]:
        """The version headers without which a body with these options would be refused."""
        return {}

    def address(
        self, model: ModelSpec, envelope: Envelope | None, options: JsonObject
    ) -> tuple[str, dict[str, str]]:
        """A request's URL and its version headers. With an envelope, those are as an application had them."""
        if not (envelope and self.amender):
            return self.url(model), self.versions_needed(options)
        path, _, query = envelope.path.partition("?")
        url = self.amender(self, {}).url(model, path)
        # The path may have come in a file, and must not take the model's key to another endpoint.
        is_own = azure.is_plain(path) and url == endpoint(model.base_url, azure.without_prefix(path))
        if is_own and (root := azure.root_for(path, model.base_url)):
            url = endpoint(root, path)
        return endpoint(url, "", versions_in_query(query)), self.versions_in(envelope.headers)

    def efforts_for(self, model: ModelSpec) -> tuple[str, ...]:
        """The reasoning efforts that a model takes, as far as its name shows."""
        families = self.efforts_by_family.items()
        return next((some for family, some in families if re.search(family, model.model, re.I)), self.efforts)

    def effort(self, setup: Setup) -> str | None:
        """The effort to send. The setting outlasts a change of model, so this is the nearest that the model takes."""
        wanted = setup.settings.reasoning_effort
        if wanted not in EFFORTS:
            return wanted
        return min(
            reversed(self.efforts_for(setup.model)),
            key=lambda effort: abs(EFFORTS.index(effort) - EFFORTS.index(wanted)),
        )

    def models_url(self, base_url: str) -> str:
        return endpoint(base_url, "/models")

    def model_names(self, listing: Json) -> list[str]:
        return [model["id"] for model in (listing if isinstance(listing, list) else listing["data"] or [])]

    def body(self, prompt: Prompt) -> JsonObject:
        return patched(self.build_body(prompt), prompt.setup.settings.extra_body)

    def encode(self, prompt: Prompt) -> bytes:
        """The request body as JSON bytes.

        Of a long history, only the turns that the last request lacked are encoded.
        """
        spelling, key = prompt.spelling, self.history_key
        if not spelling or len(prompt.turns) < LONG_TURNS or key in prompt.setup.settings.extra_body:
            return json.dumps(self.body(prompt)).encode()
        if spelling.style != (style := self.style(prompt)):
            spelling.turns, spelling.messages, spelling.style = 0, b"", style
        new = self.messages(prompt, prompt.turns[spelling.turns :])
        spelling.messages += b"".join(b", " + json.dumps(message).encode() for message in new)
        spelling.turns = len(prompt.turns)
        # With no turns, the body's history holds at most a system message.
        body = self.body(replace(prompt, turns=[]))
        members = {name: json.dumps(value).encode() for name, value in body.items()}
        members[key] = b"[%b]" % (members[key][1:-1] + spelling.messages).removeprefix(b", ")
        return b"{%b}" % b", ".join(
            b"%b: %b" % (json.dumps(name).encode(), text) for name, text in members.items()
        )


def endpoint(base_url: str, path: str, query: str = "") -> str:
    """A URL under the base URL, whose own query stays at the end."""
    address, _, own_query = base_url.partition("?")
    whole_query = "&".join(filter(None, [own_query, query]))
    return address + path + (f"?{whole_query}" if whole_query else "")


def versions_in_query(query: str) -> str:
    """The pairs of a query that name a version or a beta. Any other could hold a key."""
    return "&".join(filter(_VERSION_PAIR.fullmatch, query.split("&")))


def without_none(**options: Json) -> JsonObject:
    """The keyword arguments that are not None. An unset option must be absent, since null is not always accepted."""
    return {name: value for name, value in options.items() if value is not None}


def patched(body: JsonObject, patch: JsonObject) -> JsonObject:
    """The body with a JSON merge patch applied: objects are merged, and null removes a key."""
    merged = dict(body)
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = patched(merged[key], value)
        else:
            merged[key] = value
    return merged
