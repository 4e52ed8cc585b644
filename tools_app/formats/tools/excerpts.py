"""One function of a Python file, with the statements that it needs."""

import ast
from collections.abc import Collection, Iterator
from copy import copy
from functools import cache

from tools_app.formats.text import python_literals
from tools_app.formats.tools.annotations import Function, is_field_call, names_bound_by, parameters_of
from tools_app.formats.tools.conversions import Conversions

_BLOCKS = ast.For | ast.While | ast.If | ast.Try | ast.With
_SCOPES = Function | ast.ClassDef | ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Excerpts:
    def __init__(self, module: ast.Module, text: str) -> None:
        self.lines = text.split("\n")
        self.names_read = cache(_names_read)
        self.setters: dict[str, list[ast.stmt]] = {}
        imports = (each for each in module.body if isinstance(each, ast.Import | ast.ImportFrom))
        imported = {name for statement in imports for name in names_bound_by(statement)}
        for statement in module.body:
            for name in set(_names_set(statement, imported)):
                self.setters.setdefault(name, []).append(statement)

    def source_of(self, function: Function, without: Collection[str], conversions: Conversions) -> str:
        """A function's source, with its conversions and the top-level statements that it needs.

        What only its decorators and annotations use is left out. `without` names parameters to take out.
        """
        unread = [function, *(each for name in conversions.classes for each in self.setters[name])]
        needed = set(unread)
        seen: set[str] = set()
        while unread:
            for name in self.names_read(unread.pop()) - seen:
                seen.add(name)
                unread += [statement for statement in self.setters.get(name, []) if statement not in needed]
                needed.update(self.setters.get(name, []))
        parts = []
        for statement in sorted(needed, key=lambda each: (each.lineno, each.col_offset)):
            marks = [] if statement is function else getattr(statement, "decorator_list", [])
            first = min(node.lineno for node in [statement, *marks])
            part = "\n".join(self.lines[first - 1 : statement.end_lineno])
            for _, _, default in parameters_of(function) if statement is function else []:
                if default and is_field_call(default):
                    # The schema now holds this default, and it is filled in before every call.
                    part = part.replace(self._text_of(default), "None", 1)
            if statement is function and without:
                part = self._without(function, without)
            if statement is function and conversions.lines:
                part = _opening_with(conversions.lines, part)
            parts.append(f"\n\n{part}\n\n" if isinstance(statement, Function | ast.ClassDef) else part)
        return conversions.around("\n".join(parts).replace("\n\n\n\n\n", "\n\n\n"))

    def _without(self, function: Function, names: Collection[str]) -> str:
        """A function's source without these parameters.

        The signature is written anew, and the body stays as it is, with its comments.
        """
        bare = copy(function)
        bare.decorator_list, bare.args = [], _signature_without(function, names)
        first = function.body[0]
        start = min(node.lineno for node in [first, *getattr(first, "decorator_list", [])]) - 1
        if self.lines[first.lineno - 1].encode()[: first.col_offset].strip():
            return ast.unparse(bare)  # The body starts on the signature's line.
        while self.lines[start - 1].lstrip()[:1] in ("", "#"):
            start -= 1
        bare.body = [ast.Pass()]
        return "\n".join([ast.unparse(bare).rpartition("\n")[0], *self.lines[start : function.end_lineno]])

    def _text_of(self, node: ast.expr) -> str:
        """A node's source text. `ast.get_source_segment` would split the whole file each time."""
        lines = [line.encode() for line in self.lines[node.lineno - 1 : node.end_lineno]]
        lines[-1] = lines[-1][: node.end_col_offset]
        return b"\n".join(lines)[node.col_offset :].decode()


def _opening_with(statements: list[str], source: str) -> str:
    """A function's source with statements put at the start of its body, after any docstring."""
    [function] = python_literals.parse(source).body
    assert isinstance(function, Function)
    first, lines = function.body[ast.get_docstring(function) is not None], source.split("\n")
    indent = lines[first.lineno - 1].encode()[: first.col_offset].decode()
    if indent.strip():  # It shares its line with the signature or the docstring.
        return _opening_with(statements, ast.unparse(function))
    start = min(node.lineno for node in [first, *getattr(first, "decorator_list", [])]) - 1
    return "\n".join([*lines[:start], *(indent + each for each in statements), *lines[start:]])


def _signature_without(function: Function, names: Collection[str]) -> ast.arguments:
    defaults = {
        name: ast.Constant(None) if is_field_call(default) else default
        for name, _, default in parameters_of(function)
    }
    signature = copy(function.args)
    signature.args = [each for each in (*signature.posonlyargs, *signature.args) if each.arg not in names]
    signature.posonlyargs = []
    signature.kwonlyargs = [each for each in signature.kwonlyargs if each.arg not in names]
    signature.defaults = [default for each in signature.args if (default := defaults[each.arg])]
    signature.kw_defaults = [defaults[each.arg] for each in signature.kwonlyargs]
    return signature


def _names_set(statement: ast.stmt, imported: set[str]) -> Iterator[str]:
    """Yields the names that a statement binds or changes, also by `prices.update(…)` or in a loop or a condition."""
    yield from names_bound_by(statement)
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))) if name not in imported:
            yield name
        case ast.If(ast.Compare(ast.Name("__name__"))):
            pass
        case _ if isinstance(statement, _BLOCKS):
            for child in ast.iter_child_nodes(statement):
                for inner in child.body if isinstance(child, ast.ExceptHandler) else [child]:
                    yield from _names_set(inner, imported) if isinstance(inner, ast.stmt) else ()


def _names_read(statement: ast.stmt) -> set[str]:
    if not isinstance(statement, Function):
        return _names_in([statement])
    defaults = [each for _, _, each in parameters_of(statement) if each and not is_field_call(each)]
    return (_names_in([*statement.body]) - _local_names(statement)) | _names_in([*defaults])


def _names_in(nodes: list[ast.AST]) -> set[str]:
    return {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}


def _local_names(function: Function) -> set[str]:
    names = {name for name, _, _ in parameters_of(function)}
    unread: list[ast.AST] = [*function.body]
    while unread:
        node = unread.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        if not isinstance(node, _SCOPES):
            unread += ast.iter_child_nodes(node)
    return names - {
        name for node in ast.walk(function) if isinstance(node, ast.Global) for name in node.names
    }
