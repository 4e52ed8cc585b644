"""The client's side of Gemini's generateContent: writes requests and reads replies."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from urllib.parse import quote

from tools_app.apis import errors
from tools_app.apis.dialect import Dialect, ReplyReader, arguments_text, endpoint, without_none
from tools_app.loop.history import ModelTurn, Prompt, UserTurn
from tools_app.loop.pictures import Picture
from tools_app.loop.ports import OnDelta, ProposedCall, Reply
from tools_app.loop.setup import ModelSpec, ToolSpec
from tools_app.loop.steps import Usage
from tools_app.schema.strict_json import Json, JsonObject

# Gemini 3 refuses a call with no signature; this is the documented stand-in for one it did not make.
FOREIGN_SIGNATURE = "skip_thought_signature_validator"

_REFUSALS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")

# Before Gemini 3, a model takes a budget of tokens and refuses a level.
_BUDGETED = r"gemini-[12]\."
_BUDGETS = {"minimal": 512, "low": 2048, "medium": 8192, "high": 24576}


class GeminiReader(ReplyReader):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self.parts: list[JsonObject] = []
        self.calls: list[ProposedCall] = []
        self.ending: JsonObject = {}
        self.usage: JsonObject | None = None

    def read_event(self, event: JsonObject) -> None:
        if event.get("error"):
            raise errors.from_error(event["error"])
        feedback = event.get("promptFeedback") or {}
        if feedback.get("blockReason"):
            raise errors.refusal(feedback.get("blockReasonMessage", ""), feedback["blockReason"])
        self.usage = event.get("usageMetadata") or self.usage
        for candidate in (event.get("candidates") or [])[:1]:
            for part in (candidate.get("content") or {}).get("parts") or []:
                self._read_part(part)
            if candidate.get("finishReason"):
                self.ending, self.is_complete = candidate, True

    def read_whole(self, body: Json) -> None:
        for chunk in body if isinstance(body, list) else [body]:
            self.read_event(chunk)
        if not (self.parts or self.is_complete):
            raise ValueError("no candidate")

    def finish(self) -> Reply:
        reason, words = self.ending["finishReason"], self.ending.get("finishMessage", "")
        if reason in _REFUSALS:
            raise errors.refusal(words, reason)
        if reason not in ("STOP", "MAX_TOKENS"):
            raise errors.from_error(
                f"{reason}: {words}" if words else f"The reply stopped with the reason {reason}."
            )
        return Reply(
            text=self.gathered("text"),
            reasoning=self.gathered("reasoning"),
            calls=self.calls,
            stop_reason=reason,
            truncated=reason == "MAX_TOKENS",
            usage=_usage(self.usage) if self.usage else None,
            native=list(_joined(self.parts)),
        )

    def _read_part(self, part: JsonObject) -> None:
        self.emit("reasoning" if part.get("thought") else "text", part.get("text"))
        if "functionCall" in part:
            call = part["functionCall"]
            arguments = arguments_text(call.pop("args", None))
            self.calls.append(ProposedCall(call.get("id") or "", call["name"], arguments))
            self.emit("arguments", arguments or "{}")
        self.parts.append(part)


def _joined(parts: list[JsonObject]) -> Iterator[JsonObject]:
    """Joins neighbouring parts of plain text into one. A part with a signature must stay exactly as it came."""
    for is_plain, run in groupby(parts, key=lambda part: part.keys() == {"text"}):
        if not is_plain:
            yield from run
        elif text := "".join(part["text"] for part in run):
            yield {"text": text}


def _usage(usage: JsonObject) -> Usage:
    thoughts = usage.get("thoughtsTokenCount") or 0
    return Usage(
        input_tokens=usage.get("promptTokenCount") or 0,
        output_tokens=(usage.get("candidatesTokenCount") or 0) + thoughts,
        cached_tokens=usage.get("cachedContentTokenCount") or 0,
        reasoning_tokens=thoughts,
    )


class Gemini(Dialect):
    label = "Gemini"
    history_key = "contents"
    vendor = "google"
    default_base_url = "https://generativelanguage.googleapis.com"
    reader = GeminiReader
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh")
    efforts_by_family = {
        r"gemini-2\.5-pro": tuple(_BUDGETS),
        _BUDGETED: ("none", *_BUDGETS),
        r"gemini-3-pro": ("low", "high"),
        r"gemini-(3\.1-pro|3\.[78]-flash|4-argon|4-carbon)": ("low", "medium", "high"),
        r"gemini-3": ("minimal", "low", "medium", "high"),
        r"gemini-4": ("low", "medium", "high", "xhigh"),
    }

    def url(self, model: ModelSpec) -> str:
        name = quote(model.model.removeprefix("models/"), safe="")
        return endpoint(model.base_url, f"/v1beta/models/{name}:streamGenerateContent", "alt=sse")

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
        if isinstance(turn, UserTurn):
            yield {"role": "user", "parts": [{"text": turn.text}, *_inline(turn.pictures)]}
        else:
            yield from _exchange(turn, is_older=bool(re.search(_BUDGETED, prompt.setup.model.model, re.I)))


def _inline(pictures: Sequence[Picture]) -> list[JsonObject]:
    return [{"inlineData": {"mimeType": each.media_type, "data": each.base64}} for each in pictures]


def _exchange(turn: ModelTurn, is_older: bool) -> Iterator[JsonObject]:
    """Yields the messages for one model turn: the reply, and then its calls' results.

    Before Gemini 3, a function's response cannot hold pictures, so they follow in a message of their own.
    """
    calls = iter(turn.calls)
    parts, responses = [], []
    for part in turn.native or _foreign_parts(turn):
        if "functionCall" in part:
            call = next(calls)
            # Older models give calls no id, and pair them with responses by position.
            head = without_none(id=call.id if "id" in part["functionCall"] else None, name=call.name)
            part = part | {"functionCall": head | {"args": call.arguments}}
            outcome = {"error" if call.is_error else "output": call.content}
            pictures = None if is_older else _inline(call.pictures) or None
            responses.append({"functionResponse": head | without_none(response=outcome, parts=pictures)})
        parts.append(part)
    yield {"role": "model", "parts": parts}
    if responses:
        yield {"role": "user", "parts": responses}
    if pictured := [call for call in turn.calls if call.pictures and is_older]:
        captioned = [part for call in pictured for part in ({"text": call.caption}, *_inline(call.pictures))]
        yield {"role": "user", "parts": captioned}


def _foreign_parts(turn: ModelTurn) -> Iterator[JsonObject]:
    if turn.text:
        yield {"text": turn.text}
    for position, call in enumerate(turn.calls):
        yield without_none(
            functionCall={"id": call.id}, thoughtSignature=None if position else FOREIGN_SIGNATURE
        )


def _tool_config(prompt: Prompt) -> JsonObject | None:
    if prompt.forced_tool:
        return {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": [prompt.forced_tool]}}
    # Gemini's strict mode is one switch for all tools.
    is_strict = prompt.setup.settings.strict or any(tool.strict for tool in prompt.setup.tools)
    unforced = "VALIDATED" if is_strict else None
    mode = {"required": "ANY", "none": "NONE"}.get(prompt.tool_choice, unforced)
    return {"functionCallingConfig": {"mode": mode}} if mode else None


def _thinking(model: ModelSpec, effort: str | None) -> JsonObject | None:
    if effort == "none":
        return {"thinkingBudget": 0}
    if effort in _BUDGETS and re.search(_BUDGETED, model.model, re.I):
        return {"thinkingBudget": _BUDGETS[effort], "includeThoughts": True}
    return {"thinkingLevel": effort.upper(), "includeThoughts": True} if effort else None
