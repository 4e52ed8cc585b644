"""The script editor: rules, each with its own replies."""

from typing import Any

from django import forms
from django.http import QueryDict

from tools_app import limits
from tools_app.apis.scripted.script import Script, ScriptedReply, ScriptRule
from tools_app.forms.base import Form, LinesField, TextField, code_area, code_input
from tools_app.forms.calls import read_calls, show_calls
from tools_app.forms.editor import Editor
from tools_app.forms.ordered_rows import ordered_rows_of
from tools_app.loop.conversation import ProposedCall
from tools_app.loop.values import parse
from tools_app.models import ChatModel
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import JsonObject


class ScriptReplyForm(Form):
    when = forms.ChoiceField(
        choices=[("always", "Always"), ("ok", "If the calls succeeded"), ("error", "If a call failed")],
        initial="always",
    )
    sees = TextField(label="Only if a result holds", widget=code_input())
    needs = forms.CharField(
        label="Only if this is offered", required=False, widget=code_input("tool or tool.parameter")
    )
    text = TextField(label="Say")
    calls = TextField(label="Call", widget=code_area('get_weather {"city": "{{city}}"}'))

    def clean_calls(self) -> list[JsonObject]:
        calls = read_calls(self.cleaned_data["calls"])
        if not all(call.name for call in calls):
            raise forms.ValidationError("Start each call with its tool’s name.")
        return [{"tool": call.name, "arguments": call.arguments} for call in calls]

    def clean(self) -> None:
        if self.errors:
            return
        try:
            self.reply = parse(
                ScriptedReply,
                {name: self.cleaned_data[name] for name in ("when", "sees", "needs", "text", "calls")},
            )
        except Refusal as refusal:
            self.add_error("text", refusal.message.capitalize())


ReplyFormSet = ordered_rows_of(ScriptReplyForm)


class ScriptRuleForm(Form):
    phrases = LinesField(label="When the message holds", required=True, widget=code_area("weather in {city}"))
    example = forms.CharField(label="One-click prompt", required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        replies = None if self.is_bound else self.initial.get("replies", [{}])
        self.replies = ReplyFormSet(
            self.data if self.is_bound else None, prefix=f"{self.prefix}-replies", initial=replies
        )

    def has_changed(self) -> bool:
        return super().has_changed() or self.replies.has_changed()

    def clean(self) -> None:
        if not self.replies.is_valid():
            raise forms.ValidationError("A reply needs attention.")
        replies = [form.reply for form in self.replies.kept()]
        if not replies:
            raise forms.ValidationError("A rule needs at least one reply.")
        if not self.errors:
            try:
                self.rule = parse(
                    ScriptRule,
                    {name: self.cleaned_data[name] for name in ("phrases", "example")} | {"replies": replies},
                )
            except Refusal as refusal:
                self.add_error("phrases", refusal.message)


ScriptRuleFormSet = ordered_rows_of(ScriptRuleForm)


class ScriptForm(Editor):
    name = forms.CharField(max_length=limits.NAME_CHARS)
    delay_ms = forms.IntegerField(
        label="Pause before each reply (ms)",
        min_value=0,
        max_value=60_000,
        help_text="It makes the steps easy to follow.",
    )

    def __init__(self, data: QueryDict | None, model: ChatModel) -> None:
        self.model = model
        saved = None if model._state.adding else model.spec
        super().__init__(data, saved, initial={"name": model.name, "delay_ms": model.script.delay_ms})
        rules = None if data else list(map(_shown, model.script.rules))
        self.rules = ScriptRuleFormSet(data, prefix="rules", initial=rules)

    def save(self) -> bool:
        if not all([self.is_valid(), self.rules.is_valid()]):
            return False
        rules = [form.rule for form in self.rules.kept()]
        try:
            self.model.follow_script(Script(delay_ms=self.cleaned_data["delay_ms"], rules=rules))
        except Refusal as refusal:
            self.add_error(None, refusal.message)
            return False
        self.model.name = self.cleaned_data["name"]
        self.model.save()
        return True


def _shown(rule: ScriptRule) -> JsonObject:
    replies = [
        {
            **dict(reply),
            "calls": show_calls(
                ProposedCall(name=call.tool, arguments=call.arguments) for call in reply.calls
            ),
        }
        for reply in rule.replies
    ]
    return {"phrases": "\n".join(rule.phrases), "example": rule.example, "replies": replies}
