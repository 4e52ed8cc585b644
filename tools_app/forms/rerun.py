"""The panel "Rerun from here": a step's edit, with the set-up that was in force at it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import Q
from django.http import QueryDict
from django.utils.functional import cached_property

from tools_app import limits
from tools_app.forms.base import TextField, textarea
from tools_app.forms.settings import SettingsFields, shown_values
from tools_app.forms.step_edit import StepEditForm
from tools_app.loop.setup import OfferedTool
from tools_app.loop.steps import FinalAnswer, ModelResponse, ToolResult, UserMessage
from tools_app.loop.unmasking import restored
from tools_app.loop.values import parse
from tools_app.models import ChatModel, Session, Tool, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.models.fields import one_line
from tools_app.refusal import Refusal
from tools_app.reruns.forecast import Forecast, forecast
from tools_app.reruns.rerun import Changes, Rerun, model_like
from tools_app.reruns.starting_points import StartingPoint
from tools_app.runtime import bulk
from tools_app.runtime.access.viewer import Viewer
from tools_app.schema.strict_json import JsonObject
from tools_app.schema.typed_text import lines
from tools_app.trials.repeats.repeating import USUAL_REPEAT

# With more tools than this, those that had no part in the turn are folded away.
TOOLS_UNFOLDED = 4
MOST_FREELY_LINKED = 8


@dataclass(frozen=True)
class ToolFields:
    name: str
    # None if the run called it and holds no definition of it.
    description: forms.BoundField | None
    link: forms.BoundField | None
    is_folded: bool


class RerunForm(StepEditForm, SettingsFields):
    model = forms.ModelChoiceField(ChatModel.objects.none(), required=False)
    current_tools = forms.BooleanField(label="Use the tools as they are now", required=False)
    system = TextField(label="System prompt", widget=textarea(2))
    results = forms.ChoiceField(
        label="Calls get",
        choices=[("recorded", "Recorded results"), ("live", "Live results")],
        widget=forms.RadioSelect,
    )
    repeat = forms.IntegerField(label="Repeats", required=False, min_value=1, max_value=limits.RUNS_PER_TRIAL)
    finding = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(
        self,
        data: QueryDict | None,
        workspace: Workspace,
        session: Session,
        viewer: Viewer,
        seq: int,
        finding: str = "",
    ) -> None:
        self.point = point = StartingPoint(session, viewer, seq)
        self.workspace, setup = workspace, point.shown_setup
        super().__init__(data, point.step, point.has_failed)
        self.initial = (
            dict(self.initial)
            | shown_values(setup.identity, setup.settings)
            | {
                "start": point.start_for_a_finding if finding else seq,
                "system": lines(setup.system),
                "results": Rerun(workspace, session, seq).results,
                "repeat": USUAL_REPEAT,
                "finding": finding,
            }
        )
        if point.is_unanswered:
            self.initial |= {"content": "", "is_error": False}
            self.fields["content"].label = "Its result"
        self.fields["start"] = forms.TypedChoiceField(label="Start at", coerce=int, choices=point.starts)
        self._offer_models()
        self.add_settings((tool.name for tool in setup.tools), None)
        for place, name in enumerate(self._names):
            self._add_tool(place, name, point.setup.tool(name))
        self.fields[
            "current_tools"
        ].help_text = f"Changed since this step: {one_line(', '.join(point.tools_changed_since), 300)}."
        if not (point.tools_changed_since or self.is_bound):
            del self.fields["current_tools"]

    @property
    def edits(self) -> list[forms.BoundField]:
        return [
            self[name]
            for name in ("text", "name", "raw_arguments", "content", "is_error", "failed")
            if name in self.fields
        ]

    @property
    def unfolds_edits(self) -> bool:
        """Whether the step's fields start open. A reply's do not, and after a finding only a result's do."""
        if isinstance(self.step, ToolResult):
            return True
        return not self["finding"].value() and not isinstance(self.step, ModelResponse | FinalAnswer)

    @property
    def repeats_edit_on_both_sides(self) -> bool:
        """Whether Repeat would give the edited step to the original's side of the trial too."""
        return self.point.viewer.is_owner and (isinstance(self.step, UserMessage) or self.point.is_unanswered)

    @property
    def lacks_model(self) -> bool:
        """Whether a model must be chosen, because none here stands in for the one that the run used."""
        return not (self.match or self.served_by or self.point.lends_its_script)

    @property
    def remarks_on_model(self) -> bool:
        """Whether the run's model is missing here, or goes by another name."""
        name = self.point.shown_setup.model.name
        is_there = self.served_by or (self.match and self.match.name == name)
        return self.lacks_model or bool(name and not is_there)

    @property
    def tools(self) -> Iterator[ToolFields]:
        for place, name in enumerate(self._names):
            description, link = (self[key] if key in self.fields else None for key in _keys_of(place))
            is_folded = len(self._names) > TOOLS_UNFOLDED and name not in self.point.tools_called
            if description or link:
                yield ToolFields(name, description, link, is_folded)

    @property
    def folded_tools(self) -> list[ToolFields]:
        return [tool for tool in self.tools if tool.is_folded]

    def rerun(self) -> Rerun:
        data, edit = self.checked_data(), self.edit()
        return Rerun(
            self.workspace,
            self.point.session,
            data["start"],
            edit,
            data["model"],
            data["current_tools"],
            self._changes(),
            edited_result=self.step.seq if edit and data["start"] != self.step.seq else None,
        )

    def preview(self) -> dict[str, Forecast | str | None]:
        """What the panel as it stands would send, or why it cannot run."""
        session = self.point.session
        if not self.point.is_an_applications:
            return {}
        try:
            untouched = Rerun(self.workspace, session, self.initial["start"], model=self.match)
            rerun = self.rerun() if self.is_bound else untouched
            return {"forecast": bulk.call(session.is_large, forecast, rerun, self.point.mask)}
        except Refusal as refusal:
            return {"fault": refusal.message}

    def edit(self) -> JsonObject:
        """The edit to the step that the panel was opened at. From an earlier start, only a result's holds."""
        if self.checked_data()["start"] != self.step.seq and not isinstance(self.step, ToolResult):
            return {}
        edit = super().edit()
        if isinstance(self.step, ToolResult) and self.point.is_unanswered:
            error = "tool_error" if self.cleaned_data["is_error"] else None
            return edit | {"error": error} if "content" in edit else {}
        return edit

    def _changes(self) -> Changes:
        """The changes that turn the set-up at the rerun's start into the one that the panel shows."""
        data = self.checked_data()
        shown, start = self.point.setup_at(self.step.seq), self.point.setup_at(data["start"])
        # An application's request gets the edits and no more, even where another step's set-up is shown.
        edited = self.changed_data if self.point.round and self.point.round.request.imported else self.fields
        if data["current_tools"]:
            shown, start = (
                each.model_copy(update={"tools": self.point.current_tools}) for each in (shown, start)
            )
        descriptions, links = dict[str, str](), dict[str, str]()
        for place, name in enumerate(self._names):
            description, link = _keys_of(place)
            if (tool := shown.tool(name)) and (then := start.tool(name)) and description in data:
                is_edited = data[description] != self._shown(tool.description)
                text = self._unmasked(data[description], tool.description) if is_edited else tool.description
                descriptions |= (
                    {name: text} if text != then.description and (is_edited or edited is self.fields) else {}
                )
            if data.get(link):
                links[name] = data[link]
        system = self._value("system", data["system"], shown.system)
        fields = {
            "system": None if system == start.system or "system" not in edited else system,
            "identity": {
                name: self._value(name, typed, getattr(shown.identity, name))
                for name, typed in self.typed_identity()
            },
            "settings": {
                name: self._value(name, typed, getattr(shown.settings, name))
                for name, typed in self.typed_settings()
                if name in edited
            },
        }
        return parse(
            Changes, fields | {"descriptions": descriptions, "links": links, "results": data["results"]}
        )

    def _value(self, name: str, typed: Any, real: Any) -> Any:
        """A field's unmasked value.

        An unedited one keeps its exact value, which a browser or a mask may have altered.
        """
        return self._unmasked(typed, real) if name in self.changed_data else real

    def _shown(self, description: str) -> str:
        return lines(self.point.mask.text(description)).replace("\0", "")

    def _unmasked(self, typed: Any, real: Any) -> Any:
        return restored(typed, real, self.point.mask) if self.point.viewer.is_owner else typed

    def _offer_models(self) -> None:
        then, field = self.point.setup.model, self.fields["model"]
        assert isinstance(field, forms.ModelChoiceField)
        usable = usable_models(self.workspace).select_related("workspace")
        session = self.point.session
        models = list(usable.filter(Q(lesson="") | Q(id=session.model_id)))
        field.queryset = usable.filter(id__in=[each.id for each in models])
        # Among equals, the session's own comes first.
        self.match: ChatModel | None = model_like(
            then, sorted(models, key=lambda each: each.id != session.model_id)
        )
        self.served_by = Rerun(self.workspace, session, self.point.seq).served_by
        if self.served_by and self.served_by.alias:
            server = usable.get(id=self.served_by.id)
            self.match, field.empty_label = (
                None,
                f"{self.point.shown_setup.model.model}, on the server of {server}",
            )
        elif self.point.lends_its_script:
            self.match, field.empty_label = None, "A copy of the script that it used"
        else:
            self.match = self.served_by or self.match
            field.required, field.empty_label = True, None if self.match else "Choose a model"
        field.error_messages = field.error_messages | {
            "required": "Choose one. None here is the model that this run used.",
            "invalid_choice": "That model has been deleted. Choose another.",
        }
        self.initial["model"] = self.match and self.match.id

    def _add_tool(self, place: int, name: str, tool: OfferedTool | None) -> None:
        description, link = _keys_of(place)
        if tool:
            field = self.fields[description] = TextField(label=name, initial=self._shown(tool.description))
            if (now := self._current.get(name, tool.description)) != tool.description:
                field.widget.attrs["data-current"] = self._shown(now)
        # A list of the whole library for each of hundreds of tools would be too much to draw.
        are_few = len(self._names) <= MOST_FREELY_LINKED
        is_at_hand = are_few or name in self.point.tools_called[-MOST_FREELY_LINKED:]
        linked = tool.id if tool and name in self.point.linked else None
        entries = [
            each
            for each in self._library
            if each.name == name or str(each.id) == linked or (is_at_hand and not each.is_bound_to_its_name)
        ]
        if entries:
            choices = [
                (each.id, self._label(each)) for each in sorted(entries, key=lambda each: each.name != name)
            ]
            self.fields[link] = forms.ChoiceField(
                label="Link to a real tool",
                choices=[("", "Not linked to a real tool"), *choices],
                required=False,
                initial=linked,
                error_messages={"invalid_choice": "That tool is no longer in the library."},
                # One from the library is live without a link.
                widget=forms.Select(
                    {
                        "aria-label": f"Link {name} to a real tool",
                        "class": "if-recorded" * bool(tool and tool.id and not linked),
                    }
                ),
            )

    def _label(self, tool: Tool) -> str:
        source = self.workspace.source_names.get(tool.source_id) if tool.source_id else tool.kind
        return f"{tool.label_in(self.workspace)} ({source}{', a write' * (tool.effect == 'write')})"

    @cached_property
    def _names(self) -> list[str]:
        offered = [tool.name for tool in self.point.shown_setup.tools]
        return list(dict.fromkeys([*offered, *self.point.tools_called]))

    @cached_property
    def _current(self) -> dict[str, str]:
        return {tool.name: tool.description for tool in self.point.current_tools}

    @cached_property
    def _library(self) -> list[Tool]:
        return list(
            self.workspace.tools.filter(lesson="", is_gone=False).defer("spec").order_by("name", "created")
        )


def _keys_of(place: int) -> tuple[str, str]:
    return f"description-{place}", f"link-{place}"
