"""A trial's set-ups and options."""

from collections.abc import Collection, Iterator
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Q
from django.http import QueryDict
from django.urls import reverse

from tools_app import limits
from tools_app.forms.base import (
    Form,
    TextField,
    code_area,
    textarea,
)
from tools_app.forms.editor import Editor
from tools_app.forms.settings import SettingsFields, shown_values
from tools_app.loop.masking import Mask
from tools_app.loop.setup import MANUAL, TOOL_CHOICE_MODES
from tools_app.loop.unmasking import restored
from tools_app.models import Tool, Trial, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.models.fields import one_line
from tools_app.models.offer import check_offerable
from tools_app.refusal import Refusal
from tools_app.schema.typed_text import lines
from tools_app.trials.plans.cases import Rewording
from tools_app.trials.plans.plan import LibrarySetup


class TrialSetupForm(SettingsFields, Editor):
    name = forms.CharField(
        max_length=limits.NAME_CHARS, required=False, help_text="The heading of its column."
    )
    system = TextField(label="System prompt", max_length=limits.RUN_PROMPT_CHARS, widget=textarea(2))
    baseline = forms.BooleanField(
        label="This is the baseline",
        required=False,
        help_text="The others are set against it, and it may fail without failing the trial.",
    )

    def __init__(
        self,
        data: QueryDict | None,
        workspace: Workspace,
        setup: LibrarySetup,
        is_saved: bool,
        plays_back: bool = False,
        mask: Mask | None = None,
    ) -> None:
        """`plays_back` says that some of the trial's cases have recorded results."""
        self.setup, self.mask = setup, mask or Mask()
        initial = dict(setup) | _values_of(setup) | {"system": self.mask.text(setup.system)}
        super().__init__(data, setup if is_saved else None, initial=initial)
        self.library = (
            workspace.tools.filter(Q(lesson="") | Q(id__in=setup.tools))
            .defer("spec")
            .order_by("name", "created")
        )
        models = usable_models(workspace).exclude(api=MANUAL).filter(Q(lesson="") | Q(id=setup.model))
        self.fields["model"] = forms.ModelChoiceField(
            models,
            empty_label=None if setup.model in [each.id for each in models] else "Choose a model",
            error_messages={"invalid_choice": "That model has been deleted. Choose another."},
        )
        if setup.alias and setup.alias.model_id == setup.model:
            self.fields[
                "model"
            ].help_text = f"Its server is asked for {setup.alias.model}, as the application did."
        self.fields["tools"] = forms.ModelMultipleChoiceField(
            self.library,
            required=False,
            error_messages={
                "invalid_choice": "A ticked tool has been deleted. Save again to go on without it."
            },
        )
        chosen = next((each.spec for each in models if str(each.id) == str(self["model"].value())), None)
        self.add_settings(
            [*(tool.name for tool in self.library), *(tool.name for tool in setup.pinned)], chosen
        )
        self._add_wording(workspace, plays_back)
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
    def selected(self) -> set[str]:
        return set(map(str, self["tools"].value() or []))

    @property
    def tools_in_order(self) -> list[Tool]:
        library = {tool.id: tool for tool in self.library}
        return [library[key] for key in self.setup.tools if key in library]

    @property
    def descriptions(self) -> list[forms.BoundField]:
        return [self[f"description-{name}"] for name in self._own_descriptions]

    @property
    def rewordings(self) -> list[forms.BoundField]:
        return [self[f"rewording-{place}"] for place in range(len(self.setup.rewordings))]

    @property
    def unfollowed(self) -> list[str]:
        """The names of the tools that come from a run, and not from the library."""
        followed = {tool.name for tool in self.tools_in_order}
        return [tool.name for tool in self.setup.pinned if tool.name not in followed]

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
        offered = {tool.name for tool in [*self.setup.pinned, *data["tools"]]}
        if data["tool_choice"] not in [*TOOL_CHOICE_MODES, *offered]:
            self.add_error("tool_choice", f"{data['tool_choice']} is not among the tools offered.")
            return
        try:
            self.item = LibrarySetup(
                name=data["name"],
                model=data["model"].id,
                tools=self._in_place(list(data["tools"])),
                system=restored(data["system"], self.setup.system, self.mask),
                identity=self.typed_identity(),
                settings=self.typed_settings(),
                alias=data["model"].under(self.setup.alias, data["model"].workspace_id).alias,
                baseline=data["baseline"],
                pinned=self.setup.pinned,
                live=[name for name in data.get("live", self.setup.live) if name in offered],
                descriptions={name: text for name, text in self._typed_descriptions() if name in offered},
                rewordings=list(self._typed_rewordings()),
            )
        except Refusal as refusal:
            self.add_error(None, refusal.message)

    def _add_wording(self, workspace: Workspace, plays_back: bool) -> None:
        selected = [tool.offered() for tool in workspace.tools.filter(id__in=self.setup.tools)]
        self._own_descriptions = {tool.name: tool.description for tool in [*self.setup.pinned, *selected]}
        for name, own in self._own_descriptions.items():
            field = TextField(label=name, max_length=limits.DESCRIPTION_CHARS)
            field.initial = self.mask.text(self.setup.descriptions.get(name, own))
            if self.setup.descriptions.get(name, own) != own:
                field.help_text = "This is not the tool’s own description. Empty it to go back to that."
            self.fields[f"description-{name}"] = field
        for place, each in enumerate(self.setup.rewordings):
            self.fields[f"rewording-{place}"] = TextField(
                label=each.tool,
                initial=self.mask.text(each.now),
                widget=code_area(),
                help_text=f"In place of “{one_line(self.mask.text(each.was), 200)}”. Empty it to go back to that.",
            )
        if plays_back and self._own_descriptions:
            self.fields["live"] = forms.MultipleChoiceField(
                label="Really run when a call was not recorded",
                choices=[(name, name) for name in self._own_descriptions],
                required=False,
                widget=forms.CheckboxSelectMultiple,
            )

    def _typed_descriptions(self) -> Iterator[tuple[str, str]]:
        """The typed descriptions that differ from the tools' own, by name.

        The other tools go on following the library.
        """
        for name, own in self._own_descriptions.items():
            was, field = self.setup.descriptions.get(name, own), f"description-{name}"
            is_edited = field in self.data and self.cleaned_data[field] != lines(self.fields[field].initial)
            text = restored(self.cleaned_data[field], was, self.mask) if is_edited else was
            if text != own and (text.strip() or not is_edited):
                yield name, text

    def _typed_rewordings(self) -> Iterator[Rewording]:
        for place, each in enumerate(self.setup.rewordings):
            if (field := f"rewording-{place}") not in self.data:
                yield each
            elif text := self.cleaned_data[field]:
                yield each.model_copy(update={"now": restored(text, each.now, self.mask)})

    def _in_place(self, selected: list[Tool]) -> list[UUID]:
        """The ticked tools' ids, with a new one in an unticked one's place, since order can sway a model's choice."""
        names = {tool.id: tool.name for tool in self.library}
        by_name, had = {tool.name: tool.id for tool in selected}, dict.fromkeys(self.setup.tools)
        namesakes = [by_name.pop(names.get(key, ""), None) for key in had]
        others = iter(by_name.values())
        placed = [key or next(others, None) for key in namesakes]
        return [*filter(None, placed), *others]


def unusual_settings(setup: LibrarySetup) -> list[str]:
    """A set-up's settings that are not at their default, in words."""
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

    def __init__(self, data: QueryDict | None, trial: Trial, only: Collection[str] | None = None) -> None:
        self.trial = trial
        super().__init__(data, initial=dict(trial.plan) | {"name": str(trial)})
        self.fields = {name: field for name, field in self.fields.items() if only is None or name in only}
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
    return shown_values(setup.identity, setup.settings)
