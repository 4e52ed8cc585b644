"""The client's side of OpenAI Chat Completions, and of the many servers that imitate it."""

from collections.abc import Iterator, Sequence
from itertools import starmap
from urllib.parse import urlsplit

from tools_app.apis.dialect import Dialect, endpoint, without_none
from tools_app.apis.openai_chat.amender import ChatAmender
from tools_app.apis.openai_chat.reader import READER, ChatReader
from tools_app.apis.presets import PRESETS, preset_at
from tools_app.apis.reading import values
from tools_app.loop.conversation import ProposedCall, Reply, Turn, UserInput
from tools_app.loop.history import Prompt
from tools_app.loop.pictures import Picture
from tools_app.loop.setup import ModelSpec, ToolSpec
from tools_app.schema.strict_json import Json, JsonObject

# OpenAI's models that cannot stop reasoning, and the efforts that each takes.
OPENAI_EFFORTS: dict[str, tuple[str, ...]] = {
    r"gpt-(6-astra|6\.1-sol|6\.[23]-(sol|astra))": ("low", "medium", "high", "xhigh", "max"),
    r"gpt-5\.\d-pro": ("medium", "high", "xhigh"),
    r"gpt-5\.[123]-chat": ("medium",),
    r"gpt-5-pro": ("high",),
    r"gpt-5(-mini|-nano)?(-\d{4}|$)": ("minimal", "low", "medium", "high"),
    r"(^|/)o[134]($|-)": ("low", "medium", "high"),
}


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
