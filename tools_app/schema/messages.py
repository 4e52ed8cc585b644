"""jsonschema's errors, reworded so that a person or a model can act on them.

A message names the field and the rule but never repeats the value, which may be long or sensitive.
"""

from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

from tools_app.schema import pointers
from tools_app.schema.strict_json import Json, JsonObject, dumps, size, type_of, with_article

MAX_LISTED = 30
MAX_RULE_BYTES = 2000

Place = list[str | int]

_DEMANDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be greater than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have a length of at least {}",
    "maxLength": "must have a length of at most {}",
    "minItems": "must have at least {} item(s)",
    "maxItems": "must have at most {} item(s)",
    "minProperties": "must have at least {} key(s)",
    "maxProperties": "must have at most {} key(s)",
    "pattern": "must match the pattern {}",
    "format": "must be a valid {}",
    "uniqueItems": "must not hold the same item twice",
    "contains": "must hold an item that fits its `contains` schema",
    "not": "has a value that the schema rules out",
}


def explain(errors: Iterable[Any], subject: str) -> list[JsonObject]:
    problems: dict[tuple[str, str], JsonObject] = {}
    for error in errors:
        for cause in _causes(error):
            rule = {cause.validator: cause.validator_value} if cause.validator else None
            for place, complaint in _complaints(cause):
                path, message = pointers.join(place), f"{pointers.dotted(place) or subject} {complaint}"
                shown = rule if size(rule) <= MAX_RULE_BYTES else None
                problems[path, message] = {"path": path, "message": message, "rule": shown}
    return list(problems.values())


def _causes(error: Any) -> Iterator[Any]:
    """Look inside anyOf and oneOf when the value's type shows which branch was meant."""
    meant = [errors for errors in _branches(error) if not any(map(_is_wrong_type, errors))]
    if len(meant) == 1:
        for inner in meant[0]:
            yield from _causes(inner)
    else:
        yield error


def _branches(error: Any) -> list[list[Any]]:
    branches: dict[Json, list[Any]] = {}
    for inner in error.context:
        branches.setdefault(next(iter(inner.relative_schema_path), None), []).append(inner)
    return list(branches.values())


def _is_wrong_type(error: Any) -> bool:
    return error.validator == "type" and not error.relative_path


def _complaints(error: Any) -> Iterator[tuple[Place, str]]:
    place: Place = list(error.absolute_path)
    if error.validator == "required":
        for name in error.validator_value:
            if name not in error.instance:
                yield [*place, name], "is required"
    elif error.validator == "additionalProperties":
        known = _listed(error.schema.get("properties", {}))
        extras = import_module("jsonschema._utils").find_additional_properties(error.instance, error.schema)
        for name in extras:
            yield [*place, name], f"is not allowed; expected: {known}" if known else "is not allowed"
    elif "propertyNames" in error.relative_schema_path and isinstance(error.instance, str):
        yield [*place, error.instance], f"is not allowed as a key; a key {_demand(error)}"
    else:
        yield place, _demand(error)


def _demand(error: Any) -> str:
    keyword, wanted = error.validator, error.validator_value
    if keyword == "type":
        return _type_demand([wanted], error.instance)
    if keyword == "enum":
        return f"must be one of: {_listed(map(dumps, wanted))}"
    if keyword == "const":
        return f"must be {dumps(wanted)}"
    if keyword in ("anyOf", "oneOf"):
        return _choice_demand(error)
    if keyword in ("minimum", "maximum") and error.schema.get(f"exclusive{keyword.title()}") is True:
        return _DEMANDS[f"exclusive{keyword.title()}"].format(wanted)
    if keyword in _DEMANDS:
        return _DEMANDS[keyword].format(wanted)
    if keyword in ("dependentRequired", "dependencies", "unevaluatedProperties"):
        return f"does not fit: {error.message}"
    return f"breaks the schema's `{keyword}` rule" if keyword else "holds something that is not allowed"


def _choice_demand(error: Any) -> str:
    branches = _branches(error)
    if not branches:
        return "fits more than one of the allowed forms, and must fit exactly one"
    if all(any(map(_is_wrong_type, errors)) for errors in branches):
        wanted = [inner.validator_value for inner in error.context if _is_wrong_type(inner)]
        return _type_demand(wanted, error.instance)
    reasons = (next(_complaints(errors[0])) for errors in branches[:5])
    depth = len(error.absolute_path)
    listed = "; or ".join(
        f"{pointers.dotted(place[depth:]) or 'it'} {complaint}" for place, complaint in reasons
    )
    return f"fits none of the allowed forms: {listed}"


def _type_demand(declared: list[Json], instance: Json) -> str:
    names = dict.fromkeys(
        name for types in declared for name in ([types] if isinstance(types, str) else types)
    )
    return f"must be {' or '.join(map(with_article, names))}, not {with_article(type_of(instance))}"


def _listed(names: Iterable[str]) -> str:
    everything = list(names)
    more = len(everything) - MAX_LISTED
    return ", ".join(everything[:MAX_LISTED]) + (f" and {more} more" if more > 0 else "")
