"""Messages as the vendors' APIs take them, each read by its API's own reader."""

from tools_app.apis import DIALECTS
from tools_app.apis.openai_chat.messages import ChatMessages
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import either
from tools_app.formats.runs.usage import usage_in
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import JsonObject

_OTHERS = [
    each.messages_reader
    for each in reversed(DIALECTS.values())
    if not isinstance(each.messages_reader, ChatMessages)
]
# A role and content are common to the APIs, so the content may hold any vendor's parts.
ANY = ChatMessages(*_OTHERS)
_READERS = (*_OTHERS, ANY)


# A message that has one of these needs no `content`.
_IN_PLACE_OF_CONTENT = {
    "content",
    "tool_calls",
    "function_call",
    "refusal",
    "audio",
    "reasoning",
    "reasoning_content",
}
_LABELS = {"role", "type", "id", "name", "tool_call_id", "model", "timestamp", "status", "finish_reason"}


class UnknownShape(Refusal):
    """Something in a file is in no shape that we read."""


def recognises(message: JsonObject) -> bool:
    return any(each.is_message(message) for each in _READERS)


def read(message: JsonObject, transcript: Transcript) -> None:
    reader = next((each for each in _READERS if each.is_message(message)), ANY)
    if reader is ANY and (key := _words_elsewhere(message)):
        raise UnknownShape(f"it has `{key[:40]}` and no `content`, so it would come out empty")
    reader.read(message, transcript)
    if message.get("role") in ("assistant", "model"):  # Logs keep these beside a reply.
        stop_reason = either(message, "stop_reason", "finish_reason")
        transcript.describe(message.get("model"), stop_reason, usage_in(message.get("usage")))


def _words_elsewhere(message: JsonObject) -> str:
    """The key under which a message of some other program has its words, or ""."""
    if message.keys() & _IN_PLACE_OF_CONTENT:
        return ""
    held = (key for key, value in message.items() if value and isinstance(value, str | list | dict))
    return next((key for key in held if key not in _LABELS), "")
