"""A trial's cases, set-ups and options."""

from typing import Any, get_args

from asgiref.sync import async_to_sync
from django import forms
from django.db.models import Q
from django.http import QueryDict

from tools_app import limits
from tools_app.analysis.checks import AnyCheck
from tools_app.analysis.plans import Case, LibrarySetup
from tools_app.forms.base import (
    Form,
    JsonObjectField,
    NamesField,
    TextField,
    code_area,
    code_input,
    rows_of,
    textarea,
)
from tools_app.forms.editor import Editor
from tools_app.loop.setup import MANUAL, Identity, Settings
from tools_app.loop.values import parse
from tools_app.models import Trial, Workspace
from tools_app.models.session import check_offerable
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import JsonObject, dumps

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


class CaseForm(Editor):
    # A case is known only by its place, which another may have taken.
    second_save = "add this as another case"

    message = TextField(
        label="The user says", required=True, max_length=limits.MESSAGE_CHARS, widget=textarea(2)
    )
    confirmations = forms.ChoiceField(
        label="When a call needs approval",
        choices=[("decline", "Decline"), ("approve", "Approve")],
        widget=forms.RadioSelect,
    )
    earlier = TextField(
        label="Messages sent before it",
        help_text="With a line of --- between them. Only the last turn is checked.",
    )

    def __init__(self, data: QueryDict | None, case: Case | None, is_saved: bool = False) -> None:
        initial = (
            dict(case) | {"earlier": "\n---\n".join(case.earlier)} if case else {"confirmations": "decline"}
        )
        super().__init__(data, case if is_saved else None, initial=initial)
        checks = list(map(_shown, case.checks)) if case else [{"kind": "calls"}]
        self.checks = CheckFormSet(data, prefix="checks", initial=None if data else checks)

    def clean(self) -> None:
        super().clean()
        if not self.checks.is_valid():
            raise forms.ValidationError("Check the marked fields.")
        if not self.errors:
            earlier = [text for text in self.cleaned_data["earlier"].split("\n---\n") if text.strip()]
            fields = {name: self.cleaned_data[name] for name in ("message", "confirmations")}
            try:
                self.item = parse(
                    Case, fields | {"earlier": earlier, "checks": [form.check for form in self.checks.kept()]}
                )
            except Refusal as refusal:
                self.add_error(None, refusal.message)


class TrialSetupForm(Editor):
    second_save = "add this as another set-up"

    name = forms.CharField(
        max_length=limits.NAME_CHARS, required=False, help_text="The heading of its column."
    )
    system = TextField(label="System prompt", max_length=limits.MESSAGE_CHARS, widget=textarea(2))
    role = forms.CharField(label="Acting as", max_length=limits.NAME_CHARS, required=False)
    temperature = forms.FloatField(required=False, min_value=0, max_value=2)

    def __init__(
        self, data: QueryDict | None, workspace: Workspace, setup: LibrarySetup, is_saved: bool
    ) -> None:
        self.setup = setup
        super().__init__(
            data,
            setup if is_saved else None,
            initial=dict(setup) | {"role": setup.identity.role, "temperature": setup.settings.temperature},
        )
        self.library = (
            workspace.tools.filter(Q(lesson="") | Q(id__in=setup.tools))
            .defer("spec")
            .order_by("name", "created")
        )
        self.fields["model"] = forms.ModelChoiceField(
            workspace.usable_models.exclude(api=MANUAL).filter(Q(lesson="") | Q(id=setup.model)),
            empty_label=None,
        )
        self.fields["tools"] = forms.ModelMultipleChoiceField(self.library, required=False)

    @property
    def ticked(self) -> set[str]:
        return set(map(str, self["tools"].value() or []))

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        if self.errors:
            return
        try:
            check_offerable(data["tools"])
        except Refusal as refusal:
            self.add_error("tools", refusal.message)
            return
        # Tools keep their order, since that alone can change what a model chooses.
        ticked = [tool.id for tool in data["tools"]]
        self.item = LibrarySetup(
            name=data["name"],
            model=data["model"].id,
            tools=[each for each in dict.fromkeys([*self.setup.tools, *ticked]) if each in ticked],
            system=data["system"],
            identity=self.setup.identity.overlaid(Identity(role=data["role"])),
            settings=self.setup.settings.overlaid(Settings(temperature=data["temperature"])),
        )


class OptionsForm(Form):
    name = forms.CharField(max_length=limits.NAME_CHARS)
    repeat = forms.IntegerField(label="Repeats", min_value=1, max_value=limits.RUNS_PER_TRIAL)
    concurrency = forms.IntegerField(label="At once", min_value=1, max_value=limits.TRIAL_CONCURRENCY)
    real_writes = forms.BooleanField(label="HTTP and MCP writes really run", required=False)

    def __init__(self, data: QueryDict | None, trial: Trial) -> None:
        self.trial = trial
        super().__init__(data, initial=dict(trial.plan) | {"name": trial.name})

    def save(self) -> None:
        options: dict[str, Any] = dict(self.checked_data())
        self.trial.name = options.pop("name")
        self.trial.revise(**options)


def _shown(check: AnyCheck) -> JsonObject:
    fields = check.model_dump()
    return fields | {"arguments": "" if fields.get("arguments") is None else dumps(fields["arguments"])}
