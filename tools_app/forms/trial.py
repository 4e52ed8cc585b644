"""A trial's cases, set-ups and options."""

from collections.abc import Collection
from copy import deepcopy
from typing import Any, get_args
from uuid import UUID

from asgiref.sync import async_to_sync
from django import forms
from django.db.models import Q
from django.http import QueryDict
from django.urls import reverse

from tools_app import limits
from tools_app.analysis.trials.checks import AnyCheck
from tools_app.analysis.trials.masked_cases import masked, unmasked
from tools_app.analysis.trials.plans import Case, LibrarySetup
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
from tools_app.forms.setup import SetupForm
from tools_app.loop.setup import MANUAL, TOOL_CHOICE_MODES, Identity, Settings
from tools_app.loop.unmasking import restored
from tools_app.loop.values import parse
from tools_app.models import Tool, Trial, Workspace
from tools_app.models.offer import check_offerable
from tools_app.providers import efforts_offered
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
        self.saved, case = case, case and masked(case)
        self.case = case
        initial = (
            dict(case) | {"earlier": "\n---\n".join(case.earlier)} if case else {"confirmations": "decline"}
        )
        super().__init__(data, self.saved if is_saved else None, initial=initial)
        checks = list(map(_shown, case.checks)) if case else [{"kind": "calls"}]
        self.checks = CheckFormSet(data, prefix="checks", initial=None if data else checks)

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
                self.item = parse(
                    Case, fields | {"earlier": earlier, "checks": [form.check for form in self.checks.kept()]}
                )
                self.item = unmasked(self.item, self.saved) if self.saved else self.item
            except Refusal as refusal:
                self.add_error(None, refusal.message)


class TrialSetupForm(Editor):
    # The workbench's own fields, so that the two have one set of labels and bounds.
    ADVANCED = ("user", *(name for name in Settings.model_fields if name != "temperature"))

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
        initial = dict(setup) | _values_of(setup)
        if data and not any(name in data for name in self.ADVANCED):
            # Sent by something that knows only the basic fields.
            data = data.copy()
            data.update({name: initial[name] for name in self.ADVANCED if initial[name] is not None})
        super().__init__(data, setup if is_saved else None, initial=initial)
        self.library = (
            workspace.tools.filter(Q(lesson="") | Q(id__in=setup.tools))
            .defer("spec")
            .order_by("name", "created")
        )
        models = workspace.usable_models.exclude(api=MANUAL).filter(Q(lesson="") | Q(id=setup.model))
        self.fields["model"] = forms.ModelChoiceField(
            models,
            empty_label=None if setup.model in [each.id for each in models] else "Choose a model",
            error_messages={"invalid_choice": "That model has been deleted. Choose another."},
        )
        self.fields["tools"] = forms.ModelMultipleChoiceField(
            self.library,
            required=False,
            error_messages={
                "invalid_choice": "A ticked tool has been deleted. Save again to go on without it."
            },
        )
        self.fields |= {name: deepcopy(SetupForm.base_fields[name]) for name in self.ADVANCED}
        self._offer("tool_choice", [*TOOL_CHOICE_MODES, *(tool.name for tool in self.library)])
        chosen = next((each.spec for each in models if str(each.id) == str(self["model"].value())), None)
        self._offer("reasoning_effort", ["", *efforts_offered(chosen)])
        self.fields["model"].widget.attrs |= {
            "hx-get": reverse("trial-efforts"),
            "hx-include": "#id_reasoning_effort",
            "hx-target": "#id_reasoning_effort",
            # A choice made before the new list arrives would be lost with the old one.
            "hx-disable": "#id_reasoning_effort",
            "hx-swap": "outerHTML",
            "hx-sync": "this:replace",
        }

    @property
    def ticked(self) -> set[str]:
        return set(map(str, self["tools"].value() or []))

    @property
    def tools_in_order(self) -> list[Tool]:
        library = {tool.id: tool for tool in self.library}
        return [library[key] for key in self.setup.tools if key in library]

    @property
    def advanced(self) -> list[forms.BoundField]:
        return [self[name] for name in self.ADVANCED]

    @property
    def has_advanced_settings(self) -> bool:
        usual = _values_of(LibrarySetup())
        return any(
            field.errors or field.field.has_changed(usual[field.name], field.value())
            for field in self.advanced
        )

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
        if data["tool_choice"] not in [*TOOL_CHOICE_MODES, *(tool.name for tool in data["tools"])]:
            self.add_error("tool_choice", f"{data['tool_choice']} is not among the tools offered.")
            return
        data["extra_body"] = data["extra_body"] or {}
        self.item = LibrarySetup(
            name=data["name"],
            model=data["model"].id,
            tools=self._in_place(list(data["tools"])),
            system=data["system"],
            identity=Identity(**{name: data[name] for name in Identity.model_fields}),
            settings=Settings(**{name: data[name] for name in Settings.model_fields}),
        )

    def _in_place(self, ticked: list[Tool]) -> list[UUID]:
        """Order alone can change what a model chooses, so a new tool takes the place of one that was unticked."""
        names = {tool.id: tool.name for tool in self.library}
        by_name, had = {tool.name: tool.id for tool in ticked}, dict.fromkeys(self.setup.tools)
        namesakes = [by_name.pop(names.get(key, ""), None) for key in had]
        others = iter(by_name.values())
        placed = [key or next(others, None) for key in namesakes]
        return [*filter(None, placed), *others]

    def _offer(self, name: str, values: list[str]) -> None:
        offered = dict.fromkeys([*values, self.initial[name] or "", self[name].value() or ""])
        self.fields[name].widget.choices = [(value, value or "not set") for value in offered]


