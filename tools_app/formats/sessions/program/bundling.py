"""Copies definitions out of our own modules, with all that they use, into the text of one file.

An exported program thus runs the same gates as the playground, and refuses the same calls. The copies share one
namespace, where `module.name` is `name`, so two of them cannot have the same name.
"""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from tools_app.formats.tools.annotations import names_bound_by

_PACKAGE = "tools_app"
_ROOT = Path(__file__).parents[4]

# A module, and a name at its top level.
Place = tuple[str, str]


class _Module:
    """One of our modules, parsed and never imported: some patch a library or need an SDK that the server lacks."""

    def __init__(self, name: str) -> None:
        source = _file_of(name).read_text(encoding="utf-8")
        tree = ast.parse(source)
        self.lines = source.split("\n")
        self.outside_imports: dict[str, str] = {}
        self.own_imports: dict[str, Place] = {}
        self.own_modules: dict[str, str] = {}
        self.statements: list[ast.stmt] = []
        self._read(tree.body)

    def _read(self, body: list[ast.stmt]) -> None:
        for statement in body:
            match statement:
                case ast.Import(aliases):
                    for alias in aliases:
                        self.outside_imports[_name_of(alias)] = f"import {ast.unparse(alias)}"
                case ast.ImportFrom(str(origin), aliases):
                    for alias in aliases:
                        self._read_import(origin, alias)
                case ast.If(ast.Name("TYPE_CHECKING"), imports):
                    self._read(imports)
                case ast.Expr(ast.Constant()) | ast.If(ast.Compare(ast.Name("__name__"))):
                    pass
                case _:
                    self.statements.append(statement)

    def _read_import(self, origin: str, alias: ast.alias) -> None:
        if origin.partition(".")[0] != _PACKAGE:
            self.outside_imports[_name_of(alias)] = f"from {origin} import {ast.unparse(alias)}"
        elif alias.name.islower() and _file_of(f"{origin}.{alias.name}").exists():
            self.own_modules[_name_of(alias)] = f"{origin}.{alias.name}"
        else:
            self.own_imports[_name_of(alias)] = (origin, alias.name)

    def text_of(self, statement: ast.stmt) -> str:
        """A statement's source with the decorators and comments above it, and `module.name` shortened to `name`."""
        start = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])]) - 1
        while self.lines[start - 1].startswith("#"):
            start -= 1
        text = "\n".join(self.lines[start : statement.end_lineno])
        for module, name in self.qualified_in(statement):
            text = re.sub(rf"(?<![\w.]){module}\.{name}\b", name, text)
        return text

    def qualified_in(self, statement: ast.stmt) -> Iterator[tuple[str, str]]:
        for node in ast.walk(statement):
            match node:
                case ast.Attribute(ast.Name(module), name) if module in self.own_modules:
                    yield module, name


class Bundle:
    def __init__(self, wanted: Iterable[Place], given: str) -> None:
        """Gathers the `wanted` definitions and all that they use. The caller defines the names of module `given`."""
        self._given = given
        self._imports: dict[str, str] = {}
        self._taken: dict[str, set[ast.stmt]] = {}
        self._homes: dict[str, str] = {}
        self._uses: dict[str, dict[str, None]] = {}
        roots = list(wanted)
        for module, name in roots:
            self._take(module, name)
        ordered: dict[str, None] = {}
        for module, _ in roots:
            self._order(module, ordered)
        self.code = "\n\n\n".join(self._section(module) for module in ordered if self._taken.get(module))

    @property
    def names(self) -> set[str]:
        return {*self._homes, *self._imports}

    @property
    def libraries(self) -> set[str]:
        """The top-level modules that it imports from outside the standard library."""
        return set(map(_library_of, self._imports.values())) - sys.stdlib_module_names

    def imports(self, *more: str) -> str:
        """The bundle's import lines, and any `more`: those of the standard library first, then the others."""
        members: dict[str, list[str]] = {}
        for line in sorted({*self._imports.values(), *more}):
            head, _, member = line.rpartition(" import ")
            members.setdefault(head or line, []).extend([member] if head else [])
        lines = [f"{head} import {', '.join(names)}" if names else head for head, names in members.items()]
        lines.sort(key=lambda line: line.startswith("from"))
        standard = [line for line in lines if _library_of(line) in sys.stdlib_module_names]
        return "\n".join([*standard, "", *(line for line in lines if line not in standard)])

    def _take(self, home: str, name: str) -> None:
        if home == self._given:
            return
        module = _module(home)
        if name in module.outside_imports:
            self._imports[name] = module.outside_imports[name]
        elif name in module.own_imports:
            self._take_from(home, *module.own_imports[name])
        elif defining := [each for each in module.statements if name in _defined_by(each)]:
            if self._homes.setdefault(name, home) != home:
                raise NameError(f"{home} and {self._homes[name]} both define {name}")
            # A statement that defines nothing is there for its effect, on which the rest may rely.
            effects = [each for each in module.statements if not _defined_by(each)]
            for statement in [*defining, *effects]:
                self._take_statement(home, statement)

    def _take_statement(self, home: str, statement: ast.stmt) -> None:
        taken, module = self._taken.setdefault(home, set()), _module(home)
        if statement in taken:
            return
        taken.add(statement)
        used = dict.fromkeys(node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
        for alias, name in module.qualified_in(statement):
            if name in used and module.own_imports.get(name) != (module.own_modules[alias], name):
                raise NameError(f"{home} uses both {alias}.{name} and another {name}")
            self._take_from(home, module.own_modules[alias], name)
        for name in used:
            self._take(home, name)

    def _take_from(self, user: str, home: str, name: str) -> None:
        self._uses.setdefault(user, {})[home] = None
        self._take(home, name)

    def _order(self, module: str, ordered: dict[str, None]) -> None:
        for used in self._uses.get(module, {}):
            if used not in ordered:
                self._order(used, ordered)
        ordered[module] = None

    def _section(self, home: str) -> str:
        module = _module(home)
        text, was_block = f"# --- From {home}", False
        for index, statement in enumerate(each for each in module.statements if each in self._taken[home]):
            is_block = isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
            text += ("\n\n\n" if is_block or was_block else "\n" if index else "\n\n") + module.text_of(
                statement
            )
            was_block = is_block
        return text


@cache
def _module(name: str) -> _Module:
    return _Module(name)


def _file_of(module: str) -> Path:
    path = _ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _name_of(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _library_of(import_line: str) -> str:
    return import_line.split()[1].partition(".")[0]


def _defined_by(statement: ast.stmt) -> list[str]:
    """The names that a statement defines. Setting an item or an attribute defines nothing."""
    match statement:
        case ast.Assign([ast.Subscript() | ast.Attribute()]):
            return []
    return names_bound_by(statement)
