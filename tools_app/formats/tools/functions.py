"""Typed Python functions: the signature and docstring become the definition, and the code the implementation."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from tools_app.formats.text.python_literals import Literals
from tools_app.formats.tools import docstrings
from tools_app.formats.tools.annotations import Parameter, SchemaWriter, is_field_call, names_bound_by
from tools_app.formats.tools.candidate import Candidate
from tools_app.schema.strict_json import BadJson

Function = ast.FunctionDef | ast.AsyncFunctionDef


def find(module: ast.Module, text: str) -> Iterator[Candidate]:
    """Functions marked as tools; failing that, those with a docstring; failing that, every public one."""
    public = [each for each in module.body if isinstance(each, Function) and not each.name.startswith("_")]
    marked = [each for each in public if any("tool" in ast.unparse(mark) for mark in each.decorator_list)]
    documented = [each for each in public if ast.get_docstring(each) and each.name != "main"]
    literals = Literals()
    for statement in module.body:
        with suppress(BadJson):
            if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
                literals.assign(statement.targets[0].id, statement.value)
    for function in marked or documented or public:
        candidate = Candidate(function.name)
        try:
            _describe(candidate, function, SchemaWriter(module, literals, candidate.note))
            candidate.fields["implementation"] = {
                "kind": "python",
                "source": source_of(function, module, text),
            }
        except (BadJson, ValueError, IndexError, RecursionError) as fault:
            reason = fault if isinstance(fault, BadJson) else "an annotation is not a type"
            candidate.problem = f"Its signature at line {function.lineno} cannot be read: {reason}."
        yield candidate


def source_of(function: Function, module: ast.Module, text: str) -> str:
    """The function with the statements that it needs. Its decorators and annotations need nothing here."""
    needed: set[ast.stmt] = {function}
    binders: dict[str, list[ast.stmt]] = {}
    for statement in module.body:
        for name in names_bound_by(statement):
            binders.setdefault(name, []).append(statement)
    unread: list[ast.stmt] = [function]
    while unread:
        for name in _names_read(unread.pop()):
            unread += [statement for statement in binders.get(name, []) if statement not in needed]
            needed.update(binders.get(name, []))
    lines = text.split("\n")
    parts = []
    for statement in filter(needed.__contains__, module.body):
        marks = [] if statement is function else getattr(statement, "decorator_list", [])
        part = "\n".join(lines[min(node.lineno for node in [statement, *marks]) - 1 : statement.end_lineno])
        for _, _, default in _parameters(function) if statement is function else []:
            if default and is_field_call(default):
                # The schema now holds this default, and it is filled in before every call.
                part = part.replace(ast.get_source_segment(text, default) or "", "None", 1)
        parts.append(f"\n\n{part}\n\n" if isinstance(statement, Function | ast.ClassDef) else part)
    return "\n".join(parts).replace("\n\n\n\n\n", "\n\n\n").strip() + "\n"


def _describe(candidate: Candidate, function: Function, writer: SchemaWriter) -> None:
    summary, descriptions = docstrings.read(ast.get_docstring(function) or "")
    schema = writer.whole(_parameters(function), descriptions)
    if function.args.kwarg:
        schema["additionalProperties"] = True
    if function.args.posonlyargs:
        candidate.problem = "Arguments are passed by name, so remove the / from its signature."
    if not summary:
        candidate.note("It has no docstring, so the model gets no description.")
    candidate.fields = {"description": summary, "parameters": schema}


def _parameters(function: Function) -> list[Parameter]:
    signature = function.args
    positional = [*signature.posonlyargs, *signature.args]
    defaults = [
        *[None] * (len(positional) - len(signature.defaults)),
        *signature.defaults,
        *signature.kw_defaults,
    ]
    return [
        (each.arg, each.annotation, default)
        for each, default in zip([*positional, *signature.kwonlyargs], defaults, strict=True)
    ]


def _names_read(statement: ast.stmt) -> set[str]:
    parts: list[ast.AST] = [statement]
    own: set[str] = set()
    if isinstance(statement, Function):
        defaults = [
            default for _, _, default in _parameters(statement) if default and not is_field_call(default)
        ]
        parts, own = [*statement.body, *defaults], {name for name, _, _ in _parameters(statement)}
    return {node.id for part in parts for node in ast.walk(part) if isinstance(node, ast.Name)} - own
