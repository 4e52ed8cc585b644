"""Phone numbers with or without the codes of their country and area: +14155550134, (415) 555-0134, 555-0134.

A number is found by its last digits, which every form has, and then followed backwards.
"""

import re

LOCAL_DIGITS = 7
MOST_DIGITS = 15
# Without a plus sign or groups, anything shorter is more likely an id.
LEAST_BARE_DIGITS = 9

_PHONE = re.compile(r"(?:tel:)?[+(]{0,2}\d[\d\s().\-/\u2010-\u2015]{5,25}\d")
# One more digit to the left. "(0)" is the trunk prefix, in a number that has its country's code too.
_DIGIT_BEFORE = re.compile(r"(\d)(?:[\s().\-/\u2010-\u2015]|%20|(?<=\()0\)){0,4}\Z")
_CODES_BEFORE = re.compile(r"(?:(?:\+|\b00)(?:\d{1,3}[\s.-]?)?|\b1)?\(?(?:0\)? ?)?\Z")
_REACH = 12


def digits_of(value: str) -> str:
    """The digits of a value that may be a phone number, without the zeros that are dialled first. Otherwise ""."""
    if not _PHONE.fullmatch(value):
        return ""
    digits = re.sub(r"\D", "", value.replace("(0)", "")).lstrip("0")
    least = LEAST_BARE_DIGITS if re.fullmatch(r"[1-9]\d*(\.\d+)?", value) else LOCAL_DIGITS
    return digits if least <= len(digits) <= MOST_DIGITS else ""


def start_of(digits: str, text: str, start: int, end: int) -> int | None:
    """Where a number begins whose last `LOCAL_DIGITS` are at a span. None if they are part of another number."""
    for digit in reversed(digits[:-LOCAL_DIGITS]):
        found = _DIGIT_BEFORE.search(text, max(start - _REACH, 0), start)
        if not found or found[1] != digit:
            break
        start = found.start()
    codes = _CODES_BEFORE.search(text, max(start - _REACH, 0), start)
    assert codes
    # A bracket belongs to the number only if it also closes there.
    if "(" not in codes[0] or ")" in text[codes.start() : end]:
        start = codes.start()
    return None if text[max(start - 1, 0) : start].isdecimal() or text[end : end + 1].isdecimal() else start
