"""“Try it”: a form built from a tool's schema. It reads values by type, and leaves judging them to the gates."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from django import forms
from django.http import QueryDict

from tools_app import limits
from tools_app.forms.base import Form, TextField, code_area, code_input, textarea
from tools_app.loop.setup import Identity, ToolSpec
from tools_app.schema import pointers, typed_text
from tools_app.schema.drafting import draft
from tools_app.schema.editor import controls
from tools_app.schema.pointers import ABSENT
from tools_app.schema.strict_json import BadJson, Json, JsonObject, dumps
from tools_app.schema.walking import fields_of, resolved

# Past these, an object is typed as JSON.
MAX_DEPTH = 3
MAX_FIELDS = 60
# Past this the page would take seconds to draw, so the whole call is typed as JSON.
MAX_PARAMETERS = 500

LEAVE_OUT = ("", "leave out")
# A control is named after its kind and its parameter, so a value typed for an earlier version of the tool either
# reaches the same parameter or is noticed.
BOX, CHOICE, IF_EMPTY = CONTROL_KINDS = ("argument", "choice", "empty")


class ArgumentField(TextField):
    def __init__(self, type_name: str, **options: Any) -> None:
        self.type_name = type_name
        super().__init__(**options)

    def clean(self, value: Any) -> Json:
        text = super().clean(value)
        if self.type_name == "string":
            return text or ABSENT
        try:
            return typed_text.parse(text.strip(), self.type_name) if text.strip() else ABSENT
        except BadJson as fault:
            raise forms.ValidationError(f"This cannot be used: {fault}.") from None


@dataclass
class Argument:
    name: str
    is_required: bool
    value: forms.BoundField | None = None
    # What an empty box stands for, where it could be more than "left out".
    if_empty: forms.BoundField | None = None
    children: list["Argument"] = field(default_factory=list)

    def typed(self, data: dict[str, Any]) -> Json:
        value = data[self.value.name] if self.value else _members(self.children, data) or ABSENT
        return data[self.if_empty.name] if value is ABSENT and self.if_empty else value


class TryForm(Form):
    role = forms.CharField(
        label="Acting as", max_length=limits.NAME_CHARS, required=False, widget=forms.Select
    )
    user = forms.CharField(label="The session’s user", max_length=limits.NAME_CHARS, required=False)
    raw = TextField(
        label="Send this text instead",
        max_length=limits.ARGUMENT_CHARS,
        widget=code_area('{"admin": true}'),
        help_text="It goes to the gates as written, broken or not.",
    )

    def __init__(self, data: QueryDict | None, tool: ToolSpec, identity: Identity) -> None:
        super().__init__(data, initial=dict(identity))
        self.tool = tool
        roles = dict.fromkeys([Identity().role, *tool.roles, identity.role])
        self.fields["role"].widget.choices = [(role, role) for role in roles]
        schema = resolved(tool.parameters, tool.parameters)
        self.is_too_wide = len(fields_of(schema)) > MAX_PARAMETERS
        self.arguments = [] if self.is_too_wide else self._arguments(schema, ())

    @property
    def identity(self) -> Identity:
        return Identity(user=self.cleaned_data["user"], role=self.cleaned_data["role"])

    @property
    def raw_arguments(self) -> str:
        raw: str = self.cleaned_data["raw"]
        return raw if raw.strip() else dumps(_members(self.arguments, self.cleaned_data))

    @property
    def has_more_set(self) -> bool:
        """Whether something among the folded controls shapes the call, so that they must stay in sight."""
        return self.is_too_wide or bool(self["raw"].value()) or self["user"].value() != Identity().user

    def clean(self) -> None:
        strays = [
            f"“{'.'.join(pointers.split(unquote(name))) or name}”"
            for name, text in self.data.items()
            if text and name.startswith(CONTROL_KINDS) and name not in self.fields
        ]
        if strays and not self.cleaned_data.get("raw", "").strip():
            self.add_error(
                None,
                "Nothing was run: the tool has changed since this form was drawn, and what you entered for "
                f"{', '.join(dict.fromkeys(strays))[:300]} no longer has a place. Check the fields and run again.",
            )

    def _arguments(self, schema: JsonObject, place: tuple[str, ...]) -> list[Argument]:
        required = set(schema.get("required", []))
        return [
            self._argument((*place, name), part, name in required) for name, part in fields_of(schema).items()
        ]

    def _argument(self, place: tuple[str, ...], declared: Json, is_required: bool) -> Argument:
        schema = resolved(self.tool.parameters, declared)
        type_name = controls.read(schema).type
        empties = [None] if controls.read(declared).nullable or controls.read(schema).nullable else []
        argument = Argument(place[-1], is_required)
        if (
            0 < len(fields_of(schema)) <= MAX_PARAMETERS
            and len(place) < MAX_DEPTH
            and len(self.fields) < MAX_FIELDS
        ):
            argument.children = self._arguments(schema, place)
            others: list[Json] = [{}, *empties]
        elif "enum" in schema or "const" in schema or type_name == "boolean":
            options = [schema["const"]] if "const" in schema else schema.get("enum", [True, False])
            argument.value = self._add(CHOICE, _choice([*options, *empties], typed_text.show), place, schema)
            return argument
        else:
            argument.value = self._add(
                BOX, ArgumentField(type_name, widget=self._box(place, schema)), place, schema
            )
            others = ["", *empties] if type_name == "string" else empties
        if others:
            choice = _choice(others, lambda value: f"send {dumps(value)}")
            choice.widget.attrs["aria-label"] = f"If {pointers.dotted(place)} is empty"
            argument.if_empty = self._add(IF_EMPTY, choice, place, {})
        return argument

    def _box(self, place: tuple[str, ...], schema: JsonObject) -> forms.Widget:
        if ".".join(place) in self.tool.sensitive:
            return forms.PasswordInput({"autocomplete": "off"}, render_value=True)
        type_name = controls.read(schema).type
        hint = typed_text.show(schema["default"]) if "default" in schema else ""
        if type_name == "string":
            return textarea(placeholder=hint)
        if type_name in ("integer", "number"):
            return code_input(hint, inputmode="decimal")
        return code_area(hint or dumps(draft(schema, root=self.tool.parameters))[:120])

    def _add(
        self, kind: str, control: forms.Field, place: tuple[str, ...], schema: JsonObject
    ) -> forms.BoundField:
        name = kind + quote(pointers.join(place))
        control.label, control.help_text = place[-1], str(schema.get("description", ""))[:300]
        self.fields[name] = control
        return self[name]


def _choice(values: list[Json], label: Any) -> ArgumentField:
    options = {dumps(value): label(value) for value in values}
    return ArgumentField("", widget=forms.Select(choices=[LEAVE_OUT, *options.items()]))


def _members(arguments: list[Argument], data: dict[str, Any]) -> JsonObject:
    return {each.name: value for each in arguments if (value := each.typed(data)) is not ABSENT}
