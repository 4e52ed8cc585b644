"""The loop, on the Responses API."""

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
    tools: list[Any] = [
        {
            "type": "function",
            "name": name,
            "description": tool["description"],
            "parameters": tool["parameters"],
            "strict": tool.get("strict", False),
        }
        for name, tool in TOOLS.items()
    ]
    items: list[Any] = [{"role": "user", "content": text}]
    for settings in [FIRST_SETTINGS] + [SETTINGS] * (MAX_ROUNDS - 1):
        reply = client.responses.create(
            model=MODEL,
            instructions=SYSTEM,
            input=items,
            tools=tools,
            extra_headers=headers,
            extra_body=settings,
        )
        calls = [item for item in reply.output if item.type == "function_call"]
        if not calls:
            return reply.output_text
        items += reply.output
        for call in calls:
            proposal = arguments_text(call.arguments)
            content, _failed = answer_call(call.name, proposal, reply.status == "incomplete")
            call.arguments = dumps(sendable(proposal))
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": content})
    raise SystemExit(f"The model was still calling tools after {MAX_ROUNDS} requests.")
