"""A client for OpenAI, or for a server that speaks one of its APIs."""

import json
from typing import Any

import openai

from tools_app.formats.sessions.program.parts.environment import (
    NO_KEY,
    address_and_query,
    model_headers,
    model_key,
)


def connect() -> tuple[openai.OpenAI, dict[str, Any]]:
    """The client, and headers for each request: only there does the SDK let Authorization be left out."""
    key, (address, query) = model_key(), address_and_query()
    unsent: dict[str, Any] = {} if key else {"Authorization": openai.omit}
    client = openai.OpenAI(api_key=key or NO_KEY, base_url=address, default_query=query)
    return client, unsent | model_headers()


def arguments_text(arguments: object) -> str:
    """A call's arguments as text. Some servers send an object where a string is promised."""
    return arguments if isinstance(arguments, str) else "" if arguments is None else json.dumps(arguments)
