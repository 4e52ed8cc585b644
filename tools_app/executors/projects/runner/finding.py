"""Which of a module's names are tools, and why the others are not."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from . import frameworks, functions
from .importing import is_of_the_project
from .tools import Tool, Unusable


def find(module: ModuleType) -> tuple[dict[str, Tool], dict[str, str]]:
    """The tools by their names, and the reason for each thing that is skipped."""
    tools: dict[str, Tool] = {}
    skipped: dict[str, str] = {}
    named = {name: value for name, value in vars(module).items() if not name.startswith("__")}
    objects = {id(each): (name, each) for name, value in named.items() for each in _tool_objects(value)}
    made: dict[int, tuple[str, Tool]] = {}
    for key, (name, each) in objects.items():
        try:
            made[key] = name, frameworks.as_tool(each)
        except Exception as error:
            skipped[getattr(each, "name", name)] = f"Its framework cannot describe it: {error}"
    wrapped = {id(tool.code): tool.name for _, tool in made.values()}

    def add(name: str, tool: Tool) -> None:
        if tools.setdefault(tool.name, tool).code is not tool.code:
            skipped[name] = f"Another tool is named {tool.name} too."

    for name, value in named.items():
        if held := [made.pop(id(each))[1] for each in _tool_objects(value) if id(each) in made]:
            for tool in held:
                add(name, tool)
        elif id(value) in wrapped:
            if wrapped[id(value)] != name:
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
    """It, or those in a list, an agent or a toolset."""
    is_list = issubclass(type(value), (list, tuple))
    for each in value if is_list else [value]:
        yield from filter(frameworks.is_tool, [each, *frameworks.tools_held_by(each)])


def _why_not(name: str, value: Any, module: ModuleType) -> str:
    """Empty for a tool, and for what nobody would take for one, such as a constant or a library's function."""
    kind = type(value)
    if not (_is_function(value) or issubclass(kind, type)):
        own = vars(value) if "Tool" in kind.__name__ and hasattr(value, "__dict__") else {}
        if own and not frameworks.is_tool(value) and not frameworks.tools_held_by(value):
            return (
                f"It is a {kind.__name__} of {kind.__module__.partition('.')[0]}, which cannot be run here."
            )
        return ""
    if not _is_own(name, value, module):
        home = sys.modules.get(value.__module__)
        if value.__module__ == module.__name__:
            return "It is not in the module’s __all__."
        if _is_function(value) and is_of_the_project(getattr(home, "__file__", None)):
            return f"It is imported from {value.__module__}. Name it in __all__ to offer it."
        return ""
    if issubclass(kind, type):
        return "It is a class."
    return "Its name starts with _." if name.startswith("_") else ""


def _is_function(value: Any) -> bool:
    """By its type, since asking a lazy object anything could start it up."""
    is_decorated = "__wrapped__" in _own_attributes(value) and callable(value)
    return type(value) is type(_is_function) or (is_decorated and inspect.isfunction(inspect.unwrap(value)))


def _own_attributes(value: Any) -> Any:
    try:
        return object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}


def _is_own(name: str, value: Any, module: ModuleType) -> bool:
    exported = vars(module).get("__all__")
    return value.__module__ == module.__name__ if exported is None else name in exported
