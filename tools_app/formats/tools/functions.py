"""Typed Python functions: the signature and docstring become the definition, and the code the implementation."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from tools_app.formats.text.python_literals import Literals
from tools_app.formats.tools import docstrings
from tools_app.formats.tools.annotations import Function, SchemaWriter, names_bound_by, parameters_of
from tools_app.formats.tools.candidate import Candidate
from tools_app.formats.tools.excerpts import Excerpts
from tools_app.schema.strict_json import BadJson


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
    excerpts = Excerpts(module, text)
    named = {name: statement for statement in module.body for name in names_bound_by(statement)}
    for function in marked or documented or public:
        candidate = Candidate(function.name)
        try:
            _describe(candidate, function, SchemaWriter(named, literals, candidate.note))
            candidate.fields["implementation"] = {
                "kind": "python",
                "source": excerpts.source_of(function),
            }
        except (BadJson, ValueError, IndexError, RecursionError) as fault:
            reason = fault if isinstance(fault, BadJson) else "an annotation is not a type"
            candidate.problem = f"Its signature at line {function.lineno} cannot be read: {reason}."
        yield candidate


def _describe(candidate: Candidate, function: Function, writer: SchemaWriter) -> None:
    summary, descriptions = docstrings.read(ast.get_docstring(function) or "")
    schema = writer.whole(parameters_of(function), descriptions)
    if function.args.kwarg:
        schema["additionalProperties"] = True
    if function.args.posonlyargs:
        candidate.problem = "Arguments are passed by name, so remove the / from its signature."
    if not summary:
        candidate.note("It has no docstring, so the model gets no description.")
    candidate.fields = {"description": summary, "parameters": schema}
