"""One form for each kind of implementation."""

from typing import ClassVar, get_args

from django import forms
from django.http import QueryDict
from django.utils.module_loading import import_string

from tools_app import limits
from tools_app.executors import KINDS, mcp_servers
from tools_app.executors.http import Method, Style
from tools_app.executors.http_messages import FORM, MULTIPART
from tools_app.executors.remote import all_secret
from tools_app.forms.base import (
    Form,
    HeadersField,
    JsonObjectField,
    JsonOrTextField,
    NamesField,
    TextField,
    code_area,
    code_editor,
    code_input,
    rows_of,
)
from tools_app.forms.secret_fields import WITHHELD, SecretHeadersField, UrlWithKeysField
from tools_app.loop.values import parse
from tools_app.models import Tool
from tools_app.net.outbound import SECRET
from tools_app.refusal import Refusal
from tools_app.schema import typed_text
from tools_app.schema.strict_json import JsonObject, dumps, pretty


class ImplementationForm(Form):
    kind: ClassVar[str]
    label: ClassVar[str]
    # What a person would call the work that they typed into it.
    noun: ClassVar[str] = "implementation"
    # Whether the editor's advice reads it while it is being typed.
    gets_advice: ClassVar[bool] = False
    # Otherwise only a tool that is of this kind already shows it.
    can_be_chosen: ClassVar[bool] = True

    def __init__(self, data: QueryDict | None, tool: Tool, saved: JsonObject) -> None:
        """`saved` is the tool's implementation if that is of this kind, and otherwise empty."""
        super().__init__(data, prefix=self.kind, initial=self.shown(saved))

    @property
    def is_chosen(self) -> bool:
        return self.data.get("kind") == self.kind

    def full_clean(self) -> None:
        """Validate, but drop the errors of a kind that was not chosen. It keeps what was typed."""
        super().full_clean()
        if not self.is_chosen:
            self.errors.clear()

    def shown(self, saved: JsonObject) -> JsonObject:
        return saved

    def implementation(self) -> JsonObject:
        return {"kind": self.kind, **self.cleaned_data}


class MockCaseForm(Form):
    when = JsonObjectField(label="When the arguments include", widget=code_area('{"city": "Oslo"}'))
    outcome = forms.ChoiceField(
        label="Then", choices=[("result", "return"), ("error", "fail with")], initial="result"
    )
    value = JsonOrTextField(label="JSON or text", required=True, widget=code_area('{"temperature": 4}'))

    def case(self) -> JsonObject:
        outcome, [value] = self.cleaned_data["outcome"], self.cleaned_data["value"] or [""]
        if outcome == "error" and not isinstance(value, str):
            value = dumps(value)
        return {"when": self.cleaned_data["when"] or {}, outcome: value}


MockCaseFormSet = rows_of(MockCaseForm)


class MockForm(ImplementationForm):
    kind = "mock"
    label = "Mock table"
    noun = "mock table"
    gets_advice = True
    template_name = "tools/kinds/mock.html"

    default = JsonOrTextField(
        label="Otherwise return",
        help_text="JSON or plain text. Left empty, a call that matches no case fails.",
        widget=code_area(),
    )
    delay_ms = forms.IntegerField(
        label="Delay (ms)", required=False, min_value=0, max_value=limits.TOOL_SECONDS * 1000
    )

    def __init__(self, data: QueryDict | None, tool: Tool, saved: JsonObject) -> None:
        super().__init__(data, tool, saved)
        cases = [
            {
                "when": dumps(case.get("when", {})),
                "outcome": "error" if case.get("error") else "result",
                "value": typed_text.show(case.get("error") or case.get("result")),
            }
            for case in saved.get("cases", [])
        ]
        self.cases = MockCaseFormSet(data, prefix="cases", initial=None if data else cases)

    def shown(self, saved: JsonObject) -> JsonObject:
        saved = saved or {"default": {"ok": True}}
        return {
            "default": typed_text.show(saved["default"]) if "default" in saved else "",
            "delay_ms": saved.get("delay_ms"),
        }

    def is_valid(self) -> bool:
        return all([super().is_valid(), self.cases.is_valid()])

    def implementation(self) -> JsonObject:
        optional = {
            "cases": [form.case() for form in self.cases.kept()],
            "delay_ms": self.cleaned_data["delay_ms"],
        }
        default = dict(zip(["default"], self.cleaned_data["default"], strict=False))
        return {"kind": self.kind, **{key: value for key, value in optional.items() if value}, **default}


class PythonForm(ImplementationForm):
    kind = "python"
    label = "Python"
    noun = "Python code"
    gets_advice = True
    template_name = "tools/kinds/python.html"

    source = TextField(required=True, max_length=limits.SOURCE_CHARS, widget=code_editor("python"))


