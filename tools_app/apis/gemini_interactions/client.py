"""The client's side of Gemini's Interactions API, used statelessly: every step goes back with the next request."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tools_app.apis import errors
from tools_app.apis.dialect import ReplyReader, endpoint, without_none
from tools_app.apis.gemini.client import FOREIGN_SIGNATURE, GoogleDialect, is_strict
from tools_app.apis.gemini_interactions.amender import InteractionsAmender
from tools_app.apis.gemini_interactions.messages import InteractionsMessages, given_and_replied
from tools_app.apis.reading import values
from tools_app.loop.conversation import ProposedCall, Reply, UserInput
from tools_app.loop.history import Prompt
from tools_app.loop.pictures import Picture
from tools_app.loop.ports import Channel, OnDelta
from tools_app.loop.setup import ModelSpec, ToolSpec
from tools_app.schema.strict_json import Json, JsonObject

_UNFINISHED = ("queued", "in_progress")
_FAILED = ("failed", "cancelled", "budget_exceeded")

READER = InteractionsMessages()


class InteractionsReader(ReplyReader):
    """Puts a reply's steps together from their deltas. The event that ends a stream need not repeat them."""

    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self.steps: dict[int, JsonObject] = {}
        # By step, the pieces of text that have yet to be put into it.
        self.pieces: dict[int, list[str]] = defaultdict(list)
        self.interaction: JsonObject = {}

    def read_event(self, event: JsonObject) -> None:
        if event.get("error"):
            raise errors.from_error(event["error"])
        match event["event_type"]:
            case "step.start":
                self._start(event["index"], event["step"])
            case "step.delta":
                self._add(event["index"], event["delta"])
            case "interaction.created" | "interaction.completed":
                self._update(event["interaction"])
            case "interaction.status_update":
                self._update({"status": event["status"], "usage": event.get("usage")})

    def read_whole(self, body: Json) -> None:
        if body.get("error"):
            raise errors.from_error(body["error"])
        self._update(body)
        if not self.is_complete:
            raise errors.queued(body["id"])

    def finish(self) -> Reply:
        status, usage = values.text(self.interaction["status"]), self.interaction.get("usage")
        for index in list(self.pieces):
            self._close_text(index)
        _, steps = given_and_replied(self.interaction.get("steps") or list(self.steps.values()))
        faults = [step["error"] for step in steps if step.get("error")]
        if faults or status in _FAILED:
            unexplained = f"The interaction ended as “{status}”, and no reason was given."
            raise errors.from_error([*faults, *self.interaction.get("errors", ()), unexplained][0])
        answered = {step.get("call_id") for step in steps if step["type"] == "function_result"}
        return replace(
            READER.reply_from(steps),
            id=values.text(self.interaction.get("id")),
            stop_reason=status,
            truncated=status == "incomplete",
            promised_calls=status == "requires_action",
            usage=READER.usage(usage) if usage else None,
            # An agent's own calls cannot be told from ours once their arguments are gone.
            native=None if answered else [_without_arguments(step) for step in steps],
        )

    def _update(self, interaction: JsonObject) -> None:
        self.interaction |= without_none(**interaction)
        self.is_complete = self.interaction["status"] not in _UNFINISHED

    def _start(self, index: int, step: JsonObject) -> None:
        """Begins a step, which may come with the start of its text."""
        key = "summary" if step["type"] == "thought" else "content"
        self.steps[index] = {name: value for name, value in step.items() if name != key}
        for part in step.get(key) or ():
            self._add_content(index, part)

    def _add(self, index: int, delta: JsonObject) -> None:
        step = self.steps[index]
        if delta["type"] == "arguments_delta":
            self._add_text(index, "arguments", delta.get("arguments"))
        elif delta["type"] in ("thought_signature", step["type"]):
            step |= without_none(**delta | {"type": None})
        elif delta["type"] == "thought_summary":
            self._add_content(index, delta["content"])
        elif "annotation" not in delta["type"]:
            self._add_content(index, delta)

    def _add_content(self, index: int, part: JsonObject) -> None:
        is_thought = self.steps[index]["type"] == "thought"
        if part["type"] == "text":
            self._add_text(index, "reasoning" if is_thought else "text", part["text"])
        else:
            self._close_text(index)
            self.steps[index].setdefault("summary" if is_thought else "content", []).append(part)

    def _add_text(self, index: int, channel: Channel, text: str | None) -> None:
        if self.steps[index]["type"] != "user_input":
            self.emit(channel, text)
        self.pieces[index].append(text or "")

    def _close_text(self, index: int) -> None:
        step, text = self.steps[index], "".join(self.pieces.pop(index, ()))
        if text and step["type"].endswith("_call"):
            step["arguments"] = text
        elif text:
            key = "summary" if step["type"] == "thought" else "content"
            step.setdefault(key, []).append({"type": "text", "text": text})


