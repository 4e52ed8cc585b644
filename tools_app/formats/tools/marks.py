"""What agent frameworks add to a function: a decorator that makes it a tool, and a parameter for their context."""

import ast
import re

from tools_app.formats.text.python_literals import Literals
from tools_app.formats.tools.annotations import Function, parameters_of
from tools_app.formats.tools.candidate import Candidate
from tools_app.schema.strict_json import BadJson

_TOOL = re.compile(r"(?<!func)(?<!iter)tool", re.IGNORECASE)
# Each framework's word for a field of ours, and the type that its value must have.
_OPTIONS = {
    **dict.fromkeys(("name", "name_override", "name_or_callable"), ("name", str)),
    **dict.fromkeys(("description", "description_override"), ("description", str)),
    **dict.fromkeys(("strict", "strict_mode"), ("strict", bool)),
    **dict.fromkeys(("needs_approval", "requires_approval"), ("confirm", bool)),
}
_CONTEXT_TYPES = {
    "Context",
    "RunContext",
    "RunContextWrapper",
    "ToolContext",
    "ToolRuntime",
    "RunnableConfig",
}
_CONTEXT_NAMES = {"ctx", "_ctx", "tool_context", "run_context"}
_PLAIN_TYPES = {"str", "int", "float", "bool", "list", "Literal"}


def tool_mark(function: Function) -> ast.expr | None:
    return next((mark for mark in function.decorator_list if _TOOL.search(_callee(mark))), None)


def apply(candidate: Candidate, function: Function, literals: Literals) -> None:
    """Take what the decorators say about the tool, and note what is left out."""
    mark = tool_mark(function)
    for other in function.decorator_list:
        if other is not mark:
            candidate.note(f"The decorator @{_callee(other)[:100]} was left out.")
    if not isinstance(mark, ast.Call):
        return
    for option, node in [
        *(("name", each) for each in mark.args[:1]),
        *((each.arg, each.value) for each in mark.keywords),
    ]:
        field, wanted = _OPTIONS.get(option or "", ("", type(None)))
        try:
            value = literals.value(node)
        except BadJson:
            value = None
        if not (field and isinstance(value, wanted)):
            candidate.note(f"The decorator’s {option or '**options'} was left out.")
        elif field == "name":
            candidate.name = str(value) or candidate.name
        else:
            candidate.fields[field] = value


def context_parameters(function: Function, own_classes: set[str]) -> list[str]:
    """The names of the parameters that a framework fills in. A class of the file's own called Context is just data."""
    names = []
    for name, annotation, _ in parameters_of(function):
        written = ast.unparse(annotation) if annotation else ""
        words = re.findall(r"\w+", re.sub(r"\w+\.|\b(Optional|Annotated|Union)\[", "", written))
        outermost = words[0] if words else ""
        is_injected = "Annotated[" in written and re.search(r"\bInjected[A-Z]", written)
        is_named = name in _CONTEXT_NAMES and outermost not in _PLAIN_TYPES
        if is_injected or is_named or outermost in _CONTEXT_TYPES - own_classes:
            names.append(name)
    return names


def _callee(mark: ast.expr) -> str:
    return ast.unparse(mark.func if isinstance(mark, ast.Call) else mark)
