"""The loop, on Anthropic's Messages API."""

import json
from typing import Any

import anthropic

from tools_app.formats.sessions.program.parts.environment import (
    NO_KEY,
    address_and_query,
    model_headers,
    model_key,
)
from tools_app.formats.sessions.program.parts.gates import answer_call, sendable
from tools_app.formats.sessions.program.parts.session import (
    FIRST_SETTINGS,
    MAX_ROUNDS,
    MODEL,
    SETTINGS,
    SYSTEM,
    TOOLS,
)
from tools_app.schema.strict_json import Json


def connect() -> anthropic.Anthropic:
    key, (address, query) = model_key(), address_and_query()
    unsent: dict[str, Any] = {} if key else {"Authorization": anthropic.omit, "X-Api-Key": anthropic.omit}
    headers = unsent | model_headers()
    return anthropic.Anthropic(
        api_key=key or NO_KEY, base_url=address, default_query=query, default_headers=headers
    )


def run_turn(text: str) -> str:
    client = connect()
    tools: list[Any] = [
        {"name": name, "description": tool["description"], "input_schema": tool["parameters"]}
        | ({"strict": True} if tool.get("strict") else {})
        for name, tool in TOOLS.items()
    ]
    options: dict[str, Any] = {"system": SYSTEM} if SYSTEM else {}
    messages: list[Any] = [{"role": "user", "content": text}]
    for settings in [FIRST_SETTINGS] + [SETTINGS] * (MAX_ROUNDS - 1):
        # The settings' own limit replaces this one. Given a high limit here, the SDK would insist on a stream.
        response = client.messages.with_raw_response.create(
            model=MODEL, max_tokens=4096, messages=messages, tools=tools, extra_body=settings, **options
        )
        reply = response.parse()
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return "".join(block.text for block in reply.content if block.type == "text")
        results = []
        for call, proposal in zip(calls, proposals_in(response.http_response.text), strict=True):
            content, failed = answer_call(call.name, proposal, reply.stop_reason == "max_tokens")
            call.input = sendable(proposal)
            results.append(
                {"type": "tool_result", "tool_use_id": call.id, "content": content, "is_error": failed}
            )
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    raise SystemExit(f"The model was still calling tools after {MAX_ROUNDS} requests.")


def proposals_in(body: str) -> list[str]:
    """Each call's arguments as text. The SDK would hide a repeated key by keeping the last."""
    blocks = map(dict, dict(json.loads(body, object_pairs_hook=tuple))["content"])
    return [respelled(block.get("input", ())) for block in blocks if block["type"] == "tool_use"]


def respelled(value: Json) -> str:
    if isinstance(value, tuple):
        return "{" + ",".join(f"{json.dumps(key)}:{respelled(item)}" for key, item in value) + "}"
    return "[" + ",".join(map(respelled, value)) + "]" if isinstance(value, list) else json.dumps(value)
