"""What a schema says about the field at a dotted path. The schema may be any JSON, as one in a log can be."""

import re
from collections.abc import Iterable

from tools_app.schema import pointers
from tools_app.schema.strict_json import Json, JsonObject, type_of
from tools_app.schema.walking import fields_of, types_of

# JSON's own types, in which an integer is a number.
Kinds = frozenset[str]
ANY: Kinds = frozenset({"string", "number", "boolean", "array", "object", "null"})

MAX_DEPTH = 100


def kind_of(value: Json) -> str:
    return type_of(value).replace("integer", "number")


def kinds_at(root: JsonObject, path: str) -> Kinds:
    """The types that a valid call can have at a path: all if the schema does not say, none if it bars the field."""
    place = _place(root, path)
    known: dict[tuple[int, int], Kinds] = {}

    def kinds(schema: Json, at: int, depth: int) -> Kinds:
        if not isinstance(schema, dict) or depth > MAX_DEPTH:
            return frozenset() if schema is False else ANY
        if (key := (id(schema), at)) in known:
            return known[key]
        known[key] = ANY  # What a $ref that leads back here will find.
        found = _own_kinds(schema)
        if at < len(place):
            members = _members(schema, found, place[at])
            found = frozenset().union(*(kinds(member, at + 1, depth + 1) for member in members))
        for part in [pointers.follow_ref(root, schema.get("$ref")), *_listed(schema, "allOf")]:
            found &= kinds(part, at, depth + 1)
        for branches in filter(None, (_listed(schema, "anyOf"), _listed(schema, "oneOf"))):
            found &= frozenset().union(*(kinds(branch, at, depth + 1) for branch in branches))
        known[key] = found
        return found

    return kinds(root, 0, 0)


def is_parameter(root: JsonObject, path: str, through_arrays: bool = False) -> bool:
    """Whether a dotted path can name a parameter.

    False if the schema has no room for the field, or lists the fields there and this is not among them.
    """
    if not (through_arrays or kinds_at(root, path)):
        return False
    parts = parts_of(root, [root])
    for name in _place(root, path):
        while through_arrays and (items := _unseen_items(root, parts)):
            parts += items
        if declared := [fields_of(part)[name] for part in parts if name in fields_of(part)]:
            parts = parts_of(root, declared)
        elif name.isdecimal() and any("array" in types_of(part) for part in parts):
            parts = parts_of(root, [part.get("items") for part in parts])
        else:
            return _takes_any_name(parts)
    return True


def is_optional(root: JsonObject, path: str) -> bool:
    """Whether the schema declares a field, or an object around it, as neither required nor having a default."""
    parts = parts_of(root, [root])
    for name in _place(root, path):
        declared = parts_of(root, [fields_of(part)[name] for part in parts if name in fields_of(part)])
        is_required = any(name in _listed(part, "required") for part in parts)
        if declared and not is_required and not any("default" in part for part in declared):
            return True
        parts = declared
    return False


def top_level(root: JsonObject) -> JsonObject:
    """The parameters by name, also those behind a `$ref` or in a branch."""
    return {name: field for part in parts_of(root, [root]) for name, field in fields_of(part).items()}


def parts_of(root: JsonObject, schemas: Iterable[Json]) -> list[JsonObject]:
    """These schemas, and all that they lead to through `$ref`, `allOf`, `anyOf`, `oneOf`, `then` and `else`."""
    found: dict[int, JsonObject] = {}
    unread = list(schemas)
    for schema in unread:
        if isinstance(schema, dict) and id(schema) not in found:
            found[id(schema)] = schema
            unread += [pointers.follow_ref(root, schema.get("$ref")), schema.get("then"), schema.get("else")]
            unread += [part for keyword in ("allOf", "anyOf", "oneOf") for part in _listed(schema, keyword)]
    return list(found.values())


def _place(root: JsonObject, path: str) -> list[str]:
    return [path] if "." not in path or path in top_level(root) else path.split(".")


def _listed(schema: JsonObject, keyword: str) -> list[Json]:
    values = schema.get(keyword)
    return values if isinstance(values, list) else []


def _own_kinds(schema: JsonObject) -> Kinds:
    named = frozenset(str(name).replace("integer", "number") for name in types_of(schema))
    choices = [schema["const"]] if "const" in schema else _listed(schema, "enum")
    return (named & ANY or ANY) & (frozenset(map(kind_of, choices)) or ANY)


def _members(schema: JsonObject, kinds: Kinds, name: str) -> list[Json]:
    """The schemas that the member of this name could fall under."""
    members = []
    if "object" in kinds:
        others = "patternProperties" in schema or schema.get("additionalProperties", True)
        members.append(fields_of(schema).get(name, others))
    if "array" in kinds and name.isdecimal():
        leading = pointers.follow(_listed(schema, "prefixItems") or _listed(schema, "items"), [name])
        members.append(schema.get("items") if leading is pointers.ABSENT else leading)
    return members


def _unseen_items(root: JsonObject, parts: list[JsonObject]) -> list[JsonObject]:
    seen = set(map(id, parts))
    items = [item for part in parts for item in (part.get("items"), *_listed(part, "prefixItems"))]
    return [item for item in parts_of(root, items) if id(item) not in seen]


def _takes_any_name(parts: list[JsonObject]) -> bool:
    if any(
        "patternProperties" in part or isinstance(part.get("additionalProperties"), dict) for part in parts
    ):
        return True
    if any(fields_of(part) or part.get("additionalProperties") is False for part in parts):
        return False
    named = [name for part in parts for name in types_of(part)]
    return not named or "object" in named or "array" in named


def snake_case(name: str) -> str:
    return "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()
