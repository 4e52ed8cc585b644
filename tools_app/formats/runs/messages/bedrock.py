"""Messages of Amazon Bedrock's Converse API."""

from tools_app.apis.reading import values
from tools_app.apis.reading.content import parts_of, words_in
from tools_app.apis.reading.transcript import Transcript
from tools_app.schema.strict_json import Json, JsonObject

_BLOCKS = {"toolUse", "toolResult", "reasoningContent", "guardContent", "citationsContent"}


def recognises(message: JsonObject) -> bool:
    content = message.get("content")
    blocks = content if "role" in message and isinstance(content, list) else []
    return any(isinstance(block, dict) and block.keys() & _BLOCKS for block in blocks)


def read(message: JsonObject, transcript: Transcript) -> None:
    reply, texts = transcript.reply() if message["role"] == "assistant" else None, []
    for block in parts_of(message["content"]):
        match block:
            case {"toolUse": {"type": "server_tool_use"} as record} | {"toolResult": dict(record)} if reply:
                transcript.vendor_ran(reply, record.get("name") or "a tool", record, is_opaque=True)
            case {"toolUse": dict(call)} if reply:
                transcript.call(reply, call.get("toolUseId"), call.get("name"), call.get("input"))
            case {"reasoningContent": thought} if reply:
                reply.reasoning += values.text(values.at_path(thought, "reasoningText", "text"))
            case {"toolResult": dict(result)}:
                content = _words(result.get("content"), transcript)
                transcript.answer(result.get("toolUseId"), "", content, result.get("status") == "error")
            case {"guardContent": {"text": inner}} | {"citationsContent": {"content": inner}}:
                texts.append(_words(inner, transcript))
            case _:
                texts.append(words_in(block, transcript))
    if reply:
        reply.text = "".join(texts)
    else:
        transcript.say("\n".join(filter(None, texts)))


def _words(blocks: Json, transcript: Transcript) -> str:
    return "\n".join(
        values.text(block["json"]) if "json" in block else words_in(block, transcript)
        for block in parts_of(blocks)
    )
