"""The client's side of Gemini's generateContent: writes requests and reads replies."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import ClassVar
from urllib.parse import quote

from tools_app.apis import errors
from tools_app.apis.dialect import Dialect, ReplyReader, endpoint, without_none
from tools_app.apis.gemini.amender import GeminiAmender
from tools_app.apis.gemini.messages import GeminiMessages
from tools_app.apis.reading import values
from tools_app.apis.reading.values import either
from tools_app.loop.conversation import Reply, Result, UserInput
from tools_app.loop.history import Prompt
from tools_app.loop.pictures import Picture
from tools_app.loop.ports import OnDelta
from tools_app.loop.setup import ModelSpec, Setup, ToolSpec
from tools_app.schema.strict_json import Json, JsonObject

# Gemini 3 refuses a call with no signature; this is the documented stand-in for one it did not make.
FOREIGN_SIGNATURE = "skip_thought_signature_validator"

_REFUSALS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")

# Before Gemini 3, a model takes a budget of tokens and refuses a level.
_BUDGETED = r"gemini-[12]\."
_BUDGETS = {"minimal": 512, "low": 2048, "medium": 8192, "high": 24576}


READER = GeminiMessages()


class GeminiReader(ReplyReader):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self.parts: list[JsonObject] = []
        self.ending: JsonObject = {}
        self.usage: JsonObject | None = None
        self.id = ""

    def read_event(self, event: JsonObject) -> None:
        if event.get("error"):
            raise errors.from_error(event["error"])
        feedback = event.get("promptFeedback") or {}
        if feedback.get("blockReason"):
            raise errors.refusal(feedback.get("blockReasonMessage", ""), feedback["blockReason"])
        self.usage = either(event, "usageMetadata", "usage_metadata") or self.usage
        self.id = values.text(either(event, "responseId", "response_id")) or self.id
        for candidate in (event.get("candidates") or [])[:1]:
            for part in (candidate.get("content") or {}).get("parts") or []:
                self.emit("reasoning" if part.get("thought") else "text", part.get("text"))
                if call := part.get("functionCall"):
                    self.emit("arguments", values.text(call.get("args") or {}))
                self.parts.append(part)
            if either(candidate, "finishReason", "finish_reason"):
                self.ending, self.is_complete = candidate, True

    def read_whole(self, body: Json) -> None:
        for chunk in body if isinstance(body, list) else [body]:
            self.read_event(chunk)
        if not (self.parts or self.is_complete):
            raise ValueError("no candidate")

    def finish(self) -> Reply:
        reason = either(self.ending, "finishReason", "finish_reason") or ""
        words = self.ending.get("finishMessage", "")
        if reason in _REFUSALS:
            raise errors.refusal(words, reason)
        if reason not in ("STOP", "MAX_TOKENS", ""):
            raise errors.from_error(
                f"{reason}: {words}" if words else f"The reply stopped with the reason {reason}."
            )
        return replace(
            READER.reply_from(self.parts),
            id=self.id,
            stop_reason=reason,
            truncated=values.is_cut_off(reason),
            usage=READER.usage(self.usage) if self.usage else None,
            native=list(_joined(map(_without_arguments, self.parts))),
        )


def _without_arguments(part: JsonObject) -> JsonObject:
    call = part.get("functionCall")
    return part | {"functionCall": without_none(**call | {"args": None})} if call else part


def _joined(parts: Iterable[JsonObject]) -> Iterator[JsonObject]:
    """Joins neighbouring parts of plain text into one. A part with a signature must stay exactly as it came."""
    for is_plain, run in groupby(parts, key=lambda part: part.keys() == {"text"}):
        if not is_plain:
            yield from run
        elif text := "".join(part["text"] for part in run):
            yield {"text": text}


class GoogleDialect(Dialect):
    """What Gemini's two APIs share: the server, its key and its models."""

    vendor = "google"
    default_base_url = "https://generativelanguage.googleapis.com"
    efforts: ClassVar[tuple[str, ...]] = ("none", "minimal", "low", "medium", "high", "xhigh")
    efforts_by_family = {
        r"gemini-2\.5-pro": tuple(_BUDGETS),
        _BUDGETED: ("none", *_BUDGETS),
        r"gemini-3-pro": ("low", "high"),
        r"gemini-(3\.1-pro|3\.[78]-flash|4-argon|4-carbon)": ("low", "medium", "high"),
        r"gemini-3": ("minimal", "low", "medium", "high"),
        r"gemini-4": ("low", "medium", "high", "xhigh"),
    }

    def models_url(self, base_url: str) -> str:
        return endpoint(base_url, "/v1beta/models", "pageSize=1000")

    def model_names(self, listing: Json) -> list[str]:
        return [
            model["name"].removeprefix("models/")
            for model in listing["models"]
            if "generateContent" in model.get("supportedGenerationMethods", ["generateContent"])
        ]

    def headers(self, api_key: str) -> dict[str, str]:
        return {"x-goog-api-key": api_key} if api_key else {}


