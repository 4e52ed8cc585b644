"""One form for each kind of implementation."""

from typing import ClassVar

from django import forms
from django.http import QueryDict

from tools_app import limits
from tools_app.forms.base import Form, JsonObjectField, TextField, ValueField, code_area, code_editor, rows_of
from tools_app.models import Tool
from tools_app.schema import typed_text
from tools_app.schema.strict_json import JsonObject, dumps


class ImplementationForm(Form):
    kind: ClassVar[str]
    label: ClassVar[str]

    def __init__(self, data: QueryDict | None, tool: Tool, saved: JsonObject) -> None:
        """`saved` is the tool's implementation if that is of this kind, and otherwise empty."""
        self.tool, self.saved = tool, saved
        super().__init__(data, prefix=self.kind, initial=self.shown(saved))

    @property
    def is_chosen(self) -> bool:
        return self.data.get("kind") == self.kind

    def full_clean(self) -> None:
        """A kind that was not chosen keeps what was typed, but is not judged."""
        super().full_clean()
        if not self.is_chosen:
            self.errors.clear()

    def shown(self, saved: JsonObject) -> JsonObject:
        return saved

    def implementation(self) -> JsonObject:
        return {"kind": self.kind, **self.cleaned_data}


class CaseForm(Form):
    when = JsonObjectField(label="When the arguments include", widget=code_area('{"city": "Oslo"}'))
    outcome = forms.ChoiceField(
        label="Then", choices=[("result", "return"), ("error", "fail with")], initial="result"
    )
    value = ValueField(label="JSON or text", required=True, widget=code_area('{"temperature": 4}'))

    def case(self) -> JsonObject:
        outcome, [value] = self.cleaned_data["outcome"], self.cleaned_data["value"] or [""]
        if outcome == "error" and not isinstance(value, str):
            value = dumps(value)
        return {"when": self.cleaned_data["when"] or {}, outcome: value}


CaseFormSet = rows_of(CaseForm)


class MockForm(ImplementationForm):
    kind = "mock"
    label = "Mock table"
    template_name = "tools/kinds/mock.html"

    default = ValueField(
        label="Otherwise return",
        help_text="JSON or plain text. Left empty, a call that matches no case fails.",
        widget=code_area(),
    )
    delay_ms = forms.IntegerField(
        label="Delay (ms)", required=False, min_value=0, max_value=limits.TOOL_SECONDS * 1000
    )

    def __init__(self, data: QueryDict | None, tool: Tool, saved: JsonObject) -> None:
        super().__init__(data, tool, saved)
        cases = [
            {
                "when": dumps(case.get("when", {})),
                "outcome": "error" if case.get("error") else "result",
                "value": typed_text.show(case.get("error") or case.get("result")),
            }
            for case in saved.get("cases", [])
        ]
        self.cases = CaseFormSet(data, prefix="cases", initial=None if data else cases)

    def shown(self, saved: JsonObject) -> JsonObject:
        saved = saved or {"default": {"ok": True}}
        return {
            "default": typed_text.show(saved["default"]) if "default" in saved else "",
            "delay_ms": saved.get("delay_ms"),
        }

    def is_valid(self) -> bool:
        return all([super().is_valid(), self.cases.is_valid()])

    def implementation(self) -> JsonObject:
        optional = {
            "cases": [form.case() for form in self.cases.kept()],
            "delay_ms": self.cleaned_data["delay_ms"],
        }
        default = dict(zip(["default"], self.cleaned_data["default"], strict=False))
        return {"kind": self.kind, **{key: value for key, value in optional.items() if value}, **default}


class PythonForm(ImplementationForm):
    kind = "python"
    label = "Python"
    template_name = "tools/kinds/python.html"

    source = TextField(required=True, max_length=limits.SOURCE_CHARS, widget=code_editor("python"))


FORMS: list[type[ImplementationForm]] = [MockForm, PythonForm]
