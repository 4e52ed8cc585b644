"""A trial's cases: one in its editor, or many at once."""

from collections.abc import Sequence
from typing import Any, get_args

from asgiref.sync import async_to_sync
from django import forms
from django.http import QueryDict

from tools_app import limits
from tools_app.findings import kinds
from tools_app.forms.base import (
    Form,
    JsonObjectField,
    NamesField,
    RowSet,
    SourceForm,
    TextField,
    code_area,
    code_input,
    rows_of,
    textarea,
)
from tools_app.forms.editor import Editor
from tools_app.forms.question import real_models
from tools_app.loop.judging import read_arguments
from tools_app.loop.playback import Recorded
from tools_app.loop.values import parse
from tools_app.models import Workspace
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import BadJson, JsonObject, dumps
from tools_app.schema.typed_text import lines
from tools_app.trials.files import case_lists
from tools_app.trials.files.case_lists import CaseList
from tools_app.trials.plans.cases import Case, with_failure_noted
from tools_app.trials.plans.checks import AnyCheck
from tools_app.trials.plans.masked_cases import masked, unmasked
from tools_app.trials.plans.plan import Plan

KINDS = {kind.model_fields["kind"].default: kind for kind in get_args(AnyCheck)}


class CheckForm(Form):
    kind = forms.ChoiceField(label="Check", choices=[(name, kind.label) for name, kind in KINDS.items()])
    tool = forms.CharField(required=False, widget=code_input("any", list="tool-names"))
    match = forms.ChoiceField(
        label="Arguments",
        required=False,
        choices=[("subset", "include"), ("exact", "are exactly"), ("ignore", "do not matter")],
    )
    arguments = JsonObjectField(label="As JSON", widget=code_area('{"city": "Oslo"}'))
    tools = NamesField(widget=code_input("find_order, refund_order"))
    text = forms.CharField(required=False)
    pattern = forms.CharField(required=False, widget=code_input())
    rounds = forms.IntegerField(required=False)
    codes = forms.MultipleChoiceField(
        label="Only some problems",
        required=False,
        choices=[(code, kinds.KINDS[code].title) for code in kinds.PROBLEM_CODES],
        widget=forms.CheckboxSelectMultiple,
    )
    question = forms.CharField(
        required=False, widget=forms.TextInput({"placeholder": "Does it give a reason that no result gives?"})
    )
    model = forms.ChoiceField(label="Model to ask", required=False)
    expect = forms.ChoiceField(label="It must answer", required=False, choices=[("no", "no"), ("yes", "yes")])

    def __init__(self, *args: Any, judges: Sequence[tuple[str, str]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = dict(judges)
        # A saved check may name a script, or a model that has gone.
        if own := self["model"].value():
            choices.setdefault(str(own), "Another model, which may be gone")
        self.fields["model"].choices = list(choices.items()) or [("", "Add a real model first")]  # type: ignore[attr-defined]

    def clean(self) -> None:
        kind = KINDS.get(self.cleaned_data.get("kind", ""))
        for name in self.errors.keys() - kind.model_fields.keys() if kind else ():
            del self.errors[name]
        if not kind or self.errors:
            return
        given = {
            name: self.cleaned_data[name]
            for name in kind.model_fields
            if self.cleaned_data[name] not in (None, "")
        }
        try:
            self.check = parse(kind, given)
            async_to_sync(self.check.check)()
        except Refusal as refusal:
            self.add_error(
                refusal.field.partition(".")[0], refusal.message.removeprefix(f"{refusal.field}: ")
            )


CheckFormSet = rows_of(CheckForm)


def _check_rows(data: QueryDict | None, workspace: Workspace, initial: list[JsonObject]) -> RowSet:
    judges = [(str(model.id), model.name) for model in real_models(workspace)]
    return CheckFormSet(
        data, prefix="checks", initial=None if data else initial, form_kwargs={"judges": judges}
    )


class RecordedForm(Form):
    tool = forms.CharField(required=False, strip=False, widget=code_input(list="tool-names"))
    arguments = TextField(widget=code_area("{}"))
    result = TextField(label="What the model is told", widget=code_area("Leave it empty to add nothing"))
    is_error = forms.BooleanField(label="Error", required=False)
    # Shown only for a result that counts as a failure without being an error.
    failed = forms.BooleanField(required=False)
    # In the case as it was saved. The row keeps from there what it does not show.
    place = forms.IntegerField(required=False, min_value=0, widget=forms.HiddenInput)

    @staticmethod
    def shown(call: Recorded) -> JsonObject:
        arguments = call.arguments if isinstance(call.arguments, str) else dumps(call.arguments)
        return {
            "tool": call.tool,
            "arguments": lines(arguments),
            "result": lines(call.result),
            "is_error": bool(call.error),
            "failed": with_failure_noted(call).failed,
        }

    def recorded(self, saved: list[Recorded]) -> Recorded | None:
        data = self.cleaned_data
        was: Recorded | None = (
            saved[data["place"]] if data["place"] is not None and data["place"] < len(saved) else None
        )
        typed = {name: data[name] for name in ("tool", "arguments", "result", "is_error", "failed")}
        if was and typed == self.shown(was):
            return was
        if not data["result"]:
            return None
        if not data["tool"].strip():
            raise Refusal("A recorded result needs the name of its tool.")
        try:
            arguments = read_arguments(data["arguments"])
        except BadJson as fault:
            raise Refusal(f"The arguments of {data['tool'][:80]} cannot be read: {fault}.") from None
        error = ((was and was.error) or "tool_error") if data["is_error"] else None
        fields = {
            "tool": data["tool"].strip(),
            "arguments": arguments,
            "result": data["result"],
            "error": error,
            "failed": data["failed"],
        }
        return parse(Recorded, (dict(was) if was else {}) | fields)


RecordedFormSet = rows_of(RecordedForm)


class CaseForm(Editor):
    message = TextField(
        label="The user says", required=True, max_length=limits.RUN_PROMPT_CHARS, widget=textarea(2)
    )
    confirmations = forms.ChoiceField(
        label="When a call needs approval",
        choices=[("decline", "Decline"), ("approve", "Approve")],
        widget=forms.RadioSelect,
    )
    results = forms.ChoiceField(
        label="Calls get",
        choices=[("live", "Live results"), ("recorded", "Recorded results")],
        required=False,
        widget=forms.RadioSelect,
    )
    earlier = TextField(
        label="Messages sent before it",
        help_text="With a line of --- between them. Only the last turn is checked.",
    )

    def __init__(
        self,
        data: QueryDict | None,
        workspace: Workspace,
        case: Case | None,
        is_saved: bool = False,
        unrecorded: Sequence[str] = (),
    ) -> None:
        """Each call in `unrecorded`, as a run's report lists it, gets a row in which to type its result."""
        self.saved, case = case, case and masked(case)
        self.case = case
        initial = (
            dict(case) | {"earlier": "\n---\n".join(case.earlier)} if case else {"confirmations": "decline"}
        )
        initial["results"] = "live" if not case or case.recorded is None else "recorded"
        super().__init__(data, self.saved if is_saved else None, initial=initial)
        self._known = (case and case.recorded) or []
        rows: list[JsonObject] = [
            dict(zip(("tool", "arguments"), call.split(" ", 1), strict=False)) for call in unrecorded
        ]
        rows += [RecordedForm.shown(call) | {"place": place} for place, call in enumerate(self._known)]
        self.recorded = RecordedFormSet(data, prefix="recorded", initial=None if data else rows)
        checks = list(map(_shown, case.checks)) if case else [{"kind": "calls"}]
        self.checks = _check_rows(data, workspace, checks)

    def clean(self) -> None:
        super().clean()
        if not self.checks.is_valid():
            raise forms.ValidationError("Check the marked fields.")
        if not self.errors:
            earlier = [text for text in self.cleaned_data["earlier"].split("\n---\n") if text.strip()]
            if self.case and not self.fields["earlier"].has_changed(
                self.initial["earlier"], self.data.get("earlier")
            ):
                earlier = self.case.earlier  # One of them may itself hold a line of dashes.
            fields = {name: self.cleaned_data[name] for name in ("message", "confirmations")}
            try:
                checks = [form.check for form in self.checks.kept()]
                self.item = parse(
                    Case, fields | {"earlier": earlier, "checks": checks, "recorded": self._typed_results()}
                )
                self.item = unmasked(self.item, self.saved) if self.saved else self.item
            except Refusal as refusal:
                self.add_error(None, refusal.message)

    def _typed_results(self) -> list[Recorded] | None:
        if not self.cleaned_data["results"]:  # It was sent by something that does not know of them.
            return self.case.recorded if self.case else None
        if self.cleaned_data["results"] == "live":
            return None
        if not self.recorded.is_valid():
            raise Refusal("The recorded results cannot be read. Check the marked fields.")
        return list(filter(None, (row.recorded(self._known) for row in self.recorded.kept())))


class ManyCasesForm(SourceForm):
    shares_results = forms.BooleanField(
        label="Their calls get the results that this trial’s other cases have recorded",
        required=False,
        initial=True,
    )

    def __init__(self, data: QueryDict | None, files: Any, workspace: Workspace, plan: Plan) -> None:
        super().__init__(data, files)
        self.checks = _check_rows(data, workspace, [{"kind": "no_problems"}])
        self._with_results = [case for case in plan.cases if case.recorded is not None]
        if not self._with_results:
            del self.fields["shares_results"]

    def cases(self) -> CaseList:
        source, file = self.source(), self.cleaned_data["file"]
        if not self.checks.management_form.is_valid():
            raise Refusal("The form is incomplete. Reload the page.")
        for row in self.checks.kept():
            row.checked_data()
        shared: dict[str, Any] = {"checks": [row.check for row in self.checks.kept()]}
        if self.cleaned_data.get("shares_results"):
            latest = {call.key: call for case in self._with_results for call in case.recorded or []}
            shared["recorded"] = [call.model_copy(update={"pictures": []}) for call in latest.values()]
            shared["sensitive"] = list(
                dict.fromkeys(value for case in self._with_results for value in case.sensitive)
            )
        return async_to_sync(case_lists.read)(
            source, shared, bool(file and file.name.lower().endswith(".csv"))
        )


def _shown(check: AnyCheck) -> JsonObject:
    fields = check.model_dump()
    return fields | {"arguments": "" if fields.get("arguments") is None else dumps(fields["arguments"])}
