"""A docstring in Google's, NumPy's or Sphinx's style: what the function does, and what each parameter is."""

import re

_HEADING = re.compile(
    r"(Args|Arguments|Parameters|Params|Returns?|Yields?|Raises|Examples?):?", re.IGNORECASE
)
_SPHINX = re.compile(r":param +(?:[^:]* )?(\w+):(.*)")
_GOOGLE = re.compile(r"(?:- *)?(\w+) *(?:\([^)]*\))? *:(.*)")
_NUMPY = re.compile(r"(\w+)(?: *:.*)?()")


def read(docstring: str) -> tuple[str, dict[str, str]]:
    summary: list[str] = []
    described: dict[str, list[str]] = {}
    current, entry, entry_indent = summary, None, None
    for line in docstring.splitlines():
        text, indent = line.strip(), len(line) - len(line.lstrip())
        # With runs of spaces, these patterns would take quadratic time.
        words = " ".join(text.split())
        found = _SPHINX.fullmatch(words)
        if text and set(text) == {"-"}:
            entry = entry and _NUMPY
        elif heading := _HEADING.fullmatch(text):
            current, entry_indent = [], None
            entry = _GOOGLE if heading[1][0] in "AaPp" else None
        elif found or (entry and entry_indent in (None, indent) and (found := entry.fullmatch(words))):
            current, entry_indent = described.setdefault(found[1], [found[2].strip()]), indent
        elif re.match(r":\w|Returns?:", text):
            current = []
        else:
            current.append(text)
    return "\n".join(summary).strip(), {
        name: " ".join(filter(None, parts)) for name, parts in described.items()
    }
