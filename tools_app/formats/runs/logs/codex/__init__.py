"""Codex's rollout files: the Responses API's items, between events of its own."""

from collections.abc import Iterable

from tools_app.apis.reading.values import at_path
from tools_app.formats.runs import messages
from tools_app.formats.runs.logs import history
from tools_app.formats.runs.logs.codex import branches
from tools_app.formats.runs.logs.codex.thread import Thread
from tools_app.formats.text.records import OnFault, Record, reported
from tools_app.loop.exchanges import ObservedRun
from tools_app.schema.strict_json import Json

_LINES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")


def recognises(line: Json) -> bool:
    return at_path(line, "type") in _LINES and isinstance(line.get("payload"), dict)


def read(lines: Iterable[Record], on_fault: OnFault) -> list[ObservedRun]:
    return [_read_thread(records, on_fault) for records in branches.threads_in(lines)]


def _read_thread(records: list[Record], on_fault: OnFault) -> ObservedRun:
    thread = Thread()
    transcript, own_from = thread.transcript, branches.count_inherited(records)
    undone = branches.rolled_back(records, transcript)
    for at, record in enumerate(records, 1):
        transcript.place = record.place
        with reported(record, on_fault), messages.faults_named("It"):
            if id(record) not in undone:
                thread.read(record.value)
        if at == own_from and transcript.size:
            thread.end_turn()
            history.fold_inherited(transcript)
    thread.end_turn()
    return history.finish(transcript)
