"""The values that cannot be held against an answer: examples, estimates, and what it was given in another form."""

import re
from collections.abc import Callable, Iterable
from itertools import islice

TEXTS_READ = 40
CHARS_READ = 20_000
MOST_MATCHES = 100

_NO_CLAIM = re.compile(
    r"""```.*?(?:```|\Z) | `[^`\n]{1,200}`
    |\b(?:UTF|SHA|ISO|RFC|HTTP|AES|TLS|IPv|OAuth|PEP|COVID|GPT|base|int|float)[- ]?\d+\b
    # A model counts lines by itself, and turns durations and sizes from one unit into another.
    |(?<=\w)\.[a-z]{1,5}(?<!\.com)(?<!\.org)(?<!\.net)(?::|\#L)\d{1,5}(?:[-–:]L?\d{1,5})?\b
    |\b(?i:lines?|rows?|steps?)[ ]\d{1,5}(?:[-–]\d{1,5})?\b
    |(?<![\w.,-])\d[\d.,–-]{0,12}[ -]?
        (?:[KMG]i?B|ms|s|lines?|(?:business[ ])?days?|(?:second|minute|hour|week|month|year)s?)\b
    |\d[\d.]{0,9}[万亿]|\b\d\d?(?::\d\d)?[ ]?(?i:[ap]m)\b(?=[^.!\n]{0,40}\?)
    |(?:\b(?i:e\.g\.|for[ ]example|such[ ]as|something[ ]like|approximately|roughly|typically)|~|≈)[^\n]{0,40}""",
    re.DOTALL | re.VERBOSE,
)
_GROUPED = re.compile(r"(?<![\w.,])(?:[A-Z]{2}|\(|\+)?\d{1,4}\)?(?:[ .-]\(?\d{2,4}\)?){2,8}(?!\w)")
_ENDING = re.compile(
    r"(?:end(?:ing|s) (?:in|with)|last (?:four|4)(?: digits)?(?: are|:)?|[*•x]{2})[ *]{0,4}(\d{3,4})\b"
)
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])\d{1,3}(?:\.\d{3})+(?:,\d\d?)?(?![\d])")
_COUNT = re.compile(r"(?<![\d.,$€£])(\d{1,4}) (?:of\b|(?:[a-z-]+ ){0,2}[a-z]{3,}s\b)")
_MOMENT = re.compile(
    r"\b\d\d?:\d\d\b|\b\d{4}-\d\d-\d\d"
    r"|\b(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)[a-z]*\.? \d\d?\w*(?:, \d{4})?"
)
_UTC_OR_UNIX_TIME = re.compile(
    r"\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|\+00:?00| UTC)|(?<![\d.\"])1[5-9]\d{8}(?:\d{3})?\b"
)


def claims_in(answer: str) -> str:
    """The answer without its code, examples and estimates."""
    return _NO_CLAIM.sub(" ", answer)


def without_restated(answer: str, given: Iterable[str]) -> str:
    """The answer without the values that restate something in `given`, which has the latest text first."""
    source = "\n".join(text[:CHARS_READ] for text in islice(given, TEXTS_READ))
    # An answer may count some of a list's items, such as the open ones, or of a text's lines.
    most_items = max(source.count("\n") + 1, *(line.count("},") + 1 for line in source.split("\n")))
    tests: dict[re.Pattern[str], Callable[[re.Match[str]], object]] = {
        _GROUPED: lambda found: re.sub(r"\W", "", found[0]) in source,
        _ENDING: lambda found: re.search(rf"\d{found[1]}(?!\d)", source),
        _DECIMAL_COMMA: lambda found: f"{float(found[0].replace('.', '').replace(',', '.')):.15g}" in source,
        _COUNT: lambda found: int(found[1]) <= most_items and "degrees" not in found[0],
    }
    for pattern, is_restated in tests.items():
        answer = _without(pattern, is_restated, answer)
    # Such a time is told in the reader's zone, which the log does not have.
    return _MOMENT.sub(" ", answer) if _MOMENT.search(answer) and _UTC_OR_UNIX_TIME.search(source) else answer


def _without(pattern: re.Pattern[str], is_restated: Callable[[re.Match[str]], object], text: str) -> str:
    return pattern.sub(lambda found: " " if is_restated(found) else found[0], text, MOST_MATCHES)
