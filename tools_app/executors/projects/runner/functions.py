"""A plain function as a tool."""

from __future__ import annotations

import inspect
import re
import typing
from collections.abc import Callable
from inspect import Parameter
from types import SimpleNamespace
from typing import Any

from .shapes import Shape, Unknown, is_pydantic_field, object_schema, shape_of
from .tools import ProjectCall, ProjectTool, Unusable

_CONTEXT = re.compile(
    r"\b(RunContext|RunContextWrapper|ToolContext|ToolRuntime|RunnableConfig|Injected[A-Z]\w+)\b|mcp\b[\w.]*\.Context\b"
)


def as_tool(name: str, function: Callable[..., Any]) -> ProjectTool:
    inner = inspect.unwrap(function)
    if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
        raise Unusable("It is a generator, and a tool returns one result.")
    signature = inspect.signature(function)
    parameters = [each for each in signature.parameters.values() if each.kind is not each.VAR_POSITIONAL]
    if (
        "<locals>" in inner.__qualname__
        and all(each.kind is each.VAR_KEYWORD for each in parameters)
        and signature.parameters
    ):
        raise Unusable("Its decorator hides its parameters. Use functools.wraps in the decorator.")
    takes_more = bool(parameters and parameters[-1].kind is Parameter.VAR_KEYWORD and parameters.pop())
    shapes: dict[str, Shape] = {}
    contexts: list[Parameter] = []
    for parameter in parameters:
        try:
            if _is_context(parameter, parameter.annotation) or _is_context(
                parameter, hint := hint_of(parameter, inner)
            ):
                contexts.append(parameter)
            else:
                shapes[parameter.name] = shape_of(hint, parameter.default)
        except Unknown as unknown:
            # One with a default, such as a connection, keeps it and is no argument.
            if parameter.default is Parameter.empty:
                raise Unusable(
                    f"Its parameter {parameter.name} cannot be given as JSON: {unknown}."
                ) from None

    def run(call: ProjectCall) -> Any:
        given = {
            key: shapes[key].convert(value) if key in shapes else value
            for key, value in call.arguments.items()
        }
        given.update({each.name: _stand_in(each, call) for each in contexts})
        for each in parameters:
            if each.name not in given and is_pydantic_field(each.default):
                given[each.name] = each.default.get_default(call_default_factory=True)
        leading = [
            given.pop(each.name, each.default) for each in parameters if each.kind is each.POSITIONAL_ONLY
        ]
        return function(*leading, **given)

    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(inner)
    schema = object_schema(shapes, takes_more)
    return ProjectTool(name, schema, run, is_async, function, {"docstring": inspect.getdoc(function) or ""})


def hint_of(parameter: Parameter, function: Any) -> Any:
    """Resolves one parameter's type hint, or raises Unknown.

    Each is resolved by itself, so that one name which exists only for type checkers does not spoil the others.
    """
    if parameter.annotation is Parameter.empty:
        return Any
    alone = SimpleNamespace(__annotations__={"it": parameter.annotation})
    try:
        return typing.get_type_hints(alone, function.__globals__, include_extras=True)["it"]
    except Exception as error:
        raise Unknown(str(error)) from None


def _is_context(parameter: Parameter, hint: Any) -> bool:
    return bool(_CONTEXT.search(str(hint))) or (parameter.name == "ctx" and hint is Parameter.empty)


def _stand_in(parameter: Parameter, call: ProjectCall) -> Any:
    annotation = str(parameter.annotation)
    named = call.context if isinstance(call.context, dict) else {}
    if "RunnableConfig" in annotation:
        return {"configurable": named}
    if "Injected" in annotation:
        return call.id if "InjectedToolCallId" in annotation else named.get(parameter.name)
    return SimpleNamespace(deps=call.context, context=call.context, tool_call_id=call.id)
