"""The tool editor: several forms that are saved as one tool."""

from collections.abc import Iterator

from asgiref.sync import async_to_sync
from django import forms
from django.db import transaction
from django.http import QueryDict

from tools_app import limits
from tools_app.executors import mismatches
from tools_app.executors.checks import check_name, check_tool
from tools_app.formats.tools.candidate import drafted_mock
from tools_app.forms.base import (
    Form,
    JsonObjectField,
    LinesField,
    NamesField,
    RowSet,
    TextField,
    code_area,
    code_input,
    textarea,
)
from tools_app.forms.editor import Editor, version_of
from tools_app.forms.implementations import ImplementationForm, MockForm, forms_of_kinds
from tools_app.forms.parameters import ParametersForm
from tools_app.forms.rule import RuleFormSet, shown_rule
from tools_app.forms.secret_fields import WITHHELD
from tools_app.loop.setup import MANUAL, ToolSpec
from tools_app.loop.values import parse
from tools_app.models import Tool
from tools_app.refusal import Refusal
from tools_app.schema.editor.advice import Advice
from tools_app.schema.strict_json import JsonObject, pretty
from tools_app.timeline.markup import counted

BLANK = ToolSpec(name="", implementation={"kind": "mock", "default": {"ok": True}})


class ToolForm(Editor):
    page = "tools/edit.html"

    name = forms.CharField(widget=code_input("get_weather"), help_text="A verb and its object.")
    description = TextField(
        max_length=limits.DESCRIPTION_CHARS,
        widget=textarea(2),
        help_text="The model chooses a tool by this text: say what it does and when to use it.",
    )
    kind = forms.ChoiceField(widget=forms.RadioSelect)
    effect = forms.ChoiceField(
        choices=[("read", "Read: changes nothing"), ("write", "Write: has side effects")],
        widget=forms.RadioSelect,
    )
    confirm = forms.BooleanField(label="Ask a person before it runs", required=False)
    sensitive = NamesField(
        label="Sensitive parameters",
        widget=code_input("card_number, address.street"),
        help_text="Masked on the page until you reveal them, and always in a session’s exports and shared views.",
    )
    result_schema = JsonObjectField(
        widget=code_area('{"type": "object", "required": ["status"]}'),
        help_text="Checked on every result. One that breaks it reaches the model as an error.",
    )
    cache_s = forms.FloatField(
        label="Reuse a read’s result for (s)", required=False, min_value=0, max_value=limits.CACHE_SECONDS
    )
    roles = NamesField(
        label="Allowed roles",
        help_text="Separated by commas. Left empty, every role is allowed.",
    )
    timeout_s = forms.FloatField(label="Timeout (s)", min_value=0.001, max_value=limits.TOOL_SECONDS)
    max_result_bytes = forms.IntegerField(
        label="Result size (bytes)", min_value=64, max_value=limits.RESULT_BYTES
    )
    prompts = LinesField(label="One-click prompts", help_text="One a line; shown in the workbench.")
    strict = forms.BooleanField(
        label="Always ask for strict mode",
        required=False,
        help_text="The API is asked to hold calls to the schema, whatever the session’s setting.",
    )

    def __init__(self, data: QueryDict | None, tool: Tool) -> None:
        self.tool = tool
        self.saved = saved = None if tool._state.adding else tool.spec
        # What held the save back. The page sends their version with the next save, which then goes through.
        self.warnings: list[Advice] = []
        spec = saved or BLANK
        super().__init__(data, saved, initial=_shown(spec))
        self.parameters = ParametersForm(data, spec.parameters)
        self.rules = RuleFormSet(
            data,
            prefix="rules",
            initial=None if data else [shown_rule(rule, spec.parameters) for rule in spec.rules],
            form_kwargs={"parameters": lambda: self.parameters.typed_schema() or {}},
        )
        self.kinds = {
            form.kind: form(
                data, tool, spec.implementation if spec.implementation["kind"] == form.kind else {}
            )
            for form in forms_of_kinds()
            if form.can_be_chosen or form.kind == spec.implementation["kind"]
        }
        self.fields["kind"].choices = [(form.kind, form.label) for form in self.kinds.values()]  # type: ignore[attr-defined]

    @property
    def chosen(self) -> ImplementationForm | None:
        return self.kinds.get(self["kind"].value())

    @property
    def has_limit_errors(self) -> bool:
        return any(name in self.errors for name in ("timeout_s", "max_result_bytes", "cache_s", "prompts"))

    @property
    def warnings_version(self) -> str:
        return version_of(self.warnings)

    @property
    def replaces_saved_work(self) -> bool:
        """Whether saving would lose an implementation: another kind is chosen, and the saved one is no placeholder."""
        saved = self.saved
        if not saved or saved.implementation["kind"] in (self["kind"].value(), MANUAL):
            return False
        return saved.implementation not in (
            BLANK.implementation,
            drafted_mock(saved.name, saved.result_schema),
        )

    @property
    def withholds_a_secret(self) -> bool:
        return any(WITHHELD in str(field.value()) for field in self.chosen or ())

    @property
    def keeps_copy(self) -> bool:
        """Whether to keep a copy of the tool as last saved.

        It is yes unless the page showed the box and it was unticked.
        """
        return "keep_copy" in self.data or "copy_offered" not in self.data

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        try:
            check_name(name)
        except Refusal as refusal:
            raise forms.ValidationError(refusal.message) from None
        return name

    def clean_cache_s(self) -> float:
        return self.cleaned_data["cache_s"] or 0

    def save(self) -> bool:
        """Save the tool if every part is valid and every warning has been seen; otherwise the form says why not."""
        parts: list[Form | RowSet] = [self, self.parameters, self.rules, *filter(None, [self.chosen])]
        if not all([part.is_valid() for part in parts]):  # noqa: C419 - every part must collect its errors
            return False
        try:
            spec = self.spec()
            async_to_sync(check_tool)(spec)
            self.warnings = [*self._losses(), *self._name_clashes(spec), *self._new_mismatches(spec)]
            if self.warnings and self.data.get("warned_of") != self.warnings_version:
                return False
            self._store(spec)
        except Refusal as refusal:
            self.warnings = []
            self._place(refusal)
            return False
        return True

    def draft(self) -> ToolSpec:
        """As much of the tool as can be read while it is being typed. It is fit only for advice."""
        self.is_valid()
        rules = [form.rule for form in self.rules.kept() if form.is_valid()]
        has_code = self.chosen and self.chosen.gets_advice and self.chosen.is_valid()
        typed = {name: value for name, value in self.cleaned_data.items() if name != "kind"}
        schema = self.parameters.typed_schema()
        return BLANK.model_copy(
            update=typed
            | {
                "name": self.data.get("name", "").strip(),
                "parameters": BLANK.parameters if schema is None else schema,
                "rules": rules,
                "implementation": self.chosen.implementation() if self.chosen and has_code else {},
            }
        )

    def spec(self) -> ToolSpec:
        assert self.chosen
        parts = {
            "parameters": self.parameters.cleaned_data["schema"],
            "implementation": self.chosen.implementation(),
            "rules": [form.rule for form in self.rules.kept()],
        }
        return parse(
            ToolSpec, {name: value for name, value in self.cleaned_data.items() if name != "kind"} | parts
        )

    @transaction.atomic
    def _store(self, spec: ToolSpec) -> None:
        if self.replaces_saved_work and self.keeps_copy:
            self.tool.duplicate()
        self.tool.define(spec)
        self.tool.save()

    def _new_mismatches(self, spec: ToolSpec) -> list[Advice]:
        """The mismatches that this edit brings in.

        Older ones stay in the advice, and do not hold up every later edit.
        """
        found = async_to_sync(mismatches.find)(spec)
        known = async_to_sync(mismatches.find)(self.saved) if found and self.saved else []
        return [each for each in found if each not in known]

    def _name_clashes(self, spec: ToolSpec) -> Iterator[Advice]:
        if not self.saved or spec.name == self.saved.name:
            return
        offering = self.tool.workspace.sessions.filter(tools=self.tool)
        if count := offering.filter(tools__name=spec.name).count():
            yield Advice(
                "name_taken",
                f"Another tool named {spec.name} is offered beside this one, in {counted(count, 'session')}",
                "A model cannot be offered both. Choose another name, or untick one of them there.",
            )

    def _losses(self) -> Iterator[Advice]:
        """Warnings about work under the kinds not chosen, which is lost since a tool has one implementation."""
        saved_kind = self.saved.implementation["kind"] if self.saved else ""
        for kind, form in self.kinds.items():
            if form is self.chosen:
                continue
            if kind == saved_kind and self.replaces_saved_work:
                reason = f"A tool has one implementation. Choose “{form.label}” again to stay with it."
                yield Advice("replaced", f"Saving replaces this tool’s {form.noun}", reason)
            elif _was_begun(form):
                reason = f"A tool has one implementation. Choose “{form.label}” to save this one."
                yield Advice("unsaved", f"The {form.noun} that you entered will not be saved", reason)

    def _place(self, refusal: Refusal) -> None:
        head, _, rest = refusal.field.partition(".")
        if head == "implementation" and self.chosen and rest in self.chosen.fields:
            self.chosen.add_error(rest, refusal.message)
        else:
            self.add_error(head if head in self.fields else None, refusal.message)


def _was_begun(form: ImplementationForm) -> bool:
    """Whether a case, a result, code or a URL was typed into this kind's form."""
    if isinstance(form, MockForm) and any(form.cases.kept()):
        return True
    return any(name in form.changed_data and form[name].value() for name in ("default", "source", "url"))


def _shown(spec: ToolSpec) -> JsonObject:
    return dict(spec) | {
        "kind": spec.implementation["kind"],
        "result_schema": "" if spec.result_schema is None else pretty(spec.result_schema),
        "cache_s": f"{spec.cache_s:g}" if spec.cache_s else "",
        "timeout_s": f"{spec.timeout_s:g}",
        "prompts": "\n".join(spec.prompts),
    }
