"""Whether a number in an answer follows from others that it states, or that the model was given."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import accumulate, combinations, islice, permutations
from typing import NamedTuple

# With more, nearly any number would follow from some of them.
MOST_OPERANDS = 24
MOST_ADDED = 4
LARGEST_COUNT = 100
MOST_AMOUNTS = 100
FEW_AMOUNTS = 10
MOST_READ_CHARS = 20_000

_NUMBER_WORDS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_QUANTITY = re.compile(
    r"(?P<before>[$€£¥₹]\s?)?(?<![\w.,:/-])(?P<digits>\d{1,3}(?:,\d{3}){1,4}(?:\.\d{1,6})?|\d{1,12}(?:\.\d{1,6})?)"
    r"(?![\d:/]|[.,-]\d)(?:\s?(?P<after>%|°\s?[CF]|(?:[KMB]|km|miles?|mph|kg|lbs?|USD|EUR|dollars|euros)\b)|(?![A-Za-z]))"
    rf"|\b(?P<word>(?i:{'|'.join(_NUMBER_WORDS)}|both))\b"
)
_CENTS = re.compile(r"(?<![\d.])(?:\d{1,3}(?:,\d{3}){1,3}|\d{1,12})\.\d\d?(?![\d])", re.ASCII)
_AMOUNT = re.compile(r"\d[\d,]{0,15}(?:\.\d\d?)?", re.ASCII)
_FIELD = re.compile(r"""(?<!\w)(\w{1,40})\\?["']: ?["']?[$€£-]?(\d{1,12}(?:\.\d\d?)?)(?![\w.:-])""", re.ASCII)
_LIST_ITEM = re.compile(r"^[ \t]*(?:\d{1,3}[.)]|[-*•])[ \t]", re.MULTILINE)
_UNITS = {"mile": "miles", "mph": "miles", "lbs": "lb", "° C": "°C", "° F": "°F"}
_MONEY = ("USD", "EUR", "dollars", "euros")
# From one unit to another: a factor, and then an offset.
_CONVERSIONS = {("°C", "°F"): (1.8, 32), ("miles", "km"): (1.609344, 0), ("kg", "lb"): (2.204623, 0)}


class Quantity(NamedTuple):
    # As it is written, without its unit.
    digits: str
    value: float
    unit: str

    def is_about(self, value: float) -> bool:
        """Whether `value` equals this one, once it is rounded to the decimal places that this is written with."""
        places = -int(Decimal(self.digits.replace(",", "")).as_tuple().exponent)
        return abs(self.value - value) <= 0.5 * 10.0**-places + 1e-9


def not_derived(doubtful: Iterable[str], answer: str) -> list[str]:
    """The `doubtful` numbers that do not follow from the answer's others. One that follows may lead to the next."""
    left, stated = dict.fromkeys(doubtful), _quantities(answer)
    items = len(_LIST_ITEM.findall(answer))
    for _ in range(2):
        for at, wanted in list(enumerate(stated))[: 10 * MOST_OPERANDS]:
            if wanted.digits in left:
                around = stated[max(at - MOST_OPERANDS, 0) : at + MOST_OPERANDS // 2]
                known = [each for each in around if each.digits not in left][-MOST_OPERANDS:]
                is_counted = not wanted.unit and wanted.value == items > 0
                if is_counted or any(map(wanted.is_about, _results(wanted.unit, known))):
                    del left[wanted.digits]
    return list(left)


def is_sum(number: str, results: list[str], given: Iterable[str]) -> bool:
    """Whether a number adds up what the model was given: a field of this turn's results, or two amounts with cents.

    Two whole numbers get no such credit: among a hundred of them, some two would make nearly any other.
    """
    if not _AMOUNT.fullmatch(number):
        return False
    total, fields = _in_cents(number), defaultdict(list)
    for name, amount in _FIELD.findall(" ".join(results)[-MOST_READ_CHARS:]):
        fields[name].append(_in_cents(amount))
    if any(total in _sums(amounts) for amounts in fields.values() if len(amounts) > 1):
        return True
    if not _CENTS.fullmatch(number):
        return False
    found = (
        each[0] for text in islice(given, MOST_AMOUNTS) for each in _CENTS.finditer(text[:MOST_READ_CHARS])
    )
    amounts = set(map(_in_cents, islice(found, MOST_AMOUNTS)))
    # Where there are few, as in one order, each may have been bought several times.
    parts = {
        amount * times for amount in amounts for times in range(1, 6 if len(amounts) <= FEW_AMOUNTS else 2)
    }
    return total in parts or any(total - part in parts or total + part in parts for part in parts)


def _sums(amounts: list[int]) -> set[int]:
    """The sum and the mean of a field's values and, if they are few, the sum of any of them."""
    sums = {0}
    for amount in amounts if len(amounts) <= FEW_AMOUNTS else ():
        sums |= {each + amount for each in sums}
    return sums | {sum(amounts), round(sum(amounts) / len(amounts))}


def _in_cents(amount: str) -> int:
    return round(Decimal(amount.replace(",", "")) * 100)


def _quantities(text: str) -> list[Quantity]:
    found = []
    for each in _QUANTITY.finditer(_LIST_ITEM.sub(" ", text)):
        if word := each["word"]:
            found.append(
                Quantity(word, 2 if word.lower() == "both" else _NUMBER_WORDS.index(word.lower()) + 2, "")
            )
        else:
            unit = "money" if each["before"] or each["after"] in _MONEY else each["after"] or ""
            found.append(
                Quantity(each["digits"], float(each["digits"].replace(",", "")), _UNITS.get(unit, unit))
            )
    return found


def _results(unit: str, known: list[Quantity]) -> Iterator[float]:
    """Yields the values in this unit that a person might work out from the known ones. Only like is added to like."""
    like = [each.value for each in known if each.unit == unit]
    counts = {each.value for each in known if not each.unit and 1 < each.value <= LARGEST_COUNT}
    yield from (abs(first - second) for first, second in combinations(like, 2))
    yield from (
        sum(some)
        for size in range(2, MOST_ADDED + 1 if len(like) <= 6 else 3)
        for some in combinations(like, size)
    )
    for start in range(len(like)):
        yield from accumulate(like[start:])
    for value in set(like):
        yield from (result for count in counts for result in (value * count, value / count))
        for share in (each.value / 100 for each in known if each.unit == "%"):
            yield from (value * share, value * (1 + share), value * (1 - share))
    if like:
        yield sum(like) / len(like)
    for first, second in permutations(known if unit == "%" else (), 2):
        if first.unit == second.unit and second.value:
            ratio = first.value / second.value
            yield from (ratio * 100, abs(ratio - 1) * 100, ratio / (1 + ratio) * 100)
    for (source, target), (factor, offset) in _CONVERSIONS.items():
        yield from (each.value * factor + offset for each in known if (each.unit, unit) == (source, target))
        yield from ((each.value - offset) / factor for each in known if (unit, each.unit) == (source, target))
