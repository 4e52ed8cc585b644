"""Someone's own message list, in any of the four APIs' shapes, read into one plain form."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tools_app.loop.ports import ProposedCall, Reply
from tools_app.providers.dialect import arguments_text
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject, dumps

_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")
_ITEM_TYPES = ("function_call", "function_call_output", "reasoning")


@dataclass
class Result:
    id: str
    name: str
    content: str
    is_error: bool = False


@dataclass
class Conversation:
    api: str = "openai-chat"
    system: list[str] = field(default_factory=list)
    # A user's text, a model's reply, or a tool's result.
    entries: list[str | Reply | Result] = field(default_factory=list)
    _last_was_item: bool = False

    def read(self, message: JsonObject) -> None:
        role, kind = message.get("role"), message.get("type")
        role = role.strip().lower() if isinstance(role, str) else role
        if kind in ("custom_tool_call", "custom_tool_call_output"):
            kind = kind.replace("custom_tool", "function")
            message = message | {"type": kind}
        if kind in _ITEM_TYPES:
            self.api = "openai-responses"
        elif "parts" in message:
            self.api = "gemini"
        if role in ("system", "developer"):
            self.system.append(text_of(_content(message)))
        elif kind == "function_call_output":
            self.entries.append(
                Result(str(message.get("call_id") or ""), "", _result_text(message.get("output")))
            )
        elif role in ("tool", "function") and "parts" not in message:
            call_id, name = (
                message.get("tool_call_id") or "",
                message.get("name") or message.get("tool_name") or "",
            )
            self.entries.append(Result(str(call_id), str(name), _result_text(message.get("content"))))
        elif role in ("assistant", "model") or kind in _ITEM_TYPES:
            self._read_reply(message)
        elif role in ("user", "human", "tool", "function") or "parts" in message:
            self._read_user(_content(message))
        elif role is not None or kind is None:
            raise Refusal(f"its role is {dumps(role)[:40]}, which no API has")
        else:
            # A tool that the vendor ran itself is no call of the application's, but nothing of it is dropped.
            self._reply(joins=True).reasoning += f"{dumps(message)}\n"
        self._last_was_item = role is None and "parts" not in message

    def _reply(self, joins: bool) -> Reply:
        """The Responses API spreads one reply over several items."""
        last = self.entries[-1] if self.entries else None
        if not (isinstance(last, Reply) and (joins or self._last_was_item)):
            last = Reply()
            self.entries.append(last)
        return last

    def _read_reply(self, message: JsonObject) -> None:
        reply = self._reply(joins=message.get("type") in _ITEM_TYPES)
        reply.reasoning += text_of(message.get("reasoning_content") or message.get("reasoning"))
        for part in [message] if message.get("type") in _ITEM_TYPES else _parts(_content(message)):
            if part.get("type") in _THOUGHTS or part.get("thought"):
                reply.reasoning += text_of(
                    part.get("thinking") or part.get("summary") or part.get("content") or part.get("text")
                )
            elif part.get("type") in ("tool_use", "function_call"):
                self.api = "anthropic" if part["type"] == "tool_use" else self.api
                reply.calls.append(_call(part, part.get("call_id") or part.get("id")))
            elif str(part.get("type")).endswith(("_tool_use", "_tool_result")):
                reply.reasoning += f"{dumps(part)}\n"  # The vendor ran it itself.
            elif call := either(part, "functionCall", "function_call"):
                reply.calls.append(_call(call, call.get("id")))
            else:
                reply.text += text_of(part)
        reply.text += text_of(message.get("refusal"))
        for call in [*(message.get("tool_calls") or []), *filter(None, [message.get("function_call")])]:
            reply.calls.append(_call(call.get("function") or call, call.get("id")))

    def _read_user(self, content: Json) -> None:
        texts = []
        for part in _parts(content):
            if part.get("type") == "tool_result":
                result = Result(str(part.get("tool_use_id") or ""), "", _result_text(part.get("content")))
                result.is_error = bool(part.get("is_error"))
                self.entries.append(result)
            elif response := either(part, "functionResponse", "function_response"):
                self.entries.append(_gemini_result(response))
            else:
                texts.append(text_of(part))
        if any(texts):
            self.entries.append("\n".join(filter(None, texts)))


def either(holder: JsonObject, *keys: str) -> Json:
    """Gemini takes each key in camelCase and in snake_case."""
    return next((holder[key] for key in keys if holder.get(key)), None)


def text_of(content: Json) -> str:
    """The text in any API's content. What is not text is named, so that its place is not lost."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(isinstance(part, str) or _is_part(part) for part in content):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict) and "parts" in content:
        return text_of(content["parts"])
    if not _is_part(content):
        return dumps(content)
    text = either(content, "text", "refusal")
    kind = content.get("type") or next((key for key in content if key.endswith(("Data", "_data"))), "")
    return text_of(text) if text or "text" in kind or not kind else f"[{kind}]"


def _result_text(content: Json) -> str:
    """A result may be a list of parts, or plain data that the application left unserialised."""
    is_parts = isinstance(content, list) and content and all(map(_is_content_block, content))
    return text_of(content) if is_parts or not isinstance(content, dict | list) else dumps(content)


def _is_content_block(value: Json) -> bool:
    payloads = {"text", "source", "image_url", "file_id", "file_data", "file_url"}
    is_shaped = _is_part(value) and "type" in value and bool(value.keys() & payloads) and len(value) <= 4
    return is_shaped and isinstance(value.get("source", {}), dict)


def _is_part(value: Json) -> bool:
    if not isinstance(value, dict):
        return False
    kind = value.get("type")
    is_media = isinstance(kind, str) and any(
        word in kind for word in ("text", "image", "audio", "file", "document", "tool", "refusal")
    )
    is_gemini = kind is None and value.keys() & {
        "text",
        "inlineData",
        "inline_data",
        "fileData",
        "file_data",
        "thoughtSignature",
    }
    return bool(is_media or is_gemini)


def _content(message: JsonObject) -> Json:
    return either(message, "content", "parts")


def _parts(content: Json) -> Iterator[JsonObject]:
    for part in content if isinstance(content, list) else [content] if content else []:
        yield part if isinstance(part, dict) else {"text": text_of(part)}


def _call(call: JsonObject, call_id: Json) -> ProposedCall:
    if not isinstance(call.get("name"), str):
        raise Refusal("a call in it has no name")
    arguments = next((call[key] for key in ("arguments", "input", "args") if key in call), None)
    return ProposedCall(str(call_id or ""), call["name"], arguments_text(arguments))


def _gemini_result(part: JsonObject) -> Result:
    response = part.get("response")
    is_error = isinstance(response, dict) and bool(response.get("error"))
    if isinstance(response, dict) and len(response) == 1 and response.keys() <= {"output", "error"}:
        [response] = response.values()
    content = response if isinstance(response, str) else dumps(response)
    return Result(str(part.get("id") or ""), str(part.get("name") or ""), content, is_error)
