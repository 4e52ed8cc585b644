"""Finding where any of thousands of values stands in a text, however it is spelled there.

Not a regular expression: a session can gain a value with every call, and each would mean compiling it again.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from urllib.parse import quote

from tools_app.schema.strict_json import dumps

# A shorter value is masked in the arguments only; elsewhere it would blot out unrelated text.
SHORTEST_TRACED = 3
# A value this long is masked even inside a longer word.
UNMISTAKABLE = 6
LONGEST_NUMBER = 40
# Up to this many, `str.find` for each is quicker than a look-up at each character.
FEW_STARTS = 12

Span = tuple[int, int]

# What people and programs put between the groups of a card, account or phone number.
_GAP = r"[\s()./+_\-\u2010-\u2015]|%20|\\[nt]"
_GAPS = re.compile(_GAP)
_GAP_OR_CHARACTER = re.compile(f"{_GAP}|(.)")
_GROUPED = re.compile(rf"(?:[^\W_](?:{_GAP}){{0,3}})++")
_WORD_CHARACTER = re.compile(r"\w")


class Text:
    """A text in the forms in which it is searched. Keep it to search it again."""

    def __init__(self, text: str) -> None:
        self.original = text
        # Every character keeps its place, which `casefold` would not ensure.
        self.folded = text.replace("İ", "i").lower().replace("ı", "i").replace("ς", "σ")
        self.ungrouped = _GAPS.sub("", self.folded)

    @cached_property
    def places(self) -> list[int]:
        """Where each character of `ungrouped` stands in the text."""
        return [found.start() for found in _GAP_OR_CHARACTER.finditer(self.folded) if found[1]]


class ValueFinder:
    def __init__(self, values: Iterable[str]) -> None:
        self._values = {value for value in values if len(value) >= SHORTEST_TRACED}
        spelled = list(map(_spellings, self._values))
        self._forms = _Needles(form for forms, _ in spelled for form in forms)
        self._numbers = _Needles(number for _, number in spelled if number)

    def finds_any(self, text: Text) -> bool:
        return any(self._whole(text))

    def spans(self, text: str) -> list[Span]:
        """The spans of the text that hold a value, in order. Values that overlap make one span."""
        if text in self._values:
            return [(0, len(text))]
        return _merged(self._whole(Text(text))) if len(text) >= SHORTEST_TRACED else []

    def cut_numbers(self, text: str) -> Iterator[Span]:
        """Yields the spans where one of the numbers begins and is cut off by an ellipsis."""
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
        for first, after in self._numbers.within(text.ungrouped):
            start, end = text.places[first], text.places[after - 1] + 1
            if _GROUPED.fullmatch(text.folded, start, end):
                yield start, end

    @cached_property
    def _starts_of_numbers(self) -> set[str]:
        return {each[:end] for each in self._numbers.texts for end in range(UNMISTAKABLE, len(each) + 1)}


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
def _spellings(value: str) -> tuple[set[str], str]:
    """The ways in which a value is written out; and, if it is a number that people write in groups, its digits."""
    bare = Text(value).ungrouped
    is_number = (
        bare.isalnum() and len(bare) <= LONGEST_NUMBER and sum(map(str.isdecimal, bare)) >= UNMISTAKABLE
    )
    number = bare if is_number else ""
    forms = (
        value,
        " ".join(value.split()),
        dumps(value)[1:-1],
        json.dumps(value)[1:-1],
        quote(value, safe=""),
    )
    return {Text(form).folded for form in (*forms, number) if len(form) >= SHORTEST_TRACED}, number


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged
