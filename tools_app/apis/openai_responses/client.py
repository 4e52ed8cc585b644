"""The client's side of OpenAI Responses, used statelessly: every output item goes back with the next request."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tools_app.apis import errors
from tools_app.apis.dialect import Dialect, ReplyReader, endpoint, without_none
from tools_app.apis.openai_chat.client import OPENAI_EFFORTS
from tools_app.apis.openai_responses.amender import ResponsesAmender
from tools_app.apis.openai_responses.calls import call_item, content_of, reply_items
from tools_app.apis.openai_responses.messages import ResponsesMessages
from tools_app.loop.conversation import ProposedCall, Reply, UserInput
from tools_app.loop.history import Prompt
from tools_app.loop.ports import Channel, OnDelta, TurnFailure
from tools_app.loop.setup import ModelSpec, Setup, ToolSpec
from tools_app.schema.strict_json import Json, JsonObject

_DELTAS: dict[str, Channel] = {
    "response.output_text.delta": "text",
    "response.reasoning_text.delta": "reasoning",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.function_call_arguments.delta": "arguments",
    "response.custom_tool_call_input.delta": "arguments",
}


READER = ResponsesMessages()


class ResponsesReader(ReplyReader):
    """Reads a reply from its finished items, as some servers send nothing else. Deltas are only shown."""

    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self.items: list[JsonObject] = []
        self.response: JsonObject = {}

    def read_event(self, event: JsonObject) -> None:
        kind = event["type"] if "error" not in event else "error"
        if kind == "error":
            raise errors.from_error(event.get("error") or event)
        if kind in _DELTAS:
            self.emit(_DELTAS[kind], event["delta"])
        elif kind == "response.output_item.done":
            self.items.append(event["item"])
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self.read_whole({"output": [], **event["response"], "status": kind.removeprefix("response.")})

    def read_whole(self, body: Json) -> None:
        if body.get("error") or body.get("status") == "failed":
            raise errors.from_error(body.get("error") or "The response failed, and no reason was given.")
        if body.get("status") == "cancelled":
            raise TurnFailure("cancelled", "The response was cancelled.")
        if body.get("background") and body.get("status") in ("queued", "in_progress"):
            raise errors.queued(body["id"])
        self.items = max(self.items, body["output"] or [], key=len)
        self.response, self.is_complete = body, body.get("status") in (None, "completed", "incomplete")

    def finish(self) -> Reply:
        status = self.response.get("status") or ""
        reason = (self.response.get("incomplete_details") or {}).get("reason") or status
        parts = [part for item in self.items if item["type"] == "message" for part in item["content"]]
        refusal = "".join(part.get("refusal") or "" for part in parts)
        if refusal or reason == "content_filter":
            raise errors.refusal(refusal, reason)
        return replace(
            READER.reply_from(self.items),
            id=str(self.response.get("id") or ""),
            stop_reason=reason,
            truncated=status == "incomplete",
            usage=READER.usage(self.response["usage"]) if self.response.get("usage") else None,
            native=[
                item | {"arguments": ""} if item["type"] == "function_call" else item for item in self.items
            ],
        )


class OpenAIResponses(Dialect):
    label = "OpenAI Responses"
    history_key = "input"
    vendor = "openai"
    default_base_url = "https://api.openai.com/v1"
    reader = ResponsesReader
    messages_reader = READER
    amender = ResponsesAmender
    efforts_by_family = OPENAI_EFFORTS
    version_headers = ("openai-beta", "x-codex-beta-features", "x-openai-internal-codex-responses-lite")

    def url(self, model: ModelSpec) -> str:
        return endpoint(model.base_url, "/responses")

    def definition(self, tool: ToolSpec, strict: bool = False) -> JsonObject:
        # `strict` is always stated: left out, the server would tighten the schema by itself.
        return {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
            "strict": strict or tool.strict,
        }

    def build_body(self, prompt: Prompt) -> JsonObject:
        setup, settings = prompt.setup, prompt.setup.settings
        body = without_none(
            model=setup.model.model,
            instructions=setup.system or None,
            tools=self.definitions(setup.tools, settings.strict) or None,
            input=list(_input(prompt)),
        )
        if setup.tools:
            body |= without_none(
                tool_choice=_tool_choice(prompt), parallel_tool_calls=None if settings.parallel else False
            )
        return body | without_none(
            max_output_tokens=settings.max_tokens,
            temperature=settings.temperature,
            # No summary is asked for: OpenAI refuses the whole request unless the organisation is verified.
            reasoning=without_none(effort=self.effort(setup)) or None,
            store=False,
            stream=True,
        )


def _input(prompt: Prompt) -> Iterator[JsonObject]:
    for turn in prompt.turns:
        if isinstance(turn, UserInput):
            yield {"role": "user", "content": content_of(turn.text, turn.pictures)}
        else:
            yield from reply_items(turn, partial(_call_item, prompt.setup))


def _call_item(setup: Setup, call: ProposedCall, item: JsonObject | None) -> JsonObject:
    """A call as it goes back. We offer each tool as a plain function, whatever its kind or namespace once was."""
    if item and not setup.tool(call.name):
        return call_item(item, call)
    is_function = item and item["type"] == "function_call"
    own = {key: value for key, value in item.items() if key != "namespace"} if item and is_function else {}
    return call_item(own or {"type": "function_call"}, call)


def _tool_choice(prompt: Prompt) -> Json:
    if prompt.forced_tool:
        return {"type": "function", "name": prompt.forced_tool}
    return None if prompt.tool_choice == "auto" else prompt.tool_choice
