"""Messages as OpenAI's two APIs, Anthropic's and Gemini's take them."""

from tools_app.formats.runs import values
from tools_app.formats.runs.messages.content import all_words, parts_of, result_text, words_in
from tools_app.formats.runs.transcript import Transcript
from tools_app.formats.runs.values import either
from tools_app.loop.ports import Reply
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject, dumps

_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")
_CALL_ITEMS = ("function_call", "custom_tool_call")
_RESULT_ITEMS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output")
_REPLY_ITEMS = (*_CALL_ITEMS, "local_shell_call", "reasoning")
_VENDORS_OWN = ("_tool_use", "_tool_result", "_call", "_call_output", "mcp_list_tools")
_GEMINIS_OWN = {"executableCode", "executable_code", "codeExecutionResult", "code_execution_result"}


def recognises(message: JsonObject) -> bool:
    is_item = message.get("type") in _REPLY_ITEMS or str(message.get("type")).endswith(_VENDORS_OWN)
    return is_item or bool(message.keys() & {"role", "parts"})


def read(message: JsonObject, transcript: Transcript) -> None:
    role, content = message.get("role"), either(message, "content", "parts")
    role = role.strip().lower() if isinstance(role, str) else role
    is_item = role is None and "parts" not in message
    transcript.set(api="openai-responses" if is_item else "gemini" if "parts" in message else "")
    if role in ("system", "developer"):
        transcript.instruct(all_words(content, transcript))
    elif is_item:
        _read_item(message, transcript)
    elif role in ("tool", "function") and "parts" not in message:
        name, text = either(message, "name", "tool_name"), result_text(message.get("content"), transcript)
        transcript.answer(message.get("tool_call_id"), name, text, bool(message.get("is_error")))
    elif role in ("assistant", "model"):
        _read_reply(message, transcript)
    elif role in ("user", "human", "tool", "function", None):
        read_user_content(content, transcript)
    elif transcript.last and any(call.name == message["role"] for call in transcript.last.calls):
        # Some logs put the tool's name where the role belongs.
        transcript.answer(message.get("tool_call_id"), message["role"], result_text(content, transcript))
    else:
        raise Refusal(f"its role is {dumps(role)[:40]}, which no API has")
    transcript.is_in_reply = is_item
    for key, value in () if is_item else message.items():
        is_about_calls = "tool" in key.lower() or "call" in key.lower()
        if (
            is_about_calls
            and key not in ("tool_calls", "function_call")
            and value
            and isinstance(value, dict | list)
        ):
            transcript.skip("a field", {key: value})


def read_reply_content(content: Json, reply: Reply, transcript: Transcript) -> None:
    for part in parts_of(content):
        kind = str(part.get("type"))
        if kind in _THOUGHTS or part.get("thought"):
            thought = either(part, "thinking", "summary", "reasoning", "content", "text")
            reply.reasoning += all_words(thought, transcript)
        elif kind == "tool_use" or kind in _CALL_ITEMS:
            transcript.set(api="anthropic" if kind == "tool_use" else "")
            read_call(part, either(part, "call_id", "id"), reply, transcript)
        elif call := either(part, "functionCall", "function_call"):
            read_call(call, call.get("id"), reply, transcript)
        elif kind.endswith(_VENDORS_OWN) or part.keys() & _GEMINIS_OWN:
            transcript.vendor_ran(reply, part)
        else:
            reply.text += words_in(part, transcript)


def read_user_content(content: Json, transcript: Transcript) -> None:
    texts = []
    for part in parts_of(content):
        if part.get("type") == "tool_result":
            text = result_text(part.get("content"), transcript)
            transcript.answer(part.get("tool_use_id"), "", text, bool(part.get("is_error")))
        elif response := either(part, "functionResponse", "function_response"):
            _read_gemini_result(response, transcript)
        else:
            texts.append(words_in(part, transcript))
    transcript.say("\n".join(filter(None, texts)))


def read_call(call: JsonObject, call_id: Json, reply: Reply, transcript: Transcript) -> None:
    inner = either(call, "function", "custom") or call
    arguments = next((inner[key] for key in ("arguments", "input", "args") if key in inner), None)
    # A custom tool takes free text, which is no broken JSON.
    is_custom = call.get("type") in ("custom", "custom_tool_call")
    transcript.call(reply, call_id, inner.get("name"), {"input": arguments} if is_custom else arguments)


def _read_item(item: JsonObject, transcript: Transcript) -> None:
    if item["type"] in _RESULT_ITEMS:
        transcript.answer(item.get("call_id"), "", result_text(item.get("output"), transcript))
    elif item["type"] == "local_shell_call":
        transcript.call(transcript.reply(joins=True), item.get("call_id"), "local_shell", item.get("action"))
    else:
        read_reply_content(item, transcript.reply(joins=True), transcript)


def _read_reply(message: JsonObject, transcript: Transcript) -> None:
    reply = transcript.reply(joins=transcript.is_in_reply)
    reply.reasoning += all_words(either(message, "reasoning_content", "reasoning", "thinking"), transcript)
    read_reply_content(either(message, "content", "parts"), reply, transcript)
    reply.text += values.text(message.get("refusal"))
    calls = message.get("tool_calls") or values.at_path(message, "additional_kwargs", "tool_calls") or []
    for call in [*calls, *filter(None, [message.get("function_call")])]:
        read_call(call, call.get("id"), reply, transcript)
    stop_reason = either(message, "stop_reason", "finish_reason")
    transcript.describe(message.get("model"), stop_reason, values.usage_in(message.get("usage")))


def _read_gemini_result(part: JsonObject, transcript: Transcript) -> None:
    response = part.get("response")
    is_error = isinstance(response, dict) and bool(response.get("error"))
    if isinstance(response, dict) and len(response) == 1 and response.keys() <= {"output", "error"}:
        [response] = response.values()
    content = response if isinstance(response, str) else dumps(response)
    content = "\n".join(filter(None, [content, all_words(part.get("parts"), transcript)]))
    transcript.answer(part.get("id"), part.get("name"), content, is_error)
