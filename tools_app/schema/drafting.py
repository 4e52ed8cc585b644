"""A plausible value for a schema, for exercising a tool without a real model."""

import math
import re
from collections.abc import Iterable
from fractions import Fraction
from importlib import import_module

from tools_app.schema import pointers
from tools_app.schema.strict_json import Json, JsonObject

MAX_VALUES = 500
MAX_DEPTH = 12
MAX_TEXT = 2000

_FORMATS = {
    "date": "2030-01-15",
    "date-time": "2030-01-15T09:30:00Z",
    "time": "09:30:00Z",
    "duration": "PT1H",
    "email": "someone@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_CATEGORIES = {"DIGIT": "1", "SPACE": " ", "NOT_WORD": "-"}


def draft(schema: JsonObject, *, optional: bool = False, root: JsonObject | None = None) -> Json:
    """A sample value with the required fields filled, or all of them with `optional`.

    A rare schema defeats this; validation then says so.
    """
    return _Drafter(root or schema, optional).value(schema, 0)


class _Drafter:
    def __init__(self, root: JsonObject, optional: bool) -> None:
        self.root = root
        self.optional = optional
        self.values_left = MAX_VALUES

    def value(self, schema: Json, depth: int) -> Json:
        self.values_left -= 1
        if depth > MAX_DEPTH or self.values_left < 0:
            return None
        schema = self._flattened(schema, depth)
        if "const" in schema:
            return schema["const"]
        if schema.get("default") is not None:
            return schema["default"]
        for keyword in ("examples", "enum"):
            if isinstance(schema.get(keyword), list) and schema[keyword]:
                return schema[keyword][0]
        match _type(schema):
            case "object":
                return self._object(schema, depth)
            case "array":
                return self._array(schema, depth)
            case "integer" | "number":
                return _number(schema)
            case "boolean":
                return True
            case "null":
                return None
        return _string(schema)

    def _flattened(self, schema: Json, depth: int) -> JsonObject:
        if not isinstance(schema, dict) or depth > MAX_DEPTH or self.values_left < 0:
            return {}
        choices = schema.get("anyOf") or schema.get("oneOf") or []
        chosen = [choice for choice in choices if choice != {"type": "null"}][:1]
        merged = dict(schema)
        for part in [pointers.follow_ref(self.root, schema.get("$ref")), *schema.get("allOf", []), *chosen]:
            self.values_left -= isinstance(part, dict)
            part = self._flattened(part, depth + 1)
            both = {
                "properties": part.get("properties", {}) | merged.get("properties", {}),
                "required": [*part.get("required", []), *merged.get("required", [])],
            }
            merged = part | merged | {keyword: value for keyword, value in both.items() if value}
        return merged

    def _object(self, schema: JsonObject, depth: int) -> JsonObject:
        properties, required = schema.get("properties", {}), set(schema.get("required", []))
        everything = self.optional and depth < 3
        names = dict.fromkeys([*properties, *schema.get("required", [])])
        return {
            name: self.value(properties.get(name), depth + 1)
            for name in names
            if everything or name in required
        }

    def _array(self, schema: JsonObject, depth: int) -> list[Json]:
        rest = schema.get("items")
        leading = rest if isinstance(rest, list) else schema.get("prefixItems", [])
        count = min(
            max(schema.get("minItems", 0), len(leading), depth < 4), schema.get("maxItems", MAX_VALUES)
        )
        items = [*leading, *[rest] * int(min(count, max(self.values_left, 0)))][: int(count)]
        return [self.value(item, depth + 1) for item in items]


def _type(schema: JsonObject) -> str:
    declared = schema.get("type") or ("object" if "properties" in schema else "string")
    return declared if isinstance(declared, str) else min(declared, key=lambda name: name == "null")


def _number(schema: JsonObject) -> float:
    def bound(keyword: str) -> Fraction | None:
        value = schema.get(keyword)
        return None if value is None or isinstance(value, bool) else Fraction(str(value))

    low, above, high, below = map(bound, ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"))
    step = bound("multipleOf") or Fraction(1)
    edges = [edge for edge in (low, above, high, below) if edge is not None]
    near_edges = [(math.floor(edge / step) + offset) * step for edge in edges for offset in (0, 1, -1)]
    for number in [step, *near_edges, sum(edges, Fraction(0)) / max(len(edges), 1)]:
        too_low = (low is not None and number < low) or (above is not None and number <= above)
        too_high = (high is not None and number > high) or (below is not None and number >= below)
        if not too_low and not too_high:
            break
    return int(number) if number.denominator == 1 else float(number)


def _string(schema: JsonObject) -> str:
    if known := _FORMATS.get(str(schema.get("format"))):
        return known
    shortest = int(min(schema.get("minLength", 0), MAX_TEXT))
    if "pattern" in schema and (matching := _matching(schema["pattern"], shortest)) is not None:
        return matching
    return "example".ljust(shortest, "x")[: int(min(schema.get("maxLength", MAX_TEXT), MAX_TEXT))]


def _matching(pattern: str, shortest: int) -> str | None:
    """Spell out a pattern from its parse tree; the pattern is never run."""
    # Python's parser knows neither ECMA's named groups nor Unicode classes, and warns about `[[`.
    pattern = re.sub(r"\(\?<(?=\w)", "(?P<", re.sub(r"\\p\{\w+\}", r"\\w", pattern))
    try:
        tree = import_module("re._parser").parse(pattern.replace("[[", r"[\["))
        text = _spell(tree, 1)
        return text if len(text) >= shortest else _spell(tree, 1 + shortest - len(text))
    except (re.error, RecursionError, OverflowError):
        return None


def _spell(tree: Iterable[tuple[Json, Json]], repeats: int) -> str:
    text = ""
    for operator, operand in tree:
        match operator.name:
            case "LITERAL" if not 0xD800 <= operand <= 0xDFFF:
                text += chr(operand)
            case "RANGE":
                text += "1" if operand[0] <= ord("1") <= operand[1] else chr(min(operand[0], 0xD7FF))
            case "CATEGORY":
                text += _CATEGORIES.get(operand.name.removeprefix("CATEGORY_"), "a")
            case "ANY" | "NOT_LITERAL" | "NEGATE":
                text += "a"
            case "IN":
                text += _spell(operand[:1], repeats)
            case "BRANCH":
                text += _spell(operand[1][0], repeats)
            case "SUBPATTERN":
                text += _spell(operand[-1], repeats)
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, inner = operand
                text += _spell(inner, 1) * min(max(least, repeats), most, MAX_TEXT)
        text = text[:MAX_TEXT]
    return text
