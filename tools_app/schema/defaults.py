"""What a tool receives: valid arguments with the schema's defaults filled in."""

from collections.abc import Iterator
from copy import deepcopy

from jsonschema.protocols import Validator

from tools_app.schema import pointers
from tools_app.schema.strict_json import Json, JsonObject


def with_defaults(validator: Validator, schema: Json, value: Json) -> Json:
    for part in list(_parts_in_force(validator, schema, value)):
        if isinstance(value, dict):
            value = _filled_object(validator, part, value)
        elif isinstance(value, list):
            value = _filled_array(validator, part, value)
        elif isinstance(value, float) and value.is_integer() and _wants_integer(part):
            # JSON Schema counts 2.0 as an integer; `range(2.0)` does not.
            value = int(value)
    return value


def _parts_in_force(validator: Validator, schema: Json, value: Json) -> Iterator[JsonObject]:
    if not isinstance(schema, dict):
        return
    yield schema
    parts = [pointers.follow_ref(validator.schema, schema.get("$ref")), *schema.get("allOf", [])]
    for keyword in ("anyOf", "oneOf"):
        matching = (
            branch for branch in schema.get(keyword, []) if validator.evolve(schema=branch).is_valid(value)
        )
        parts.append(next(matching, None))
    for part in parts:
        yield from _parts_in_force(validator, part, value)


def _filled_object(validator: Validator, schema: JsonObject, value: JsonObject) -> JsonObject:
    properties = schema.get("properties", {})
    others = None if "patternProperties" in schema else schema.get("additionalProperties")
    filled = {key: with_defaults(validator, properties.get(key, others), item) for key, item in value.items()}
    for key, field in properties.items():
        if key not in filled and isinstance(field, dict):
            for source in (field, pointers.follow_ref(validator.schema, field.get("$ref"))):
                if isinstance(source, dict) and "default" in source:
                    filled.setdefault(key, deepcopy(source["default"]))
    return filled


def _filled_array(validator: Validator, schema: JsonObject, value: list[Json]) -> list[Json]:
    rest = schema.get("items")
    leading = rest if isinstance(rest, list) else schema.get("prefixItems", [])
    return [
        with_defaults(validator, leading[index] if index < len(leading) else rest, item)
        for index, item in enumerate(value)
    ]


def _wants_integer(schema: JsonObject) -> bool:
    declared = schema.get("type")
    return declared == "integer" or (isinstance(declared, list) and "integer" in declared)
