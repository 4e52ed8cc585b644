"""Whether the numbers and ids in an answer occur in what the model was given."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal

from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json

_DIGITS = r"\d{1,3}(?:,\d{3}){1,6}(?!\d)(?:\.\d{1,9})?|\d{1,18}(?:\.\d{1,9})?"
_NUMBER = re.compile(rf"(?<!\d)(?:{_DIGITS})(?!\d)", re.ASCII)
_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[-_.,][A-Za-z0-9]+)*")
_MEASURE = re.compile(r"[\d.,-]+(?:[A-Za-z]{1,4})?(?:-[a-z]+)*")
_LIST_MARKER = re.compile(r"^[ \t#*]{0,9}\d{1,3}[.)]\s", re.MULTILINE)
_NEGATIVE = re.compile(r"(?<![\w)%.])[-−]\d+(?:\.\d+)?")
_CLOCK = re.compile(r"(\d{1,2}):\d\d")


class Evidence:
    def __init__(self) -> None:
        self.numbers: set[Decimal] = set()
        self.tokens: set[str] = set()
        self.has_negatives = False

    def add(self, text: str) -> None:
        plain = re.sub(r"\\[nrt]", " ", text)
        self.has_negatives |= bool(_NEGATIVE.search(plain) or re.search("(?i)minus|below zero", plain))
        for token in _TOKEN.findall(plain.lower()):
            self.tokens.update([token, *re.split(r"[-_.,]", token)])
        found = {*_NUMBER.findall(plain), *re.findall(r"(?<!\d)\d{1,18}(?:\.\d{1,9})?", plain, re.ASCII)}
        found |= {str(int(hour) % 12 or 12) for hour in _CLOCK.findall(plain)}
        found |= {
            f"{Decimal(each):f}"
            for each in re.findall(r"\d{1,3}(?:\.\d{1,9})?[eE][-+]?[01]?\d\b", plain, re.ASCII)
        }
        with suppress(BadJson):
            found |= set(map(str, _lengths(strict_json.loads(text))))
        for number in found:
            self.numbers.update(_spellings(Decimal(number.replace(",", ""))))

    def unsupported(self, answer: str) -> list[str]:
        missing = [] if self.has_negatives else _NEGATIVE.findall(answer)
        for token in _TOKEN.findall(_LIST_MARKER.sub(" ", answer)):
            if token.lower() in self.tokens or not any(map(str.isdigit, token)):
                continue
            if _MEASURE.fullmatch(token):
                numbers = _NUMBER.findall(re.sub(r"^(\d+),(\d\d?)\b", r"\1.\2", token))
                is_supported = bool(numbers) and all(
                    Decimal(each.replace(",", "")) in self.numbers for each in numbers
                )
            else:
                # Two letters and a digit are a word, such as CO2 or mp3.
                is_supported = len(token) < 4 or all(
                    part in self.tokens for part in re.split(r"[-_.,]", token.lower())
                )
            if not is_supported:
                missing.append(token)
        return list(dict.fromkeys(missing))


def _spellings(number: Decimal) -> Iterator[Decimal]:
    """As it is, as cents, as a percentage or in thousands, and each rounded as a person would."""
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
            yield from _lengths(child)
