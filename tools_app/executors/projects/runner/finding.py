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
from .tools import Tool, Unusable

_CANNOT_RUN = "Only function tools can be run here, and no toolset that wraps or connects to another."
_AGENTS_HOOK = re.compile(r"(?:@.*\n)*@\w+\.(system_prompt|instructions|output_validator|toolset)\b")


def find(module: ModuleType) -> tuple[dict[str, Tool], dict[str, str]]:
    """The tools by their names, and the reason for each thing that is skipped."""
    tools: dict[str, Tool] = {}
    skipped: dict[str, str] = {}
    named = {name: value for name, value in vars(module).items() if not name.startswith("__")}
    made: dict[int, Tool] = {}
    for name, each in ((name, each) for name, value in named.items() for each in _tool_objects(value)):
        try:
            if id(each) not in made:
                made[id(each)] = frameworks.as_tool(each)
        except Exception as error:
            skipped[getattr(each, "name", name)] = f"Its framework cannot describe it: {error}"
    wrapped = {id(tool.code): tool.name for tool in made.values()}

    def add(name: str, tool: Tool) -> None:
        if tools.setdefault(tool.name, tool).code is not tool.code:
            skipped[name] = f"Another tool is named {tool.name} too."

    for name, value in named.items():
        for each in _tool_objects(value):
            if id(each) in made:
                add(name, made.pop(id(each)))
        for each in frameworks.tools_held_by(value):
            if not frameworks.is_tool(each):
                skipped[f"{name}: {type(each).__name__}"] = _CANNOT_RUN
        if id(value) in wrapped:
            if wrapped[id(value)] != name and _is_function(value) and not frameworks.is_tool(value):
                skipped[name] = f"It is the code of the tool {wrapped[id(value)]}."
        elif reason := _why_not(name, value, module):
            skipped[name] = reason
        elif _is_function(value) and _is_own(name, value, module):
            try:
                add(name, functions.as_tool(name, value))
            except Unusable as unusable:
                skipped[name] = str(unusable)
    return tools, skipped


def _tool_objects(value: Any) -> Iterator[Any]:
    """It, or those in a list, a dict, an agent or a toolset."""
    members = value.values() if type(value) is dict else value if type(value) in (list, tuple) else [value]
    for each in members:
        yield from filter(frameworks.is_tool, [each, *frameworks.tools_held_by(each)])


def _why_not(name: str, value: Any, module: ModuleType) -> str:
    """Empty for a tool, and for what nobody would take for one, such as a constant or a library's function."""
    kind = type(value)
    if kind in (partial, MethodType):
        is_ours = _is_in_the_project(value.func if kind is partial else value)
        return "It is not a function. Write one that calls it." if is_ours else ""
    if not (_is_function(value) or issubclass(kind, type)):
        is_known = frameworks.is_tool(value) or frameworks.tools_held_by(value)
        return _CANNOT_RUN if kind.__name__.endswith(("Tool", "Toolset")) and not is_known else ""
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
    """By its type, since asking a lazy object anything could start it up."""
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
