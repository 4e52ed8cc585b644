"""A tool found in a file, with what was changed to make it legal."""

import re
from dataclasses import dataclass, field

from tools_app.executors.checks import LEGAL_NAME
from tools_app.schema.drafting import draft
from tools_app.schema.strict_json import Json, JsonObject


@dataclass
class Candidate:
    name: str
    # The fields of a tool, unchecked. With no implementation, a mock is drafted.
    fields: JsonObject = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Why it cannot be imported.
    problem: str = ""
    # The name of the Python function that its code was taken from, which need not be the tool's.
    function: str = ""

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def legal_name(name: str) -> str:
    if LEGAL_NAME.fullmatch(name):
        return name
    mapped = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_") or "tool"
    return (mapped if mapped[0].isalpha() else f"_{mapped}")[:64]


def drafted_mock(name: str, result_schema: JsonObject | None) -> JsonObject:
    result: Json = {"ok": True, "note": f"A made-up result of {name}. Edit the mock to give a real one."}
    return {"kind": "mock", "default": draft(result_schema, optional=True) if result_schema else result}
