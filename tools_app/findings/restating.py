"""Values that an answer was given, and writes in another form: regrouped, shortened, counted or in another unit."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice

TEXTS_READ = 40
CHARS_READ = 20_000
MOST_MATCHES = 100

# They hold digits, and claim nothing about the data.
_NO_CLAIM = re.compile(
    r"```.*?(?:```|\Z)|\b(?:UTF|SHA|ISO|RFC|HTTP|AES|TLS|IPv|OAuth|PEP|COVID|GPT|base|int|float)[- ]?\d+\b"
    # The line in `app.py:118` points to a place, and a model counts lines by itself.
    r"|(?<=\w)\.[a-z]{1,5}(?<!\.com)(?<!\.org)(?<!\.net)(?::|#L)\d{1,5}(?:[-–:]L?\d{1,5})?\b",
    re.DOTALL,
)
_GROUPED = re.compile(r"(?<![\w.,])(?:[A-Z]{2}|\(|\+)?\d{1,4}\)?(?:[ .-]\(?\d{2,4}\)?){2,8}(?!\w)")
_ENDING = re.compile(
    r"(?:end(?:ing|s) (?:in|with)|last (?:four|4)(?: digits)?(?: are|:)?|[*•x]{2})[ *]{0,4}(\d{3,4})\b"
)
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])\d{1,3}(?:\.\d{3})+(?:,\d\d?)?(?![\d])")
_MEASURE = re.compile(r"(?<![\d.,])(\d{1,9}(?:\.\d{1,3})?) ?([KMG]i?B|seconds?|minutes?|hours?|days?)\b")
_COUNT = re.compile(
    r"(?<![\d.,$€£])(\d{1,4}) (?:of\b|(?:[a-z-]+ ){0,2}[a-z]{3,}s\b)|\b(?:line|row)s? (\d{1,5})\b"
)
_ZONED_TIME = re.compile(
    r"\b\d\d?:\d\d ?(?:[AP]M )?\(?(?:[A-Z]{1,3}T\b|Pacific|Eastern|Central|Mountain|local|your time)"
)
_UTC_TIME = re.compile(r"\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|\+00:?00| UTC)")
_UNIX_TIME = re.compile(r"(?<![\d.])(1\d{9})(?:\d{3})?(?!\d)")
_DATE = re.compile(
    r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.? (\d\d?)(?:\w\w)?(?:, (\d{4}))?|(\d{4})-\d\d-(\d\d)"
)
# What a tool's figure is likely to be in: bytes, or seconds and their like.
_FACTORS = {
    "K": (10**3, 2**10),
    "M": (10**6, 2**20),
    "G": (10**9, 2**30),
    "s": (1000,),
    "m": (60, 60_000),
    "h": (60, 3600),
    "d": (24, 86_400),
}


def without_code(answer: str) -> str:
    return _NO_CLAIM.sub(" ", answer)


def without_restated(answer: str, given: Iterable[str]) -> str:
    """The answer without the values that restate something in `given`, which has the latest text first."""
    sources = _Sources("\n".join(text[:CHARS_READ] for text in islice(given, TEXTS_READ)))
    tests: dict[re.Pattern[str], Callable[[re.Match[str]], bool]] = {
        _GROUPED: lambda found: re.sub(r"\W", "", found[0]) in sources.text,
        _ENDING: lambda found: bool(re.search(rf"\d{found[1]}(?!\d)", sources.text)),
        _DECIMAL_COMMA: lambda found: float(found[0].replace(".", "").replace(",", ".")) in sources.numbers,
        _MEASURE: sources.has_in_smaller_unit,
        _COUNT: lambda found: (
            int(found[1] or found[2]) <= (sources.most_items if found[1] else sources.most_lines)
        ),
        _ZONED_TIME: lambda _: sources.has_utc_time,
        _DATE: lambda found: {int(part) for part in found.groups() if part} <= sources.unix_dates,
    }
    for pattern, is_restated in tests.items():
        answer = _without(pattern, is_restated, answer)
    return answer


def _without(pattern: re.Pattern[str], is_restated: Callable[[re.Match[str]], bool], text: str) -> str:
    return pattern.sub(lambda found: " " if is_restated(found) else found[0], text, MOST_MATCHES)


class _Sources:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def numbers(self) -> set[float]:
        return set(map(float, re.findall(r"\d{1,15}(?:\.\d{1,6})?", self.text)))

    @cached_property
    def most_items(self) -> int:
        """The most objects in any one list of the texts. An answer may count some of them, such as the open ones."""
        return max(line.count("},") + 1 if "}," in line else 0 for line in self.text.split("\n"))

    @cached_property
    def most_lines(self) -> int:
        return self.text.count("\n") + self.text.count("\\n") + 1

    @cached_property
    def has_utc_time(self) -> bool:
        return bool(_UTC_TIME.search(self.text) or self.unix_dates)

    @cached_property
    def unix_dates(self) -> set[int]:
        return {
            part for seconds in set(_UNIX_TIME.findall(self.text)) for part in _day_and_year(int(seconds))
        }

    def has_in_smaller_unit(self, found: re.Match[str]) -> bool:
        places = len(found[1].partition(".")[2])
        larger = (
            number / factor for factor in _FACTORS[found[2][0]] for number in self.numbers if number >= factor
        )
        return any(round(each, places) == float(found[1]) for each in larger)


def _day_and_year(seconds: int) -> Iterator[int]:
    moment = datetime.fromtimestamp(seconds, UTC)
    yield from (moment.day, moment.year)
