"""What a tool receives: valid arguments with the schema's defaults filled in."""

from collections.abc import Callable, Iterator
from copy import deepcopy

from jsonschema.protocols import Validator

from tools_app.schema import pointers
from tools_app.schema.strict_json import Json, JsonObject

# Whether a field is given this default.
TakesDefault = Callable[[Validator, JsonObject, Json], bool]


def with_defaults(validator: Validator, schema: Json, value: Json) -> Json:
    """A valid value with defaults filled in. It stays valid: a default that would break the schema is left out."""
    filled = _filled(validator, schema, value, _is_valid_default)
    if filled == value or validator.is_valid(filled):
        return filled
    # Each default suits its own field, but not a rule across fields, such as `dependentRequired`.
    return _filled(validator, schema, value, lambda *_: False)


def _is_valid_default(validator: Validator, field: JsonObject, default: Json) -> bool:
    return validator.evolve(schema=field).is_valid(default)


def _filled(validator: Validator, schema: Json, value: Json, takes: TakesDefault) -> Json:
    for part in list(_parts_in_force(validator, schema, value)):
        if isinstance(value, dict):
            value = _filled_object(validator, part, value, takes)
        elif isinstance(value, list):
            value = _filled_array(validator, part, value, takes)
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


def _filled_object(
    validator: Validator, schema: JsonObject, value: JsonObject, takes: TakesDefault
) -> JsonObject:
    properties = schema.get("properties", {})
    others = None if "patternProperties" in schema else schema.get("additionalProperties")
    filled = {
        key: _filled(validator, properties.get(key, others), item, takes) for key, item in value.items()
    }
    for key, field in properties.items():
        if key not in filled and isinstance(field, dict):
            for source in (field, pointers.follow_ref(validator.schema, field.get("$ref"))):
                if (
                    isinstance(source, dict)
                    and "default" in source
                    and takes(validator, field, source["default"])
                ):
                    filled.setdefault(key, deepcopy(source["default"]))
    return filled


def _filled_array(
    validator: Validator, schema: JsonObject, value: list[Json], takes: TakesDefault
) -> list[Json]:
    rest = schema.get("items")
    leading = rest if isinstance(rest, list) else schema.get("prefixItems", [])
    return [
        _filled(validator, leading[index] if index < len(leading) else rest, item, takes)
        for index, item in enumerate(value)
    ]


def _wants_integer(schema: JsonObject) -> bool:
    declared = schema.get("type")
    return declared == "integer" or (isinstance(declared, list) and "integer" in declared)