class RemoteForm(ImplementationForm):
    headers = SecretHeadersField(
        help_text="One a line. Values are encrypted, never shown again, "
        "and scrubbed from results unless they are plain words.",
    )
    plain_headers = HeadersField(label="Other headers", widget=code_area("Accept-Language: en"))

    @property
    def withholds_secrets(self) -> bool:
        return any(WITHHELD in str(self[name].value()) for name in ("headers", "url"))

    def clean_plain_headers(self) -> dict[str, str]:
        plain: dict[str, str] = self.cleaned_data["plain_headers"]
        secret = {name.lower() for name in self.cleaned_data.get("headers", {})}
        for name in plain:
            if name.lower() in secret:
                raise forms.ValidationError(f"{name} is also under Secret headers. Keep one of the two.")
        return plain

    def shown(self, saved: JsonObject) -> JsonObject:
        headers = saved.get("headers", {}).items()
        return saved | {
            "headers": {name: value for name, value in headers if value == SECRET},
            "plain_headers": {name: value for name, value in headers if value != SECRET},
        }

    def implementation(self) -> JsonObject:
        secret, plain = self.cleaned_data["headers"], self.cleaned_data["plain_headers"]
        headers = all_secret(secret) | {"headers": secret | plain, "plain_headers": list(plain)}
        return {key: value for key, value in (super().implementation() | headers).items() if value}


class HttpForm(RemoteForm):
    kind = "http"
    label = noun = "HTTP request"
    template_name = "tools/kinds/http.html"

    method = forms.ChoiceField(choices=[(method, method) for method in get_args(Method)])
    url = UrlWithKeysField(
        label="URL",
        widget=code_input("https://api.example.com/orders/{order_id}"),
        help_text="{name} is an argument. The others go in the query for GET and DELETE, or else in the body.",
    )
    select = forms.CharField(
        label="Keep only this of the reply",
        required=False,
        widget=code_input("items[:3].{name: name, price: price}"),
        help_text="A JMESPath expression. Small results make for better answers.",
    )
    query = NamesField(label="Always in the query", widget=code_input())
    header_arguments = NamesField(label="Sent as headers", widget=code_input())
    body = forms.CharField(label="The whole body", required=False, widget=code_input())
    content_type = forms.CharField(label="Send the body as", required=False, widget=forms.Select)
    styles = JsonObjectField(
        label="Styles of lists and objects",
        widget=code_area('{"ids": {"style": "form", "explode": false}}'),
        help_text="By argument, with OpenAPI’s style and explode.",
    )
    omit_defaults = forms.BooleanField(
        label="Do not send defaults",
        required=False,
        help_text="Usual for a PATCH, which changes only what it names. Rules still see them.",
    )

    def __init__(self, data: QueryDict | None, tool: Tool, saved: JsonObject) -> None:
        super().__init__(data, tool, saved)
        labels = {"": "JSON", FORM: "A form", MULTIPART: "A multipart form"}
        offered = dict.fromkeys([*labels, saved.get("content_type", "")])
        self.fields["content_type"].widget.choices = [(kind, labels.get(kind, kind)) for kind in offered]

    @property
    def places_arguments(self) -> bool:
        folded = ("query", "header_arguments", "body", "content_type", "styles", "omit_defaults")
        return any(self[name].value() for name in folded)

    def shown(self, saved: JsonObject) -> JsonObject:
        styles = dumps(saved["styles"]) if saved.get("styles") else ""
        return super().shown(saved) | {"method": saved.get("method", "GET").upper(), "styles": styles}

    def clean_styles(self) -> JsonObject:
        styles: JsonObject = self.cleaned_data["styles"] or {}
        for name, style in styles.items():
            try:
                parse(Style, style)
            except Refusal:
                example = '{"style": "form", "explode": false}'
                raise forms.ValidationError(f"Write the style of {name} like this: {example}") from None
        return styles


class McpForm(RemoteForm):
    kind = "mcp"
    label = "MCP server"
    noun = "MCP connection"
    template_name = "tools/kinds/mcp.html"

    server = forms.CharField(label="Configured server", required=False, widget=forms.Select)
    url = UrlWithKeysField(label="URL", required=False, widget=code_input("http://127.0.0.1:8000/mcp"))
    tool = forms.CharField(label="Its name there, if different", required=False, widget=code_input())

    def __init__(self, data: QueryDict | None, owner: Tool, saved: JsonObject) -> None:
        super().__init__(data, owner, saved)
        configured = mcp_servers.configured if owner.workspace.is_host else {}
        self.servers = list(dict.fromkeys(filter(None, [*configured, saved.get("server")])))
        self.fields["server"].widget.choices = [
            ("", "none: use the URL"),
            *((name, name) for name in self.servers),
        ]


class ManualForm(ImplementationForm):
    kind = "manual"
    label = "You type the result"
    template_name = "tools/kinds/manual.html"


class ProjectForm(ImplementationForm):
    kind = "project"
    label = "Your project"
    noun = "link to your project"
    can_be_chosen = False
    template_name = "tools/kinds/project.html"

    def implementation(self) -> JsonObject:
        return dict(self.initial)


class JsonForm(ImplementationForm):
    """An implementation's fields as raw JSON, for a kind that has no form of its own."""

    source = JsonObjectField(label="Its fields, as JSON", widget=code_area("{}"))

    def shown(self, saved: JsonObject) -> JsonObject:
        fields = {name: value for name, value in saved.items() if name != "kind"}
        return {"source": pretty(fields) if fields else ""}

    def implementation(self) -> JsonObject:
        return {**(self.cleaned_data["source"] or {}), "kind": self.kind}


def forms_of_kinds() -> list[type[ImplementationForm]]:
    return [
        import_string(kind.form)
        if kind.form
        else type("JsonForm", (JsonForm,), {"kind": name, "label": kind.__name__})
        for name, kind in KINDS.items()
    ]
