"""Messages in OpenTelemetry's GenAI conventions."""

from tools_app.formats.runs import values
from tools_app.formats.runs.messages import apis
from tools_app.formats.runs.messages.content import all_words, parts_of, result_text, words_in
from tools_app.formats.runs.transcript import Transcript
from tools_app.schema.strict_json import JsonObject

# OpenLLMetry writes a block that it does not know as JSON, in a text part.
_THOUGHTS_AS_TEXT = ('{"type": "thinking"', '{"type": "reasoning"')


def recognises(message: JsonObject) -> bool:
    """Gemini's parts have no type, and the AI SDK's keep their words under `text`."""
    parts = message.get("parts")
    typed = isinstance(parts, list) and any(isinstance(part, dict) and "type" in part for part in parts)
    return "role" in message and (typed or parts == [])


def read(message: JsonObject, transcript: Transcript) -> None:
    if message["role"] in ("system", "developer"):
        transcript.instruct(all_words(message["parts"], transcript))
    elif message["role"] in ("assistant", "model"):
        _read_reply(message, transcript)
    else:
        texts = []
        for part in parts_of(message["parts"]):
            if part.get("type") == "tool_call_response":
                content = result_text(part.get("response", part.get("result")), transcript)
                transcript.answer(part.get("id"), part.get("name"), content, bool(part.get("is_error")))
            elif message["role"] == "tool":
                transcript.answer(
                    message.get("tool_call_id"), message.get("name"), words_in(part, transcript)
                )
            else:
                texts.append(words_in(part, transcript))
        transcript.say("\n".join(filter(None, texts)))


def _read_reply(message: JsonObject, transcript: Transcript) -> None:
    # An instrumentation of the Responses API makes a message of each item.
    reply = transcript.reply(joins=bool(transcript.last and transcript.last.calls) or transcript.is_in_reply)
    for part in parts_of(message["parts"]):
        kind = str(part.get("type"))
        if kind.startswith("server_tool_call") or kind == "tool_call_response" or part.get("builtin"):
            transcript.vendor_ran(reply, part)
        elif kind == "tool_call":
            transcript.call(reply, part.get("id"), part.get("name"), part.get("arguments"))
        elif kind in ("reasoning", "thinking"):
            reply.reasoning += result_text(values.decoded(part.get("content")), transcript)
        elif values.text(part.get("content")).startswith(_THOUGHTS_AS_TEXT):
            apis.read_reply_content(values.decoded(part["content"]), reply, transcript)
        else:
            reply.text += words_in(part, transcript)
    transcript.is_in_reply = not reply.text
    transcript.describe(stop_reason=message.get("finish_reason"))
