"""The loop, on Gemini's Interactions API."""

import json
from typing import Any

from tools_app.formats.sessions.program.parts.environment import address_and_query
from tools_app.formats.sessions.program.parts.gates import answer_call, sendable
from tools_app.formats.sessions.program.parts.gemini_client import connect
from tools_app.formats.sessions.program.parts.session import (
    FIRST_SETTINGS,
    MAX_ROUNDS,
    MODEL,
    SETTINGS,
    SYSTEM,
    TOOLS,
)


def run_turn(text: str) -> str:
    address, query = address_and_query()
    client = connect(address)
    tools: list[Any] = [
        {
            "type": "function",
            "name": name,
            "description": tool["description"],
            "parameters": tool["parameters"],
        }
        for name, tool in TOOLS.items()
    ]
    steps: list[Any] = [{"type": "user_input", "content": [{"type": "text", "text": text}]}]
    for settings in [FIRST_SETTINGS] + [SETTINGS] * (MAX_ROUNDS - 1):
        reply: Any = client.interactions.create(
            model=MODEL,
            system_instruction=SYSTEM,
            input=steps,
            tools=tools,
            extra_query=query,
            extra_body=settings,
        )
        calls = [step for step in reply.steps or () if step.type == "function_call"]
        if not calls:
            return str(reply.output_text or "")
        steps += reply.steps
        for call in calls:
            proposal = json.dumps(call.arguments)
            content, failed = answer_call(call.name, proposal, reply.status == "incomplete")
            call.arguments = sendable(proposal)
            head = {"type": "function_result", "call_id": call.id, "name": call.name}
            steps.append(head | {"result": content, "is_error": failed})
    raise SystemExit(f"The model was still calling tools after {MAX_ROUNDS} requests.")
