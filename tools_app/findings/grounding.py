"""Whether the numbers and ids in an answer occur in what the model was given."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from itertools import islice

from pydantic_core import from_json

from tools_app.findings.lookup import LazySearch
from tools_app.schema.strict_json import Json

_DIGITS = r"\d{1,3}(?:,\d{3}){1,6}(?!\d)(?:\.\d{1,9})?|\d{1,18}(?:\.\d{1,9})?"
_NUMBER = re.compile(rf"(?<!\d)(?:{_DIGITS})(?!\d)", re.ASCII)
_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[-_.,][A-Za-z0-9]+)*")
_PART = re.compile(r"[a-z0-9]+")
_PLAIN_NUMBER = re.compile(r"(?<!\d)\d{1,18}(?:\.\d{1,9})?", re.ASCII)
_EXPONENTIAL = re.compile(r"\d{1,3}(?:\.\d{1,9})?[eE][-+]?[01]?\d\b", re.ASCII)
_RUN_OF_NUMBERS = re.compile(r"[0-9][0-9.,:]*+(?:[eE][-+]?[0-9]++\b)?")
_MEASURE = re.compile(r"[\d.,-]+(?:[A-Za-z]{1,4})?(?:-[a-z]+)*")
_VERSION = re.compile(r"[vV]\d+(?:\.\d+)*")
_LIST_MARKER = re.compile(r"^[ \t#*]{0,9}\d{1,3}[.)]\s", re.MULTILINE)
# An id of letters alone is known only by what the answer calls it.
_LETTER_CODE = re.compile(r"\b(?i:id|code|reference|number)(?: is)?[:*\s#\"']{1,6}([A-Z]{6,12})(?![\w-])")
_NEGATIVE = re.compile(r"[-−](?<![\w)%.].)\d+(?:\.\d+)?")
# A quick sign of thousands, a time or an exponent, each of which takes another pass to find.
_COMPOUND_NUMBER = re.compile(r"[,:eE](?<=\d.)[-+]?\d")
_CLOCK = re.compile(r"(\d{1,2}):\d\d")
# Searching the texts for one word is far quicker than listing all their words, so the first few are searched for.
_SEARCHES_BEFORE_LISTING = 20


class Evidence:
    """The texts that a model was given, in which an answer's numbers and ids are looked up.

    Results can be megabytes long, so adding one costs nothing until an answer needs it.
    """

    def __init__(self, earlier: Callable[[], Iterable[str]] = list) -> None:
        self._texts: list[str] = []
        self._earlier, self._searches = earlier, 0
        self._parts = LazySearch(lambda text: _PART.findall(_plain(text)), self._texts, earlier)
        self._tokens = LazySearch(lambda text: _TOKEN.findall(_plain(text)), self._texts, earlier)
        self._negatives = LazySearch(_negatives_in, self._texts, earlier)
        self._numbers = LazySearch(_numbers_in, self._texts, earlier)
        self._lengths = LazySearch(_lengths_in, self._texts, earlier)
        self._sorted_numbers: list[str] = []

    def add(self, text: str) -> None:
        self._texts.append(text)

    def unsupported(self, answer: str) -> list[str]:
        negatives = _NEGATIVE.findall(answer)
        tokens = dict.fromkeys(_TOKEN.findall(_LIST_MARKER.sub(" ", answer)))
        return [
            *dict.fromkeys(() if not negatives or self._negatives else negatives),
            *(token for token in tokens if any(map(str.isdigit, token)) and not self._supports(token)),
            *(
                code
                for code in dict.fromkeys(_LETTER_CODE.findall(answer))
                if not self._has_part(code.lower())
            ),
        ]

    def _supports(self, token: str) -> bool:
        if _VERSION.fullmatch(token) and self._supports(token[1:]):
            return True
        parts = _PART.findall(token.lower())
        if not _MEASURE.fullmatch(token):
            # Two letters and a digit are a word, such as CO2 or mp3.
            return len(token) < 4 or all(map(self._has_part, parts))
        numbers = _NUMBER.findall(re.sub(r"^(\d+),(\d\d?)\b", r"\1.\2", token))
        if numbers and all(self._has_number(Decimal(each.replace(",", ""))) for each in numbers):
            return True
        return all(map(self._has_part, parts)) and (len(parts) == 1 or token.lower() in self._tokens)

    def _has_part(self, part: str) -> bool:
        if part not in self._parts.found and self._searches < _SEARCHES_BEFORE_LISTING:
            self._searches += 1
            if not _any_holds(reversed(self._texts), part) and not _any_holds(self._earlier(), part):
                return False
        return part in self._parts

    def _has_number(self, stated: Decimal) -> bool:
        if str(stated) in self._numbers or str(stated) in self._lengths:
            return True
        # Every text has been read by now.
        numbers, lengths = self._numbers.found, self._lengths.found
        if len(self._sorted_numbers) < len(numbers) + len(lengths):
            self._sorted_numbers = sorted([*numbers, *lengths], key=float)
        return any(stated in _spellings(number) for number in _near(stated, self._sorted_numbers))


def _any_holds(texts: Iterable[str], part: str) -> bool:
    return any(part in text.lower() for text in texts)


def _plain(text: str) -> str:
    return re.sub(r"\\[nrt]", " ", text).lower()


def _negatives_in(text: str) -> list[bool]:
    plain = _plain(text)
    return [True] if "minus" in plain or "below zero" in plain or _NEGATIVE.search(plain) else []


def _numbers_in(text: str) -> set[str]:
    runs = " ".join(set(_RUN_OF_NUMBERS.findall(text)))
    found = set(_PLAIN_NUMBER.findall(runs))
    if _COMPOUND_NUMBER.search(runs):
        found |= {number.replace(",", "") for number in _NUMBER.findall(runs)}
        found |= {str(int(hour) % 12 or 12) for hour in _CLOCK.findall(runs)}
        found |= set(_EXPONENTIAL.findall(runs))
    return found


def _lengths_in(text: str) -> list[str]:
    with suppress(ValueError):
        # No more lists can follow the last bracket, so the rows of a flat table are not walked.
        if brackets := text.count("["):
            return list(map(str, set(islice(_lengths(from_json(text)), brackets))))
    return []


def _near(stated: Decimal, numbers: list[str]) -> Iterator[Decimal]:
    """Those of the sorted numbers that `_spellings` could turn into the stated one."""
    half_of_last_digit = Decimal(5).scaleb(int(stated.normalize().as_tuple().exponent) - 1)
    error = min(half_of_last_digit, max(stated / 10, Decimal("0.5")))
    for scale in (1, 100, Decimal("0.01"), 10**3, 10**6, 10**9):
        first = bisect_left(numbers, float((stated - error) * scale), key=float)
        after = bisect_right(numbers, float((stated + error) * scale), key=float)
        yield from map(Decimal, numbers[first:after])


def _spellings(number: Decimal) -> Iterator[Decimal]:
    """Yields the ways to state a number: as it is, as cents, as a percentage or in thousands, and each rounded."""
    scaled = [number, number / 100, *([number * 100] if number <= 1 or number % 1 else [])]
    scaled += [number / unit for unit in (10**3, 10**6, 10**9) if number >= max(unit, 10**4)]
    for each in scaled:
        yield each
        places = (
            [0, 1, 2, 3]
            if each % 1 and (each is number or each >= 10)
            else [1, 2]
            if each % 1 and each >= 1
            else []
        )
        places += [digits - each.adjusted() - 1 for digits in (2, 3) if each >= 1000]
        for place in places:
            for rounding in (ROUND_HALF_UP, ROUND_HALF_EVEN):
                yield each.quantize(Decimal(1).scaleb(-place), rounding)


def _lengths(value: Json) -> Iterator[int]:
    if isinstance(value, list):
        yield len(value)
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            if isinstance(child, (dict, list)):
                yield from _lengths(child)
