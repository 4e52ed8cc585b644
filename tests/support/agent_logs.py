"""Lines as coding agents log them."""

import json

from tests.support.runs import ANSWER, QUESTION, RESULT, said, user
from tests.support.shapes import OSLO


def at(second):
    return f"2030-01-01T00:{second // 60:02}:{second % 60:02}Z"


def rollout(*lines, start=0):
    return [{"timestamp": at(start + number)} | line for number, line in enumerate(lines)]


def line(kind, /, **payload):
    return {"type": kind, "payload": payload}


def meta(key="s", **fields):
    return line("session_meta", id=key, **fields)


def event(kind, /, **fields):
    return line("event_msg", type=kind, **fields)


def typed(text):
    return line("response_item", type="message", **user([{"type": "input_text", "text": text}]))


def wrote(text):
    return line("response_item", type="message", **said([{"type": "output_text", "text": text}]))


def called(key="a", name="get_weather", arguments=OSLO):
    return line(
        "response_item", type="function_call", call_id=key, name=name, arguments=json.dumps(arguments)
    )


def returned(key="a", output=RESULT):
    return line("response_item", type="function_call_output", call_id=key, output=output)


def counted(last, total):
    sums = {"last_token_usage": {"input_tokens": last}, "total_token_usage": {"input_tokens": total}}
    return event("token_count", info=sums)


def gemini(key, kind, content, second=0, **fields):
    return {"id": key, "timestamp": at(second), "type": kind, "content": content, **fields}


def gemini_result(key="a", **response):
    return {
        "functionResponse": {"id": key, "name": "get_weather", "response": response or {"output": RESULT}}
    }


def gemini_chat(key="s", kind="main", response=None, **of_the_call):
    """A chat in JSON Lines, whose first reply is written three times."""
    call = {"id": "a", "name": "get_weather", "args": OSLO, "timestamp": at(3)}
    result = [gemini_result(**response or {})]
    tokens = {"input": 100, "output": 7, "cached": 40, "thoughts": 3}
    reply = gemini(
        "2", "gemini", "", 2, model="m", tokens=tokens, thoughts=[{"subject": "Hm", "description": "Cold?"}]
    )
    return [
        {"sessionId": key, "projectHash": "p", "kind": kind},
        gemini("0", "user", [{"text": "<session_context>In /home.</session_context>"}]),
        gemini("1", "user", [{"text": QUESTION}], 1),
        {"$set": {"lastUpdated": at(1)}},
        reply,
        reply | {"toolCalls": [call | {"status": "scheduled"}]},
        reply | {"toolCalls": [call | {"status": "success", "result": result} | of_the_call]},
        gemini("3", "user", result, 4),
        gemini("4", "gemini", ANSWER, 5, model="m", tokens={"input": 120, "output": 9}),
    ]


def inputs(run):
    return [step["usage"] and step["usage"]["input_tokens"] for step in run.of("model_response")]


def messages_in(run):
    return [step["text"] for step in run.of("user_message")]


def context_in(run):
    return [text for step in run.of("context") for text in step["texts"]]
