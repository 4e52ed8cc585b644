"""Dates in any order and in words: 1985-03-07, 7.3.85, 03/07/1985, March 7th, 7 de marzo de 1985, 1985年3月7日."""

import re
from collections.abc import Iterator

# The year as it is written, which may be two digits or none, then the month and the day.
Date = tuple[int | None, int, int]

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "january jan januar jänner janvier janv enero ene gennaio janeiro januari",
    "february feb februar février fevrier févr febrero febbraio fevereiro februari",
    "march mar märz maerz mär mrz mars marzo março maart",
    "april apr avril avr abril abr aprile",
    "may mai mayo maggio maio mei",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet juil julio luglio julho",
    "august aug août aout agosto augustus",
    "september sep sept septembre septiembre settembre setembro",
    "october oct oktober okt octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dezember dez décembre decembre déc diciembre dic dicembre dezembro",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_FIRST_TO_NINTH = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
_ORDINALS = (
    *_FIRST_TO_NINTH,
    *("tenth", "eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth", "seventeenth"),
    *("eighteenth", "nineteenth", "twentieth", *(f"twenty-{each}" for each in _FIRST_TO_NINTH)),
    *("thirtieth", "thirty-first"),
)

_GAP = r"(?:[./\-\u2010-\u2015_ ]|\. |%2f|\\/)"
_DAY = rf"(?:(?<!\d)(\d\d?)(?:st|nd|rd|th|er|º)?(?!\d)|\b({'|'.join(_ORDINALS).replace('-', '[- ]')}))"
_YEAR = r"(?:(?:,?\s|[./-]| del? | of )?(\d{4}|['’]?\d\d(?!:))(?!\d))?"
_IN_DIGITS = re.compile(rf"(\d{{1,4}})(?:{_GAP}|[年년] ?)(\d\d?)(?:{_GAP}|[月월] ?)(\d{{1,4}})(?!\d)[日일]?")
_UNSEPARATED = re.compile(r"\d{8}(?!\d)")
_WORD_OR_DIGITS = re.compile(r"\d+|[^\W\d_]+")
_DAY_BEFORE = re.compile(rf"{_DAY}(?:\.?\s?|[/-]| of | de )\Z")
_YEAR_BEFORE = re.compile(r"\d{4}[ ./-]\Z")
_DAY_AFTER = re.compile(rf"(?:\.?\s?|[/-]| the ){_DAY}{_YEAR}")
_YEAR_AFTER = re.compile(rf"\.?{_YEAR}")
_TIME = re.compile(r"([t ]\d\d?:\d\d.{0,20})?")
_LONGEST_DAY = len("twenty-seventh of ")
_LONGEST_DATE = 50


def meant_by(value: str) -> set[Date]:
    """The dates that a value in lower case may be, with the year written in each way. Empty if it is no date."""
    found = found_in(value) if len(value) <= _LONGEST_DATE else ()
    return {
        (written, month, day)
        for (year, month, day), (start, end) in found
        if start == 0 and year is not None and _TIME.fullmatch(value, end)
        for written in (None, year % 100, *([year] if year > 99 else [1900 + year, 2000 + year]))
    }


def found_in(text: str) -> Iterator[tuple[Date, tuple[int, int]]]:
    """Yields each date that a part of a text in lower case may mean, with that part's span."""
    for found in _WORD_OR_DIGITS.finditer(text):
        if not (found[0] in _MONTHS or found[0].isdecimal()):
            continue
        readings = _in_words(text, found) if found[0] in _MONTHS else _in_digits(text, found.start())
        for (year, month, day), span in readings:
            if 1 <= month <= 12 and 1 <= day <= 31 and (year is None or year < 100 or 1800 < year < 2200):
                yield (year, month, day), span


def _in_digits(text: str, start: int) -> Iterator[tuple[Date, tuple[int, int]]]:
    if found := _IN_DIGITS.match(text, start):
        ways = [found.groups()]
    elif found := _UNSEPARATED.match(text, start):
        ways = [(found[0][:4], found[0][4:6], found[0][6:]), (found[0][:2], found[0][2:4], found[0][4:])]
    else:
        return
    for first, second, third in ways:
        for year, month, day in ((first, second, third), (third, second, first), (third, first, second)):
            if len(year) in (2, 4):
                yield (int(year), int(month), int(day)), found.span()


def _in_words(text: str, name: re.Match[str]) -> Iterator[tuple[Date, tuple[int, int]]]:
    month, (start, end) = _MONTHS[name[0]], name.span()
    window = max(start - _LONGEST_DAY, 0), start
    if (day := _DAY_BEFORE.search(text, *window)) and (year := _YEAR_AFTER.match(text, end)):
        yield (_year(year[1]), month, _day(day)), (day.start(), year.end() if year[1] else end)
    if day := _DAY_AFTER.match(text, end):
        if first := _YEAR_BEFORE.search(text, *window):
            yield (int(first[0][:4]), month, _day(day)), (first.start(), day.end())
        yield (_year(day[3]), month, _day(day)), (start, day.end())


def _day(found: re.Match[str]) -> int:
    return int(found[1]) if found[1] else _ORDINALS.index(found[2].replace(" ", "-")) + 1


def _year(written: str | None) -> int | None:
    return int(written.lstrip("'’")) if written else None
