"""The tool editor: several forms that are saved as one tool."""

from typing import Any, get_args

from asgiref.sync import async_to_sync
from django import forms
from django.http import QueryDict

from tools_app import limits
from tools_app.executors.checks import check_name, check_tool
from tools_app.forms.base import (
    Form,
    JsonObjectField,
    LinesField,
    NamesField,
    RowSet,
    TextField,
    code_area,
    code_input,
    rows_of,
    textarea,
)
from tools_app.forms.editor import Editor
from tools_app.forms.implementations import FORMS, ImplementationForm
from tools_app.forms.parameters import ParametersForm
from tools_app.loop.setup import Comparison, Rule, ToolSpec
from tools_app.loop.values import parse
from tools_app.models import Tool
from tools_app.refusal import Refusal
from tools_app.schema import typed_text
from tools_app.schema.strict_json import BadJson, JsonObject, pretty

BLANK = ToolSpec(name="", implementation={"kind": "mock", "default": {"ok": True}})


class RuleForm(Form):
    field = forms.CharField(label="Allow only if", widget=code_input("amount_cents"))
    op = forms.ChoiceField(label="Is", choices=[(op, op) for op in get_args(Comparison)], initial="<=")
    value_from = forms.ChoiceField(
        label="Compared with", required=False, choices=[("", "a value"), ("user", "the session’s user")]
    )
    value = forms.CharField(required=False, widget=code_input("5000"))
    reason = forms.CharField(label="Reason given when it is not", required=False)

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors:
            return
        try:
            operand = {"value_from": "user"} if data["value_from"] else {"value": self._value()}
            self.rule = parse(
                Rule, {"field": data["field"], "op": data["op"], "reason": data["reason"], **operand}
            )
        except BadJson as fault:
            self.add_error("value", f"This value cannot be used: {fault}.")
        except Refusal as refusal:
            self.add_error("op" if data["value_from"] else "value", refusal.message)

    def _value(self) -> Any:
        text, op = self.cleaned_data["value"], self.cleaned_data["op"]
        if not text:
            raise BadJson("it is empty")
        return typed_text.parse_list(text) if op == "in" else typed_text.parse(text)


RuleFormSet = rows_of(RuleForm)


class ToolForm(Editor):
    name = forms.CharField(widget=code_input("get_weather"), help_text="A verb and its object.")
    description = TextField(
        max_length=limits.DESCRIPTION_CHARS,
        widget=textarea(2),
        help_text="The model chooses a tool by this text: say what it does and when to use it.",
    )
    kind = forms.ChoiceField(choices=[(form.kind, form.label) for form in FORMS], widget=forms.RadioSelect)
    effect = forms.ChoiceField(
        choices=[("read", "Read: changes nothing"), ("write", "Write: has side effects")],
        widget=forms.RadioSelect,
    )
    confirm = forms.BooleanField(label="Ask a person before it runs", required=False)
    sensitive = NamesField(
        label="Sensitive parameters",
        widget=code_input("card_number, address.street"),
        help_text="Masked on the page until you reveal them, and always in exports and shared views.",
    )
    result_schema = JsonObjectField(
        widget=code_area('{"type": "object", "required": ["status"]}'),
        help_text="Checked on every result. One that breaks it reaches the model as an error.",
    )
    cache_s = forms.FloatField(
        label="Reuse a read’s result for (s)", required=False, min_value=0, max_value=limits.CACHE_SECONDS
    )
    roles = NamesField(
        label="Allowed roles",
        help_text="Separated by commas. Left empty, every role is allowed.",
    )
    timeout_s = forms.FloatField(label="Timeout (s)", min_value=0.001, max_value=limits.TOOL_SECONDS)
    max_result_bytes = forms.IntegerField(
        label="Result size (bytes)", min_value=64, max_value=limits.RESULT_BYTES
    )
    prompts = LinesField(label="One-click prompts", help_text="One a line; shown in the workbench.")

    def __init__(self, data: QueryDict | None, tool: Tool) -> None:
        self.tool = tool
        saved = None if tool._state.adding else tool.spec
        spec = saved or BLANK
        super().__init__(data, saved, initial=_shown(spec))
        self.parameters = ParametersForm(data, spec.parameters)
        self.rules = RuleFormSet(
            data, prefix="rules", initial=None if data else list(map(_shown_rule, spec.rules))
        )
        self.kinds = {
            form.kind: form(
                data, tool, spec.implementation if spec.implementation["kind"] == form.kind else {}
            )
            for form in FORMS
        }

    @property
    def chosen(self) -> ImplementationForm | None:
        return self.kinds.get(self["kind"].value())

    @property
    def has_limit_errors(self) -> bool:
        return any(name in self.errors for name in ("timeout_s", "max_result_bytes", "cache_s", "prompts"))

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        try:
            check_name(name)
        except Refusal as refusal:
            raise forms.ValidationError(refusal.message) from None
        return name

    def clean_cache_s(self) -> float:
        return self.cleaned_data["cache_s"] or 0

    def save(self) -> bool:
        """Save the tool if every part is valid; otherwise the errors are on their fields."""
        parts: list[Form | RowSet] = [self, self.parameters, self.rules, *filter(None, [self.chosen])]
        if not all([part.is_valid() for part in parts]):  # noqa: C419 - every part must collect its errors
            return False
        try:
            spec = self.spec()
            async_to_sync(check_tool)(spec)
            self.tool.define(spec)
        except Refusal as refusal:
            self._place(refusal)
            return False
        self.tool.save()
        return True

    def spec(self) -> ToolSpec:
        assert self.chosen
        parts = {
            "parameters": self.parameters.cleaned_data["schema"],
            "implementation": self.chosen.implementation(),
            "rules": [form.rule for form in self.rules.kept()],
        }
        return parse(
            ToolSpec, {name: value for name, value in self.cleaned_data.items() if name != "kind"} | parts
        )

    def _place(self, refusal: Refusal) -> None:
        head, _, rest = refusal.field.partition(".")
        if head == "implementation" and self.chosen and rest in self.chosen.fields:
            self.chosen.add_error(rest, refusal.message)
        else:
            self.add_error(head if head in self.fields else None, refusal.message)


def _shown(spec: ToolSpec) -> JsonObject:
    return dict(spec) | {
        "kind": spec.implementation["kind"],
        "result_schema": "" if spec.result_schema is None else pretty(spec.result_schema),
        "cache_s": f"{spec.cache_s:g}" if spec.cache_s else "",
        "timeout_s": f"{spec.timeout_s:g}",
        "prompts": "\n".join(spec.prompts),
    }


def _shown_rule(rule: Rule) -> JsonObject:
    value = (typed_text.show_list(rule.value) or "[]") if rule.op == "in" else typed_text.show(rule.value)
    return dict(rule) | {"value": "" if rule.value_from else value}
