"""A file as a row of records, each of which can be named if it is at fault."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple

from tools_app.formats import text
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json

_LINE = re.compile(r"^.*", re.MULTILINE)
_WHOLE_VALUE = re.compile(r"[\[{].*[\]}],?\s*")
_LINES_TO_TELL_BY = 20


class Record(NamedTuple):
    # Such as "Line 7". Empty if it is the whole file.
    place: str
    value: Json


WHOLE_FILE = Record("", None)

# Told of a record that cannot be read. It may raise, to refuse the whole file.
OnFault = Callable[[Record, Refusal], None]


def of_value(data: Json) -> list[Record]:
    if not isinstance(data, list):
        return [Record("", data)]
    return [Record(f"Item {number}", item) for number, item in enumerate(data, 1)]


def of_file(source: bytes | str, on_fault: OnFault) -> Iterator[Record]:
    """A file's records: its lines, the items of its list, or its one value.

    Lines are read one at a time, so a broken one spares the rest and a long file is never parsed whole.
    """
    content = text.tidied(source)
    opening = list(islice((line for _, line in _lines(content)), _LINES_TO_TELL_BY))
    whole = sum(bool(_WHOLE_VALUE.fullmatch(line)) for line in opening)
    if len(opening) < 2 or 2 * whole < len(opening) or opening[0].rstrip().endswith(("[", "{")):
        return iter(of_value(text.read(content)))
    try:
        text.read(opening[0])
    except Refusal:
        with suppress(Refusal):  # One value may only look like lines, by the way that it is wrapped.
            return iter(of_value(text.read(content)))
    return _each_line(content, on_fault)


@contextmanager
def reported(record: Record, on_fault: OnFault) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        on_fault(record, refusal)


def _each_line(content: str, on_fault: OnFault) -> Iterator[Record]:
    for number, line in _lines(content):
        try:
            if not line.lstrip().startswith(("{", "[")):
                raise Refusal("It does not start with { or [, so its start may have been cut off.")
            yield Record(f"Line {number}", text.read(line))
        except Refusal as refusal:
            message = re.sub(r"\bline 1\b", f"line {number}", refusal.message)
            on_fault(Record(f"Line {number}", None), Refusal(message))


def _lines(content: str) -> Iterator[tuple[int, str]]:
    numbered = enumerate((found[0] for found in _LINE.finditer(content)), 1)
    return ((number, line) for number, line in numbered if line.strip() and not line.startswith(("#", "//")))
