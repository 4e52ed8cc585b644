"""The loop, on the Gemini API."""

import json
from typing import Any

from google import genai

from tools_app.formats.sessions.program.parts.gates import answer_call, sendable
from tools_app.formats.sessions.program.parts.gemini_client import connect
from tools_app.formats.sessions.program.parts.session import (
    BASE_URL,
    FIRST_SETTINGS,
    MAX_ROUNDS,
    MODEL,
    SETTINGS,
    SYSTEM,
    TOOLS,
)


def run_turn(text: str) -> str:
    client = connect(BASE_URL)
    declarations = [
        {"name": name, "description": tool["description"], "parameters_json_schema": tool["parameters"]}
        for name, tool in TOOLS.items()
    ]
    config: Any = {
        "system_instruction": SYSTEM or None,
        "tools": [{"function_declarations": declarations}] if declarations else None,
    }
    contents: list[Any] = [{"role": "user", "parts": [{"text": text}]}]
    for settings in [FIRST_SETTINGS] + [SETTINGS] * (MAX_ROUNDS - 1):
        config["http_options"] = {"extra_body": settings}
        reply = client.models.generate_content(model=MODEL, contents=contents, config=config)
        if not (reply.candidates and reply.function_calls):
            return reply.text or ""
        is_cut_off = reply.candidates[0].finish_reason == genai.types.FinishReason.MAX_TOKENS
        results = []
        for call in reply.function_calls:
            proposal = json.dumps(call.args or {})
            content, failed = answer_call(call.name or "", proposal, is_cut_off)
            call.args = sendable(proposal)
            response = {"error" if failed else "output": content}
            results.append({"function_response": {"id": call.id, "name": call.name, "response": response}})
        contents += [reply.candidates[0].content, {"role": "user", "parts": results}]
    raise SystemExit(f"The model was still calling tools after {MAX_ROUNDS} requests.")
