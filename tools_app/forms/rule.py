"""A business rule as a row of the tool editor."""

from collections.abc import Callable
from typing import Any, get_args

from django import forms

from tools_app.forms.base import Form, code_input, rows_of
from tools_app.loop.rules import Comparison, Rule, check_bounds
from tools_app.loop.values import parse
from tools_app.refusal import Refusal
from tools_app.schema import operands
from tools_app.schema.fields import kinds_at
from tools_app.schema.strict_json import BadJson, Json, JsonObject


class RuleForm(Form):
    field = forms.CharField(label="Allow only if", widget=code_input("amount_cents"))
    op = forms.ChoiceField(label="Is", choices=[(op, op) for op in get_args(Comparison)], initial="==")
    value_from = forms.ChoiceField(
        label="Compared with", required=False, choices=[("", "a value"), ("user", "the session’s user")]
    )
    value = forms.CharField(required=False, widget=code_input("5000"))
    reason = forms.CharField(label="Reason given when it is not", required=False)

    def __init__(self, *args: Any, parameters: Callable[[], JsonObject] = dict, **kwargs: Any) -> None:
        """`parameters` gives the schema that is being saved with the rule, which decides the value's type."""
        super().__init__(*args, **kwargs)
        self.parameters = parameters

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors:
            return
        try:
            operand = {"value_from": "user"} if data["value_from"] else {"value": self._value()}
            self.rule = parse(
                Rule, {"field": data["field"], "op": data["op"], "reason": data["reason"], **operand}
            )
            check_bounds([self.rule], self.parameters())
        except BadJson as fault:
            self.add_error("value", f"This value cannot be used: {fault}.")
        except Refusal as refusal:
            self.add_error("op" if data["value_from"] else "value", refusal.message)

    def _value(self) -> Json:
        data = self.cleaned_data
        if not data["value"]:
            raise BadJson("it is empty")
        return operands.parse(data["op"], data["value"], kinds_at(self.parameters(), data["field"]))


RuleFormSet = rows_of(RuleForm)


def shown_rule(rule: Rule, parameters: JsonObject) -> JsonObject:
    value = "" if rule.value_from else operands.show(rule.op, rule.value, kinds_at(parameters, rule.field))
    return dict(rule) | {"value": value}
