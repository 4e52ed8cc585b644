"""Messages as the vendors' APIs take them, each read by its API's own reader."""

from tools_app.apis import DIALECTS
from tools_app.apis.openai_chat.messages import ChatMessages
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import either
from tools_app.formats.runs.usage import usage_in
from tools_app.schema.strict_json import JsonObject

_OTHERS = [
    each.messages_reader
    for each in reversed(DIALECTS.values())
    if not isinstance(each.messages_reader, ChatMessages)
]
# A role and content are common to the APIs, so the content may hold any vendor's parts.
ANY = ChatMessages(*_OTHERS)
_READERS = (*_OTHERS, ANY)


def recognises(message: JsonObject) -> bool:
    return any(each.is_message(message) for each in _READERS)


def read(message: JsonObject, transcript: Transcript) -> None:
    reader = next((each for each in _READERS if each.is_message(message)), ANY)
    reader.read(message, transcript)
    if message.get("role") in ("assistant", "model"):  # Logs keep these beside a reply.
        stop_reason = either(message, "stop_reason", "finish_reason")
        transcript.describe(message.get("model"), stop_reason, usage_in(message.get("usage")))