def _without_arguments(step: JsonObject) -> JsonObject:
    return step | {"arguments": {}} if step["type"] == "function_call" else step


class GeminiInteractions(GoogleDialect):
    label = "Gemini Interactions"
    history_key = "input"
    reader = InteractionsReader
    messages_reader = READER
    amender = InteractionsAmender
    version_headers = ("api-revision",)
    efforts = ("minimal", "low", "medium", "high", "xhigh")

    def url(self, model: ModelSpec) -> str:
        return endpoint(model.base_url, "/v1beta/interactions")

    def efforts_for(self, model: ModelSpec) -> tuple[str, ...]:
        # This API takes levels only, and none of them turns thinking off.
        return tuple(each for each in super().efforts_for(model) if each in self.efforts)

    def definition(self, tool: ToolSpec, strict: bool = False) -> JsonObject:
        return {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
        }

    def build_body(self, prompt: Prompt) -> JsonObject:
        setup, effort = prompt.setup, self.effort(prompt.setup)
        generation = without_none(
            max_output_tokens=setup.settings.max_tokens,
            temperature=setup.settings.temperature,
            thinking_level=effort,
            tool_choice=_tool_choice(prompt) if setup.tools else None,
        )
        return without_none(
            model=setup.model.model.removeprefix("models/"),
            system_instruction=setup.system or None,
            tools=self.definitions(setup.tools) or None,
            input=list(_input(prompt)),
            generation_config=generation or None,
            store=False,
            stream=True,
        )


def _input(prompt: Prompt) -> Iterator[JsonObject]:
    for turn in prompt.turns:
        if isinstance(turn, UserInput):
            yield {"type": "user_input", "content": _content(turn.text, turn.pictures)}
            continue
        calls = iter(turn.calls)
        for step in turn.native or _foreign_steps(turn):
            yield step | _call_fields(next(calls)) if step["type"] == "function_call" else step
        for result in turn.results:
            yield without_none(
                type="function_result",
                call_id=result.id,
                name=result.name,
                result=_content(result.content, result.pictures) if result.pictures else result.content,
                is_error=result.is_error or None,
            )


def _content(text: str, pictures: Sequence[Picture] = ()) -> list[JsonObject]:
    images = [{"type": "image", "mime_type": each.media_type, "data": each.base64} for each in pictures]
    return [{"type": "text", "text": text}, *images]


def _foreign_steps(turn: Reply) -> Iterator[JsonObject]:
    if turn.calls:
        yield {"type": "thought", "signature": FOREIGN_SIGNATURE}
    if turn.text:
        yield {"type": "model_output", "content": _content(turn.text)}
    yield from ({"type": "function_call"} for _ in turn.calls)


def _call_fields(call: ProposedCall) -> JsonObject:
    return {"id": call.id, "name": call.name, "arguments": call.as_object}


def _tool_choice(prompt: Prompt) -> Json:
    if prompt.forced_tool:
        return {"allowed_tools": {"mode": "any", "tools": [prompt.forced_tool]}}
    unforced = "validated" if is_strict(prompt.setup) else None
    return {"required": "any", "none": "none"}.get(prompt.tool_choice, unforced)
