"""Finding parameters' values in plain words, such as “for 4 kg, overnight”.

Each step takes its words out of the text, so the surest go first. A schema's patterns are never run.
"""

import re
from collections.abc import Callable
from decimal import Decimal

from tools_app.schema.fields import snake_case
from tools_app.schema.strict_json import Json, JsonObject
from tools_app.schema.walking import types_of

# The search runs on the server's event loop.
MAX_CHARS = 1000
MAX_FIELDS = 50

_NUMBER = r"(?<![\w.,-])(-?(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)|\d{1,18})(?:\.\d{1,9})?)(?![\d-]|[.:/]\d)"
_CURRENCY = r"(?:[$€£]|(?i:dollars?|euros?|usd|eur|gbp)\b)"
_QUOTED = r"[\"“]([^\"“”\n\0]++)[\"”]"
_CODE = r"(?<![\w-])(?=[A-Za-z_-]*+\d)([\w-]++)"
_NAME = r"((?:(?:St|Mt|Ft|Dr)\. )?[A-ZÀ-ÞĀ-Ž][\w'-]++(?: [A-ZÀ-ÞĀ-Ž][\w'-]++)*+)"
_URL = r"(https?://\S*[^\s.,;?!)])"
_FORMATS = {
    "date-time": r"(\d{4}-\d\d-\d\dT[\d:.+Z-]*[\dZ])",
    "date": r"(\d{4}-\d\d-\d\d)(?!T)",
    "email": r"(?<![\w.+-])([\w.+-]++@[\w-]++(?:\.[\w-]++)+)",
    "uri": _URL,
    "url": _URL,
}
# Parts of a parameter's name that say nothing about which one is meant.
_FILLERS = {"id", "is", "in", "of", "to", "on", "at", "by", "for", "only", "num", "name", "number"}


class _Text:
    def __init__(self, text: str) -> None:
        self.left = text[:MAX_CHARS] if len(text) <= MAX_CHARS else text[:MAX_CHARS].rpartition(" ")[0]

    def take(self, *patterns: str) -> str | None:
        """Removes the match of the first pattern that is found from the text, and returns its first group."""
        for pattern in patterns:
            if found := re.search(pattern, self.left):
                self.left = f"{self.left[: found.start()]}\0{self.left[found.end() :]}"
                return found[1]
        return None


def values_in(text: str, fields: JsonObject, required: list[str]) -> JsonObject:
    words, values = _Text(re.sub(r"(?<!\S)-([$€£])", r"\1-", text)), {}
    fields = dict(list(fields.items())[:MAX_FIELDS])
    for name, schema in fields.items():
        is_in_cents = "cents" in snake_case(name).split("_") and _is_number(schema)
        if is_in_cents and (amount := words.take(rf"[$€£] ?{_NUMBER}", rf"{_NUMBER} ?{_CURRENCY}")):
            values[name] = _number(f"{(Decimal(amount.replace(',', '')) * 100).normalize():f}")
    steps: list[Callable[[_Text, str, JsonObject], Json]] = [_formatted, _after_name, _before_name, _chosen]
    for step in [*steps, _unlabelled]:
        for name, schema in fields.items():
            is_open = name not in values and (step in steps or name in required)
            if is_open and (value := step(words, _label(name, fields), schema)) is not None:
                values[name] = value
    return {name: values[name] for name in fields if name in values}


def choices_of(schema: JsonObject) -> list[Json]:
    choices = schema.get("enum")
    return choices if isinstance(choices, list) else []


def _label(name: str, fields: JsonObject) -> str:
    """A regex for a parameter's name in prose: the whole name, or any word of it that no other parameter's has."""
    parts = snake_case(name).split("_")
    others = {part for other in fields if other != name for part in snake_case(other).split("_")}
    own = [
        re.escape(part.removesuffix("s") or part) + "s?"
        for part in parts
        if part and part not in _FILLERS | others
    ]
    spellings = [re.escape(name), "[ _-]".join(map(re.escape, parts)), *own]
    return rf"(?<![^\W\d])(?i:{'|'.join(filter(None, spellings)) or '(?!)'})\b"


def _is_number(schema: JsonObject) -> bool:
    return any(kind in ("integer", "number") for kind in types_of(schema))


def _is_text(schema: JsonObject) -> bool:
    is_free = not choices_of(schema) and "const" not in schema and str(schema.get("format")) not in _FORMATS
    return is_free and "string" in (types_of(schema) or ["string"])


def _number(text: str | None) -> float | None:
    return None if text is None else (float if "." in text else int)(text.replace(",", ""))


def _formatted(words: _Text, label: str, schema: JsonObject) -> Json:
    shape = _FORMATS.get(str(schema.get("format")))
    return words.take(rf"{label} (?:is |on )?{shape}", shape) if shape else None


def _after_name(words: _Text, label: str, schema: JsonObject) -> Json:
    """Takes a value that follows its parameter's name, as in “order 10042” or “city Oslo”.

    A name that comes after a number does not count: in “2 adults 3 children”, 3 is not the number of adults.
    """
    lead = rf"(?<!\d )(?<!\d){label} (?:is |of |[#$€£])?"
    if _is_number(schema):
        return _number(words.take(lead + _NUMBER))
    return words.take(lead + _QUOTED, lead + _CODE, lead + _NAME) if _is_text(schema) else None


def _before_name(words: _Text, label: str, schema: JsonObject) -> Json:
    """Takes a number or a boolean that stands beside its parameter's name, as in “4 kg” or “no sugar”."""
    if _is_number(schema):
        return _number(words.take(rf"{_NUMBER} ?{label}", rf"{label} {_NUMBER}"))
    if "boolean" not in types_of(schema):
        return None
    if words.take(rf"\b((?i:no|not|non|without))[ -]{label}", rf"{label} (?:is )?((?i:false|off|no))\b"):
        return False
    return True if words.take(f"({label})") else None


def _chosen(words: _Text, label: str, schema: JsonObject) -> Json:
    choices = {str(choice).lower().replace("_", " "): choice for choice in choices_of(schema)[:MAX_CHARS]}
    plain = words.left.lower().replace("_", " ")
    for spelling in sorted(choices, key=len, reverse=True):
        if spelling.strip() and spelling in plain:
            shape = re.escape(spelling).replace(r"\ ", "[ _]")
            # A short choice such as `a` or `in` is also an ordinary word.
            lead = rf"{label} " if len(spelling) < 3 and spelling.isalpha() else r"(?<![\w-])"
            if words.take(rf"{lead}((?i:{shape}))(?![\w-])"):
                return choices[spelling]
    return None


def _unlabelled(words: _Text, label: str, schema: JsonObject) -> Json:
    """Takes a value of the right type from the words left over. Required parameters get these, in order."""
    if _is_number(schema):
        return _number(words.take(_NUMBER))
    if not _is_text(schema):
        return None
    if "pattern" in schema:
        return words.take(_QUOTED, _CODE)
    # The first line is what came before the tool's name, where a capital only begins the sentence.
    opening = rf"\A(?:.*\n)?+\s*{_NAME}"
    return words.take(_QUOTED, rf"\b(?:in|for|from|to|at|with|about) {_NAME}", opening)
