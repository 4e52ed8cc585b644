"""A schema as editable rows, and back.

Each row remembers the schema that it was read from, and only the controls that were changed are written
back. So order, spelling and keywords that have no control all survive.
"""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Literal

from tools_app.schema.editor import controls
from tools_app.schema.editor.controls import BadControl, SchemaControls
from tools_app.schema.strict_json import Json, JsonObject
from tools_app.schema.walking import core_of

Role = Literal["property", "item", "definition"]


@dataclass
class ParameterRow:
    role: Role
    name: str
    controls: SchemaControls
    required: bool = False
    # Its name and schema when read, without the parts that its children stand for. None in a new row.
    original_name: str | None = None
    original: Json = None
    children: list["ParameterRow"] = field(default_factory=list)

    @property
    def key(self) -> str:
        is_unchanged = self.original_name is not None and self.name == controls.one_line(self.original_name)
        return str(self.original_name) if is_unchanged else self.name.strip()


class BadRow(ValueError):
    def __init__(self, row: ParameterRow, control: str, message: str) -> None:
        super().__init__(message)
        self.row = row
        self.control = control


def read(schema: JsonObject) -> list[ParameterRow]:
    definitions = _members(schema, definitions_key(schema))
    return _property_rows(schema) + [_row("definition", name, part) for name, part in definitions.items()]


def write(schema: JsonObject, rows: list[ParameterRow]) -> JsonObject:
    """The schema with its properties and definitions as the rows have them."""
    written = dict(schema)
    _write_properties(written, rows)
    _write_members(written, definitions_key(schema), [row for row in rows if row.role == "definition"])
    return written


def definitions_key(schema: JsonObject) -> str:
    return "definitions" if "definitions" in schema and "$defs" not in schema else "$defs"


def _members(schema: JsonObject, keyword: str) -> JsonObject:
    members = schema.get(keyword)
    return members if isinstance(members, dict) else {}


def _required(schema: JsonObject) -> list[str]:
    names = schema.get("required")
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def _property_rows(schema: JsonObject) -> list[ParameterRow]:
    required = set(_required(schema))
    return [
        _row("property", name, part, name in required)
        for name, part in _members(schema, "properties").items()
    ]


def _row(role: Role, name: str, schema: Json, required: bool = False) -> ParameterRow:
    original = deepcopy(schema)
    row = ParameterRow(role, controls.one_line(name), controls.read(schema), required, name, original)
    core = core_of(original)
    if row.controls.type == "object" and _members(core, "properties"):
        row.children = _property_rows(core)
        core["properties"] = dict.fromkeys(core["properties"], True)
    elif row.controls.type == "array" and isinstance(core.get("items"), dict):
        row.children = [_row("item", "", core["items"])]
        core["items"] = {}
    return row


def _schema_of(row: ParameterRow) -> Json:
    try:
        schema = controls.write({} if row.original is None else deepcopy(row.original), row.controls)
    except BadControl as fault:
        raise BadRow(row, fault.control, str(fault)) from None
    core = core_of(schema)
    if row.controls.type == "object":
        _write_properties(core, row.children)
    elif row.controls.type == "array":
        if items := [child for child in row.children if child.role == "item"]:
            core["items"] = _schema_of(items[0])
        elif core.get("items") == {}:
            del core["items"]
    return schema


def _write_properties(schema: JsonObject, rows: list[ParameterRow]) -> None:
    rows = [row for row in rows if row.role == "property"]
    before, had_rows = _required(schema), _members(schema, "properties").keys()
    _write_members(schema, "properties", rows)
    renamed = {row.original_name: row.key for row in rows}
    wanted = dict.fromkeys(row.key for row in rows if row.required)
    optional = {row.key for row in rows} - wanted.keys()
    # A required name with no property has no row, so nobody can have meant to remove it.
    kept = [renamed.get(name, name) for name in before if name in renamed or name not in had_rows]
    required = list(dict.fromkeys(name for name in [*kept, *wanted] if name not in optional))
    if required:
        schema["required"] = required
    elif before:
        del schema["required"]


def _write_members(schema: JsonObject, keyword: str, rows: list[ParameterRow]) -> None:
    members: JsonObject = {}
    for row in rows:
        if not row.key and row.original_name != "":
            raise BadRow(row, "name", "Give it a name.")
        if row.key in members:
            raise BadRow(row, "name", f"Another row here is named {row.key}.")
        members[row.key] = _schema_of(row)
    if members or _members(schema, keyword):
        schema[keyword] = members
