"""Gemini CLI's habits."""

import re
from collections.abc import Mapping

from tools_app.apis.reading.clients import Client, ClientIds
from tools_app.loop.steps import CallError
from tools_app.schema.strict_json import JsonObject

_OPENING_CONTEXT = ("<session_context>", "This is the Gemini CLI. We are setting up the context")
_SUMMARY = "<state_snapshot>"
_CONTEXT = (*_OPENING_CONTEXT, _SUMMARY, "<hook_context>", "<loaded_context>", "System: Please continue")
# It follows the command's output, so the last one counts.
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d+)$", re.MULTILINE)
_TRAILER_CHARS = 300


class GeminiCli(Client):
    def recognises(self, headers: Mapping[str, str], body: JsonObject) -> bool:
        match body:
            case {"contents": [{"parts": [{"text": str(first)}, *_]}, *_]} if first.startswith(
                _OPENING_CONTEXT
            ):
                return True
        return headers.get("user-agent", "").startswith("GeminiCLI")

    def ids(self, headers: Mapping[str, str], body: JsonObject) -> ClientIds:
        # Without tools, it picks a model, checks for a loop or sums up the history. A file may just lack them.
        return ClientIds(is_side=bool(headers) and not body.get("tools"), repeats_tasks=True)

    def split(self, text: str) -> tuple[str, str]:
        return ("", text) if text.lstrip().startswith(_CONTEXT) else (text, "")

    def is_summary(self, context: str) -> bool:
        return context.lstrip().startswith(_SUMMARY)

    def error_in(self, content: str) -> CallError | None:
        is_command = "\nProcess Group PGID: " in content[-_TRAILER_CHARS:]
        codes = _EXIT_CODE.findall(content[-_TRAILER_CHARS:]) if is_command else []
        return "tool_error" if codes and int(codes[-1]) else None
