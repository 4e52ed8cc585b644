"""Filling `{{city}}`, `{{result.temperature}}` and `{{dollars * 100}}` into a reply."""

import re
from decimal import Decimal, DecimalException

from tools_app import limits
from tools_app.loop.ports import TurnFailure
from tools_app.schema import pointers
from tools_app.schema.strict_json import Json, JsonObject, dumps

_PLACEHOLDER = re.compile(r"\{\{ ?([\w.-]+)(?: ?([*/]) ?(\d{1,9}))? ?\}\}")


class Unfilled(Exception):
    """A placeholder names something that neither the message nor the results hold."""


class NotANumber(Exception):
    """A placeholder calculates with text that is no plain number."""


def fill(template: str, values: JsonObject, *, inside_json: bool = False) -> str:
    room = limits.ARGUMENT_CHARS

    def replacement(placeholder: re.Match[str]) -> str:
        nonlocal room
        value = values.get(placeholder[1], pointers.follow(values, placeholder[1].split(".")))
        if value is pointers.ABSENT:
            raise Unfilled(placeholder[1])
        text = _scaled(value, placeholder) if placeholder[2] else _spelled(value, inside_json)
        room -= len(text)
        if room < 0:
            raise TurnFailure("too_large", f"The scripted reply passed {limits.ARGUMENT_CHARS:,} characters.")
        return text

    return _PLACEHOLDER.sub(replacement, template)


def _spelled(value: Json, inside_json: bool) -> str:
    if not isinstance(value, str):
        return dumps(value)
    # Escaped, so a quote in the user's message cannot add an argument.
    return dumps(value)[1:-1] if inside_json else value


def _scaled(value: Json, placeholder: re.Match[str]) -> str:
    if not re.fullmatch(r"-?\d{1,20}(\.\d{1,20})?", str(value)):
        raise NotANumber(str(value)[:50])
    number, factor = Decimal(str(value)), Decimal(placeholder[3])
    try:
        return f"{(number * factor if placeholder[2] == '*' else number / factor).normalize():f}"
    except DecimalException:
        raise Unfilled(placeholder[1]) from None
