"""Which lines of a log of Claude Code were rewound, and which were copied from another session."""

from itertools import takewhile

from tools_app.apis.reading import values
from tools_app.apis.reading.content import parts_of
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, either
from tools_app.formats.runs.logs import history
from tools_app.formats.text.records import Record
from tools_app.schema.strict_json import JsonObject


def rewound(records: list[Record], transcript: Transcript) -> set[int]:
    """The `id` of each record that was rewound.

    Two prompts with one parent mean that the person went back, and the model never saw what lay between.
    """
    kept: list[Record] = []
    prompts: dict[str, tuple[int, Record]] = {}
    for record in records:
        if (parent := values.text(record.value.get("parentUuid"))) and _is_prompt(record.value, transcript):
            at, earlier = prompts.get(parent, (len(kept), record))
            if at < len(kept) and kept[at] is earlier:
                history.note_undone(transcript, earlier.place)
                del kept[at:]
            prompts[parent] = len(kept), record
        kept.append(record)
    return set(map(id, records)) - set(map(id, kept))


def last_inherited(records: list[Record]) -> Record | None:
    """The last line that a fork copied from its parent. Such lines say so, or are older than its first prompt."""
    if marked := [record for record in records if record.value.get("forkedFrom")]:
        return marked[-1]
    queued = (each.value for each in takewhile(lambda each: "uuid" not in each.value, records))
    first: JsonObject = next((line for line in queued if line.get("type") == "queue-operation"), {})
    if not (began := values.moment(first.get("timestamp"))):
        return None
    lines = (each for each in records if "uuid" in each.value)
    copied = list(
        takewhile(lambda each: (values.moment(each.value.get("timestamp")) or began) < began, lines)
    )
    return copied[-1] if any(each.value.get("type") == "assistant" for each in copied) else None


def _is_prompt(line: JsonObject, transcript: Transcript) -> bool:
    if line.get("type") != "user" or either(line, "isMeta", "isCompactSummary"):
        return False
    parts = list(parts_of(at_path(line, "message", "content")))
    typed = (transcript.client.split(values.text(part.get("text")))[0] for part in parts)
    return all(part.get("type") != "tool_result" for part in parts) and any(typed)
