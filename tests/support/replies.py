"""Streamed replies in the shape of each API. A call is a name and its arguments, as an object or raw text."""

import json

from tests.support.service import as_events
from tools_app.apis.received import ReceivedReply
from tools_app.loop.ports import TurnFailure

APIS = ["openai-chat", "openai-responses", "anthropic", "gemini", "gemini-interactions"]


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def fragment(name=None, arguments=None, **fields):
    return delta(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def chat(*calls, text="", finish=None, ids=None):
    pieces = [
        fragment(name, _raw(arguments), index=index, id=ids[index] if ids else f"c{index}")
        for index, (name, arguments) in enumerate(calls)
    ]
    ending = delta(finish or ("tool_calls" if calls else "stop"))
    usage = {"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}
    return as_events(delta(role="assistant", content=text), *pieces, ending, usage, b"data: [DONE]\n\n")


def responses(*calls, text="", thought=None, truncated=False):
    items = [thought] if thought else []
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        items.append(
            {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
        )
    for index, (name, arguments) in enumerate(calls):
        items.append(
            {
                "type": "function_call",
                "id": f"fc_{index}",
                "call_id": f"c{index}",
                "name": name,
                "arguments": _raw(arguments),
            }
        )
    response = {"output": items, "usage": {"input_tokens": 1000, "output_tokens": 100}}
    if truncated:
        response["incomplete_details"] = {"reason": "max_output_tokens"}
    return as_events(
        {"type": "response.output_text.delta", "delta": text},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.incomplete" if truncated else "response.completed", "response": response},
    )


def anthropic(*calls, text="", thought=None, truncated=False):
    blocks = []
    if thought:
        deltas = [{"thinking": thought["thinking"]}, {"signature": thought["signature"]}]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    blocks.append(({"type": "text", "text": ""}, [{"text": text}]))
    for index, (name, arguments) in enumerate(calls):
        raw = _raw(arguments)
        start = {"type": "tool_use", "id": f"c{index}", "name": name, "input": {}}
        blocks.append((start, [{"partial_json": raw[:3]}, {"partial_json": raw[3:]}]))
    events = [
        {"type": "message_start", "message": {"usage": {"input_tokens": 1000, "output_tokens": 1}}},
        {"type": "ping"},
    ]
    for index, (start, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": each} for each in deltas]
    reason = "max_tokens" if truncated else "tool_use" if calls else "end_turn"
    ending = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 100}}
    return as_events(*events, ending, {"type": "message_stop"})


def gemini(*calls, text="", thought=None, truncated=False):
    parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls]
    if thought:
        parts = [
            {"text": thought["text"], "thought": True},
            parts[0] | {"thoughtSignature": thought["signature"]},
            *parts[1:],
        ]
    ending = {
        "candidates": [{"finishReason": "MAX_TOKENS" if truncated else "STOP"}],
        "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 70, "thoughtsTokenCount": 30},
    }
    chunks = [
        {"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in [{"text": text}, *parts]
    ]
    return as_events(*chunks, ending)


def interactions(*calls, text="", thought=None, truncated=False):
    steps = []
    if thought:
        summary = {"type": "thought_summary", "content": {"type": "text", "text": thought["text"]}}
        steps.append(
            ({"type": "thought"}, [summary, {"type": "thought_signature", "signature": thought["signature"]}])
        )
    if text:
        steps.append(({"type": "model_output"}, [{"type": "text", "text": text}]))
    for index, (name, arguments) in enumerate(calls):
        pieces = [_raw(arguments)[:3], _raw(arguments)[3:]]
        start = {"type": "function_call", "id": f"c{index}", "name": name, "arguments": {}}
        steps.append((start, [{"type": "arguments_delta", "arguments": each} for each in pieces]))
    events = [{"event_type": "interaction.created", "interaction": {"id": "", "status": "in_progress"}}]
    for index, (start, deltas) in enumerate(steps):
        events.append({"event_type": "step.start", "index": index, "step": start})
        events += [{"event_type": "step.delta", "index": index, "delta": each} for each in deltas]
    ending = {
        "status": "incomplete" if truncated else "requires_action" if calls else "completed",
        "usage": {"total_input_tokens": 1000, "total_output_tokens": 70, "total_thought_tokens": 30},
    }
    return as_events(*events, {"event_type": "interaction.completed", "interaction": ending})


def reply(api, *calls, text="", truncated=False):
    if api == "openai-chat":
        return chat(*calls, text=text, finish="length" if truncated else None)
    build_body = {
        "openai-responses": responses,
        "anthropic": anthropic,
        "gemini": gemini,
        "gemini-interactions": interactions,
    }[api]
    return build_body(*calls, text=text, truncated=truncated)


def _raw(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def as_whole(vendor, answer):
    """An HTTP answer, streamed or not, as the body that a log would keep."""
    received = ReceivedReply(vendor.dialect, lambda *_: None, answer.status_code, answer.headers)
    received.add(answer.content)
    try:
        return vendor.whole(received.reply(), "m")
    except TurnFailure as failure:
        return {"error": {"message": failure.message}}
