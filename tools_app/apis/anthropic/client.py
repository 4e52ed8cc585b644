"""The client's side of Anthropic Messages: writes requests and reads replies."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tools_app.apis import errors
from tools_app.apis.dialect import Dialect, ReplyReader, arguments_text, endpoint, without_none
from tools_app.loop.history import AnsweredCall, ModelTurn, Prompt, UserTurn
from tools_app.loop.pictures import Picture
from tools_app.loop.ports import Channel, OnDelta, ProposedCall, Reply
from tools_app.loop.setup import ModelSpec, Setup, ToolSpec
from tools_app.loop.steps import Usage
from tools_app.schema.strict_json import Json, JsonObject

VERSION = "2026-10-21"
# The API has no default of its own.
DEFAULT_MAX_TOKENS = 8192

_CHANNELS: dict[str, Channel] = {"text": "text", "thinking": "reasoning", "partial_json": "arguments"}
_THINKING = ("thinking", "redacted_thinking")

# Claude 3 to 4.5, under any reseller's spelling. They take a budget of tokens, and refuse adaptive thinking.
_BUDGETED = r"claude-(?:[a-z]+-)?(?:3(?!\d)|4(?!\d|[-.](?:[6-9]|\d\d)(?!\d)))"
_BUDGETS = {"low": 2048, "medium": 8192, "high": 16384}
_SMALLEST_BUDGET = 1024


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
                self.usage |= without_none(**event["message"].get("usage") or {})
            case "content_block_start":
                self.blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                for key in event["delta"].keys() & {*_CHANNELS, "signature"}:
                    self.deltas[event["index"], key].append(event["delta"][key])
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
        blocks = list(self.blocks.values())
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        reason = self.message.get("stop_reason") or ""
        if reason == "refusal":
            raise errors.refusal((self.message.get("stop_details") or {}).get("explanation") or text, reason)
        if reason == "schema_enforcement_failed":
            raise errors.from_error(f"The reply stopped with the reason “{reason}”.")
        return Reply(
            text=text,
            reasoning="\n\n".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
            calls=[_take_call(block) for block in blocks if block["type"] == "tool_use"],
            stop_reason=reason,
            truncated=reason in ("max_tokens", "model_context_window_exceeded"),
            promised_calls=reason == "tool_use",
            usage=_usage(self.usage) if self.usage else None,
            native=blocks,
        )


def _take_call(block: JsonObject) -> ProposedCall:
    """Move the arguments out of the block, as streamed: the SDK's helper would repair a cut-off text."""
    whole, streamed = block.pop("input", None), block.pop("partial_json", "")
    return ProposedCall(block.get("id") or "", block["name"], streamed or arguments_text(whole))


def _usage(usage: JsonObject) -> Usage:
    read, written = usage.get("cache_read_input_tokens", 0), usage.get("cache_creation_input_tokens", 0)
    return Usage(
        input_tokens=usage.get("input_tokens", 0) + read + written,
        output_tokens=usage.get("output_tokens", 0),
        cached_tokens=read,
        cache_write_tokens=written,
        reasoning_tokens=usage.get("output_tokens_details", {}).get("thinking_tokens") or 0,
    )


class Anthropic(Dialect):
    label = "Anthropic Messages"
    history_key = "messages"
    vendor = "anthropic"
    default_base_url = "https://api.anthropic.com"
    reader = AnthropicReader
    azure_key_headers = ("x-api-key", "api-key")
    efforts = ("none", "low", "medium", "high", "xhigh", "max")
    efforts_by_family = {
        _BUDGETED: ("none", *_BUDGETS),
        r"claude-[a-z]+-4[-.]6": ("none", "low", "medium", "high", "max"),
        r"claude-(fable|mythos|opus-5[-.]5)": ("low", "medium", "high", "xhigh", "max"),
    }

    def url(self, model: ModelSpec) -> str:
        return endpoint(model.base_url, "/v1/messages")

    def models_url(self, base_url: str) -> str:
        return endpoint(base_url, "/v1/models", "limit=1000")

    def headers(self, api_key: str) -> dict[str, str]:
        return {"anthropic-version": VERSION, **super().headers(api_key)}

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
        if isinstance(turn, UserTurn):
            yield {"role": "user", "content": _content(turn.text, turn.pictures)}
        else:
            yield {"role": "assistant", "content": _blocks(turn)}
            if turn.calls:
                yield {"role": "user", "content": _results(turn.calls)}


def _blocks(turn: ModelTurn) -> list[JsonObject]:
    calls = iter(turn.calls)
    blocks = []
    for block in turn.native or [
        {"type": "text", "text": turn.text},
        *[{"type": "tool_use"}] * len(turn.calls),
    ]:
        if block["type"] == "tool_use":
            call = next(calls)
            blocks.append(block | {"id": call.id, "name": call.name, "input": call.arguments})
        elif block["type"] in _THINKING:
            # A signature is bound to the system prompt and tools that it was made under.
            blocks += [block] if turn.has_same_preamble else []
        elif block["type"] != "text" or block["text"].strip():
            blocks.append(block)
    return blocks


def _result_block(call: AnsweredCall) -> JsonObject:
    # The API refuses a failed result that holds anything but text.
    content = _content(call.content, () if call.is_error else call.pictures)
    return without_none(
        type="tool_result", tool_use_id=call.id, content=content, is_error=call.is_error or None
    )


def _results(calls: list[AnsweredCall]) -> list[JsonObject]:
    failed = (call for call in calls if call.is_error and call.pictures)
    return [
        *map(_result_block, calls),
        *(block for call in failed for block in _content(call.caption, call.pictures)),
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
