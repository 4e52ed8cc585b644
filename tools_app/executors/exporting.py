"""What a kind of tool needs to write itself into an exported program. A user's text enters only as a literal."""

from collections.abc import Callable

from tools_app.schema.strict_json import Json

# Given a tool's name and what it needs, the environment variable that the program reads it from.
VariableFor = Callable[[str, str], str]

PARTS = "tools_app.formats.sessions.program.parts"


def literal(value: Json, indent: int = 0) -> str:
    """A value as a Python literal: on one line if it fits, and otherwise a member a line."""
    text = repr(value)
    if len(text) + indent <= 88 or not isinstance(value, dict | list):
        return text
    pad = " " * (indent + 4)
    if isinstance(value, list):
        return "[\n" + "".join(f"{pad}{literal(item, indent + 4)},\n" for item in value) + f"{pad[4:]}]"
    return (
        "{\n"
        + "".join(f"{pad}{key!r}: {literal(item, indent + 4)},\n" for key, item in value.items())
        + f"{pad[4:]}}}"
    )


def from_environment(variable: str) -> str:
    return f"from_environment({variable!r})"
