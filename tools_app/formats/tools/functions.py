"""Typed Python functions: the signature and docstring become the definition, and the code the implementation."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from tools_app.executors.python import function_name
from tools_app.formats.text import python_literals
from tools_app.formats.text.python_literals import Literals
from tools_app.formats.tools import docstrings, marks
from tools_app.formats.tools.annotations import Function, SchemaWriter, names_bound_by, parameters_of
from tools_app.formats.tools.candidate import Candidate
from tools_app.formats.tools.excerpts import Excerpts
from tools_app.schema.strict_json import BadJson


def find(module: ast.Module, text: str) -> Iterator[Candidate]:
    """Yields a candidate for each of a Python file's tools, and one with a problem for each function left out.

    The tools are the functions marked as tools; failing that, those with a docstring; failing that, every public one.
    """
    public = _public(module)
    marked = [each for each in module.body if isinstance(each, Function) and marks.tool_mark(each)]
    documented = [each for each in public if ast.get_docstring(each) and each.name != "main"]
    literals = Literals()
    for statement in module.body:
        with suppress(BadJson):
            if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
                literals.assign(statement.targets[0].id, statement.value)
    excerpts, classes = Excerpts(module, text), _classes(module)
    named = {name: statement for statement in module.body for name in names_bound_by(statement)}
    chosen = marked or documented or public
    for function in chosen:
        candidate = Candidate(function.name)
        try:
            context = marks.context_parameters(function, classes)
            _describe(candidate, function, SchemaWriter(named, literals, candidate.note), context)
            marks.apply(candidate, function, literals)
            if not candidate.fields["description"]:
                candidate.note("It has no docstring, so the model gets no description.")
            _give_code(candidate, function, excerpts, context)
        except (BadJson, ValueError, IndexError, RecursionError) as fault:
            reason = fault if isinstance(fault, BadJson) else "an annotation is not a type"
            candidate.problem = f"Its signature at line {function.lineno} cannot be read: {reason}."
        yield candidate
    why = "It has no @tool mark, unlike others here" if marked else "It has no docstring, unlike others here"
    yield from _left_out(module, {each.name for each in chosen}, why)


def with_code(defined: list[Candidate], module: ast.Module, text: str) -> Iterator[Candidate]:
    """Yields the definitions that a file spells out, each with the code of any function of its name."""
    by_name = {each.name: each for each in module.body if isinstance(each, Function)}
    excerpts, classes = Excerpts(module, text), _classes(module)
    for candidate in defined:
        if not candidate.problem and (function := by_name.get(function_name(candidate.name))):
            declared = candidate.fields.get("parameters")
            fields = declared.get("properties") if isinstance(declared, dict) else None
            context = marks.context_parameters(function, classes)
            context = [name for name in context if not (isinstance(fields, dict) and name in fields)]
            _give_code(candidate, function, excerpts, context)
        yield candidate
    taken = {function_name(each.name) for each in defined}
    yield from _left_out(module, taken, "No definition in the file has its name")


def source_for(candidate: Candidate) -> str:
    """A candidate's code, with its function also bound to the tool's final name. Empty if the code uses that name."""
    source: str = candidate.fields["implementation"]["source"]
    name = function_name(candidate.name)
    if name == candidate.function:
        return source
    with suppress(BadJson):
        if any(
            isinstance(node, ast.Name) and node.id == name for node in ast.walk(python_literals.parse(source))
        ):
            return ""
    return f"{source}\n\n{name} = {candidate.function}\n"


def _public(module: ast.Module) -> list[Function]:
    return [each for each in module.body if isinstance(each, Function) and not each.name.startswith("_")]


def _classes(module: ast.Module) -> set[str]:
    return {each.name for each in module.body if isinstance(each, ast.ClassDef)}


def _describe(candidate: Candidate, function: Function, writer: SchemaWriter, context: list[str]) -> None:
    summary, descriptions = docstrings.read(ast.get_docstring(function) or "")
    schema = writer.whole([each for each in parameters_of(function) if each[0] not in context], descriptions)
    if function.args.kwarg:
        schema["additionalProperties"] = True
    if function.args.vararg:
        candidate.note(f"*{function.args.vararg.arg} was left out, since arguments are passed by name.")
    if any(each.arg not in context for each in function.args.posonlyargs):
        candidate.problem = "Arguments are passed by name, so remove the / from its signature."
    candidate.fields = {"description": summary, "parameters": schema}


def _give_code(candidate: Candidate, function: Function, excerpts: Excerpts, context: list[str]) -> None:
    for name in context:
        candidate.note(f"{name} is filled in by a framework, so it is not an argument.")
    used = {node.id for each in function.body for node in ast.walk(each) if isinstance(node, ast.Name)}
    if needed := [name for name in context if name in used]:
        candidate.note(f"Its code uses {needed[0]}, which the sandbox does not have, so it gets a mock.")
    else:
        candidate.function = function.name
        candidate.fields["implementation"] = {
            "kind": "python",
            "source": excerpts.source_of(function, context),
        }


def _left_out(module: ast.Module, taken: set[str], why: str) -> Iterator[Candidate]:
    for function in _public(module):
        if function.name not in taken:
            reason = "It is taken for the file’s entry point" if function.name == "main" else why
            yield Candidate(function.name, problem=f"{reason}. A tool that calls it still gets its code.")
    top = set(module.body)
    for node in ast.walk(module):
        if isinstance(node, Function) and node not in top and marks.tool_mark(node):
            problem = (
                f"At line {node.lineno}, it is inside a class, function or block. Move it to the top level."
            )
            yield Candidate(node.name, problem=problem)
