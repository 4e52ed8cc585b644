"""Reads a reply of OpenAI Chat Completions, streamed or whole."""

import json
from dataclasses import dataclass, field

from tools_app.apis import errors
from tools_app.apis.dialect import ReplyReader, without_none
from tools_app.apis.openai_chat.messages import ChatMessages
from tools_app.apis.reading import values
from tools_app.loop.conversation import ProposedCall, Reply
from tools_app.loop.ports import OnDelta
from tools_app.schema.strict_json import Json, JsonObject, dumps

READER = ChatMessages()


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
