"""The workbench's left column: what the session's next request will be made with."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self
from uuid import UUID

from django import forms
from django.db import transaction
from django.db.models import Q
from django.http import QueryDict
from django.shortcuts import get_object_or_404
from django.utils.functional import cached_property

from tools_app import limits
from tools_app.apis import efforts_offered
from tools_app.forms.base import Form, JsonObjectField, TextField, code_area, textarea
from tools_app.loop import faults
from tools_app.loop.setup import TOOL_CHOICE_MODES, Identity, ToolSpec
from tools_app.models import ChatModel, Session, Source, Tool, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.models.offer import check_offerable
from tools_app.refusal import Refusal
from tools_app.runtime import setups
from tools_app.schema.editor.advice import setup_warnings
from tools_app.schema.strict_json import JsonObject, dumps

CHANGED_ELSEWHERE = "It was changed elsewhere in the meantime."


class SetupForm(Form):
    """A session's set-up, saved a field at a time.

    A page sends only the fields that were edited in it, each with the version that it last saw, so a tab that is
    out of date overwrites nothing else. A version is a hash of the value: unlike a counter, it cannot be left
    unchanged by mistake.
    """

    model = forms.ModelChoiceField(
        ChatModel.objects.none(),
        required=False,
        empty_label=None,
        error_messages={"invalid_choice": "That model has been deleted."},
    )
    role = forms.CharField(
        label="Acting as", max_length=limits.NAME_CHARS, required=False, widget=forms.Select
    )
    user = forms.CharField(label="The session’s user", max_length=limits.NAME_CHARS, required=False)
    tools = forms.Field(label="Tools offered", required=False, widget=forms.MultipleHiddenInput)
    system = TextField(label="System prompt", max_length=limits.MESSAGE_CHARS, widget=textarea(2))

    stepping = forms.BooleanField(label="Pause before each stage", required=False)
    breakpoints = forms.Field(required=False, widget=forms.MultipleHiddenInput)
    fault = forms.ChoiceField(
        label="Inject into the next call", required=False, choices=[("", "Nothing"), *faults.LABELS.items()]
    )

    max_rounds = forms.IntegerField(
        label="Requests a turn, at most", min_value=1, max_value=limits.ROUNDS_PER_TURN
    )
    retries = forms.IntegerField(label="Retries when the server is busy", min_value=0, max_value=10)
    parallel = forms.BooleanField(label="Parallel calls", required=False)

    tool_choice = forms.CharField(max_length=limits.NAME_CHARS, widget=forms.Select)
    strict = forms.BooleanField(label="Strict mode", required=False)
    text_only = forms.BooleanField(label="Send no pictures", required=False)
    max_tokens = forms.IntegerField(
        label="Output limit (tokens)", required=False, min_value=1, max_value=limits.TOKENS
    )
    temperature = forms.FloatField(required=False, min_value=0, max_value=2)
    reasoning_effort = forms.RegexField(
        r"^[a-z]{1,20}\Z", required=False, empty_value=None, widget=forms.Select
    )
    extra_body = JsonObjectField(label="Extra JSON for the body", widget=code_area('{"top_p": 0.9}'))

    def __init__(self, data: QueryDict | None, session: Session) -> None:
        self.session, settings = session, session.settings
        self.offered = session.offered_tools()
        self.saved = setups.values_of(session, [tool.id for tool in self.offered])
        # Fields that were changed elsewhere: and here too, or not here.
        self.conflicts, self.outdated = set[str](), set[str]()
        super().__init__(data, initial=_shown(self.saved))
        model_field = self.fields["model"]
        assert isinstance(model_field, forms.ModelChoiceField)
        model_field.empty_label = None if session.model_id else "Choose a model"
        model_field.queryset = usable_models(session.workspace).filter(Q(lesson="") | Q(id=session.model_id))
        if (asked := session.model_in_force) and asked.alias:
            model_field.help_text = f"Its server is asked for {asked.model}, as the application did."
        self.specs: Sequence[ToolSpec] = session.pinned.tools or [
            tool.spec for tool in self.offered if not tool.is_gone
        ]
        roles = [role for tool in self.specs for role in tool.roles]
        self._offer("role", [Identity().role, *roles, session.identity.role])
        self._offer(
            "tool_choice", [*TOOL_CHOICE_MODES, *(tool.name for tool in self.specs), settings.tool_choice]
        )
        efforts = efforts_offered(session.model.spec if session.model else None)
        self._offer("reasoning_effort", ["", *efforts, settings.reasoning_effort or ""])

    @property
    def versions(self) -> dict[str, str]:
        return {name: setups.version_of(self.saved[name]) for name in self.fields}

    @property
    def version(self) -> str:
        return setups.whole_version(self.session, self.saved)

    @cached_property
    def library(self) -> list[Tool]:
        shown = Q(lesson__in=["", self.session.lesson]) | Q(id__in=[tool.id for tool in self.offered])
        return list(self.session.workspace.tools.filter(shown).defer("spec"))

    @property
    def tool_options(self) -> list[tuple[Tool, bool]]:
        """The library, with the offered tools first and in their order."""
        return [(tool, tool in self.offered) for tool in dict.fromkeys([*self.offered, *self.library])]

    @cached_property
    def repeated_names(self) -> set[str]:
        return {name for name, count in Counter(tool.name for tool in self.library).items() if count > 1}

    @property
    def warnings(self) -> list[str]:
        """Why the model's API would refuse a request, said before one is sent."""
        model = self.session.model
        return setup_warnings(model.api, self.specs, self.session.settings.strict) if model else []

    @cached_property
    def sources(self) -> list[Source]:
        """The sources of the offered tools."""
        keys = {tool.source_id for tool in self.offered if tool.source_id}
        return list(Source.objects.filter(id__in=keys)) if keys else []

    @property
    def sources_with_instructions(self) -> list[Source]:
        return [source for source in self.sources if source.has_instructions_for(self.session.system)]

    @property
    def theirs(self) -> dict[str, str]:
        """The saved value, in words, of each field that was changed both here and elsewhere."""
        in_words = {"model": self.session.model, "tools": [tool.name for tool in self.offered]}
        values = {**self.initial, **in_words}.items()
        return {
            name: ", ".join(value) if isinstance(value, list) else "" if value is None else str(value)
            for name, value in values
            if name in self.conflicts
        }

    @property
    def problems(self) -> list[str]:
        return [f"{field.label}: {error}" for field in self for error in field.errors]

    def clean_tools(self) -> list[Tool]:
        # A tool deleted since the page was drawn is simply no longer offered.
        library = {str(tool.id): tool for tool in self.library}
        tools = [library[key] for key in dict.fromkeys(self.cleaned_data["tools"] or []) if key in library]
        try:
            check_offerable(tools)
        except Refusal as refusal:
            raise forms.ValidationError(refusal.message) from None
        return tools

    def clean_extra_body(self) -> JsonObject:
        return self.cleaned_data["extra_body"] or {}

    def clean_breakpoints(self) -> list[str]:
        return [tool.name for tool in self.specs if tool.name in (self.cleaned_data["breakpoints"] or [])]

    def clean(self) -> None:
        """Keep only the fields that were changed, and note those that were also changed elsewhere."""
        seen = {name: self.data[key] for name in self.fields if (key := f"version-{name}") in self.data}
        for name in self.fields.keys() - seen.keys():
            self.cleaned_data.pop(name, None)
            self.errors.pop(name, None)
        for name in seen.keys() & self.cleaned_data.keys():
            typed = setups.version_of(_as_saved(self.cleaned_data[name]))
            if typed in (seen[name], self.versions[name]):
                del self.cleaned_data[name]
                self.outdated |= {name} if typed != self.versions[name] else set()
            elif seen[name] != self.versions[name]:
                self.conflicts.add(name)
                self.add_error(name, CHANGED_ELSEWHERE)

    @transaction.atomic
    def save(self) -> None:
        """Keep every valid field, so that one slip does not lose the rest."""
        self.is_valid()
        session, data = self.session, self.cleaned_data
        session.model = data.get("model") or session.model
        session.system, session.fault = data.get("system", session.system), data.get("fault", session.fault)
        changed: list[str] = [name for name in ("model", "system", "fault") if name in data]
        for name in ("identity", "settings", "pauses"):
            record = getattr(session, name)
            if given := {key: data[key] for key, _ in record if key in data}:
                setattr(session, name, record.model_copy(update=given))
                changed.append(name)
        session.save(update_fields=changed)
        if not session.pinned.tools and data.get("tools", self.offered) != self.offered:
            session.offer(data["tools"])

    @classmethod
    @transaction.atomic
    def apply(cls, data: QueryDict, workspace: Workspace, session_id: UUID) -> Self:
        """Save the posted fields under a lock, so that a page which saves at the same moment sees this change."""
        form = cls(data, get_object_or_404(workspace.sessions.select_for_update(no_key=True), id=session_id))
        form.save()
        return form

    def _offer(self, name: str, values: list[str]) -> None:
        self.fields[name].widget.choices = [(value, value or "not set") for value in dict.fromkeys(values)]


def _shown(saved: dict[str, Any]) -> dict[str, Any]:
    extra_body = dumps(saved["extra_body"]) if saved["extra_body"] else ""
    return saved | {"tools": list(map(str, saved["tools"])), "extra_body": extra_body}


def _as_saved(cleaned: Any) -> Any:
    return list(map(_as_saved, cleaned)) if isinstance(cleaned, list) else getattr(cleaned, "pk", cleaned)
