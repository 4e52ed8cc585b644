"""The fields in which a rerun edits the step that it starts from."""

from django import forms
from django.http import QueryDict

from tools_app.forms.base import Form, TextField, code_area, code_input
from tools_app.loop.forking import EDITABLE
from tools_app.loop.steps import Step, ToolResult
from tools_app.loop.values import MASK
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import JsonObject
from tools_app.schema.typed_text import lines

_TEXTS = ("text", "name", "raw_arguments", "content")


class StepEditForm(Form):
    text = TextField()
    name = TextField(label="Tool", widget=code_input())
    raw_arguments = TextField(label="Arguments", widget=code_area())
    content = TextField(label="What the model is told", widget=code_area())
    is_error = forms.BooleanField(label="It is an error", required=False)
    failed = forms.BooleanField(
        label="The call still failed",
        required=False,
        initial=True,
        help_text="An answer that passes over it is then a suspect, whatever these words say.",
    )

    def __init__(self, data: QueryDict | None, step: Step, has_failed: bool) -> None:
        """`step` is as the viewer was shown it, masked or not."""
        self.step = step
        shown = {name: lines(getattr(step, name)) for name in _TEXTS if name in EDITABLE.get(step.kind, ())}
        super().__init__(
            data, prefix="fork", initial=shown | {"is_error": bool(getattr(step, "error", None))}
        )
        for name in {*_TEXTS, *([] if isinstance(step, ToolResult) else ["is_error"])} - shown.keys():
            del self.fields[name]
        if not (isinstance(step, ToolResult) and not step.error and has_failed):
            del self.fields["failed"]
        self.is_editable = bool(shown)

    def edit(self) -> JsonObject:
        data = self.checked_data()
        edit = {name: data[name] for name in _TEXTS if name in data and data[name] != self.initial[name]}
        if any(MASK in text for text in edit.values()):
            raise Refusal("This holds a masked value. Reveal the values first, or type over the mask.")
        if "is_error" in self.changed_data:
            edit["error"] = "tool_error" if data["is_error"] else None
        if "failed" in self.changed_data:
            edit["failed"] = False
        return edit
