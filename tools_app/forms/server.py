"""Connecting a real model."""

import os

from django import forms
from django.http import QueryDict

from tools_app import limits
from tools_app.apis import DIALECTS
from tools_app.apis.presets import Preset
from tools_app.forms.base import HeadersField, code_input
from tools_app.forms.editor import Editor
from tools_app.models import ChatModel
from tools_app.models.fields import one_line
from tools_app.refusal import Refusal


class ModelHeadersField(HeadersField):
    def bound_data(self, data: str | None, initial: dict[str, str]) -> dict[str, str]:
        """Show the saved headers, since what was typed is secret and is never drawn again."""
        return initial


class ServerForm(Editor):
    api = forms.ChoiceField(label="API", choices=[(api, dialect.label) for api, dialect in DIALECTS.items()])
    base_url = forms.CharField(
        label="Base URL",
        max_length=2000,
        widget=code_input("http://127.0.0.1:8080/v1"),
        help_text="With /v1 for the two OpenAI APIs; with no version for Anthropic and Gemini.",
    )
    # The page keeps this input and the headers across a failed save, so the server never sends a secret back.
    api_key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "off", "hx-preserve": "true"}),
    )
    key_env = forms.CharField(
        label="Or read it from this environment variable", required=False, widget=code_input()
    )
    remove_key = forms.BooleanField(label="Remove the saved key", required=False)
    headers = ModelHeadersField(
        label="Secret headers",
        widget=forms.Textarea(
            {
                "rows": 2,
                "class": "code",
                "placeholder": "X-Api-Key: …",
                "spellcheck": "false",
                "hx-preserve": "true",
            }
        ),
        help_text="One a line, for a gateway. The values are encrypted, and never shown again.",
    )
    model = forms.CharField(max_length=200, widget=code_input())
    name = forms.CharField(label="Name in the workbench", max_length=limits.NAME_CHARS, required=False)

    def __init__(
        self, data: QueryDict | None, model: ChatModel, preset: Preset, needs_model: bool = True
    ) -> None:
        self.instance, self.preset = model, preset
        initial = {name: getattr(model, name) for name in ("api", "base_url", "key_env", "model", "name")}
        initial["headers"] = model.shown_headers
        super().__init__(data, None if model._state.adding else initial, initial=initial)
        self.fields["model"].required = needs_model
        if preset.url_example:
            self.fields["base_url"].widget.attrs["placeholder"] = preset.url_example
        self.fields["name"].widget.attrs["placeholder"] = "The model’s name"
        self.fields["api_key"].help_text = "It is encrypted, and never shown again."
        if model.sealed_key:
            self.fields["api_key"].help_text = "A key is saved. Leave this empty to keep it."
        elif preset.is_local:
            self.fields["api_key"].help_text = "A local server usually needs none."

    @property
    def unfolds_key_options(self) -> bool:
        """Whether a key is given by a variable or by headers, or one of those fields has an error."""
        fields = (self["key_env"], self["headers"])
        return any(field.value() or field.errors for field in fields) or bool(self.data.get("headers"))

    @property
    def found_variables(self) -> list[str]:
        """The preset's key variables that are set on this server. Only their names are read until one is chosen."""
        names = self.preset.key_variables if self.instance.workspace.is_host else ()
        return [name for name in names if name in os.environ and name != self.instance.key_env]

    def clean(self) -> None:
        """Apply the form to the instance, unsaved, so that it can be tested as typed."""
        super().clean()
        if self.errors:
            return
        data, model = self.cleaned_data, self.instance
        api_key, key_env = data["api_key"], data["key_env"]
        if api_key and key_env == model.key_env:
            key_env = ""
        # Only a saved key is out of sight. A variable's name is in the form, so it is given anew each time.
        keeps_key = model.sealed_key and not (api_key or key_env or data["remove_key"])
        if keeps_key:
            api_key = key_env = None
        try:
            model.point_at(data["api"], data["base_url"], api_key, key_env, data["headers"])
        except Refusal as refusal:
            self.add_error(refusal.field or None, refusal.message)
        model.model = data["model"]
        model.name = data["name"] or one_line(data["model"], limits.NAME_CHARS)
