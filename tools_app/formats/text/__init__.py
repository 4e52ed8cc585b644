"""A file or a paste, read as data: JSON, JSON Lines, YAML or Python literals. Nothing in it is run."""

import ast
import json
import re
import textwrap

from tools_app.formats.text import json_lines, python_literals, yaml_values
from tools_app.formats.versions import wrapping_of
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import BadJson, Json

_FENCE = re.compile(r"^[ \t]*```[\w+-]*[ \t]*$", re.MULTILINE)
_FIRST_LINE_OF_CONTENT = re.compile(r"^[ \t]*([^\s#].*)", re.MULTILINE)
_PYTHON_STATEMENT = re.compile(
    r"""(async +)?def +\w+|class +\w+|import +\w|from +[\w.]+ +import|@\w|r?"{3}|'{3}|\("""
    r"|[\w.]+ *=|\w+ *: *[\w.\[\], |]{1,200}= *[\[{(]|[\w.]+\("
)
_FUNCTION = re.compile(r"^[ \t]*+(async +)?def +\w+ *[(\[]", re.MULTILINE)
_BETWEEN_BLOCKS = re.compile(r"^(```[\w+-]*[ \t]*|//.*)$", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^[ \t]*//.*", re.MULTILINE)
_BARE_FIRST_KEY = re.compile(r"[\[{\s]*+[A-Za-z_$][\w$]*+ *+:")


def decoded(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content[: error.start].count(b"\n") + 1
        raise Refusal(f"Line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def read(source: bytes | str, is_lenient: bool = False) -> Json:
    """Parses a file or a paste in whichever of these formats it is, or raises a Refusal.

    With `is_lenient`, an item of a Python list that is code becomes `Unreadable`, and spares the others.
    """
    text = tidied(source)
    try:
        return _value(text, is_lenient)
    except BadJson as fault:
        hint = " It holds curly quotes, which must be straight ones." if re.search("[{,]\\s*“", text) else ""
        raise Refusal(f"This cannot be read: {fault}.{hint}") from None


def tidied(source: bytes | str) -> str:
    """The decoded text, without the code fence and indent of a copy from a page. Every line keeps its number."""
    text = re.sub(r"\r\n?", "\n", source if isinstance(source, str) else decoded(source)).removeprefix(
        "\ufeff"
    )
    if not text.strip():
        raise Refusal("There is nothing to read: it is empty.")
    if opening := _FENCE.match(text.lstrip()):
        start = text.index(opening[0])
        closing = [*_FENCE.finditer(text, start + opening.end())][-1:]
        text = text[:start] + text[start + opening.end() : closing[0].start() if closing else None]
    return textwrap.dedent(text)


def is_python(text: str) -> bool:
    first = _FIRST_LINE_OF_CONTENT.search(text)
    return bool(first and _PYTHON_STATEMENT.match(first[1]))


def json_and_code(text: str) -> tuple[Json, str]:
    """Splits Python that defines a function from any JSON that was pasted before or after it.

    The code keeps its lines' numbers. It is empty if the text is not such Python.
    """
    bare = _BETWEEN_BLOCKS.sub("", text)
    if not (_FUNCTION.search(text) and (is_python(bare) or bare.lstrip().startswith(("{", "[")))):
        return None, ""
    try:
        module = python_literals.parse(text)
    except BadJson as fault:
        if bare == text:
            raise Refusal(f"This cannot be read: {fault}.") from None
        return json_and_code(bare)
    lines, values = text.split("\n"), []
    for statement in module.body:
        span = slice(statement.lineno - 1, statement.end_lineno)
        is_literal = isinstance(statement, ast.Expr) and not isinstance(statement.value, ast.ListComp)
        if is_literal and lines[span.start].startswith(("{", "[")):
            values.append(_data_in(lines[span], statement.lineno))
            lines[span] = [""] * len(lines[span])
    return values[0] if len(values) == 1 else values, "\n".join(lines)


def _data_in(lines: list[str], first_line: int) -> Json:
    try:
        return _value("\n".join(lines), is_lenient=True)
    except BadJson as fault:
        raise Refusal(f"The data that starts at line {first_line} cannot be read. In it, {fault}.") from None


def _value(text: str, is_lenient: bool) -> Json:
    if (uncommented := _COMMENT_LINE.sub("", text)).lstrip().startswith(("{", "[")):
        text = uncommented
    if is_python(text):
        return python_literals.read(text, is_lenient=is_lenient)
    first = _FIRST_LINE_OF_CONTENT.search(text)
    if not first or first[1][0] not in "[{" or _BARE_FIRST_KEY.match(text, first.start()):
        return yaml_values.read(text, -wrapping_of(text))
    try:
        return json_lines.read(text, -wrapping_of(text))
    except BadJson as as_json:
        first_quote = re.search("[\"']", text)
        is_python_style = bool(first_quote and first_quote[0] == "'")
        try:
            return python_literals.read(text, is_bare=True, is_lenient=is_lenient and is_python_style)
        except BadJson:
            if is_python_style:
                raise
            raise as_json from None
