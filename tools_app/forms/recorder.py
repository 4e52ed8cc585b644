"""A recorder's settings, and the choice of lines to copy."""

from typing import Any, get_args

from django import forms

from tools_app import limits
from tools_app.apis import DIALECTS
from tools_app.forms.base import Form
from tools_app.loop import faults
from tools_app.loop.steps import CallFault
from tools_app.models import ChatModel, Recorder, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.models.fields import one_line
from tools_app.recording import snippets
from tools_app.recording.recorders import DEFAULT_NAME


class RecorderForm(Form):
    name = forms.CharField(max_length=limits.NAME_CHARS, initial=DEFAULT_NAME)
    model: "forms.ModelChoiceField[ChatModel]" = forms.ModelChoiceField(
        None, error_messages={"invalid_choice": "That model is no longer there. Reload the page."}
    )
    fault = forms.ChoiceField(
        label="Inject a fault",
        required=False,
        choices=[("", "None"), *((fault, faults.LABELS[fault]) for fault in get_args(CallFault))],
        help_text="Into the next reply that has a call, once.",
    )
    keep = forms.IntegerField(
        label="Sessions to keep",
        required=False,
        min_value=1,
        max_value=limits.MOST_SESSIONS_KEPT,
        widget=forms.TextInput({"placeholder": "All", "inputmode": "numeric"}),
        help_text="Older ones are deleted, unless they are shared or renamed, or have a tag, note or verdict.",
    )

    def __init__(self, data: Any, workspace: Workspace, recorder: Recorder | None = None) -> None:
        """With a `recorder`, only the fields that were posted count, so that a stale page changes nothing else."""
        initial = {name: recorder.serializable_value(name) for name in self.base_fields} if recorder else {}
        super().__init__(data, initial=initial)
        model = self.fields["model"]
        assert isinstance(model, forms.ModelChoiceField)
        model.queryset = usable_models(workspace).filter(lesson__in=["", recorder.lesson if recorder else ""])
        has_lost_model = recorder and not model.queryset.filter(id__in=[recorder.model_id]).exists()
        model.empty_label = "Choose a model" if has_lost_model else None
        if self.is_bound:
            wanted = data if recorder else ("name", "model")
            self.fields = {name: field for name, field in self.fields.items() if name in wanted}

    def clean_name(self) -> str:
        return one_line(self.cleaned_data["name"], limits.NAME_CHARS)

    @property
    def unconfirmed_limit(self) -> int | None:
        """The limit that was typed, if it deletes more than the present one and has yet to be confirmed."""
        keep, before = self.cleaned_data.get("keep"), self.initial.get("keep")
        is_lower = keep and (not before or keep < before)
        return keep if is_lower and self.data.get("confirmed") != str(keep) else None


class LinesForm(Form):
    """Which lines to show. It is never bound: a choice that no longer fits the model gives way to the first."""

    client = forms.ChoiceField(label="Your app uses", required=False)
    language = forms.ChoiceField(label="Lines for", required=False)

    def __init__(self, data: Any, recorder: Recorder, url: str) -> None:
        super().__init__(initial={name: data.get(name) for name in self.base_fields})
        self.url, self.model = url, recorder.model
        self.clients = snippets.clients_for(self.model)
        self.fields["client"].widget.choices = [(key, each.label) for key, each in self.clients.items()]
        self.fields["language"].widget.choices = list(self.chosen.languages.items())

    @property
    def chosen(self) -> snippets.Snippet:
        return self.clients.get(self["client"].value()) or next(iter(self.clients.values()))

    @property
    def has_saved_key(self) -> bool:
        return snippets.has_saved_key(self.model)

    @property
    def has_server(self) -> bool:
        return bool(self.model and self.model.api in DIALECTS)

    @property
    def lines(self) -> str:
        return self.chosen.lines(
            self["language"].value(), self.url, self.has_server and not self.has_saved_key
        )
