"""Many cases at once: a message on each line, or a spreadsheet whose first row names its columns."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tools_app import limits
from tools_app.formats import text
from tools_app.loop.judging import read_arguments
from tools_app.loop.values import parse
from tools_app.refusal import Refusal, TooLarge
from tools_app.schema.strict_json import BadJson, JsonObject
from tools_app.trials.plans.cases import Case

MOST_TITLE_ROWS = 10

_DELIMITERS = ",;\t"
_ALIASES = {
    **dict.fromkeys(("messages", "prompt", "input", "question", "user_message"), "message"),
    **dict.fromkeys(("tool", "expected_tool"), "calls"),
}
# For each column that makes a check, the field that its cell fills.
_CHECK_FIELDS = {
    "calls": "tool",
    "never_calls": "tool",
    "in_order": "tools",
    "answer_contains": "text",
    "answer_not_contains": "text",
    "answer_matches": "pattern",
    "max_rounds": "rounds",
    "no_problems": "codes",
}
COLUMNS = ("message", *_CHECK_FIELDS, "arguments", "confirmations")
_YES, _NO = ("yes", "true", "x", "1", "any"), ("no", "false", "0")
_NEEDS_A_HEADER = "Put a first row over the columns, with “message” over the messages."

# A row's number as a spreadsheet shows it, and its cells under their columns.
Row = tuple[int, list[tuple[str, str]]]


@dataclass(frozen=True)
class CaseList:
    cases: list[Case]
    ignored_columns: list[str]


async def read(source: bytes | str, shared: dict[str, Any], is_csv: bool = False) -> CaseList:
    """Reads cases from lines or a table. `shared` has fields for every case; a row's checks are added to its."""
    content = source if isinstance(source, str) else _decoded(source)
    content = text.tidied(content) if content.strip("\ufeff \t\r\n") else ""
    try:
        header, rows = _table(content) or (["message"], _lines(content, is_csv))
        cases: list[Case] = []
        for number, cells in rows:
            if len(cases) == limits.CASES_PER_TRIAL:
                raise TooLarge(f"A trial has at most {limits.CASES_PER_TRIAL} cases, so none was added.")
            try:
                cases.append(await _case(cells, shared))
            except Refusal as refusal:
                raise Refusal(f"Row {number}: {_by_its_column(refusal.message)}") from None
    except csv.Error as fault:
        raise Refusal(
            f"This cannot be read as CSV: {fault}. Look for a quotation mark that is not closed."
        ) from None
    if not cases:
        raise Refusal("There is no message in this.")
    return CaseList(cases, [name.strip() for name in header if name.strip() and _column(name) not in COLUMNS])


def _by_its_column(message: str) -> str:
    return re.sub(r"^checks\.\d+\.(\w+)\.\w+", r"\1", message)


def _decoded(source: bytes) -> str:
    if source.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise Refusal("This is a spreadsheet’s own format. Save it as CSV, or copy its cells and paste them.")
    try:
        return text.decoded(source)
    except Refusal as refusal:
        raise Refusal(
            f"{refusal.message} In Excel, that is “CSV UTF-8”. Or copy the cells and paste them."
        ) from None


def _table(content: str) -> tuple[list[str], Iterator[Row]] | None:
    """Parses the text as a table, and returns its header and its rows. None if no row names the columns."""
    declared = re.match(r'\s*"?sep=(.)"?\n', content)
    body = content[declared.end() :] if declared else content
    body = _without_titles(body)
    first = next((line for line in body.split("\n") if line.strip(_DELIMITERS + " ")), "")
    headers = {
        each: next(csv.reader([first], delimiter=each, skipinitialspace=True), [])
        for each in (declared[1] if declared else _DELIMITERS)
    }
    delimiter = max(headers, key=lambda each: sum(_column(name) in COLUMNS for name in headers[each]))
    columns = list(map(_column, headers[delimiter]))
    # Such as "Question, what time is it?"
    is_a_sentence = re.fullmatch(r"\w+, [^,]+ [^,]+[.?!]", first.strip())
    if "message" not in columns or is_a_sentence:
        if len(columns) > 1 and set(columns) & set(_CHECK_FIELDS):
            raise Refusal("No column is named “message”. Give that name to the one with the messages.")
        return None
    if columns.count("message") > 1:
        raise Refusal(
            "Two columns could hold the messages. Name only one of them “message”, “prompt”, “input” or “question”."
        )
    # With one column there is nothing to separate, and a spreadsheet quotes only some commas.
    rows = _rows(body, delimiter if len(columns) > 1 else "\t")
    next(rows)
    return headers[delimiter], (_under(columns, number, cells) for number, cells in rows)


