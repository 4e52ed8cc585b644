"""Messages in OpenTelemetry's GenAI conventions."""

from tools_app.apis.reading import values
from tools_app.apis.reading.content import all_words, parts_of, result_text, words_in
from tools_app.apis.reading.transcript import Transcript
from tools_app.formats.runs.messages import vendors
from tools_app.schema.strict_json import JsonObject

_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")
_CALL_BLOCKS = ("tool_use", "function_call")


def recognises(message: JsonObject) -> bool:
    """Whether a message has a role and typed `parts`.

    Gemini's parts have no type. The AI SDK's keep their words under `text`, and its reader is asked first.
    """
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
        transcript.say(*texts)


def _read_reply(message: JsonObject, transcript: Transcript) -> None:
    # An instrumentation of the Responses API makes a message of each item.
    reply = transcript.reply(joins=bool(transcript.last and transcript.last.calls) or transcript.is_in_reply)
    for part in parts_of(message["parts"]):
        kind = str(part.get("type"))
        if kind.startswith("server_tool_call") or kind == "tool_call_response" or part.get("builtin"):
            transcript.vendor_ran(reply, part.get("name") or "a tool", part, is_opaque=True)
        elif kind == "tool_call":
            transcript.call(reply, part.get("id"), part.get("name"), part.get("arguments"))
        elif kind in _THOUGHTS:
            reply.reasoning += result_text(values.decoded(part.get("content")), transcript)
        elif kind == "Microsoft.Extensions.AI.TextReasoningContent":
            reply.think(values.text(values.at_path(part, "content", "text")))
        elif block := _block_in(part):
            if block["type"] in _THOUGHTS:
                vendors.ANY.read_reply_content(block, reply, transcript)
        else:
            reply.text += words_in(part, transcript)
    transcript.is_in_reply = not reply.text
    transcript.describe(stop_reason=message.get("finish_reason"))


def _block_in(part: JsonObject) -> JsonObject | None:
    """The reasoning or call block that a part holds as JSON text, or None.

    OpenLLMetry writes a vendor's block that way when it does not know it. A call has a part of its own too.
    """
    block = values.decoded(part.get("content"))
    return block if values.at_path(block, "type") in (*_THOUGHTS, *_CALL_BLOCKS) else None
