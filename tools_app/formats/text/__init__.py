"""A file or a paste, read as data: JSON, JSON Lines, YAML or Python literals. Nothing in it is run."""

import json
import re
import textwrap

from tools_app.formats.text import json_lines, python_literals, yaml_values
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import BadJson, Json

_FENCE = re.compile(r"^[ \t]*```[\w+-]*[ \t]*$", re.MULTILINE)
_FIRST_LINE_OF_CONTENT = re.compile(r"^[ \t]*([^\s#].*)", re.MULTILINE)
_PYTHON_STATEMENT = re.compile(
    r"""(async +)?def +\w+|class +\w+|import +\w|from +[\w.]+ +import|@\w|r?"{3}|'{3}|\("""
    r"|[\w.]+ *=|\w+ *: *[\w.\[\], |]{1,200}= *[\[{(]|[\w.]+\("
)
_COMMENT_LINE = re.compile(r"^[ \t]*//.*", re.MULTILINE)
_BARE_FIRST_KEY = re.compile(r"[\[{\s]*+[A-Za-z_$][\w$]*+ *+:")


def decoded(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content[: error.start].count(b"\n") + 1
        raise Refusal(f"Line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def read(source: bytes | str) -> Json:
    text = tidied(source)
    try:
        return _value(text)
    except BadJson as fault:
        hint = " It holds curly quotes, which must be straight ones." if re.search("[{,]\\s*“", text) else ""
        raise Refusal(f"This cannot be read: {fault}.{hint}") from None


def tidied(source: bytes | str) -> str:
    """Without the fence and indent that come with a copy from a page. Every line keeps its number."""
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


def _value(text: str) -> Json:
    if (uncommented := _COMMENT_LINE.sub("", text)).lstrip().startswith(("{", "[")):
        text = uncommented
    if is_python(text):
        return python_literals.read(text)
    first = _FIRST_LINE_OF_CONTENT.search(text)
    if not first or first[1][0] not in "[{" or _BARE_FIRST_KEY.match(text, first.start()):
        return yaml_values.read(text)
    try:
        return json_lines.read(text)
    except BadJson as as_json:
        try:
            return python_literals.read(text, is_bare=True)
        except BadJson:
            first_quote = re.search("[\"']", text)
            if first_quote and first_quote[0] == "'":
                raise
            raise as_json from None
