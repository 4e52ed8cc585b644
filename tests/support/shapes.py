"""One small run, as each framework and coding agent writes it."""

import json

from tests.support.runs import ANSWER, CITY, QUESTION, RESULT, said, user

OSLO = {"city": "Oslo"}
PARSED = {"id": "a", "name": "get_weather", "args": OSLO, "type": "tool_call"}
USAGE = {"input_tokens": 50, "output_tokens": 9, "input_token_details": {"cache_read": 20}}


def langchain(content="", **fields):
    return [
        {"type": "human", "content": QUESTION},
        {"type": "ai", "content": content, "tool_calls": [PARSED], "usage_metadata": USAGE, **fields},
        {"type": "tool", "content": RESULT, "tool_call_id": "a", "status": "success"},
        {"type": "ai", "content": [{"type": "text", "text": ANSWER, "annotations": []}]},
    ]


def class_name(message):
    return {"ai": "AI"}.get(message["type"], message["type"].title()) + "Message"


def printed(message):
    fields = ", ".join(f"{key}={value!r}" for key, value in message.items() if key != "type")
    return f"{class_name(message)}({fields})"


def pydantic_ai(returned=None):
    returned = returned or {"part_kind": "tool-return", "content": {"degrees": 4}}
    call = {"tool_name": "get_weather", "tool_call_id": "a"}
    request, response = (
        {"kind": "request", "instructions": "Be brief."},
        {"kind": "response", "model_name": "m"},
    )
    return [
        request
        | {"parts": [{"part_kind": "user-prompt", "content": QUESTION, "timestamp": "2030-01-01T00:00:00Z"}]},
        response
        | {"parts": [{"part_kind": "tool-call", "args": OSLO, **call}], "timestamp": "2030-01-01T00:00:02Z"},
        request | {"parts": [{"timestamp": "2030-01-01T00:00:02.5Z", **call, **returned}]},
        response | {"parts": [{"part_kind": "text", "content": ANSWER}], "timestamp": "2030-01-01T00:00:03Z"},
    ]


def ai_sdk(arguments="input", **outcome):
    call = {"toolCallId": "a", "toolName": "get_weather"}
    return [
        user(QUESTION),
        said([{"type": "reasoning", "text": "Hm."}, {"type": "tool-call", arguments: OSLO, **call}]),
        {"role": "tool", "content": [{"type": "tool-result", **call, **outcome}]},
        said([{"type": "text", "text": ANSWER}]),
    ]


def ai_sdk_interface(**outcome):
    step = {"type": "step-start"}
    call = {"type": "tool-get_weather", "toolCallId": "a", "input": OSLO, **outcome}
    return [
        {"role": "user", "parts": [{"type": "text", "text": QUESTION}]},
        {"role": "assistant", "parts": [step, call, step, {"type": "text", "text": ANSWER}]},
    ]


def bedrock(status="success"):
    spec = {"name": "get_weather", "inputSchema": {"json": CITY}}
    returned = {"toolUseId": "a", "content": [{"json": {"degrees": 4}}], "status": status}
    request = {
        "modelId": "m",
        "system": [{"text": "Be brief."}, {"cachePoint": {"type": "default"}}],
        "inferenceConfig": {"maxTokens": 99, "topP": 0.5},
        "toolConfig": {"tools": [{"toolSpec": spec}, {"cachePoint": {}}], "toolChoice": {"any": {}}},
        "messages": [
            user([{"text": QUESTION}]),
            said([{"toolUse": {"toolUseId": "a", "name": "get_weather", "input": OSLO}}]),
            user([{"toolResult": returned}]),
        ],
    }
    usage = {"inputTokens": 5, "cacheReadInputTokens": 45, "outputTokens": 9}
    response = {"output": {"message": said([{"text": ANSWER}])}, "stopReason": "end_turn", "usage": usage}
    return {"request": request, "response": response}


def claude(uuid, message, second=0, **fields):
    stamp = f"2030-01-01T00:00:{second:02}Z"
    return {
        "type": message["role"],
        "uuid": uuid,
        "sessionId": "s",
        "timestamp": stamp,
        "message": message,
        **fields,
    }


def tool_use(key, name="get_weather", arguments=OSLO, message_id="m1"):
    return said([{"type": "tool_use", "id": key, "name": name, "input": arguments}]) | {"id": message_id}


def tool_result(key, content=RESULT, **fields):
    return user([{"type": "tool_result", "tool_use_id": key, "content": content, **fields}])


def claude_code(**outcome):
    return [
        {"type": "file-history-snapshot", "snapshot": {}},
        claude("1", user(QUESTION)),
        claude("2", said([{"type": "thinking", "thinking": "Hm."}]) | {"id": "m1"}, 1),
        claude("3", tool_use("a"), 2),
        claude("4", tool_result("a", **outcome), 5),
        claude("5", said(ANSWER) | {"id": "m2"}, 6),
    ]


def codex(output=RESULT):
    def line(kind, **payload):
        return {"timestamp": "2030-01-01T00:00:00Z", "type": kind, "payload": payload}

    counted = {"last_token_usage": {"input_tokens": 50, "cached_input_tokens": 20, "output_tokens": 9}}
    return [
        line("session_meta", id="s", base_instructions={"text": "Be brief."}),
        line("response_item", type="message", **user("<environment_context>/home</environment_context>")),
        line("response_item", type="message", **user([{"type": "input_text", "text": QUESTION}])),
        line("event_msg", type="user_message", message=QUESTION),
        line("turn_context", model="m", effort="high"),
        line("response_item", type="reasoning", summary=[{"type": "summary_text", "text": "Hm."}]),
        line(
            "response_item", type="function_call", call_id="a", name="get_weather", arguments=json.dumps(OSLO)
        ),
        line("response_item", type="function_call_output", call_id="a", output=output),
        line("event_msg", type="token_count", info=counted),
        line("response_item", type="message", **said([{"type": "output_text", "text": ANSWER}])),
        line("event_msg", type="token_count", info=counted),
    ]
