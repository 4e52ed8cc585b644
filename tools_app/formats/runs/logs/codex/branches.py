"""Which lines of a rollout are whose: its own thread's, copied from the one that it was forked from, or rolled back."""

from collections.abc import Iterable, Iterator

from tools_app.apis.reading import values
from tools_app.apis.reading.content import parts_of
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path
from tools_app.formats.runs.logs import history
from tools_app.formats.text.records import Record
from tools_app.schema.strict_json import Json


def threads_in(lines: Iterable[Record]) -> Iterator[list[Record]]:
    """Splits rollouts that were joined into one file. A fork also has the first line of each of its ancestors."""
    records: list[Record] = []
    known: set[str] = set()
    for record in lines:
        if at_path(record.value, "type") == "session_meta":
            key, parent = (
                values.text(at_path(record.value, "payload", name)) for name in ("id", "forked_from_id")
            )
            if known and key not in known:
                yield records
                records, known = [], set()
            known |= {key, parent}
        records.append(record)
    yield records


def count_inherited(records: list[Record]) -> int:
    """How many lines come before a fork's own. Where it does not say, the copied ones are older than it is."""
    first, meta = records[0].value, at_path(records[0].value, "payload")
    if not at_path(meta, "forked_from_id"):
        return 0
    if own := values.count(meta.get("subagent_history_start_ordinal")):
        return sum(values.count(at_path(each.value, "ordinal")) < own for each in records)
    began, key = values.moment(first.get("timestamp")), values.text(meta.get("id"))
    count, is_older_turn = 0, False
    for at, record in enumerate(records, 1):
        if _event(record.value) == "task_started":
            # Copies can bear the time of the fork. These ids are UUIDs of version 7, which begin with their time.
            turn = values.text(at_path(record.value, "payload", "turn_id"))
            is_older_turn = turn[14:15] == key[14:15] == "7" and turn < key
        written = values.moment(at_path(record.value, "timestamp"))
        if is_older_turn or (began and written and written < began):
            count = at
    return count


def rolled_back(records: list[Record], transcript: Transcript) -> set[int]:
    """The `id` of each record in a turn that the person undid."""
    kept: list[Record] = []
    turns: list[int] = []
    for record in records:
        if _is_prompt(record.value, transcript):
            turns.append(len(kept))
        elif _event(record.value) == "thread_rolled_back":
            left = max(len(turns) - values.count(record.value["payload"].get("num_turns")), 0)
            if left < len(turns):
                history.note_undone(transcript, kept[turns[left]].place)
                del kept[turns[left] :], turns[left:]
        kept.append(record)
    return set(map(id, records)) - set(map(id, kept))


def _event(line: Json) -> Json:
    return at_path(line, "payload", "type") if at_path(line, "type") == "event_msg" else None


def _is_prompt(line: Json, transcript: Transcript) -> bool:
    if at_path(line, "type") != "response_item" or at_path(line, "payload", "role") != "user":
        return False
    texts = (values.text(part.get("text")) for part in parts_of(line["payload"].get("content")))
    return any(transcript.client.split(text)[0] for text in texts)
