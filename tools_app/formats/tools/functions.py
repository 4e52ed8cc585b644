"""Typed Python functions: the signature and docstring become the definition, and the code the implementation."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tools_app.executors.python import function_name
from tools_app.formats.text import python_literals
from tools_app.formats.text.python_literals import Literals
from tools_app.formats.tools import docstrings, marks
from tools_app.formats.tools.annotations import Function, SchemaWriter, names_bound_by, parameters_of
from tools_app.formats.tools.candidate import Candidate
from tools_app.formats.tools.conversions import Conversions
from tools_app.formats.tools.excerpts import Excerpts
from tools_app.schema.strict_json import BadJson
from tools_app.schema.walking import fields_of


def find(module: ast.Module, text: str, defined: list[Candidate]) -> Iterator[Candidate]:
    """Yields a candidate for each of a Python file's tools, and one with a problem for each function left out.

    `defined` has the definitions that the file spells out. Each takes the code of the function of its name.
    """
    by_name = {each.name: each for each in module.body if isinstance(each, Function)}
    excerpts, classes, literals = Excerpts(module, text), _classes(module), _literals(module)
    named = {name: statement for statement in module.body for name in names_bound_by(statement)}
    coded = []
    for candidate in defined:
        is_open = not candidate.problem and "implementation" not in candidate.fields
        if is_open and (function := by_name.get(function_name(candidate.name))):
            coded.append(function)
            declared = candidate.fields.get("parameters")
            fields = fields_of(declared) if isinstance(declared, dict) else {}
            context = [name for name in marks.context_parameters(function, classes) if name not in fields]
            with _reading(candidate, function):
                _give_code(candidate, function, excerpts, context, named)
        yield candidate
    chosen, why_not = _chosen(module, coded)
    for function in chosen:
        candidate = Candidate(function.name)
        with _reading(candidate, function):
            context = marks.context_parameters(function, classes)
            _describe(candidate, function, SchemaWriter(named, literals, candidate.note), context)
            marks.apply(candidate, function, literals)
            if not candidate.fields["description"]:
                candidate.note("It has no docstring, so the model gets no description.")
            _give_code(candidate, function, excerpts, context, named)
        yield candidate
    yield from _left_out(module, {each.name for each in [*coded, *chosen]}, why_not)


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


def _chosen(module: ast.Module, coded: list[Function]) -> tuple[list[Function], str]:
    """The functions that are tools without a definition in the file, and why the others are not.

    They are those marked as tools; failing that, those with a docstring; failing that, every public one.
    """
    functions = [each for each in module.body if isinstance(each, Function) and each not in coded]
    if marked := list(filter(marks.tool_mark, functions)):
        return marked, "It has no @tool mark, unlike others here"
    public = [each for each in functions if not each.name.startswith("_")]
    called = {node.id for each in coded for node in ast.walk(each) if isinstance(node, ast.Name)}
    documented = [each for each in public if ast.get_docstring(each) and each.name not in {"main", *called}]
    if coded:
        return documented, "No definition in the file has its name"
    return documented or public, "It has no docstring, unlike others here"


@contextmanager
def _reading(candidate: Candidate, function: Function) -> Iterator[None]:
    """Makes a signature that cannot be read the candidate's problem."""
    try:
        yield
    except (BadJson, ValueError, IndexError, RecursionError) as fault:
        reason = fault if isinstance(fault, BadJson) else "an annotation is not a type"
        candidate.problem = f"Its signature at line {function.lineno} cannot be read: {reason}."


def _literals(module: ast.Module) -> Literals:
    literals = Literals()
    for statement in module.body:
        with suppress(BadJson):
            if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
                literals.assign(statement.targets[0].id, statement.value)
    return literals


def _public(module: ast.Module) -> list[Function]:
    return [each for each in module.body if isinstance(each, Function) and not each.name.startswith("_")]


def _classes(module: ast.Module) -> set[str]:
    return {each.name for each in module.body if isinstance(each, ast.ClassDef)}


def _describe(candidate: Candidate, function: Function, writer: SchemaWriter, context: list[str]) -> None:
    parameters = [each for each in parameters_of(function) if each[0] not in context]
    summary, descriptions = docstrings.read(
        ast.get_docstring(function) or "", {name for name, *_ in parameters}
    )
    schema = writer.whole(parameters, descriptions)
    if function.args.kwarg:
        schema["additionalProperties"] = True
    if function.args.vararg:
        candidate.note(f"*{function.args.vararg.arg} was left out, since arguments are passed by name.")
    if any(each.arg not in context for each in function.args.posonlyargs):
        candidate.problem = "Arguments are passed by name, so remove the / from its signature."
    candidate.fields = {"description": summary, "parameters": schema}


def _give_code(
    candidate: Candidate,
    function: Function,
    excerpts: Excerpts,
    context: list[str],
    named: dict[str, ast.stmt],
) -> None:
    for name in context:
        candidate.note(f"{name} is filled in by a framework, so it is not an argument.")
    used = {node.id for each in function.body for node in ast.walk(each) if isinstance(node, ast.Name)}
    if needed := [name for name in context if name in used]:
        candidate.note(f"Its code uses {needed[0]}, which the sandbox does not have, so it gets a mock.")
        return
    conversions = Conversions(named)
    conversions.add_for(function, without=context)
    source = excerpts.source_of(function, context, conversions)
    if missing := conversions.missing_in(source):
        candidate.note(f"Its code needs a real {missing}, which the sandbox cannot make, so it gets a mock.")
        return
    for name in conversions.unmade:
        candidate.note(f"A {name} reaches the function as a plain value, not as an instance.")
    candidate.function = function.name
    candidate.fields["implementation"] = {"kind": "python", "source": source}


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
