"""One small application in each API, with options and spellings that a rebuilt request would not have.

It asks about two cities, gets two calls, and sends their results. Each function gives the body with so many of those
three entries' worth of history.
"""

import json
from copy import deepcopy

from tests.support.recording import PATHS, Recorded
from tests.support.replies import reply

MODEL, SYSTEM, RULE = "the-apps-model", "Be brief.", "Use Celsius."
QUESTION, LOOKING, DESCRIPTION = "Is Oslo or Rome warmer?", "Let me look.", "The weather in a city."
CALLS = [("get_weather", {"city": "Oslo"}), ("get_weather", {"city": "Rome"})]
RESULTS = ["4 degrees", "19 degrees"]
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOL = {"name": "get_weather", "description": DESCRIPTION}
PDF = "JVBERi0xLjQK"
HEADERS = {
    "openai-chat": {"openai-beta": "one=v2"},
    "openai-responses": {"x-codex-beta-features": "one"},
    "anthropic": {"anthropic-version": "2023-06-01", "anthropic-beta": "one,two"},
    "gemini": {},
    "gemini-interactions": {"api-revision": "2026-05-20"},
}
_ANSWERED = [(f"c{at}", name, arguments, RESULTS[at]) for at, (name, arguments) in enumerate(CALLS)]


def _text(text, kind="text"):
    return {"type": kind, "text": text}


def _chat():
    file = {"type": "file", "file": {"filename": "a.pdf", "file_data": PDF}}
    opening = [
        {"role": "developer", "content": SYSTEM},
        {"role": "system", "content": [_text(RULE)]},
        {"role": "user", "name": "ada", "content": [_text(QUESTION), file]},
    ]
    calls = [
        {"id": key, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for key, name, arguments, _ in _ANSWERED
    ]
    more = [
        {"role": "assistant", "content": LOOKING, "tool_calls": calls},
        *({"role": "tool", "tool_call_id": key, "content": [_text(text)]} for key, *_, text in _ANSWERED),
    ]
    options = {
        "model": MODEL,
        "seed": 7,
        "max_completion_tokens": 99,
        "response_format": {"type": "json_object"},
    }
    tools = [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}]
    return options | {"tools": tools}, "messages", opening, more


def _responses():
    tools = [
        {"type": "namespace", "name": "sky", "tools": [TOOL | {"type": "function", "parameters": SCHEMA}]}
    ]
    opening = [
        {"type": "additional_tools", "role": "developer", "tools": tools},
        {"role": "developer", "content": RULE},
        {
            "role": "user",
            "content": [_text(QUESTION, "input_text"), {"type": "input_file", "file_id": "file-1"}],
        },
    ]
    more = [
        {"type": "message", "role": "assistant", "content": [_text(LOOKING, "output_text")]},
        *(
            {
                "type": "function_call",
                "call_id": key,
                "namespace": "sky",
                "name": name,
                "arguments": json.dumps(given),
            }
            for key, name, given, _ in _ANSWERED
        ),
        *({"type": "function_call_output", "call_id": key, "output": text} for key, *_, text in _ANSWERED),
    ]
    options = {"model": MODEL, "instructions": SYSTEM, "top_p": 0.1, "text": {"verbosity": "low"}}
    return options | {"max_output_tokens": 99}, "input", opening, more


def _anthropic():
    file = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": PDF}}
    opening = [{"role": "user", "content": [_text(QUESTION), file]}]
    calls = [
        {"type": "tool_use", "id": key, "name": name, "input": given} for key, name, given, _ in _ANSWERED
    ]
    results = [
        {"type": "tool_result", "tool_use_id": key, "content": [_text(text)]} for key, *_, text in _ANSWERED
    ]
    more = [{"role": "assistant", "content": [_text(LOOKING), *calls]}, {"role": "user", "content": results}]
    system = [_text(SYSTEM), _text(RULE) | {"cache_control": {"type": "ephemeral"}}]
    options = {"model": MODEL, "max_tokens": 99, "top_k": 5, "system": system}
    return options | {"tools": [TOOL | {"input_schema": SCHEMA}]}, "messages", opening, more


def _gemini():
    file = {"file_data": {"mime_type": "application/pdf", "file_uri": "files/1"}}
    opening = [{"role": "user", "parts": [{"text": QUESTION}, file]}]
    calls = [{"functionCall": {"name": name, "args": given}} for name, given in CALLS]
    results = [
        {"functionResponse": {"name": name, "response": {"output": text}}} for _, name, _, text in _ANSWERED
    ]
    more = [{"role": "model", "parts": [{"text": LOOKING}, *calls]}, {"role": "user", "parts": results}]
    options = {
        "system_instruction": {"parts": [{"text": SYSTEM}, {"text": RULE}]},
        "generation_config": {"seed": 7, "max_output_tokens": 99},
        "tools": [{"function_declarations": [TOOL | {"parameters": SCHEMA}]}],
    }
    return options, "contents", opening, more


def _interactions():
    file = {"type": "document", "mime_type": "application/pdf", "data": PDF}
    opening = [
        {"type": "system_input", "content": [_text(RULE)]},
        {"type": "user_input", "content": [_text(QUESTION), file]},
    ]
    more = [
        {"type": "model_output", "content": [_text(LOOKING)]},
        *(
            {"type": "function_call", "id": key, "name": name, "arguments": given}
            for key, name, given, _ in _ANSWERED
        ),
        *(
            {"type": "function_result", "call_id": key, "result": [_text(text)]}
            for key, *_, text in _ANSWERED
        ),
    ]
    options = {
        "model": MODEL,
        "system_instruction": SYSTEM,
        "generation_config": {"seed": 7, "max_output_tokens": 99},
    }
    return options | {"tools": [TOOL | {"type": "function", "parameters": SCHEMA}]}, "input", opening, more


_SHAPES = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "gemini-interactions": _interactions,
}


def requests_in(api):
    """The application's two requests. Neither is streamed."""
    options, key, opening, more = _SHAPES[api]()
    return deepcopy(options | {key: opening}), deepcopy(options | {key: opening + more})


def path_in(api):
    return f"/v1alpha/models/{MODEL}:generateContent" if api == "gemini" else PATHS[api]


def recorded_run(client, api):
    """The session that a recorder makes of those."""
    app, (first, second) = Recorded.on(client, api), requests_in(api)
    client.service.otherwise = reply(api, text="Rome.")
    app.post(path_in(api), first, reply(api, *CALLS, text=LOOKING), **HEADERS[api])
    app.post(path_in(api), second, **HEADERS[api])
    app.only(2)
    return app.listed()[0]


def with_replaced(body, old, new):
    text = json.dumps(body)
    assert text.count(old) == 1
    return json.loads(text.replace(old, new))