def unusual_settings(setup: LibrarySetup) -> list[str]:
    """In words, those that are not at their default."""
    usual, said = _values_of(LibrarySetup()), {True: "on", False: "off"}
    return [
        f"{name.replace('_', ' ')} {said[value] if isinstance(value, bool) else value}"
        for name, value in _values_of(setup).items()
        if name != "role" and value != usual[name]
    ]


class OptionsForm(Form):
    name = forms.CharField(max_length=limits.NAME_CHARS)
    repeat = forms.IntegerField(label="Repeats", min_value=1, max_value=limits.RUNS_PER_TRIAL)
    concurrency = forms.IntegerField(label="At once", min_value=1, max_value=limits.TRIAL_CONCURRENCY)
    real_writes = forms.BooleanField(label="HTTP, MCP and project writes really run", required=False)

    def __init__(self, data: QueryDict | None, trial: Trial, only: Collection[str] = ()) -> None:
        self.trial = trial
        super().__init__(data, initial=dict(trial.plan) | {"name": str(trial)})
        self.fields = {name: field for name, field in self.fields.items() if not only or name in only}
        # Each saves itself alone, so that an older tab does not undo what a newer one set.
        for name, field in self.fields.items():
            url = reverse("trial-options", args=[trial.id], query={"only": name})
            field.widget.attrs |= {"hx-post": url, "hx-swap": "none"}

    def save(self) -> None:
        options: dict[str, Any] = dict(self.checked_data())
        with self.trial.editing():
            self.trial.name = restored(
                options.pop("name", self.trial.name), self.trial.name, self.trial.current_mask
            )
            self.trial.revise(**options)


def _values_of(setup: LibrarySetup) -> dict[str, Any]:
    extra_body = setup.settings.extra_body
    return (
        dict(setup.identity) | dict(setup.settings) | {"extra_body": dumps(extra_body) if extra_body else ""}
    )


def _shown(check: AnyCheck) -> JsonObject:
    fields = check.model_dump()
    return fields | {"arguments": "" if fields.get("arguments") is None else dumps(fields["arguments"])}
