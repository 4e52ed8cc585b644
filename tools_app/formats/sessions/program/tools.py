"""Each tool as a Python function, under a name that clashes with nothing else in the program."""

import ast
import builtins
import keyword
import re
import textwrap
from collections import Counter

from tools_app.executors.checks import implementation_of
from tools_app.executors.python import Python, function_name
from tools_app.formats.sessions.program.variables import Variables
from tools_app.formats.text import python_literals
from tools_app.formats.tools.annotations import names_bound_by
from tools_app.loop.setup import ToolSpec
from tools_app.schema.strict_json import BadJson


class Functions:
    def __init__(self, tools: list[ToolSpec], reserved: set[str], variables: Variables) -> None:
        self.variable_for = variables.for_tool
        self.taken = reserved | set(dir(builtins)) | set(keyword.kwlist)
        self.names: dict[str, str] = {}
        modules = {tool.name: _module_of(tool) for tool in tools}
        bound = Counter(name for module in modules.values() if module for name in _own_names(module))
        self.clashing = {name for name, count in bound.items() if count > 1} | self.taken
        # `import datetime` and `from datetime import datetime` cannot share a scope.
        self.clashing |= {name for module in modules.values() if module for name in _imported(module)}
        self.taken |= {name for name in bound if name not in map(function_name, modules)}
        for tool in tools:
            name = re.sub(r"\W|^(?=\d)", "_", tool.name, flags=re.ASCII) or "tool"
            while name in self.taken:
                name += "_tool"
            self.taken.add(name)
            self.names[tool.name] = name
        self.code = [self._code(tool, modules[tool.name]) for tool in tools]

    def _code(self, tool: ToolSpec, module: ast.Module | None) -> str:
        name, how = self.names[tool.name], implementation_of(tool)
        if module and isinstance(how, Python):
            if (
                name == function_name(tool.name)
                and not _own_names(module) & self.clashing
                and not any(map(_is_future, module.body))
            ):
                return how.source.strip()
            return _enclosed(module, function_name(tool.name), name)
        return f"def {name}(**arguments):\n{textwrap.indent(how.exported(tool, self.variable_for), '    ')}"


def _module_of(tool: ToolSpec) -> ast.Module | None:
    how = implementation_of(tool)
    try:
        module = python_literals.parse(how.source) if isinstance(how, Python) else None
    except BadJson:
        return None  # Masking a value can break the code that held it.
    return module if module and function_name(tool.name) in _own_names(module) else None


def _own_names(module: ast.Module) -> set[str]:
    """The names that a tool's source binds, except by plain imports, which mean the same to all and never clash."""
    return {name for each in module.body if not _is_plain_import(each) for name in names_bound_by(each)}


def _imported(module: ast.Module) -> set[str]:
    return {name for each in filter(_is_plain_import, module.body) for name in names_bound_by(each)}


def _is_plain_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import) and not any(alias.asname for alias in statement.names)


def _is_future(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


def _enclosed(module: ast.Module, inner: str, name: str) -> str:
    """A tool's source wrapped in a scope of its own, as in the sandbox, for when its names are also used elsewhere."""
    [scope] = ast.parse(f"def load_{name}():\n    return {inner}").body
    assert isinstance(scope, ast.FunctionDef)
    scope.body[:0] = [statement for statement in module.body if not _is_future(statement)]
    code = re.sub(r"(?m)^( {8,})global ", r"\1nonlocal ", ast.unparse(scope))
    return f"{code}\n\n\ndef {name}(**arguments):\n    return load_{name}()(**arguments)"
