"""The value that a rule compares a parameter with, in that parameter's type."""

import json
import re
from contextlib import suppress

from tools_app.schema import typed_text
from tools_app.schema.fields import Kinds, kind_of
from tools_app.schema.strict_json import BadJson, Json, dumps

ORDERINGS = ("<", "<=", ">", ">=")

_DECIMAL = re.compile(r"[-+]?[0-9]{1,300}(\.[0-9]+)?")
_BETWEEN_ITEMS = re.compile(r"[,;|]| or | and |(?<=\d) (?=\d{4,}\b)")
_OPENING, _CLOSING = "\"'`‘“„", "\"'`’”“"
# Several quoted items also begin and end with a quote, so a quote before a separator ends the item.
_IN_QUOTES = rf"[{_OPENING}]((?:(?![{_CLOSING}] ?(?:[,;|]|or |and )).){{1,1000}}?)[{_CLOSING}]"
_QUOTED = re.compile(_IN_QUOTES, re.DOTALL)
_ITEM = re.compile(rf"\s*+(?:{_IN_QUOTES}\s*+(?=,|\Z)|[^,]+)")
_BRACKETED = re.compile(r"\[.*\]|\(.*\)|\{.*\}", re.DOTALL)
_THOUSANDS = re.compile(r"(?<![\w.])\d{1,3},\d{3}(?!\d)")
MOST_ITEMS = 200
_WORDS = {"true": True, "false": False}


def readings(value: Json, kinds: Kinds) -> list[Json]:
    """The value converted to each of these types that can hold it, its own type first. Empty if none can."""
    others: list[Json]
    if isinstance(value, str):
        others = _spelled_by(value.strip())
    elif isinstance(value, list | dict) or (value is None and "null" in kinds):
        others = []
    else:
        others = [dumps(value)]
    return [each for each in (value, *others) if kind_of(each) in kinds]


def fitted(op: str, value: Json, kinds: Kinds) -> Json:
    """The value in the parameter's type, or as it is if that type cannot hold it."""
    if op == "in":
        return [fitted("==", each, kinds) for each in value]
    if op not in ORDERINGS:
        return next(iter(readings(value, kinds)), value)
    # A bound is a number wherever it spells one: as text, "10000" would be below "5000".
    return next(iter(readings(value, frozenset({"number"}))), value)


def meanings(value: Json) -> list[Json]:
    """What someone who excludes a value may mean by it: itself, or each item of the list that it spells, unquoted."""
    if not isinstance(value, str):
        return [value]
    items = _BETWEEN_ITEMS.split(_unbracketed(value.strip()), MOST_ITEMS)
    return list(dict.fromkeys([value, *filter(None, (_unquoted(item.strip()) for item in items))]))


def parse(op: str, text: str, kinds: Kinds) -> Json:
    """Parses the value that a person typed for a rule. For a text parameter, 007 and 1.50 stay as they are written."""
    if op == "in":
        return _parse_list(text, kinds)
    if not text.startswith('"') and text != _unquoted(text):
        return fitted(op, _unquoted(text), kinds)
    try:
        value = typed_text.parse(text)
    except BadJson:
        if text.startswith('"') or kinds - {"null"} != {"string"}:
            raise
        return text
    found = fitted(op, value, kinds)
    return text if isinstance(found, str) and not isinstance(value, str) else found


def show(op: str, value: Json, kinds: Kinds) -> str:
    """Text that `parse` reads as the fitted value, with no quotes where none are needed."""
    value = fitted(op, value, kinds)
    if op == "in":
        plain = ", ".join(show("==", each, kinds) for each in value)
        with suppress(BadJson):
            if plain and _parse_list(plain, kinds) == value:
                return plain
        return dumps(value)
    is_bare = isinstance(value, str) and _DECIMAL.fullmatch(value) and parse(op, value, kinds) == value
    if isinstance(value, str) and value != _unquoted(value):
        return dumps(value)
    return str(value) if is_bare else typed_text.show(value)


def _parse_list(text: str, kinds: Kinds) -> list[Json]:
    """Parses a JSON array, or values between commas, with or without brackets and quotes."""
    unquoted = _ITEM.sub(lambda item: "x" if item[1] else item[0], inside := _unbracketed(text))
    is_spaced_unevenly = ", " in unquoted and re.search(r"\d,\d", unquoted)
    if is_spaced_unevenly or (inside == text and _THOUSANDS.search(unquoted)):
        raise BadJson(
            "a comma between digits is unclear. Write numbers such as 1000 or 1.5, with a comma and a space between"
        )
    if text.startswith("["):
        try:
            values = typed_text.parse_list(text)
        except BadJson:
            if inside == text:
                raise
        else:
            if "string" in kinds and "number" not in kinds:
                values = json.loads(text, parse_int=str, parse_float=str)
            return [fitted("==", each, kinds) for each in values]
    return [parse("==", word, kinds) for item in _ITEM.finditer(inside) if (word := item[0].strip())]


def _unbracketed(text: str) -> str:
    return text[1:-1] if _BRACKETED.fullmatch(text) else text


def _unquoted(text: str) -> str:
    return found[1] if (found := _QUOTED.fullmatch(text)) else text


def _spelled_by(text: str) -> list[Json]:
    if _DECIMAL.fullmatch(text):
        return [float(text) if "." in text else int(text)]
    return [_WORDS[text.lower()]] if text.lower() in _WORDS else []
