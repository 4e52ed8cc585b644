"""Fields and formsets that the forms share."""

from collections.abc import Iterator
from typing import Any, TypeVar

from django import forms
from django.forms.renderers import TemplatesSetting

from tools_app.refusal import Refusal
from tools_app.schema import strict_json, typed_text
from tools_app.schema.strict_json import BadJson, Json, JsonObject

MAX_ROWS = 2500

F = TypeVar("F", bound="Form")


class Renderer(TemplatesSetting):
    field_template_name = "forms/field.html"


class Form(forms.Form):
    # The server marks a missing value; the browser's own check would trip over hidden and removed rows.
    use_required_attribute = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""

    def checked_data(self) -> dict[str, Any]:
        """The cleaned data, or a `Refusal` with the first error.

        It suits a form that is not drawn again when posted.
        """
        for field in self:
            if field.errors:
                raise Refusal(f"{field.label}: {field.errors[0]}")
        if self.errors:
            raise Refusal(str(self.non_field_errors()[0]))
        return self.cleaned_data


def textarea(rows: int = 1, **attrs: str) -> forms.Textarea:
    return forms.Textarea({"rows": rows, **attrs})


def code_area(placeholder: str = "") -> forms.Textarea:
    return forms.Textarea({"rows": 1, "class": "code", "placeholder": placeholder, "spellcheck": "false"})


def code_editor(language: str) -> forms.Textarea:
    return forms.Textarea({"data-language": language, "class": "code", "spellcheck": "false"})


def code_input(placeholder: str = "", **attrs: str) -> forms.TextInput:
    return forms.TextInput({"class": "code", "placeholder": placeholder, "spellcheck": "false", **attrs})


class TextField(forms.CharField):
    """Text exactly as typed, but for the CRLF that browsers put at the end of each line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"strip": False, "required": False, "widget": textarea(), **options})

    def to_python(self, value: Any) -> str:
        return typed_text.lines(super().to_python(value))


class LinesField(TextField):
    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value and value.strip()).split("\n") if line.strip()]


class NamesField(forms.CharField):
    """Names between commas."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"required": False, **options})

    def prepare_value(self, value: list[str] | str | None) -> str | None:
        return typed_text.show_list(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        try:
            return list(map(str, typed_text.parse_list(super().clean(value), "string")))
        except BadJson as fault:
            raise forms.ValidationError(f"These names cannot be read: {fault}.") from None


class HeadersField(LinesField):
    def prepare_value(self, value: dict[str, str] | str | None) -> str | None:
        return "\n".join(map(": ".join, value.items())) if isinstance(value, dict) else value

    def clean(self, value: Any) -> dict[str, str]:  # type: ignore[override]
        headers = {}
        for number, line in enumerate(super().clean(value), 1):
            name, colon, text = line.partition(":")
            if not colon:
                raise forms.ValidationError(f"Line {number} needs a colon between the name and the value.")
            headers[name.strip()] = text.strip()
        return headers


class JsonObjectField(TextField):
    """A JSON object, or None when left empty."""

    def clean(self, value: Any) -> JsonObject | None:
        text = super().clean(value and value.rstrip())
        try:
            parsed = strict_json.loads(text) if text else None
        except BadJson as fault:
            raise forms.ValidationError(f"This is not valid JSON: {fault}.") from None
        if text and not isinstance(parsed, dict):
            raise forms.ValidationError("This must be a JSON object, in braces.")
        return parsed


class JsonOrTextField(TextField):
    """JSON, or plain text. It cleans to a list of one value, or of none, since null is a value too."""

    def clean(self, value: Any) -> list[Json]:
        text = super().clean(value).strip()
        try:
            return [typed_text.parse(text)] if text else []
        except BadJson as fault:
            raise forms.ValidationError(f"This starts like JSON but is not valid: {fault}.") from None


class SourceForm(Form):
    """A file to import, uploaded or pasted."""

    text = TextField(label="Paste", widget=forms.Textarea({"class": "code pasted", "spellcheck": "false"}))
    file = forms.FileField(label="Or choose a file", required=False, allow_empty_file=True)

    def source(self) -> bytes | str:
        data = self.checked_data()
        if data["file"] and data["text"].strip():
            raise Refusal("There is both a paste and a file. Clear one of them.")
        content: bytes | str = data["file"].read() if data["file"] else data["text"]
        return content


class RowSet(forms.BaseFormSet):  # type: ignore[type-arg]
    """Rows that the page adds and removes."""

    deletion_widget = forms.HiddenInput

    def kept(self) -> Iterator[Any]:
        """The rows that were neither removed nor added and left blank."""
        for form in self.forms:
            if not form.empty_permitted or form.has_changed():
                form.is_valid()
                if not form.cleaned_data.get("DELETE"):
                    yield form


def rows_of(form: type[F]) -> type[RowSet]:
    options: dict[str, Any] = {"extra": 0, "can_delete": True, "max_num": MAX_ROWS, "absolute_max": MAX_ROWS}
    return forms.formset_factory(form, RowSet, validate_max=True, **options)  # type: ignore[return-value]
