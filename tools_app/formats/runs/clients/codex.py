"""Codex's habits."""

import re
from collections.abc import Mapping

from tools_app.apis.reading.clients import Client, ClientIds
from tools_app.apis.reading.values import at_path, decoded, text
from tools_app.loop.steps import CallError
from tools_app.schema.strict_json import JsonObject

_METADATA = "x-codex-turn-metadata"
_SUMMARY = "Another language model started to solve this problem"
_OPENINGS = (_SUMMARY, "# AGENTS.md instructions", "You are performing a CONTEXT CHECKPOINT COMPACTION")
_TAGGED = re.compile(
    r"<(\w+_(?:context|instructions|notification|reminder)|turn_aborted|user_shell_command|skill)>"
)
# A command's result states its exit code in a heading, above the output.
_HEADING = re.compile(r"(?:Exit code:|Chunk ID:|Wall time:|Command:).*?^Output:", re.DOTALL | re.MULTILINE)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)$", re.MULTILINE)
# A script prints each command's result as a line of JSON, in which the code comes before the output.
_PRINTED_CODE = re.compile(r'^\{"chunk_id":[^{}\n]{0,200}?"exit_code":(-?\d+)', re.MULTILINE)
_FAILURES = (
    "Script failed",
    "Script error",
    "apply_patch verification failed",
    "failed to parse function arguments",
    "failed in sandbox",
    "execution error: ",
    "exec_command failed",
    "unsupported call: ",
)
_DECLINED = ("exec command rejected by user", "patch rejected by user")
_HEADING_CHARS = 500
_TASK = re.compile(r"Message Type: NEW_TASK\n(?:.+\n){0,5}?Payload:\n")
# An editor's extension puts its open files and the selection before what was typed.
_EDITOR, _REQUEST = "# Context from my IDE setup:", "## My request for Codex:"


class Codex(Client):
    def recognises(self, headers: Mapping[str, str], body: JsonObject) -> bool:
        program = headers.get("originator") or headers.get("user-agent", "")
        return program.lower().startswith("codex") or bool(at_path(body, "client_metadata", _METADATA))

    def ids(self, headers: Mapping[str, str], body: JsonObject) -> ClientIds:
        turn = decoded(headers.get(_METADATA) or at_path(body, "client_metadata", _METADATA))
        thread = headers.get("thread-id") or at_path(turn, "thread_id") or headers.get("session_id")
        parent = headers.get("x-codex-parent-thread-id") or at_path(turn, "parent_thread_id")
        return ClientIds(text(thread), text(parent))

    def asks_for_summary(self, context: str) -> bool:
        return context.startswith("You are performing a CONTEXT CHECKPOINT COMPACTION")

    def split(self, text: str) -> tuple[str, str]:
        if text.startswith(_EDITOR) and _REQUEST in text:
            context, _, typed = text.partition(_REQUEST)
            return typed.strip(), context.strip()
        if (task := _TASK.match(text)) and (typed := text[task.end() :].strip()) not in ("", "[encrypted]"):
            return typed, task[0].strip()
        tag = _TAGGED.match(text)
        is_context = text.startswith(_OPENINGS) or (tag and text.rstrip().endswith(f"</{tag[1]}>"))
        return ("", text) if is_context else (text, "")

    def is_summary(self, context: str) -> bool:
        return context.startswith(_SUMMARY)

    def error_in(self, content: str) -> CallError | None:
        if content.startswith("aborted by user"):
            return "cancelled"
        if content.startswith(_DECLINED):
            return "declined"
        if content.startswith("Script "):
            codes = _PRINTED_CODE.findall(content)
        elif heading := _HEADING.match(content[:_HEADING_CHARS]):
            codes = _EXIT_CODE.findall(heading[0])
        else:
            is_wrapped = content.startswith('{"output"')
            codes = [text(at_path(decoded(content), "metadata", "exit_code") or 0)] if is_wrapped else []
        return "tool_error" if content.startswith(_FAILURES) or set(codes) - {"0"} else None
