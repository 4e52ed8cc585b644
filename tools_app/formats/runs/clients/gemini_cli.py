"""Gemini CLI's habits."""

import re
from collections.abc import Mapping

from tools_app.apis.reading.clients import Client, ClientIds
from tools_app.apis.reading.values import at_path, text
from tools_app.loop.steps import CallError
from tools_app.schema.strict_json import Json, JsonObject

_OPENING_CONTEXT = ("<session_context>", "This is the Gemini CLI. We are setting up the context")
_SUMMARY = "<state_snapshot>"
_CONTEXT = (
    *(*_OPENING_CONTEXT, _SUMMARY, "<hook_context>", "<loaded_context>", "System: Please continue"),
    *("Here is the user's editor context", "Here is a summary of changes in the user's editor context"),
)
# The files that a message names with @ follow this, in the same part or in parts of their own.
_FILES = "\n--- Content from referenced files ---"
_CANCELLED = ("[Operation Cancelled]", "Command was cancelled by user")
_DECLINED = ("[Operation Cancelled] Reason: User denied", "[Operation Cancelled] Reason: User did not allow")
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

    def restore(self, history: list[Json], body: JsonObject) -> list[Json]:
        history = list(map(_with_files_in_one_part, history))
        # It puts the tool's name before each call's id, and takes that off again only for the agent's own requests.
        return history if body.get("tools") else list(map(_with_plain_ids, history))

    def split(self, text: str) -> tuple[str, str]:
        if text.lstrip().startswith(_CONTEXT) or self.is_summary(text):
            return "", text
        typed, heading, files = text.partition(_FILES)
        return typed, (heading + files).strip()

    def is_summary(self, context: str) -> bool:
        # The model is asked to think aloud before it sums up, and all of its reply is kept.
        return context.lstrip().startswith((_SUMMARY, "<scratchpad>")) and _SUMMARY in context

    def error_in(self, content: str) -> CallError | None:
        if content.startswith(_CANCELLED):
            return "declined" if content.startswith(_DECLINED) else "cancelled"
        is_command = "\nProcess Group PGID: " in content[-_TRAILER_CHARS:]
        codes = _EXIT_CODE.findall(content[-_TRAILER_CHARS:]) if is_command else []
        return "tool_error" if codes and int(codes[-1]) else None


def _with_files_in_one_part(message: Json) -> Json:
    parts = at_path(message, "parts")
    texts = [text(at_path(part, "text")) for part in parts] if isinstance(parts, list) else []
    if _FILES not in texts:
        return message
    start = texts.index(_FILES)
    media = [part for part in parts[start:] if at_path(part, "text") is None]
    return message | {"parts": [*parts[:start], *media, {"text": "".join(texts[start:])}]}


def _with_plain_ids(value: Json) -> Json:
    match value:
        case {"parts": list(parts)}:
            return value | {"parts": list(map(_with_plain_ids, parts))}
        case {"functionCall": {"id": str(key), "name": name} as call}:
            return value | {"functionCall": call | {"id": key.removeprefix(f"{name}__")}}
        case {"functionResponse": {"id": str(key), "name": name} as result}:
            return value | {"functionResponse": result | {"id": key.removeprefix(f"{name}__")}}
    return value
