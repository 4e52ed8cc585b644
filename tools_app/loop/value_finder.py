"""Finding where any of thousands of values stands in a text, however it is spelled there.

Not a regular expression: a session can gain a value with every call, and each would mean compiling it again.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple, TypeVar

from tools_app.loop.encodings import encodings_of
from tools_app.loop.spellings import amounts, dates, phones
from tools_app.loop.spellings.dates import Date

# A shorter value is masked in the arguments only; elsewhere it would blot out unrelated text.
SHORTEST_TRACED = 3
# A value this long is masked even inside a longer word.
UNMISTAKABLE = 6
LONGEST_NUMBER = 40
# In a longer value, a number is only one of many details.
LONGEST_PHRASE = 60
# Up to this many, `str.find` for each is quicker than a look-up at each character.
FEW_STARTS = 12
# Most texts are short keys and names that come again and again.
LONGEST_REMEMBERED, MOST_REMEMBERED = 40, 5000

Span = tuple[int, int]
K = TypeVar("K")
V = TypeVar("V")

# What people and programs put between the groups of a card, account or phone number.
_GAP = r"[\s()./+_\-\u2010-\u2015]|%20|\\[nt]"
_GAPS = re.compile(_GAP)
_GAP_OR_CHARACTER = re.compile(f"{_GAP}|(.)")
_GROUPED = re.compile(rf"(?:[^\W_](?:{_GAP}){{0,3}})++")
_CUT_NUMBER = re.compile(r"(?:\d[.,'’ ()/-]{0,2}){3,15}+(?=…)")
# A number of at least four digits, or of thousands, that is no part of a word.
_FIGURE = re.compile(r"(?<![^\s$€£¥₹~])(?:[+(]*\d(?:[.,'’ ()-]{0,2}\d){3,}+|\d[\d.,]*+k)(?![\w-])")
_WORD_CHARACTER = re.compile(r"\w")


class Text:
    """A text in the forms in which it is searched. Keep it to search it again."""

    def __init__(self, text: str) -> None:
        self.original = text
        # Every character keeps its place, which `casefold` would not ensure.
        self.folded = text.replace("İ", "i").lower().replace("ı", "i").replace("ς", "σ")

    @cached_property
    def ungrouped(self) -> str:
        return _GAPS.sub("", self.folded)

    @cached_property
    def places(self) -> list[int]:
        """Where each character of `ungrouped` stands in the text."""
        return [found.start() for found in _GAP_OR_CHARACTER.finditer(self.folded) if found[1]]

    @cached_property
    def amounts(self) -> dict[Decimal, list[Span]]:
        return _grouped(amounts.found_in(self.folded))

    @cached_property
    def dates(self) -> dict[Date, list[Span]]:
        return _grouped(dates.found_in(self.folded))

    def span_of(self, first: int, after: int) -> Span | None:
        """Where a stretch of `ungrouped` stands in the text. None if its groups are too far apart to be one number."""
        start, end = self.places[first], self.places[after - 1] + 1
        return (start, end) if _GROUPED.fullmatch(self.folded, start, end) else None


class _Spellings(NamedTuple):
    """The ways in which a value may be written, and what it may mean."""

    forms: set[str]
    # Without gaps, if it is a number that people write in groups.
    number: str
    phones: set[str]
    amounts: set[Decimal]
    dates: set[Date]


class ValueFinder:
    def __init__(self, values: Iterable[str]) -> None:
        self._values = {value for value in values if len(value) >= SHORTEST_TRACED}
        spelled = list(map(_spellings, self._values))
        self._forms = _Needles(form for each in spelled for form in each.forms)
        self._numbers = _Needles(each.number for each in spelled if each.number)
        self._phones = _grouped(
            (phone[-phones.LOCAL_DIGITS :], phone) for each in spelled for phone in each.phones
        )
        self._ends_of_phones = _Needles(self._phones)
        self._amounts = {amount for each in spelled for amount in each.amounts}
        self._dates = {date for each in spelled for date in each.dates}
        self._without_any: set[str] = set()

    def finds_any(self, text: Text) -> bool:
        return any(self._whole(text))

    def spans(self, text: str) -> list[Span]:
        """The spans of the text that hold a value, in order. Values that overlap make one span."""
        if text in self._values:
            return [(0, len(text))]
        if len(text) < SHORTEST_TRACED or text in self._without_any:
            return []
        spans = _merged(self._whole(Text(text)))
        if not spans and len(text) <= LONGEST_REMEMBERED and len(self._without_any) < MOST_REMEMBERED:
            self._without_any.add(text)
        return spans

    def cut_numbers(self, text: str) -> list[Span]:
        """The spans where one of the numbers may begin, and is cut off by an ellipsis."""
        return _merged(self._cut_numbers(text))

    def _cut_numbers(self, text: str) -> Iterator[Span]:
        if self._amounts or self._dates or self._phones:
            # Without its end, it cannot be told what it would have meant.
            yield from (found.span() for found in _CUT_NUMBER.finditer(text))
        offset = 0
        for part in text.split("…")[:-1] if self._numbers.texts else ():
            end, offset = offset + len(part), offset + len(part) + 1
            tail = Text(part[-4 * LONGEST_NUMBER :])
            starts = range(len(tail.ungrouped))
            at = next((at for at in starts if tail.ungrouped[at:] in self._starts_of_numbers), None)
            if at is not None:
                yield end - len(tail.folded) + tail.places[at], end

    def _whole(self, text: Text) -> Iterator[Span]:
        for start, end in self._forms.within(text.folded):
            neighbours = text.folded[max(start - 1, 0) : start] + text.folded[end : end + 1]
            if end - start >= UNMISTAKABLE or not _WORD_CHARACTER.search(neighbours):
                yield start, end
        for first, after in self._numbers.within(text.ungrouped) if self._numbers.texts else ():
            if span := text.span_of(first, after):
                yield span
        if self._phones:
            yield from self._phones_in(text)
        if self._amounts and (
            len(self._amounts) > FEW_STARTS or amounts.may_hold(text.folded, self._amounts)
        ):
            yield from (
                span for each, spans in text.amounts.items() if each in self._amounts for span in spans
            )
        if self._dates:
            yield from (span for each, spans in text.dates.items() if each in self._dates for span in spans)

    def _phones_in(self, text: Text) -> Iterator[Span]:
        for first, after in self._ends_of_phones.within(text.ungrouped):
            if span := text.span_of(first, after):
                for digits in self._phones[text.ungrouped[first:after]]:
                    if (start := phones.start_of(digits, text.folded, *span)) is not None:
                        yield start, span[1]

    @cached_property
    def _starts_of_numbers(self) -> set[str]:
        return {each[:end] for each in self._numbers.texts for end in range(UNMISTAKABLE, len(each) + 1)}


# Each request reads its session's mask anew.
finder_of = lru_cache(maxsize=16)(ValueFinder)


def replaced(text: str, spans: Iterable[Span], replacement: str) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return replacement.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


class _Needles:
    """A set of texts to search for, indexed by their first characters."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = set(texts)
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        for text in self.texts:
            self._lengths[text[:SHORTEST_TRACED]].add(len(text))

    def within(self, text: str) -> Iterator[Span]:
        for at in self._starts_within(text):
            for length in self._lengths[text[at : at + SHORTEST_TRACED]]:
                if at + length <= len(text) and text[at : at + length] in self.texts:
                    yield at, at + length

    def _starts_within(self, text: str) -> Iterator[int]:
        if len(self._lengths) > FEW_STARTS:
            yield from [at for at in range(len(text)) if text[at : at + SHORTEST_TRACED] in self._lengths]
            return
        for start in self._lengths:
            at = -1
            while (at := text.find(start, at + 1)) >= 0:
                yield at


@lru_cache(maxsize=10_000)
def _spellings(value: str) -> _Spellings:
    text = Text(value)
    bare, folded = text.ungrouped, text.folded.strip()
    is_number = (
        bare.isalnum() and len(bare) <= LONGEST_NUMBER and sum(map(str.isdecimal, bare)) >= UNMISTAKABLE
    )
    number, as_dates = bare if is_number else "", dates.meant_by(folded)
    figures = [folded]
    if not (as_dates or amounts.meant_by(folded)) and len(folded) <= LONGEST_PHRASE:
        # Words around it, as in "$61,500 per year" or "555-0177 x12", make it no less telling.
        as_dates = set(text.dates)
        figures += _FIGURE.findall(replaced(text.folded, _merged(chain(*text.dates.values())), ";"))
    forms = (*encodings_of(value), " ".join(value.split()), number)
    return _Spellings(
        {Text(form).folded for form in forms if len(form) >= SHORTEST_TRACED},
        number,
        {phones.digits_of(each) for each in figures if not dates.meant_by(each)} - {""},
        {amount for each in figures for amount in amounts.meant_by(each)},
        as_dates,
    )


def _grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups: dict[K, list[V]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged
