"""Who is acting and the loop's settings, for a form other than the workbench's."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from django import forms

from tools_app import limits
from tools_app.apis import efforts_offered
from tools_app.forms.base import Form
from tools_app.forms.setup import SetupForm
from tools_app.loop.setup import TOOL_CHOICE_MODES, Identity, ModelSpec, Settings
from tools_app.schema.strict_json import dumps


class SettingsFields(Form):
    """Fields for identity and settings, copied from the workbench's form so that labels and bounds agree."""

    ADVANCED = ("user", *(name for name in Settings.model_fields if name != "temperature"))

    role = forms.CharField(label="Acting as", max_length=limits.NAME_CHARS, required=False)
    temperature = forms.FloatField(required=False, min_value=0, max_value=2)

    def add_settings(self, tool_names: Iterable[str], model: ModelSpec | None) -> None:
        self.fields |= {name: deepcopy(SetupForm.base_fields[name]) for name in self.ADVANCED}
        self._offer("tool_choice", [*TOOL_CHOICE_MODES, *tool_names])
        self._offer("reasoning_effort", ["", *efforts_offered(model)])

    @property
    def advanced(self) -> list[forms.BoundField]:
        return [self[name] for name in self.ADVANCED]

    def typed_identity(self) -> Identity:
        return Identity(**{name: self.cleaned_data[name] for name in Identity.model_fields})

    def typed_settings(self) -> Settings:
        data = self.cleaned_data | {"extra_body": self.cleaned_data["extra_body"] or {}}
        return Settings(**{name: data[name] for name in Settings.model_fields})

    def _offer(self, name: str, values: list[str]) -> None:
        offered = dict.fromkeys([*values, self.initial[name] or "", self[name].value() or ""])
        self.fields[name].widget.choices = [(value, value or "not set") for value in offered]


def shown_values(identity: Identity, settings: Settings) -> dict[str, Any]:
    return (
        dict(identity)
        | dict(settings)
        | {"extra_body": dumps(settings.extra_body) if settings.extra_body else ""}
    )
