"""The sensitive values that people have typed into their tools and scripts, masked in the files that hold those."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from django.db.models import Q

from tools_app.apis.scripted.script import Script
from tools_app.formats.sessions.saved import SavedSession
from tools_app.formats.tools.masked import masked_for_use
from tools_app.loop.credentials import credentials_in
from tools_app.loop.masking import Mask
from tools_app.loop.setup import ModelSpec, ToolSpec
from tools_app.loop.unmasking import may_have_been
from tools_app.loop.value_finder import SHORTEST_TRACED, Text
from tools_app.loop.values import MASK, Value
from tools_app.models import ChatModel, Tool, Workspace
from tools_app.schema.strict_json import dumps

# What the editor calls each part of a tool that can hold a value.
_PARTS = {
    "description": "description",
    "parameters": "parameters",
    "result_schema": "result schema",
    "rules": "rules",
    "prompts": "example prompts",
    "cases": "mock cases",
    "default": "mock cases",
    "source": "code",
    "url": "URL",
    "headers": "headers",
}


class Place(NamedTuple):
    """A tool or a scripted model that holds sensitive values, and the parts of it that do."""

    holder: Tool | ChatModel
    parts: list[str]


class LibraryMask:
    """Hides what any session or trial of a workspace does, and the credentials and marked values in its library."""

    def __init__(self, workspace: Workspace, as_written: bool = False) -> None:
        self._workspace, self.as_written = workspace, as_written

    @cached_property
    def mask(self) -> Mask:
        return (
            Mask() if self.as_written else Mask().including(each for each in self._values() if each != MASK)
        )

    def tool(self, tool: ToolSpec) -> ToolSpec:
        return masked_for_use(tool, self.mask)

    def script(self, script: Script) -> Script:
        return Script(**self.mask.script(script.model_dump())) if self.mask.values else script

    def model(self, model: ModelSpec) -> ModelSpec:
        return model.model_copy(update={"script": self.mask.script(model.script)})

    def session(self, saved: SavedSession) -> SavedSession:
        """A session without the library's values, which its copy of a tool or a mock's result may hold."""
        mask = self.in_library
        parts = (each.model_dump_json() for each in (*saved.steps, saved.setup) if each)
        return saved.masked(mask) if mask.values and mask.changes(Text("\n".join(parts))) else saved

    def places(self, tools: Iterable[Tool], models: Iterable[ChatModel] = ()) -> list[Place]:
        in_tools = [Place(tool, _changed_parts(tool.spec, self.tool(tool.spec))) for tool in tools]
        in_scripts = [
            Place(model, ["script"]) for model in models if self.script(model.script) != model.script
        ]
        return [place for place in in_tools if place.parts] + in_scripts

    def original_tool(self, tool: ToolSpec) -> ToolSpec:
        """The library's tool of which a file's is a masked copy, or else the file's."""
        own = (each.spec for each in self._tools if each.name == tool.name and each.spec != tool)
        return next((each for each in own if _is_masked_copy(tool, each) or self.tool(each) == tool), tool)

    def original_script(self, script: Script) -> Script:
        own = (each.script for each in self._models)
        return next(
            (each for each in own if _is_masked_copy(script, each) or self.script(each) == script), script
        )

    @cached_property
    def in_library(self) -> Mask:
        """Only the values that the library holds. They are no reason to withhold a session's pictures."""
        holders = [place.holder for place in self.places(self._tools, self._models)]
        text = Text("\n".join(each.spec.model_dump_json() for each in holders))
        held = [
            value
            for value in (self.mask.values if holders else ())
            if len(value) < SHORTEST_TRACED or Mask(values=[value]).changes(text)
        ]
        return Mask(values=held, credentials=held)

    @cached_property
    def _tools(self) -> list[Tool]:
        return list(self._workspace.tools.all())

    @cached_property
    def _models(self) -> list[ChatModel]:
        return list(self._workspace.chat_models.all())

    def _values(self) -> Iterator[str]:
        workspace, marks = self._workspace, self._workspace.marks
        # A session that a new mark concerns waits to be indexed. The others' logs need not be read.
        may_have_values = Q(needs_indexing=True) | ~Q(mask__startswith='{"values":[]')
        for session in workspace.sessions.filter(may_have_values).iterator():
            yield from session.current_mask.values
        for trial in workspace.trials.all():
            yield from trial.current_mask.values
        for tool in self._tools:
            yield from (*marks.values_in_cases(tool.spec), *credentials_in(tool.spec.model_dump_json()))
        for model in self._models:
            yield from (*marks.values_in_script(model.spec.script), *credentials_in(dumps(model.spec.script)))


def _is_masked_copy(masked: Value, own: Value) -> bool:
    # Without its quotes, a mask can stand for a number too.
    text = masked.model_dump_json().replace(f'"{MASK}"', MASK)
    return MASK in text and may_have_been(text, own.model_dump_json())


def _changed_parts(tool: ToolSpec, masked: ToolSpec) -> list[str]:
    before, after = (dict(each) | each.implementation for each in (tool, masked))
    changed = [name for name in before if name != "implementation" and before[name] != after[name]]
    return list(dict.fromkeys(_PARTS.get(name, "settings") for name in changed))
