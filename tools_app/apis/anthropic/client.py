"""The client's side of Anthropic Messages: writes requests and reads replies."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tools_app.apis import errors
from tools_app.apis.anthropic.amender import THINKING, AnthropicAmender
from tools_app.apis.anthropic.messages import AnthropicMessages
from tools_app.apis.dialect import Dialect, ReplyReader, endpoint, without_none
from tools_app.apis.reading import values
from tools_app.loop.conversation import Reply, Result, UserInput
from tools_app.loop.history import Prompt
from tools_app.loop.pictures import Picture
from tools_app.loop.ports import Channel, OnDelta
from tools_app.loop.setup import ModelSpec, Setup, ToolSpec
from tools_app.schema.strict_json import Json, JsonObject

VERSION = "2026-10-21"
# The last that takes sampling settings. The current one refuses them on every model.
SAMPLING_VERSION = "2023-06-01"
# The API has no default of its own.
DEFAULT_MAX_TOKENS = 8192

_CHANNELS: dict[str, Channel] = {"text": "text", "thinking": "reasoning", "partial_json": "arguments"}

# Claude 3 to 4.5, under any reseller's spelling. They take a budget of tokens, and refuse adaptive thinking.
_BUDGETED = r"claude-(?:[a-z]+-)?(?:3(?!\d)|4(?!\d|[-.](?:[6-9]|\d\d)(?!\d)))"
_BUDGETS = {"low": 2048, "medium": 8192, "high": 16384}
_SMALLEST_BUDGET = 1024


READER = AnthropicMessages()


class AnthropicReader(ReplyReader):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self.blocks: dict[int, JsonObject] = {}
        self.deltas: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self.message: JsonObject = {}
        self.usage: JsonObject = {}

    def read_event(self, event: JsonObject) -> None:
        match event["type"]:
            case "error":
                raise errors.from_error(event["error"])
            case "message_start":
                self.message["id"] = event["message"].get("id")
                self.usage |= without_none(**event["message"].get("usage") or {})
            case "content_block_start":
                self.blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                for key in event["delta"].keys() & {*_CHANNELS, "signature", "content"}:
                    self.deltas[event["index"], key].append(event["delta"][key] or "")
                    if key in _CHANNELS:
                        self.emit(_CHANNELS[key], event["delta"][key])
            case "message_delta":
                self.message |= without_none(**event["delta"])
                self.usage |= without_none(**event.get("usage") or {})
            case "message_stop":
                self.is_complete = True

    def read_whole(self, body: Json) -> None:
        if body.get("error"):
            raise errors.from_error(body["error"])
        self.blocks, self.usage = dict(enumerate(body["content"])), without_none(**body.get("usage") or {})
        self.message, self.is_complete = body, True

    def finish(self) -> Reply:
        for (index, key), pieces in self.deltas.items():
            self.blocks[index][key] = (self.blocks[index].get(key) or "") + "".join(pieces)
        blocks = list(map(_with_input, self.blocks.values()))
        reply, reason = READER.reply_from(blocks), self.message.get("stop_reason") or ""
        if reason == "refusal":
            raise errors.refusal(
                (self.message.get("stop_details") or {}).get("explanation") or reply.text, reason
            )
        if reason == "schema_enforcement_failed":
            raise errors.from_error(f"The reply stopped with the reason “{reason}”.")
        return replace(
            reply,
            id=values.text(self.message.get("id")),
            stop_reason=reason,
            truncated=values.is_cut_off(reason),
            promised_calls=reason == "tool_use",
            usage=READER.usage(self.usage) if self.usage else None,
            native=[
                without_none(**block | {"input": None}) if block["type"] == "tool_use" else block
                for block in blocks
            ],
        )


def _with_input(block: JsonObject) -> JsonObject:
    """The block with its streamed input in place. A call's stays text: the SDK's helper would repair a cut-off one."""
    if not (streamed := block.pop("partial_json", "")):
        return block
    return block | {"input": streamed if block["type"] == "tool_use" else values.decoded(streamed)}


class Anthropic(Dialect):
    label = "Anthropic Messages"
    history_key = "messages"
    vendor = "anthropic"
    default_base_url = "https://api.anthropic.com"
    reader = AnthropicReader
    messages_reader = READER
    amender = AnthropicAmender
    azure_key_headers = ("x-api-key", "api-key")
    version_headers = ("anthropic-version", "anthropic-beta")
    efforts = ("none", "low", "medium", "high", "xhigh", "max")
    efforts_by_family = {
        _BUDGETED: ("none", *_BUDGETS),
        r"claude-[a-z]+-4[-.]6": ("none", "low", "medium", "high", "max"),
        r"claude-(fable|mythos|opus-5[-.][56]|sonnet-5[-.]6)": ("low", "medium", "high", "xhigh", "max"),
    }

    def url(self, model: ModelSpec) -> str:
        return endpoint(model.base_url, "/v1/messages")

    def models_url(self, base_url: str) -> str:
        return endpoint(base_url, "/v1/models", "limit=1000")

    def headers(self, api_key: str) -> dict[str, str]:
        return {"anthropic-version": VERSION, **super().headers(api_key)}

    def versions_needed(self, options: JsonObject) -> dict[str, str]:
        is_sampled = any(options.get(name) is not None for name in ("temperature", "top_p", "top_k"))
        return {"anthropic-version": SAMPLING_VERSION} if is_sampled else {}

    def definition(self, tool: ToolSpec, strict: bool = False) -> JsonObject:
        return without_none(
            name=tool.name,
            description=tool.description,
            input_schema=tool.parameters,
            strict=strict or tool.strict or None,
        )

    def build_body(self, prompt: Prompt) -> JsonObject:
        setup, settings = prompt.setup, prompt.setup.settings
        return without_none(
            model=setup.model.model,
            system=setup.system or None,
            tools=self.definitions(setup.tools, settings.strict) or None,
            messages=list(_messages(prompt)),
            tool_choice=_tool_choice(prompt) if setup.tools else None,
            **_output_options(setup, self.effort(setup)),
            temperature=settings.temperature,
            stream=True,
        )


def _messages(prompt: Prompt) -> Iterator[JsonObject]:
    for turn in prompt.turns:
        if isinstance(turn, UserInput):
            yield {"role": "user", "content": _content(turn.text, turn.pictures)}
        else:
            yield {"role": "assistant", "content": _blocks(turn)}
            if turn.results:
                yield {"role": "user", "content": _results(turn.results)}


def _blocks(turn: Reply) -> list[JsonObject]:
    calls = iter(turn.calls)
    blocks = []
    for block in turn.native or [
        {"type": "text", "text": turn.text},
        *[{"type": "tool_use"}] * len(turn.calls),
    ]:
        if block["type"] == "tool_use":
            call = next(calls)
            blocks.append(block | {"id": call.id, "name": call.name, "input": call.as_object})
        elif block["type"] in THINKING:
            # A signature is bound to the system prompt and tools that it was made under.
            blocks += [block] if turn.has_same_preamble else []
        elif block["type"] != "text" or block["text"].strip():
            blocks.append(block)
    return blocks


def _result_block(result: Result) -> JsonObject:
    # The API refuses a failed result that holds anything but text.
    content = _content(result.content, () if result.is_error else result.pictures)
    return without_none(
        type="tool_result", tool_use_id=result.id, content=content, is_error=result.is_error or None
    )


def _results(results: list[Result]) -> list[JsonObject]:
    failed = (each for each in results if each.is_error and each.pictures)
    return [
        *map(_result_block, results),
        *(block for each in failed for block in _content(each.caption, each.pictures)),
    ]


def _content(text: str, pictures: Sequence[Picture]) -> Json:
    images = [
        {"type": "image", "source": {"type": "base64", "media_type": each.media_type, "data": each.base64}}
        for each in pictures
    ]
    return [{"type": "text", "text": text}, *images] if images else text


def _tool_choice(prompt: Prompt) -> JsonObject | None:
    mode = "tool" if prompt.forced_tool else {"required": "any"}.get(prompt.tool_choice, prompt.tool_choice)
    one_at_a_time = not prompt.setup.settings.parallel and mode != "none"
    choice = without_none(type=mode, name=prompt.forced_tool, disable_parallel_tool_use=one_at_a_time or None)
    return None if choice == {"type": "auto"} else choice


def _output_options(setup: Setup, effort: str | None) -> JsonObject:
    """The body's options for the output limit and for thinking, which counts towards that limit."""
    name, limit = setup.model.model.lower(), setup.settings.max_tokens
    options: JsonObject = {"max_tokens": limit or DEFAULT_MAX_TOKENS}
    if not effort:
        return options
    if effort == "none":
        off = "between_tools" if re.search(r"claude-sonnet-5[-.]5", name) else "disabled"
        return options | {"thinking": {"type": off}}
    if effort in _BUDGETS and re.search(_BUDGETED, name):
        limit = limit or DEFAULT_MAX_TOKENS + _BUDGETS[effort]
        budget = max(min(_BUDGETS[effort], limit * 3 // 4), _SMALLEST_BUDGET)
        return {"max_tokens": limit, "thinking": {"type": "enabled", "budget_tokens": budget}}
    thinking = {"type": "adaptive", "display": "summarized"}
    return options | {"thinking": thinking, "output_config": {"effort": effort}}
