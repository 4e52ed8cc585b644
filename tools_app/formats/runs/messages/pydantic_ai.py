"""pydantic-ai's requests and responses, from `all_messages_json()` or printed."""

from tools_app.apis.reading import values
from tools_app.apis.reading.content import all_words, data_with_pictures, parts_of, words_in
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import either
from tools_app.formats.runs.usage import usage_in
from tools_app.formats.text.python_literals import class_of
from tools_app.schema.fields import snake_case
from tools_app.schema.strict_json import JsonObject

_CLASSES = {"ModelRequest": "request", "ModelResponse": "response"}
_APIS = {"anthropic": "anthropic", "google": "gemini"}


def recognises(message: JsonObject) -> bool:
    return _kind(message) in ("request", "response") and isinstance(message.get("parts"), list)


def read(message: JsonObject, transcript: Transcript) -> None:
    (_read_request if _kind(message) == "request" else _read_response)(message, transcript)


def _kind(message: JsonObject) -> object:
    return message.get("kind") or _CLASSES.get(class_of(message))


def _kind_of_part(part: JsonObject) -> str:
    return str(part.get("part_kind") or snake_case(class_of(part)).removesuffix("_part").replace("_", "-"))


def _read_request(message: JsonObject, transcript: Transcript) -> None:
    if instructions := values.text(message.get("instructions")):
        transcript.instruct(instructions, is_restated=True)
    for part in message["parts"]:
        transcript.at, content = values.moment(part.get("timestamp")), part.get("content")
        match _kind_of_part(part):
            case "system-prompt":
                transcript.instruct(values.text(content))
            case "user-prompt":
                transcript.say(all_words(content, transcript))
            case "retry-prompt" if not part.get("tool_name"):
                transcript.say(values.text(content))
            case "tool-return" | "retry-prompt" as kind:
                is_error = kind == "retry-prompt" or part.get("outcome") not in (None, "success")
                transcript.answer(
                    part.get("tool_call_id"),
                    part.get("tool_name"),
                    values.text(data_with_pictures(content, transcript)),
                    is_error,
                    "declined" if part.get("outcome") == "denied" else None,
                )
            case _:
                transcript.skip("a part", part)


def _read_response(message: JsonObject, transcript: Transcript) -> None:
    transcript.set(api=_APIS.get(values.text(message.get("provider_name")).partition("-")[0], ""))
    reply = transcript.reply()
    for part in message["parts"]:
        match _kind_of_part(part):
            case "text":
                reply.text += values.text(part.get("content"))
            case "thinking":
                reply.reasoning += values.text(part.get("content"))
            case "tool-call":
                transcript.call(reply, part.get("tool_call_id"), part.get("tool_name"), part.get("args"))
            case kind if kind.startswith(("builtin-tool-", "native-tool-")):
                transcript.vendor_ran(reply, part.get("tool_name") or "a tool", part, is_opaque=True)
            case "file":
                reply.text += "".join(words_in(each, transcript) for each in parts_of(part.get("content")))
            case _:
                transcript.skip("a part", part)
    stop_reason = values.at_path(message, "provider_details", "finish_reason") or message.get("finish_reason")
    transcript.describe(either(message, "model_name"), stop_reason, usage_in(message.get("usage")))
    assert transcript.last
    transcript.last.started = values.moment(message.get("request_timestamp")) or transcript.last.started