def _without_titles(body: str) -> str:
    """Blanks the lines above a row that is plainly the header. They are not removed, so every row keeps its number."""
    lines = body.split("\n")
    for place, line in enumerate(lines[:MOST_TITLE_ROWS]):
        columns = {_column(name.strip('" ')) for name in re.split(f"[{_DELIMITERS}]", line)}
        if "message" in columns and columns & set(_CHECK_FIELDS):
            return "\n" * place + "\n".join(lines[place:])
    return body


def _lines(content: str, is_csv: bool) -> Iterator[Row]:
    """Yields a row for each message of a text that has no header.

    A spreadsheet quotes a cell with a comma or a line break. Any other quotation marks are the message's own.
    """
    try:
        rows = list(_rows(content, "\t"))
    except csv.Error:
        rows = [(number, [line]) for number, line in enumerate(content.split("\n"), 1) if line.strip()]
    is_a_table = is_csv and any(_is_split_evenly(content, delimiter) for delimiter in ",;")
    for number, cells in rows:
        if is_a_table or len(filled := list(filter(str.strip, cells))) > 1:
            raise Refusal(f"Row {number} has several columns. {_NEEDS_A_HEADER}")
        yield number, [("message", filled[0])]


def _is_split_evenly(content: str, delimiter: str) -> bool:
    widths = {len(cells) for cells in csv.reader(io.StringIO(content), delimiter=delimiter) if cells}
    return len(widths) == 1 and widths != {1}


def _rows(content: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(content), delimiter=delimiter, strict=True, skipinitialspace=True)
    return ((number, cells) for number, cells in enumerate(reader, 1) if any(map(str.strip, cells)))


def _under(columns: list[str], number: int, cells: list[str]) -> Row:
    if any(map(str.strip, cells[len(columns) :])):
        raise Refusal(
            f"Row {number} has more cells than the first. Put quotation marks around a text with a comma."
        )
    return number, list(zip(columns, cells, strict=False))


def _column(name: str) -> str:
    name = re.sub(r"[\s-]+", "_", name.strip().casefold())
    return _ALIASES.get(name, name)


async def _case(cells: list[tuple[str, str]], shared: dict[str, Any]) -> Case:
    filled = [(column, cell.strip()) for column, cell in cells if cell.strip()]
    named = dict(filled)
    if "message" not in named:
        raise Refusal("it has no message.")
    checks = [check for column, cell in filled if column in _CHECK_FIELDS and (check := _check(column, cell))]
    if "arguments" in named:
        _add_arguments(checks, named["arguments"])
    fields = {"message": named["message"], "checks": [*shared.get("checks", []), *checks]}
    case = parse(Case, shared | fields | {"confirmations": named.get("confirmations", "decline").casefold()})
    for own in case.checks[len(case.checks) - len(checks) :]:
        await own.check()
    return case


def _check(column: str, cell: str) -> JsonObject | None:
    field, word = _CHECK_FIELDS[column], cell.casefold()
    if column in ("no_problems", "never_calls") and word in _YES + _NO:
        return {"kind": column} if word in _YES else None
    if column == "calls" and word == "none":
        return {"kind": "never_calls"}
    if field == "tool" and re.search(r"[,;\s]", cell):
        raise Refusal(f"{column} takes the name of one tool. For another, add a second column of that name.")
    return {"kind": column, field: re.findall(r"[^,;\s]+", cell) if field in ("tools", "codes") else cell}


def _add_arguments(checks: list[JsonObject], cell: str) -> None:
    if not (calls := next((check for check in checks if check["kind"] == "calls"), None)):
        raise Refusal("it has arguments, but no tool under “calls”.")
    try:
        calls["arguments"] = read_arguments(cell)
    except BadJson as fault:
        raise Refusal(f"the arguments cannot be read: {fault}.") from None
