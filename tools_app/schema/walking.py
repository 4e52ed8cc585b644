"""Helpers that walk a JSON Schema and follow its references."""

from collections.abc import Iterator

from tools_app.schema import pointers
from tools_app.schema.strict_json import Json, JsonObject

Place = tuple[str, ...]

_HOLD_SCHEMAS_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_HOLD_SCHEMAS = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
)
MAX_REF_CHAIN = 20
NULL_SCHEMA = {"type": "null"}


def subschemas(schema: Json, place: Place = ()) -> Iterator[tuple[Place, JsonObject]]:
    """Every schema inside one, with the field that it describes. Each may be changed before the walk goes on."""
    if not isinstance(schema, dict):
        return
    yield place, schema
    for keyword, value in list(schema.items()):
        if keyword in _HOLD_SCHEMAS_BY_NAME and isinstance(value, dict):
            for name, child in value.items():
                yield from subschemas(child, (*place, name))
        elif keyword in _HOLD_SCHEMAS:
            for child in value if isinstance(value, list) else [value]:
                yield from subschemas(child, place)


def resolved(root: JsonObject, schema: Json) -> JsonObject:
    """A field's schema as one object: its `$ref` followed, and any "or null" wrapper taken off."""
    merged: JsonObject = dict(schema) if isinstance(schema, dict) else {}
    for _ in range(MAX_REF_CHAIN):
        if (core := core_of(merged)) is not merged:
            inner, wrapper = core, "anyOf"
        elif isinstance(merged.get("allOf"), list) and len(merged["allOf"]) == 1:
            inner, wrapper = merged["allOf"][0], "allOf"
        else:
            inner, wrapper = pointers.follow_ref(root, merged.get("$ref")), "$ref"
        if not isinstance(inner, dict):
            break
        merged = inner | {keyword: value for keyword, value in merged.items() if keyword != wrapper}
    return merged


def fields_of(schema: JsonObject) -> JsonObject:
    fields = schema.get("properties")
    return fields if isinstance(fields, dict) else {}


def types_of(schema: JsonObject) -> list[Json]:
    declared = schema.get("type", [])
    return declared if isinstance(declared, list) else [declared]


def may_hold(root: JsonObject, path: str) -> bool:
    """Whether arguments of this schema may have a value at a dotted path.

    False if the schema lists its fields and the path is not among them. Arrays are looked through.
    """
    schema = resolved(root, root)
    for name in [path] if path in fields_of(schema) else path.split("."):
        schema = resolved(root, schema.get("items", schema))
        if not fields_of(schema):
            return schema.get("additionalProperties") is not False
        if name not in fields_of(schema):
            return False
        schema = resolved(root, fields_of(schema)[name])
    return True


def core_of(schema: Json) -> JsonObject:
    """The part of a schema that describes its non-null values."""
    if not isinstance(schema, dict):
        return {}
    branches = schema.get("anyOf")
    if isinstance(branches, list) and len(branches) == 2 and NULL_SCHEMA in branches and "type" not in schema:
        other = branches[branches[0] == NULL_SCHEMA]
        return other if isinstance(other, dict) else schema
    return schema
