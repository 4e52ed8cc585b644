"""The loop, on Chat Completions."""

from typing import Any

from tools_app.formats.sessions.program.parts.gates import answer_call, sendable
from tools_app.formats.sessions.program.parts.openai_client import arguments_text, connect
from tools_app.formats.sessions.program.parts.session import (
    FIRST_SETTINGS,
    MAX_ROUNDS,
    MODEL,
    SETTINGS,
    SYSTEM,
    TOOLS,
)
from tools_app.schema.strict_json import dumps


def run_turn(text: str) -> str:
    client, headers = connect()
    functions = [
        {"name": name, "description": tool["description"], "parameters": tool["parameters"]}
        | ({"strict": True} if tool.get("strict") else {})
        for name, tool in TOOLS.items()
    ]
    tools = [{"type": "function", "function": function} for function in functions]
    options: dict[str, Any] = {"tools": tools} if tools else {}
    messages: list[Any] = [{"role": "system", "content": SYSTEM}] if SYSTEM else []
    messages.append({"role": "user", "content": text})
    for settings in [FIRST_SETTINGS] + [SETTINGS] * (MAX_ROUNDS - 1):
        completion = client.chat.completions.create(
            model=MODEL, messages=messages, extra_headers=headers, extra_body=settings, **options
        )
        reply = completion.choices[0]
        if not reply.message.tool_calls:
            return str(reply.message.content or "")
        message = reply.message.model_dump(exclude_none=True, warnings=False)
        messages.append(message)
        for call in message["tool_calls"]:
            proposal = arguments_text(call["function"].get("arguments"))
            content, _failed = answer_call(
                call["function"]["name"], proposal, reply.finish_reason == "length"
            )
            call["function"]["arguments"] = dumps(sendable(proposal))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    raise SystemExit(f"The model was still calling tools after {MAX_ROUNDS} requests.")
