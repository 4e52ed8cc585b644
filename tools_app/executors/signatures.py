"""Whether a Python tool's function can be called with the arguments that its schema allows."""

import ast
import warnings
from collections.abc import Iterator

from tools_app.schema import fields
from tools_app.schema.strict_json import JsonObject

Function = ast.FunctionDef | ast.AsyncFunctionDef


def faults(source: str, function_name: str, parameters: JsonObject) -> Iterator[str]:
    """Yields each way in which the function's signature and the parameters disagree, as a clause about the function.

    Nothing is said where only running the code would tell.
    """
    function = _find(source, function_name)
    if not function or function.decorator_list:
        return
    signature, declared = function.args, fields.top_level(parameters)
    positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
    by_name = {each.arg for each in (*signature.args, *signature.kwonlyargs)}
    needed = positional[: len(positional) - len(signature.defaults)] + [
        each.arg
        for each, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
        if not default
    ]
    required = {
        name for part in fields.parts_of(parameters, [parameters]) for name in part.get("required", [])
    }
    for name in declared:
        if name not in by_name and name not in needed and not signature.kwarg:
            yield f"does not take the parameter {name}"
    for name in needed:
        if name not in by_name:
            yield f"takes {name} only by position, but arguments are passed by name"
        elif name not in declared and name not in required:
            yield f"needs {name}, which is not a parameter"
        elif name not in required and not _has_default(parameters, name):
            yield f"needs {name}, which is optional and has no default"


def _has_default(parameters: JsonObject, name: str) -> bool:
    return any(
        "default" in part for part in fields.parts_of(parameters, [fields.top_level(parameters)[name]])
    )


def _find(source: str, name: str) -> Function | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    bound: dict[str, Function | None] = {}
    for statement in module.body:
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                bound[statement.name] = statement
            case ast.Assign([ast.Name(target)], value):
                bound[target] = bound.get(value.id) if isinstance(value, ast.Name) else None
    return bound.get(name)
