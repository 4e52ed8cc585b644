"""The parts of a live reply that our own loop never asks for: pictures, free-text calls, the vendor's own tools."""

from contextlib import suppress

from tools_app.formats.runs import messages
from tools_app.formats.runs.transcript import Transcript
from tools_app.loop.ports import Reply
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import JsonObject

_USUAL_TYPES = {"text", "message", "thinking", "redacted_thinking", "reasoning", "tool_use", "function_call"}
_USUAL_KEYS = {"text", "thought", "thoughtSignature", "functionCall"}


def add_other_parts(reply: Reply, api: str) -> bool:
    """Adds such parts of a reply's native record to the reply, and returns whether there were any.

    They are read as they will be in the next request's history.
    """
    parts = reply.native if isinstance(reply.native, list) else []
    if all(map(_is_usual, parts)):
        return False
    with suppress(Refusal):
        message = (
            {"role": "model", "parts": parts} if api == "gemini" else {"role": "assistant", "content": parts}
        )
        messages.read_reply(parts if api == "openai-responses" else [message], transcript := Transcript())
        if whole := transcript.last and transcript.last.reply:
            reply.text, reply.reasoning, reply.pictures = whole.text, whole.reasoning, whole.pictures
            if len(whole.calls) > len(reply.calls):
                # The provider's own record leaves out the arguments of ordinary calls.
                ordinary = {call.id: call for call in reply.calls}
                reply.calls = [ordinary.get(call.id, call) for call in whole.calls]
    return True


def _is_usual(part: JsonObject) -> bool:
    return part["type"] in _USUAL_TYPES if "type" in part else part.keys() <= _USUAL_KEYS
