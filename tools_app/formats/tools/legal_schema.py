"""Converts schemas in common but illegal forms to JSON Schema. One that is legal is left exactly as it is."""

from collections.abc import Callable
from copy import deepcopy

from tools_app.schema.strict_json import Json, JsonObject
from tools_app.schema.walking import fields_of, subschemas, types_of

Note = Callable[[str], None]

_LEGAL_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_OTHER_NAMES = {
    **{name: name for name in _LEGAL_TYPES},
    **dict.fromkeys(("dict", "map", "hashmap"), "object"),
    **dict.fromkeys(("list", "tuple", "set", "arraylist"), "array"),
    **dict.fromkeys(("float", "double"), "number"),
    **dict.fromkeys(("int", "long"), "integer"),
    **dict.fromkeys(("str", "char"), "string"),
    **dict.fromkeys(("any", "type_unspecified"), "any"),
    "bool": "boolean",
    "none": "null",
}
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
_SNAKE_CASE = {
    "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in keyword): keyword
    for keyword in (*_COUNTS, "anyOf", "additionalProperties")
}


def legalized(schema: JsonObject, note: Note, is_openapi: bool = False) -> JsonObject:
    """A copy of a schema converted to legal JSON Schema.

    `note` is told of the changes. `is_openapi` is for OpenAPI and the subset of it that Gemini takes, where `nullable`
    has a meaning.
    """
    schema = deepcopy(schema)
    is_openapi |= str(schema.get("type")).isupper()
    for _, part in subschemas(schema):
        if is_openapi:
            _rename_keywords(part, note)
        _convert_types(part, note)
        _convert_counts(part, note)
        _lift_required(part, note)
        if "$schema" not in schema:
            _convert_older_drafts(part, note)
        if is_openapi:
            _convert_nullable(part, note)
    return schema


def _rename_keywords(schema: JsonObject, note: Note) -> None:
    for keyword in [keyword for keyword in schema if keyword in _SNAKE_CASE]:
        schema[_SNAKE_CASE[keyword]] = schema.pop(keyword)
        note(f"{keyword} became {_SNAKE_CASE[keyword]}.")


def _convert_types(schema: JsonObject, note: Note) -> None:
    declared = types_of(schema)
    converted = [_OTHER_NAMES.get(name.lower(), name) if isinstance(name, str) else name for name in declared]
    if converted == declared and "any" not in converted:
        return
    for before, after in zip(declared, converted, strict=True):
        if after == "any":
            note(f"The type {before} became no type, which allows anything.")
        elif before != after:
            note(
                "Upper-case types became lower-case."
                if before.isupper()
                else f"The type {before} became {after}."
            )
    if "any" in converted:
        del schema["type"]
    else:
        distinct = [name for index, name in enumerate(converted) if name not in converted[:index]]
        schema["type"] = distinct if isinstance(schema["type"], list) else distinct[0]


def _convert_counts(schema: JsonObject, note: Note) -> None:
    for keyword in _COUNTS:
        count = schema.get(keyword)
        if isinstance(count, str) and count.isdecimal() and len(count) < 19:
            schema[keyword] = int(count)
            note(f"{keyword} became a number.")


def _lift_required(schema: JsonObject, note: Note) -> None:
    for name, part in fields_of(schema).items():
        if isinstance(part, dict) and isinstance(part.get("required"), bool):
            listed = schema["required"] if isinstance(schema.get("required"), list) else []
            if part.pop("required") and name not in listed:
                schema["required"] = [*listed, name]
            note("`required` moved from each field to its object’s list.")
    if "required" in schema and schema["required"] is None:
        del schema["required"]
        note("`required: null` was left out.")


def _convert_older_drafts(schema: JsonObject, note: Note) -> None:
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool):
            if schema.pop(exclusive) and bound in schema:
                schema[exclusive] = schema.pop(bound)
            note(f"{exclusive} became a number.")
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
        if "additionalItems" in schema:
            schema["items"] = schema.pop("additionalItems")
        note("A list of `items` became `prefixItems`.")


def _convert_nullable(schema: JsonObject, note: Note) -> None:
    # As one branch among others, a bare `nullable` means "or null"; anywhere else it allows anything.
    if isinstance(schema.get("anyOf"), list):
        schema["anyOf"] = [
            {"type": "null"} if each == {"nullable": True} else each for each in schema["anyOf"]
        ]
    if schema.get("nullable") is not True:
        return
    del schema["nullable"]
    note("`nullable` became the type null.")
    if "type" in schema:
        schema["type"] = [*(name for name in types_of(schema) if name != "null"), "null"]
        if isinstance(schema.get("enum"), list) and None not in schema["enum"]:
            schema["enum"] = [*schema["enum"], None]
        return
    inner: Json = {
        key: schema.pop(key) for key in list(schema) if key not in ("description", "default", "title")
    }
    if inner:
        schema["anyOf"] = [inner, {"type": "null"}]
