"""The client's side of OpenAI Chat Completions, and of the many servers that imitate it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from urllib.parse import urlsplit

from tools_app.apis import errors
from tools_app.apis.dialect import Dialect, ReplyReader, endpoint, without_none
from tools_app.apis.openai_chat.amender import ChatAmender
from tools_app.apis.openai_chat.messages import ChatMessages
from tools_app.apis.presets import PRESETS, preset_at
from tools_app.apis.reading import values
from tools_app.loop.conversation import ProposedCall, Reply, Turn, UserInput
from tools_app.loop.history import Prompt
from tools_app.loop.pictures import Picture
from tools_app.loop.ports import OnDelta
from tools_app.loop.setup import ModelSpec, ToolSpec
from tools_app.schema.strict_json import Json, JsonObject, dumps

READER = ChatMessages()

# OpenAI's models that cannot stop reasoning, and the efforts that each takes.
OPENAI_EFFORTS: dict[str, tuple[str, ...]] = {
    r"gpt-(6-astra|6\.1-sol|6\.[23]-(sol|astra))": ("low", "medium", "high", "xhigh", "max"),
    r"gpt-5\.\d-pro": ("medium", "high", "xhigh"),
    r"gpt-5\.[123]-chat": ("medium",),
    r"gpt-5-pro": ("high",),
    r"gpt-5(-mini|-nano)?(-\d{4}|$)": ("minimal", "low", "medium", "high"),
    r"(^|/)o[134]($|-)": ("low", "medium", "high"),
}


@dataclass
class _Draft:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extras: JsonObject = field(default_factory=dict)

    @property
    def call(self) -> ProposedCall:
        text = "".join(self.arguments)
        # A custom tool takes free text, which is no broken JSON.
        return ProposedCall(self.id, self.name, dumps({"input": text}) if "custom" in self.extras else text)


class ChatReader(ReplyReader):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self.drafts: list[_Draft] = []
        self.open_drafts: dict[int | None, _Draft] = {}
        self.refusal: list[str] = []
        self.details: list[JsonObject] = []
        self.extras: JsonObject = {}
        self.reasoning_key = ""
        self.finish_reason = self.id = ""
        self.usage: JsonObject | None = None

    def read_event(self, event: JsonObject) -> None:
        if event.get("error"):
            raise errors.from_error(event["error"])
        self.usage, self.id = event.get("usage") or self.usage, event.get("id") or self.id
        for choice in event.get("choices") or []:
            if not choice.get("index"):
                self._read_message(choice.get("delta") or {})
                if choice.get("finish_reason"):
                    self.finish_reason, self.is_complete = choice["finish_reason"], True

    def read_whole(self, body: Json) -> None:
        if body.get("error"):
            raise errors.from_error(body["error"])
        choice, self.id = body["choices"][0], body.get("id") or ""
        calls = [
            call | {"index": index} for index, call in enumerate(choice["message"].get("tool_calls") or [])
        ]
        self._read_message(choice["message"] | {"tool_calls": calls})
        self.usage, self.finish_reason, self.is_complete = (
            body.get("usage"),
            choice.get("finish_reason") or "",
            True,
        )

    def finish(self) -> Reply:
        if self.refusal or self.finish_reason == "content_filter":
            raise errors.refusal("".join(self.refusal), self.finish_reason)
        if self.finish_reason == "error":
            raise errors.from_error("The provider ended the reply with the reason “error”.")
        reasoning = self.gathered("reasoning")
        extras = self.extras | without_none(reasoning_details=self.details or None)
        if self.reasoning_key and not self.details:
            extras[self.reasoning_key] = reasoning
        return Reply(
            id=values.text(self.id),
            text=self.gathered("text"),
            reasoning=reasoning,
            calls=[draft.call for draft in self.drafts],
            stop_reason=self.finish_reason,
            truncated=values.is_cut_off(self.finish_reason),
            promised_calls=self.finish_reason in ("tool_calls", "function_call"),
            usage=READER.usage(self.usage) if self.usage else None,
            native={"message": extras, "calls": [draft.extras for draft in self.drafts]},
        )

    def _read_message(self, message: JsonObject) -> None:
        self._read_content(message.get("content"))
        for key in ("reasoning_content", "reasoning"):
            if message.get(key):
                self.reasoning_key = key
                self.emit("reasoning", message[key])
                break
        if message.get("reasoning_content") == "":
            self.reasoning_key = self.reasoning_key or "reasoning_content"
        for detail in message.get("reasoning_details") or []:
            self._read_detail(detail)
        if message.get("refusal"):
            self.refusal.append(message["refusal"])
        self.extras |= without_none(extra_content=message.get("extra_content"))
        for fragment in message.get("tool_calls") or []:
            self._read_fragment(fragment)
        if message.get("function_call"):  # The answer to a request with `functions` in place of `tools`.
            self._read_fragment({"function": message["function_call"]})

    def _read_content(self, content: Json) -> None:
        if not isinstance(content, list):
            self.emit("text", content)
            return
        for part in content:
            self.emit("text", part.get("text"))
            for thought in part.get("thinking") or []:
                self.emit("reasoning", thought.get("text"))

    def _read_detail(self, detail: JsonObject) -> None:
        """Merges a piece of `reasoning_details` into the block that it continues, or begins a new one.

        OpenRouter streams one signed reasoning block in pieces, and wants it back whole.
        """
        last = self.details[-1] if self.details else {}
        continues = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if not last or not continues or "data" in detail:
            self.details.append(dict(detail))
            return
        for key, value in detail.items():
            if key in ("text", "summary"):
                last[key] = (last.get(key) or "") + (value or "")
            elif value:
                last[key] = value

    def _read_fragment(self, fragment: JsonObject) -> None:
        index, call_id = fragment.get("index"), str(fragment.get("id") or "")
        function = fragment.get("function") or fragment.get("custom") or {}
        name, arguments = (
            function.get("name") or "",
            values.text(function.get("arguments", function.get("input"))),
        )
        draft = self.open_drafts.get(index)
        if draft is None or _starts_another(draft, call_id, name, arguments):
            draft = self.open_drafts[index] = self.open_drafts[None] = _Draft(call_id)
            self.drafts.append(draft)
        draft.id = draft.id or call_id
        if name != draft.name:
            draft.name += name
        draft.arguments += [arguments] if arguments else []
        draft.extras |= without_none(
            extra_content=fragment.get("extra_content"), custom=True if fragment.get("custom") else None
        )
        self.emit("arguments", arguments)


def _starts_another(draft: _Draft, call_id: str, name: str, arguments: str) -> bool:
    """Whether a streamed fragment begins a new call, and does not continue `draft`.

    Some servers give every call index 0, and some of those give it no id of its own either.
    """
    if call_id and draft.id and call_id != draft.id:
        return True
    ended = bool(draft.arguments) and draft.arguments[-1].rstrip().endswith("}")
    if not (name and ended and (name != draft.name or arguments.lstrip().startswith("{"))):
        return False
    try:
        json.loads("".join(draft.arguments))
    except ValueError:
        return False
    return True


class OpenAIChat(Dialect):
    label = "OpenAI Chat Completions"
    history_key = "messages"
    vendor = "openai"
    default_base_url = "https://api.openai.com/v1"
    reader = ChatReader
    messages_reader = READER
    amender = ChatAmender
    efforts_by_family = OPENAI_EFFORTS
    # Gateways to Anthropic's models pass that vendor's betas on.
    version_headers = ("openai-beta", "anthropic-beta")

    def url(self, model: ModelSpec) -> str:
        return endpoint(model.base_url, "/chat/completions")

    def definition(self, tool: ToolSpec, strict: bool = False) -> JsonObject:
        function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        return {"type": "function", "function": function | without_none(strict=strict or tool.strict or None)}

    def build_body(self, prompt: Prompt) -> JsonObject:
        setup, settings = prompt.setup, prompt.setup.settings
        body: JsonObject = {"model": setup.model.model}
        if setup.tools:
            body["tools"] = self.definitions(setup.tools, settings.strict)
        system = [{"role": "system", "content": setup.system}] if setup.system else []
        body["messages"] = [*system, *self.messages(prompt, prompt.turns)]
        if setup.tools:
            body |= without_none(
                tool_choice=_tool_choice(prompt), parallel_tool_calls=None if settings.parallel else False
            )
        return body | without_none(
            **{output_limit_key(setup.model): settings.max_tokens},
            temperature=settings.temperature,
            reasoning_effort=self.effort(setup),
            stream=True,
            stream_options=stream_options(setup.model),
        )

    def messages(self, prompt: Prompt, turns: Sequence[Turn]) -> Iterator[JsonObject]:
        defaults = self.style(prompt)
        for turn in turns:
            if isinstance(turn, UserInput):
                yield {
                    "role": "user",
                    "content": _parts(turn.text, turn.pictures) if turn.pictures else turn.text,
                }
            else:
                yield _assistant_message(turn, defaults)
                for result in turn.results:
                    yield {"role": "tool", "tool_call_id": result.id, "content": result.content}
                # A tool's message can hold only text.
                if pictured := [each for each in turn.results if each.pictures]:
                    parts = [part for each in pictured for part in _parts(each.caption, each.pictures)]
                    yield {"role": "user", "content": parts}

    def style(self, prompt: Prompt) -> JsonObject:
        return {"reasoning_content": ""} if _wants_reasoning_back(prompt) else {}


def _host(model: ModelSpec) -> str:
    """The name of the model's server. An imported session's URL may be anything."""
    try:
        return urlsplit(model.base_url).hostname or ""
    except ValueError:
        return ""


def stream_options(model: ModelSpec) -> JsonObject | None:
    """The options with which a stream reports its usage. Mistral does that unasked."""
    return None if _host(model) == "api.mistral.ai" else {"include_usage": True}


def output_limit_key(model: ModelSpec) -> str:
    """The body's key for the output limit. OpenAI has retired `max_tokens`, and other servers know nothing else."""
    host = _host(model)
    is_openai = host == "api.openai.com" or host.endswith(".openai.azure.com")
    return "max_completion_tokens" if is_openai else "max_tokens"


