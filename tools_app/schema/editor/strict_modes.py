"""What each API's strict mode would reject in a schema."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from tools_app.schema import pointers
from tools_app.schema.strict_json import JsonObject
from tools_app.schema.walking import fields_of, subschemas, types_of

_NOT_IN_OPENAI = ("allOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas")
_NOT_IN_ANTHROPIC = (
    *("oneOf", "not", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "maxItems"),
)
_LOOKAROUND_OR_BACKREFERENCE = re.compile(r"\(\?<?[=!]|\\[1-9]|\\k<")


def openai(schema: JsonObject) -> Iterator[str]:
    parts = list(subschemas(schema))
    yield from _in_both(schema, _NOT_IN_OPENAI)
    for place, part in parts:
        for name in _optional(part):
            yield f"{pointers.dotted([*place, name])} is optional (make it required and nullable)"
    names = [name for _, part in parts for name in fields_of(part)]
    choices = [str(choice) for _, part in parts for choice in part.get("enum", [])]
    yield from _over(len(names), 5000, "properties")
    yield from _over(len(choices), 1000, "choices")
    yield from _over(max(len(place) for place, _ in parts), 10, "levels")
    yield from _over(sum(map(len, [*names, *choices])), 120_000, "characters of names and choices")


def anthropic(schema: JsonObject) -> Iterator[str]:
    parts = list(subschemas(schema))
    yield from _in_both(schema, _NOT_IN_ANTHROPIC)
    for place, part in parts:
        if part.get("minItems", 0) > 1:
            yield f"{_where(place)} has a minItems above 1"
        if _LOOKAROUND_OR_BACKREFERENCE.search(part.get("pattern", "")):
            yield f"{_where(place)} has a pattern with a lookaround or a backreference"
    if _is_recursive(schema):
        yield "the schema refers to itself"
    yield from anthropic_together([schema])


def anthropic_together(schemas: list[JsonObject]) -> Iterator[str]:
    """Yields the limits of Anthropic's that these schemas exceed together, as the strict tools of one request."""
    parts = [part for schema in schemas for _, part in subschemas(schema)]
    yield from _over(len(schemas), 20, "strict tools")
    yield from _over(sum(len(_optional(part)) for part in parts), 24, "optional parameters")
    yield from _over(sum("anyOf" in part or len(types_of(part)) > 1 for part in parts), 16, "unions")


BY_VENDOR = {"OpenAI": openai, "Anthropic": anthropic}


def _in_both(schema: JsonObject, refused: tuple[str, ...]) -> Iterator[str]:
    for place, part in subschemas(schema):
        if ("object" in types_of(part) or fields_of(part)) and part.get("additionalProperties") is not False:
            yield f"{_where(place)} allows extra keys"
        if used := [keyword for keyword in refused if keyword in part]:
            yield f"{_where(place)} uses {' and '.join(used)}"


def _optional(schema: JsonObject) -> list[str]:
    required = set(schema.get("required", []))
    return [name for name in fields_of(schema) if name not in required]


def _is_recursive(schema: JsonObject) -> bool:
    def refs_in(ref: str) -> set[str]:
        return {part["$ref"] for _, part in subschemas(pointers.follow_ref(schema, ref)) if "$ref" in part}

    try:
        TopologicalSorter({ref: refs_in(ref) for ref in refs_in("#")}).prepare()
    except CycleError:
        return True
    return False


def _over(count: int, most: int, what: str) -> Iterator[str]:
    if count > most:
        yield f"it has {count:,} {what}, and the most is {most:,}"


def _where(place: tuple[str, ...]) -> str:
    return pointers.dotted(place) or "the top level"
