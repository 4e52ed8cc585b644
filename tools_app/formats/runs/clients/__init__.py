"""The programs whose habits we know, each in a file: its ids, its injected context, and how it words a failure."""

from collections.abc import Mapping

from tools_app.apis.reading.clients import Client
from tools_app.formats.runs.clients.claude_code import ClaudeCode
from tools_app.formats.runs.clients.codex import Codex
from tools_app.formats.runs.clients.gemini_cli import GeminiCli
from tools_app.formats.runs.clients.smolagents import Smolagents
from tools_app.schema.strict_json import JsonObject

CLIENTS = (ClaudeCode(), Codex(), GeminiCli(), Smolagents())


def client_of(headers: Mapping[str, str], body: JsonObject) -> Client:
    return next((each for each in CLIENTS if each.recognises(headers, body)), Client())
