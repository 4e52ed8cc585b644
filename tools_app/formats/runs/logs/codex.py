"""Codex's rollout files: the Responses API's items, between events of its own."""

import re
from collections.abc import Iterable

from tools_app.apis.reading import values
from tools_app.apis.reading.content import text_of
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path
from tools_app.formats.runs import messages
from tools_app.formats.runs.usage import usage_in
from tools_app.formats.text.records import OnFault, Record, reported
from tools_app.loop.exchanges import ObservedRun, Preamble
from tools_app.schema.strict_json import Json, JsonObject

_LINES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
# Codex sends these in the user's role, but nobody typed them.
_CONTEXT = ("<environment_context>", "<user_instructions>", "<turn_aborted>", "# AGENTS.md instructions")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)$", re.MULTILINE)
_HEADER_CHARS = 200


def recognises(line: Json) -> bool:
    return at_path(line, "type") in _LINES and isinstance(line.get("payload"), dict)


def read(lines: Iterable[Record], on_fault: OnFault) -> list[ObservedRun]:
    transcript = Transcript(Preamble(api="openai-responses"))
    counted = None
    for record in lines:
        transcript.place = record.place
        with reported(record, on_fault), messages.faults_named("It"):
            transcript.at = values.moment(record.value.get("timestamp"))
            _read_line(record.value, transcript)
            # A count is sent again when only the rate limits have changed.
            if (counts := at_path(record.value, "payload", "info")) and counts != counted:
                transcript.describe(usage=usage_in(at_path(counted := counts, "last_token_usage")))
    return [transcript.finish()]


def _read_line(line: JsonObject, transcript: Transcript) -> None:
    payload = line.get("payload") or {}
    match line.get("type"), payload.get("type"):
        case "session_meta", _:
            transcript.run.key = transcript.run.key or values.text(payload.get("id"))
            instructions = at_path(payload, "base_instructions", "text") or payload.get("instructions")
            transcript.instruct(values.text(instructions))
        case "turn_context", _:
            options = values.options_in({"reasoning_effort": payload.get("effort")})
            transcript.set(model=values.text(payload.get("model")), options=options)
        case "response_item", "ghost_snapshot":
            pass
        case "response_item", _:
            _read_item(payload, transcript)
        case "event_msg", "error":
            transcript.fail(values.text(payload.get("message")))
        case "event_msg", "turn_aborted":
            transcript.cancel_open_calls("[The person interrupted the turn.]")
        case "event_msg", _:
            pass  # They repeat the items for the screen.
        case "compacted", _:
            transcript.note("compacted", f"{transcript.place}: a summary took the place of the history.")
            transcript.hide("a summary of its history")
            transcript.forget_history(kept=len(payload.get("replacement_history") or ()) or 1)
        case _:
            transcript.skip("a line", line)


def _read_item(item: JsonObject, transcript: Transcript) -> None:
    if item.get("role") == "user" and (text := text_of(item.get("content"))).startswith(_CONTEXT):
        transcript.instruct(text)
    elif item.get("type") in ("function_call_output", "custom_tool_call_output"):
        output = at_path(item, "output", "content") or item.get("output")
        content = output if isinstance(output, str) else text_of(output)
        transcript.answer(item.get("call_id"), "", content, _has_failed(item, content))
        if (agent := at_path(values.decoded(content), "agent_id")) and transcript.last:
            call = next((call for call in transcript.last.calls if call.id == item.get("call_id")), None)
            transcript.run.sub_runs.setdefault(values.text(agent), call)
    else:
        messages.read(item, transcript)


def _has_failed(item: JsonObject, content: str) -> bool:
    stated = _EXIT_CODE.search(content[:_HEADER_CHARS])
    exit_code = stated[1] if stated else at_path(values.decoded(content), "metadata", "exit_code")
    return at_path(item, "output", "success") is False or exit_code not in (None, 0, "0")