class Gemini(GoogleDialect):
    label = "Gemini"
    history_key = "contents"
    reader = GeminiReader
    messages_reader = READER
    amender = GeminiAmender

    def url(self, model: ModelSpec) -> str:
        name = quote(model.model.removeprefix("models/"), safe="")
        return endpoint(model.base_url, f"/v1beta/models/{name}:streamGenerateContent", "alt=sse")

    def definition(self, tool: ToolSpec, strict: bool = False) -> JsonObject:
        # `parameters` takes only a subset of OpenAPI; this field takes the schema as it is.
        return {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}

    def definitions(self, tools: Sequence[ToolSpec], strict: bool = False) -> list[JsonObject]:
        return [{"functionDeclarations": super().definitions(tools)}] if tools else []

    def build_body(self, prompt: Prompt) -> JsonObject:
        setup, settings = prompt.setup, prompt.setup.settings
        generation = without_none(
            maxOutputTokens=settings.max_tokens,
            temperature=settings.temperature,
            thinkingConfig=_thinking(setup.model, self.effort(setup)),
        )
        return without_none(
            systemInstruction={"parts": [{"text": setup.system}]} if setup.system else None,
            tools=self.definitions(setup.tools) or None,
            contents=list(_contents(prompt)),
            toolConfig=_tool_config(prompt) if setup.tools else None,
            generationConfig=generation or None,
        )


def _contents(prompt: Prompt) -> Iterator[JsonObject]:
    for turn in prompt.turns:
        if isinstance(turn, UserInput):
            yield {"role": "user", "parts": [{"text": turn.text}, *_inline(turn.pictures)]}
        else:
            yield from _exchange(turn, is_older=bool(re.search(_BUDGETED, prompt.setup.model.model, re.I)))


def _inline(pictures: Sequence[Picture]) -> list[JsonObject]:
    return [{"inlineData": {"mimeType": each.media_type, "data": each.base64}} for each in pictures]


def _exchange(turn: Reply, is_older: bool) -> Iterator[JsonObject]:
    """Yields the messages for one model turn: the reply, and then its calls' results.

    Before Gemini 3, a function's response cannot hold pictures, so they follow in a message of their own.
    """
    calls, parts, heads = iter(turn.calls), [], []
    for part in turn.native or _foreign_parts(turn):
        if "functionCall" in part:
            call = next(calls)
            # Older models give calls no id, and pair them with responses by position.
            heads.append(without_none(id=call.id if "id" in part["functionCall"] else None, name=call.name))
            part = part | {"functionCall": heads[-1] | {"args": call.as_object}}
        parts.append(part)
    yield {"role": "model", "parts": parts}
    if turn.results:
        pairs = zip(heads, turn.results, strict=True)
        yield {"role": "user", "parts": [_response(head, result, is_older) for head, result in pairs]}
    if pictured := [each for each in turn.results if each.pictures and is_older]:
        captioned = [part for each in pictured for part in ({"text": each.caption}, *_inline(each.pictures))]
        yield {"role": "user", "parts": captioned}


def _response(head: JsonObject, result: Result, is_older: bool) -> JsonObject:
    outcome = {"error" if result.is_error else "output": result.content}
    pictures = None if is_older else _inline(result.pictures) or None
    return {"functionResponse": head | without_none(response=outcome, parts=pictures)}


def _foreign_parts(turn: Reply) -> Iterator[JsonObject]:
    if turn.text:
        yield {"text": turn.text}
    for position, call in enumerate(turn.calls):
        yield without_none(
            functionCall={"id": call.id}, thoughtSignature=None if position else FOREIGN_SIGNATURE
        )


def is_strict(setup: Setup) -> bool:
    """Whether to ask for strict mode, which Gemini has as one switch for all tools."""
    return setup.settings.strict or any(tool.strict for tool in setup.tools)


def _tool_config(prompt: Prompt) -> JsonObject | None:
    if prompt.forced_tool:
        return {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": [prompt.forced_tool]}}
    unforced = "VALIDATED" if is_strict(prompt.setup) else None
    mode = {"required": "ANY", "none": "NONE"}.get(prompt.tool_choice, unforced)
    return {"functionCallingConfig": {"mode": mode}} if mode else None


def _thinking(model: ModelSpec, effort: str | None) -> JsonObject | None:
    if effort == "none":
        return {"thinkingBudget": 0}
    if effort in _BUDGETS and re.search(_BUDGETED, model.model, re.I):
        return {"thinkingBudget": _BUDGETS[effort], "includeThoughts": True}
    return {"thinkingLevel": effort.upper(), "includeThoughts": True} if effort else None
