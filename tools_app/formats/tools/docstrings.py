"""A docstring in Google's, NumPy's or Sphinx's style: what the function does, and what each parameter is.

docstring-parser reads the parameters' entries. Given a whole docstring, it would drop the text after a section or add
it to the last entry, so it gets one entry at a time, and all other lines stay in the description.
"""

import re
from collections.abc import Collection
from contextlib import suppress

from docstring_parser import DocstringStyle, ParseError, parse

_HEADING = re.compile(r"(Args|Arguments|Parameters|Params):?", re.IGNORECASE)
_UNDERLINE = re.compile(r"-{3,}")
_SPHINX_FIELD = re.compile(r"\A:(return|yield|raise)s?( [\w., ]{1,100})?:")
_OPENINGS = {
    DocstringStyle.GOOGLE: "\nArgs:\n    ",
    DocstringStyle.NUMPYDOC: "\nParameters\n----------\n",
    DocstringStyle.REST: "\n",
}
# The library's patterns take cubic time on a long line with many brackets.
_SAFE_TO_PARSE = re.compile(r"(?:[^:(]{0,80}\(){0,2}[^:(]{0,80}(?::.{0,2000})?")


def read(docstring: str, parameters: Collection[str]) -> tuple[str, dict[str, str]]:
    """The docstring without its parameters' entries, and each parameter's description."""
    prose: list[str] = []
    described: dict[str, list[str]] = {}
    entry: list[str] | None = None
    style, entry_indent, follows_blank = DocstringStyle.REST, 0, False
    lines = docstring.splitlines()
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        text, indent = " ".join(line.split()), len(line) - len(line.lstrip())
        is_underlined = bool(_UNDERLINE.fullmatch(following.strip()))
        if not text:
            prose.append("")
        elif entry is not None and indent > entry_indent:
            entry.append(text)
        elif _HEADING.fullmatch(text):
            style = DocstringStyle.NUMPYDOC if is_underlined else DocstringStyle.GOOGLE
            entry, entry_indent = None, indent
        elif text.startswith((":type ", ":rtype:")) or (
            style is DocstringStyle.NUMPYDOC and _UNDERLINE.fullmatch(text)
        ):
            pass
        elif not is_underlined and (found := _entry(text, style, parameters)):
            entry, entry_indent = [found[1]], indent
            described |= dict.fromkeys(found[0], entry)
        elif entry is not None and not follows_blank and text[0].islower():
            entry.append(text)  # Wrapped without an indent.
        else:
            is_in_section = style is DocstringStyle.GOOGLE and indent > 0
            prose.append(_in_plain_words(text if is_in_section else line.rstrip()))
            entry, style = None, style if is_in_section else DocstringStyle.REST
        follows_blank = not text
    description = re.sub(r"\n{3,}", "\n\n", "\n".join(prose)).strip()
    return description, {name: " ".join(filter(None, parts)) for name, parts in described.items()}


def _in_plain_words(line: str) -> str:
    """Turns Sphinx's `:returns:` into `Returns:`, and likewise `:yields:` and `:raises KeyError:`."""
    return _SPHINX_FIELD.sub(lambda field: f"{field[1].title()}s{field[2] or ''}:", line)


def _entry(text: str, style: DocstringStyle, parameters: Collection[str]) -> tuple[list[str], str] | None:
    """The names and the description on an entry's first line. None for other lines, such as `Note: be brief`."""
    style = DocstringStyle.REST if text.startswith(":") else style
    with suppress(ParseError):
        if _SAFE_TO_PARSE.fullmatch(text):
            for entry in parse(_OPENINGS[style] + text, style).params:
                names = [name.strip("-*` ") for name in entry.arg_name.split(",")]
                if all(name in parameters or (name.isidentifier() and name.islower()) for name in names):
                    return names, entry.description or ""
    return None
