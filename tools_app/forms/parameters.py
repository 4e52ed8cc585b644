"""A tool's parameters: rows and JSON Schema, side by side. Whichever was edited last is the truth."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from typing import Any, get_args

from asgiref.sync import async_to_sync
from django import forms
from django.http import QueryDict

from tools_app import limits
from tools_app.executors.checks import check_parameters
from tools_app.forms.base import (
    MAX_ROWS,
    Form,
    JsonObjectField,
    TextField,
    code_editor,
    code_input,
    rows_of,
    textarea,
)
from tools_app.refusal import Refusal
from tools_app.schema import pointers, validation
from tools_app.schema.editor import rows
from tools_app.schema.editor.controls import TYPES, SchemaControls
from tools_app.schema.editor.rows import BadRow, ParameterRow, Role
from tools_app.schema.strict_json import JsonObject, dumps, pretty

FOLDED_CONTROLS = ("default", "choices", "minimum", "maximum", "pattern", "format", "nullable")


class RowForm(Form):
    role = forms.ChoiceField(
        choices=[(role, role) for role in get_args(Role)], initial="property", widget=forms.HiddenInput
    )
    parent = forms.IntegerField(required=False, widget=forms.HiddenInput)
    original = JsonObjectField(widget=forms.HiddenInput)
    name = TextField(widget=code_input("name"))
    type = TextField(initial="string", widget=forms.Select)
    required = forms.BooleanField(required=False, initial=True)
    description = TextField(widget=textarea(placeholder="What should the model put here?"))
    default = TextField(widget=code_input())
    choices = TextField(widget=code_input("red, green, blue"))
    minimum = TextField(label="Min", widget=code_input())
    maximum = TextField(label="Max", widget=code_input())
    pattern = TextField(widget=code_input("^[0-9]{5}$"))
    format = TextField(widget=code_input(list="formats"))
    nullable = forms.BooleanField(label="May be null", required=False)

    def __init__(self, *args: Any, refs: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        chosen = self["type"].value() or ""
        refs = refs if chosen in (*TYPES, *refs, "") else [*refs, chosen]
        self.fields["type"].widget.choices = [
            *((name, name) for name in TYPES),
            *((ref, f"→ {ref.rpartition('/')[2]}") for ref in refs),
            ("", "other (see JSON)"),
        ]

    @property
    def folded_summary(self) -> str:
        """The labels of the folded controls that have a value."""
        return ", ".join(self[name].label.lower() for name in FOLDED_CONTROLS if self[name].value())

    @property
    def has_folded_errors(self) -> bool:
        return any(name in self.errors for name in FOLDED_CONTROLS)

    def row(self) -> ParameterRow:
        data, original = self.cleaned_data, self.cleaned_data["original"] or {}
        typed = SchemaControls(**{control.name: data[control.name] for control in fields(SchemaControls)})
        name = original.get("name")
        name = name if isinstance(name, str) else None
        return ParameterRow(data["role"], data["name"], typed, data["required"], name, original.get("schema"))


RowFormSet = rows_of(RowForm)


@dataclass
class Branch:
    index: int
    form: RowForm
    children: list["Branch"] = field(default_factory=list)


class ParametersForm(Form):
    schema = JsonObjectField(label="JSON Schema", required=True, widget=code_editor("json"))
    edited = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None = None, schema: JsonObject | None = None) -> None:
        schema = schema or {}
        super().__init__(data, prefix="parameters", initial={"schema": pretty(schema)})
        self.definitions_key = rows.definitions_key(schema)
        initial = None if data else list(_flattened(rows.read(schema), None, []))
        # A page could not send so many rows back, so such a schema is edited as JSON alone.
        self.has_rows = "rows-TOTAL_FORMS" in data if data else len(initial or []) <= MAX_ROWS
        self.rows = RowFormSet(
            data, prefix="rows", initial=initial, form_kwargs={"refs": self._refs(data, initial)}
        )

    def clean(self) -> None:
        schema = self.cleaned_data.get("schema")
        if schema is not None and self.cleaned_data["edited"] == "rows":
            schema = self.cleaned_data["schema"] = self._with_rows(schema)
        if schema is not None:
            try:
                async_to_sync(check_parameters)(schema)
            except Refusal as refusal:
                row = self._row_with_bad_pattern() if self.cleaned_data["edited"] == "rows" else None
                if row:
                    row.add_error("pattern", "This is not a valid regular expression.")
                self.add_error(None if row else "schema", refusal.message)

    def typed_schema(self) -> JsonObject | None:
        """The schema as typed, or None while it is not valid."""
        return self.cleaned_data["schema"] if self.is_valid() else None

    def tree(self) -> list[Branch]:
        """The rows, nested. Those that were removed stay in it, hidden, so that the indexes hold."""
        roots: list[Branch] = []
        branches: dict[str, tuple[Branch, int]] = {}
        for index, form in enumerate(self.rows):
            parent, depth = branches.get(str(form["parent"].value()), (None, 0))
            branch = Branch(index, form)
            (parent.children if parent and depth < limits.JSON_DEPTH else roots).append(branch)
            branches[str(index)] = branch, depth + 1
        return roots

    def _with_rows(self, schema: JsonObject) -> JsonObject | None:
        if not self.rows.is_valid():
            self.add_error(None, " ".join(map(str, self.rows.non_form_errors())) or "A row cannot be read.")
            return None
        kept, form_of = {id(form) for form in self.rows.kept()}, {}

        def typed(branches: list[Branch]) -> Iterator[ParameterRow]:
            for branch in branches:
                if id(branch.form) in kept:
                    row = branch.form.row()
                    row.children, form_of[id(row)] = list(typed(branch.children)), branch.form
                    if row.role == "item" or row.name or row.original_name is not None or _is_filled(row):
                        yield row

        try:
            return rows.write(schema, list(typed(self.tree())))
        except BadRow as fault:
            form_of[id(fault.row)].add_error(fault.control, str(fault))
            self.add_error(None, f"{fault.row.name or 'A row'}: {fault}")
            return None

    def _row_with_bad_pattern(self) -> RowForm | None:
        check = async_to_sync(validation.check_schema)
        patterned = (form for form in self.rows.kept() if form.cleaned_data["pattern"])
        return next((form for form in patterned if check({"pattern": form.cleaned_data["pattern"]})), None)

    def _refs(self, data: QueryDict | None, initial: list[JsonObject] | None) -> list[str]:
        if data:
            return sorted(
                {str(value) for key, value in data.items() if key.endswith("-type") and str(value)[:1] == "#"}
            )
        names = [row["name"] for row in initial or [] if row["role"] == "definition"]
        return ["#" + pointers.join([self.definitions_key, name]) for name in names]


def _is_filled(row: ParameterRow) -> bool:
    return bool(row.children) or row.controls != SchemaControls(type=row.controls.type)


def _flattened(
    branches: list[ParameterRow], parent: int | None, seen: list[ParameterRow]
) -> Iterator[JsonObject]:
    for row in branches:
        index = len(seen)
        seen.append(row)
        original = dumps({"name": row.original_name, "schema": row.original})
        yield {
            "role": row.role,
            "parent": parent,
            "original": original,
            "name": row.name,
            "required": row.required,
        } | asdict(row.controls)
        yield from _flattened(row.children, index, seen)