def _parts(text: str, pictures: Sequence[Picture]) -> list[JsonObject]:
    images = ({"type": "image_url", "image_url": {"url": each.data_url}} for each in pictures)
    return [{"type": "text", "text": text}, *images]


def _wants_reasoning_back(prompt: Prompt) -> bool:
    """Whether every reply in the history must have `reasoning_content`.

    DeepSeek refuses a history in which any reply lacks it, and some vendors refuse the field.
    """
    model = prompt.setup.model
    vendor = preset_at(model.base_url)
    is_deepseek = vendor is PRESETS["deepseek"] if vendor else "deepseek" in model.model.lower()
    own_turns = (turn.native for turn in prompt.turns if isinstance(turn, Reply) and turn.native)
    return is_deepseek or any("reasoning_content" in native["message"] for native in own_turns)


def _assistant_message(turn: Reply, defaults: JsonObject) -> JsonObject:
    native = turn.native or {"message": {}, "calls": [{}] * len(turn.calls)}
    calls = list(starmap(_call_entry, zip(turn.calls, native["calls"], strict=True)))
    return {
        "role": "assistant",
        "content": turn.text or None,
        **defaults,
        **native["message"],
        **without_none(tool_calls=calls or None),
    }


def _call_entry(call: ProposedCall, extras: JsonObject) -> JsonObject:
    if "custom" in extras:
        custom = {"name": call.name, "input": values.free_text_in(call.as_object)}
        return {"id": call.id, "type": "custom", **extras, "custom": custom}
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": call.arguments},
        **extras,
    }


def _tool_choice(prompt: Prompt) -> Json:
    if prompt.forced_tool:
        return {"type": "function", "function": {"name": prompt.forced_tool}}
    return None if prompt.tool_choice == "auto" else prompt.tool_choice
