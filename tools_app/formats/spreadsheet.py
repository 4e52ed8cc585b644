"""Rows as CSV whose cells a spreadsheet keeps as text."""

import csv
import io
from collections.abc import Iterable, Sequence

# A spreadsheet takes these for the start of a formula, also after white space and in their wide forms.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def write(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    # Without the mark, Excel reads the file in the local code page.
    out = io.StringIO()
    out.write("\ufeff")
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(header)
    writer.writerows([_as_text(str(cell)) for cell in row] for row in rows)
    return out.getvalue()


def _as_text(cell: str) -> str:
    is_formula = cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r", "\n"))
    loses_digits = cell.isdecimal() and (len(cell) > 11 or (cell.startswith("0") and len(cell) > 1))
    return f"'{cell}" if is_formula or loses_digits else cell
