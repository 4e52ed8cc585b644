"""What the gates decide, on plain data.

Exported programs include this source, so that they refuse what the loop does. It keeps to the standard library.
"""

import datetime
import operator
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from tools_app import limits
from tools_app.schema import pointers, strict_json
from tools_app.schema.strict_json import BadJson, Json, JsonObject

MAX_TOOLS_LISTED = 30

CUT_OFF = "the reply was cut off by the output limit, so this call may be incomplete"
DECLINED = "the user declined this call, and it did not run"
HOLDS_A_MASK = "the arguments hold a masked value, and the real one is not known here"

_DECIMAL = re.compile(r"[-+]?[0-9]{1,300}(\.[0-9]+)?")
_ORDERINGS: dict[str, Callable[[Json, Json], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def read_arguments(raw: str) -> JsonObject:
    """Parses a call's arguments exactly as sent, or raises BadJson.

    Nothing is repaired: showing the fault is the point.
    """
    if len(raw) > limits.ARGUMENT_CHARS:
        raise BadJson(f"they are longer than the limit of {limits.ARGUMENT_CHARS:,} characters")
    value = strict_json.loads(raw) if raw.strip() else {}
    if isinstance(value, str) and value.lstrip().startswith("{"):
        raise BadJson("they are encoded twice, as a string that holds JSON")
    if not isinstance(value, dict):
        raise BadJson(f"they are {strict_json.with_article(strict_json.type_of(value))}")
    return value


def why_unknown(name: str, offered: Iterable[str]) -> str:
    listed = ", ".join(list(offered)[:MAX_TOOLS_LISTED]) or "none"
    return f"there is no tool named {name[:100]!r}; offered: {listed}"


def why_unreadable(fault: BadJson) -> str:
    return f"the arguments are not one JSON object: {fault}"


def why_result_is_invalid(problems: Iterable[str]) -> str:
    return "the tool ran, but its result breaks its schema: " + ". ".join(problems)


def denial(
    name: str, roles: list[str], rules: list[JsonObject], arguments: JsonObject, identity: JsonObject
) -> tuple[str, list[str]] | None:
    """Why a call is denied, and the place of the argument at fault, if any.

    Identity comes from the session. Whatever the arguments claim about it is just data.
    """
    if roles and identity["role"] not in roles:
        return f"{name} needs the role {' or '.join(roles)}; this session acts as {identity['role']}", []
    for rule in rules:
        # A key with a dot in it must not hide the nested field of that path, so each that is there is judged.
        places = [[rule["field"]], rule["field"].split(".")]
        for place in [
            each for each in places if pointers.follow(arguments, each) is not pointers.ABSENT
        ] or places[1:]:
            actual = pointers.follow(arguments, place)
            if actual is pointers.ABSENT:
                return f"the call has no {rule['field']}, and a rule needs it", place
            if (is_allowed := _allows(rule, actual, identity["user"])) is None:
                forms = "plain numbers, dates such as 2030-12-31, times such as 09:05, or words"
                return f"{rule['field']} cannot be compared with its rule: both must be {forms}", place
            if not is_allowed:
                return rule.get("reason") or f"the rule {rule_in_words(rule)} is not met", place
    return None


def rule_in_words(rule: JsonObject) -> str:
    operand = "the session's user" if rule.get("value_from") else strict_json.dumps(rule.get("value"))
    return f"{rule['field']} {rule['op']} {operand}"


def without_defaults(validated: Json, proposed: Json) -> Json:
    """Validated arguments, less what the schema's defaults added to the proposed ones, at any depth."""
    if isinstance(validated, dict) and isinstance(proposed, dict):
        return {
            key: without_defaults(item, proposed[key]) for key, item in validated.items() if key in proposed
        }
    if isinstance(validated, list) and isinstance(proposed, list):
        return list(map(without_defaults, validated, proposed))
    return validated


def _allows(rule: JsonObject, actual: Json, user: str) -> bool | None:
    """Whether a value meets a rule. None if the rule orders values and this one is not of its bound's kind."""
    op: str = rule["op"]
    wanted: Json = rule.get("value")
    if rule.get("value_from"):
        # A user is named by text, but a tool may take numeric ids.
        actual, wanted = str(actual) if type(actual) is int else actual, user
    if rule.get("reads_text_as_number") and isinstance(actual, str) and _DECIMAL.fullmatch(actual):
        actual = float(actual) if "." in actual else int(actual)
    if op == "in":
        return any(strict_json.same(actual, option) for option in wanted)
    if op not in _ORDERINGS:
        return strict_json.same(actual, wanted) == (op == "==")
    if not isinstance(wanted, str):
        return _ORDERINGS[op](actual, wanted) if type(actual) in (int, float) else None
    actual, wanted = rank_of(actual) if isinstance(actual, str) else None, rank_of(wanted)
    if type(wanted) is datetime.date and isinstance(actual, datetime.datetime):
        actual = actual.date()
    with suppress(TypeError):  # They are of two kinds, or only one has a time zone.
        return _ORDERINGS[op](actual, wanted) if type(actual) is type(wanted) else None
    return None


def rank_of(text: str) -> datetime.date | datetime.time | str | None:
    """What a text is ordered by: the ISO date or time that it spells or, if it has no digit, its letters.

    None for any other. Letter by letter, "40000" would be below "5,000".
    """
    if not any(map(str.isdigit, text)):
        return text.casefold()
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d(-\d\d)?", text):
            return datetime.date.fromisoformat(f"{text}-01"[:10])
        if re.match(r"\d{4}-\d\d-\d\d[T ]", text):
            return datetime.datetime.fromisoformat(text)
        if re.match(r"\d\d:\d\d", text):
            return datetime.time.fromisoformat(text)
    return None
