"""Amounts with any locale's separators, in thousands, and in cents or whole units: 137500, $137,500.00, 137,5k."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from math import ceil

# With fewer digits, a bare number is more likely something else than an amount in cents.
LEAST_IN_CENTS = 10_000
# From here on, an amount without its fraction says as much.
LEAST_ROUNDED = 1000

_GROUPING = ".,'’_ \u00a0\u2009\u202f\u066c"
_SCALES = {
    "k": 10**3,
    "thousand": 10**3,
    "m": 10**6,
    "mio": 10**6,
    "million": 10**6,
    "bn": 10**9,
    "billion": 10**9,
}
_CURRENCY = r"[$€£¥₹₩₽₺₪]|usd|eur|gbp|chf|cad|aud|inr|dollars?|euros?|pounds?|francs?|bucks|kr|zł"
_AMOUNT = re.compile(
    # In groups of three; in India's groups of two; or in none.
    rf"(?:\d{{1,3}}(?P<gap>[{_GROUPING}])\d{{3}}(?:(?P=gap)\d{{3}}){{0,2}}|\d\d?(?:,\d\d){{1,4}},\d{{3}}|\d{{1,12}})"
    rf"(?P<fraction>[.,\u066b]\d{{1,8}})?(?!\d)(?P<scale> ?(?:{'|'.join(_SCALES)})\b)?"
)
_ALONE = re.compile(
    rf"[-−+]?(?:(?:{_CURRENCY}) ?)?-?(?!0\d)(?P<amount>{_AMOUNT.pattern})(?:\s?(?:{_CURRENCY}))?"
)
_CURRENCY_BEFORE, _CURRENCY_AFTER = re.compile(rf"(?:{_CURRENCY})\s?\Z"), re.compile(rf"\s?(?:{_CURRENCY})")
_DIGITS = re.compile(r"\d+")
_IN_A_WORD = re.compile("[a-z]")
_WITHOUT_GROUPING = str.maketrans("", "", _GROUPING)


def meant_by(value: str) -> set[Decimal]:
    """The amounts that a value in lower case may be, and the same in cents. Empty if it is no amount."""
    if not (found := _ALONE.fullmatch(value)):
        return set()
    amounts = {amount for length, amount in _readings(found["amount"]) if length == len(found["amount"])}
    # One or two digits would blot out unrelated text.
    telling = {amount for amount in amounts if amount >= 100 or amount % 1}
    rounded = {
        each for amount in telling if amount >= LEAST_ROUNDED for each in (amount // 1, Decimal(ceil(amount)))
    }
    return telling | rounded | {amount * 100 for amount in telling if amount * 100 >= LEAST_IN_CENTS}


def may_hold(text: str, amounts: set[Decimal]) -> bool:
    """A quick test that spares reading each number of a text: its digits must be there, in whatever groups."""
    digits = text.translate(_WITHOUT_GROUPING)
    return not digits.isascii() or any(_significant_digits(amount) in digits for amount in amounts)


def found_in(text: str) -> Iterator[tuple[Decimal, tuple[int, int]]]:
    """Yields each amount that a part of a text in lower case may mean, with that part's span."""
    # From each run of digits, since "3,1250.50" may well be two columns.
    for digits in _DIGITS.finditer(text):
        if not (found := _AMOUNT.match(text, start := digits.start())):
            continue
        before, end = text[max(start - 8, 0) : start], found.end()
        is_money = _CURRENCY_BEFORE.search(before) or _CURRENCY_AFTER.match(text, end)
        if found[0].isdecimal() and not is_money and _IN_A_WORD.search(before[-1:] + text[end : end + 1]):
            continue
        for length, amount in _readings(found[0]):
            yield amount, (start, start + length)
            if length == len(found[0]) and (is_money or len(found["fraction"] or "") == len(".00")):
                yield amount * 100, (start, end)


@lru_cache(maxsize=10_000)
def _readings(written: str) -> list[tuple[int, Decimal]]:
    """What an amount, or its start, may mean, each with the length of that part."""
    found = _AMOUNT.match(written)
    assert found
    fraction, scale = found["fraction"] or "", found["scale"] or ""
    whole = written[: len(written) - len(fraction + scale)]
    amount = Decimal("".join(_DIGITS.findall(whole)))
    full = [Decimal(f"{amount}.{fraction[1:]}")]
    if found["gap"] in (".", ",") and not fraction and whole.count(found["gap"]) == 1:
        full.append(amount / 1000)  # 1,250 is a little more than one in much of Europe.
    return [
        (len(whole), amount),
        *((len(whole + fraction), each) for each in full),
        *((len(written), each * _SCALES[scale.strip()]) for each in full if scale),
    ]


@lru_cache(maxsize=1000)
def _significant_digits(amount: Decimal) -> str:
    return f"{amount:f}".replace(".", "").strip("0")
