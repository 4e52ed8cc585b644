"""LangChain's messages, as `dumps`, `messages_to_dict`, `model_dump` and `print` give them."""

from tools_app.apis.reading import values
from tools_app.apis.reading.content import all_words, parts_of, result_text
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, either
from tools_app.formats.runs.messages import vendors
from tools_app.formats.runs.usage import usage_in
from tools_app.formats.text.python_literals import class_of
from tools_app.loop.conversation import Reply
from tools_app.schema.strict_json import Json, JsonObject

_KINDS = ("human", "ai", "system", "tool", "function", "chat", "remove")
# A reply's content holds its calls again, in the vendor's spelling or in LangChain's own.
_CALL_BLOCKS = ("tool_use", "function_call", "custom_tool_call", "tool_call", "invalid_tool_call")
_APIS = {"anthropic": "anthropic", "google_genai": "gemini", "google_vertexai": "gemini"}


def recognises(message: JsonObject) -> bool:
    return _unwrapped(message) is not None


def read(message: JsonObject, transcript: Transcript) -> None:
    unwrapped = _unwrapped(message)
    assert unwrapped
    kind, fields = unwrapped
    content = fields.get("content")
    if kind == "ai":
        _read_reply(fields, transcript)
    elif kind == "human":
        vendors.ANY.read_user_content(content, transcript)
    elif kind == "system":
        transcript.instruct(all_words(content, transcript))
    elif kind == "chat":
        vendors.read({"role": fields["role"], "content": content}, transcript)
    elif kind != "remove":
        text, is_error = result_text(content, transcript), fields.get("status") == "error"
        transcript.answer(fields.get("tool_call_id"), fields.get("name"), text, is_error)


def _unwrapped(message: JsonObject) -> tuple[str, JsonObject] | None:
    match message:
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)}:
            pass
        case {"type": str(name), "data": {"content": _} as fields}:
            pass
        case {"type": str(name), "content": _}:
            fields = message
        case _:
            name, fields = class_of(message), message
    kind = name.removesuffix("Chunk").removesuffix("Message").lower()
    return (kind, fields) if kind in _KINDS else None


def _read_reply(fields: JsonObject, transcript: Transcript) -> None:
    extra, metadata = fields.get("additional_kwargs") or {}, fields.get("response_metadata") or {}
    transcript.set(api=_APIS.get(metadata.get("model_provider", ""), ""))
    reply, has_calls = transcript.reply(), bool(either(fields, "tool_calls", "invalid_tool_calls"))
    reply.reasoning += all_words(
        extra.get("reasoning_content") or at_path(extra, "reasoning", "summary"), transcript
    )
    for part in parts_of(fields.get("content")):
        if not (has_calls and part.get("type") in _CALL_BLOCKS):
            _read_block(part, reply, transcript)
    reply.text += values.text(extra.get("refusal"))
    for call in _calls(fields, extra) if has_calls or not reply.calls else ():
        vendors.ANY.read_call(call, reply, transcript)
    transcript.describe(
        either(metadata, "model_name", "model", "model_id"),
        either(metadata, "finish_reason", "stop_reason", "stopReason", "done_reason")
        or at_path(metadata, "incomplete_details", "reason"),
        usage_in(fields.get("usage_metadata") or either(metadata, "token_usage", "usage")),
    )


def _read_block(part: JsonObject, reply: Reply, transcript: Transcript) -> None:
    match part:
        case {"type": "reasoning_content", "reasoning_content": dict(thought)}:
            reply.reasoning += values.text(thought.get("text"))
        case {"type": "tool_call" | "invalid_tool_call"}:
            vendors.ANY.read_call(part, reply, transcript)
        case {"type": "non_standard", "value": inner}:
            vendors.ANY.read_reply_content(inner, reply, transcript)
        case {"type": "executable_code" | "code_execution_result"}:
            transcript.vendor_ran(reply, "code_execution", part)
        case _:
            vendors.ANY.read_reply_content(
                part.get("value") if part.get("type") == "non_standard" else part, reply, transcript
            )


def _calls(fields: JsonObject, extra: JsonObject) -> list[Json]:
    """A reply's calls, from OpenAI's own record where that fits, or else as LangChain parsed them.

    OpenAI's own record has the arguments as they were sent, and the broken ones in their places.
    """
    parsed = [*(fields.get("tool_calls") or []), *(fields.get("invalid_tool_calls") or [])]
    sent: list[Json] = extra.get("tool_calls") or []
    if sent and (not parsed or {call.get("id") for call in sent} == {call.get("id") for call in parsed}):
        return sent
    return parsed or list(filter(None, [extra.get("function_call")]))
