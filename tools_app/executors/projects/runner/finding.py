"""Which of a module's names are tools, and why the others are not."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from . import frameworks, functions
from .importing import is_of_the_project
from .tools import ProjectTool, Unusable

_CANNOT_RUN = "Only a function tool of LangChain, pydantic-ai or the OpenAI Agents SDK can be run here."
_AGENTS_HOOK = re.compile(r"(?:@.*\n)*@\w+\.(system_prompt|instructions|output_validator|toolset)\b")


def find(module: ModuleType) -> tuple[dict[str, ProjectTool], dict[str, str]]:
    """The tools by their names, and the reason for each thing that is skipped."""
    finder = _Finder(module)
    held = {name: list(finder.tools_in(name)) for name in finder.named}
    for name in finder.named:
        for tool in held[name] or finder.function_named(name):
            if finder.tools.setdefault(tool.name, tool).code is not tool.code:
                finder.skipped[name] = f"Another tool is named {tool.name} too."
    return finder.tools, finder.skipped


class _Finder:
    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.named = {name: value for name, value in vars(module).items() if not name.startswith("__")}
        self.tools: dict[str, ProjectTool] = {}
        self.skipped: dict[str, str] = {}
        inner = [leaf for value in self.named.values() for leaf in frameworks.toolsets_inside(value)]
        self._inner_toolsets = set(map(id, inner))
        # By the id of each function that a framework's tool runs: the reason why it is no second tool.
        self._taken = {
            id(tool.function): "It is offered through the toolset that holds it."
            for leaf in inner
            for tool in getattr(leaf, "tools", {}).values()
        }

    def tools_in(self, name: str) -> Iterator[ProjectTool]:
        """Yields the framework tools under a name: one tool, or those in a list, a dict, an agent or a toolset."""
        value = self.named[name]
        try:
            for each in self._held_by(value):
                if not frameworks.is_tool(each):
                    self.skipped[name if each is value else f"{name}: {type(each).__name__}"] = _CANNOT_RUN
                    continue
                tool = frameworks.as_tool(each)
                is_renamed = tool.name != getattr(tool.code, "__name__", "")
                self._taken[id(tool.code)] = f"It is the code of the tool {tool.name}." if is_renamed else ""
                yield tool
        except Exception as error:
            self.skipped[name] = f"Its framework cannot describe it: {error}"

    def _held_by(self, value: Any) -> Iterator[Any]:
        members = (
            value.values() if type(value) is dict else value if type(value) in (list, tuple) else [value]
        )
        for member in members:
            if frameworks.is_tool(member):
                yield member
            elif id(member) not in self._inner_toolsets:
                yield from frameworks.tools_held_by(member, self.named.get("playground_context"))

    def function_named(self, name: str) -> list[ProjectTool]:
        """The plain function of that name as a list of one tool. Empty if it is no function, or is skipped."""
        value = self.named[name]
        reason = self._taken.get(id(value)) if _is_function(value) else None
        if reason is None and not (reason := _why_not(name, value, self.module)):
            try:
                if _is_function(value) and _is_own(name, value, self.module):
                    return [functions.as_tool(name, value)]
            except Unusable as unusable:
                reason = str(unusable)
        if reason:
            self.skipped.setdefault(name, reason)
        return []


def _why_not(name: str, value: Any, module: ModuleType) -> str:
    """The reason why a module's name is skipped.

    Empty for a tool, and for what nobody would take for one, such as a constant or a library's function.
    """
    kind = type(value)
    if kind in (partial, MethodType):
        is_ours = _is_in_the_project(value.func if kind is partial else value)
        return "It is not a function. Write one that calls it." if is_ours else ""
    if not (_is_function(value) or issubclass(kind, type)):
        return _CANNOT_RUN if kind.__name__.endswith("Tool") else ""
    if not _is_own(name, value, module):
        if value.__module__ == module.__name__:
            return "It is not in the module’s __all__."
        is_missed = _is_function(value) and _is_in_the_project(value)
        return f"It is imported from {value.__module__}. Name it in __all__ to offer it." if is_missed else ""
    if issubclass(kind, type):
        return "It is a class."
    if name.startswith("_"):
        return "Its name starts with _."
    with suppress(OSError, TypeError):
        if hook := _AGENTS_HOOK.match(inspect.getsource(value)):
            return f"It is an agent’s {hook[1]}."
    return ""


def _is_function(value: Any) -> bool:
    """Whether a value is a function, decorated or not.

    It goes by type, since asking a lazy object could start it up.
    """
    is_decorated = "__wrapped__" in _own_attributes(value) and callable(value)
    return type(value) is FunctionType or (is_decorated and inspect.isfunction(inspect.unwrap(value)))


def _own_attributes(value: Any) -> Any:
    try:
        return object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}


def _is_in_the_project(function: Any) -> bool:
    home = sys.modules.get(getattr(function, "__module__", ""))
    return is_of_the_project(getattr(home, "__file__", None))


def _is_own(name: str, value: Any, module: ModuleType) -> bool:
    if (exported := vars(module).get("__all__")) is not None:
        return name in exported
    # What a decorator made without functools.wraps names the decorator's module.
    is_a_wrapper = "<locals>" in value.__qualname__ and _is_in_the_project(value)
    return is_a_wrapper or value.__module__ == module.__name__
