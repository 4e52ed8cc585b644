"""A document's references and schemas, made fit for a tool's parameters."""

import re
from collections import deque
from collections.abc import Iterator

from tools_app import limits
from tools_app.formats.tools.legal_schema import legalized
from tools_app.refusal import Refusal
from tools_app.schema import pointers
from tools_app.schema.strict_json import Json, JsonObject, size
from tools_app.schema.walking import MAX_REF_CHAIN, fields_of, resolved, subschemas

PASSWORD_DEPTH = 3
PASSWORD_FIELDS = 2000
MAX_COMBINED = 100


def followed(document: JsonObject, node: Json) -> JsonObject:
    for _ in range(MAX_REF_CHAIN):
        if "$ref" not in node:
            break
        node = _target(document, node["$ref"])
    return dict(node)


def why_not_found(ref: Json) -> str:
    return f"It refers to {str(ref)[:200]}, which is not in this document. Bundle the files into one."


def standing_alone(document: JsonObject, schema: JsonObject) -> JsonObject:
    """A JSON Schema that holds what it refers to, and asks for no field that only the service sets."""
    schema = _unshared(schema)
    definitions: JsonObject = {}
    names: dict[str, str] = {}
    unread, room = [schema], limits.SCHEMA_BYTES
    while unread:
        for _, part in subschemas(unread.pop()):
            if part.pop("x-nullable", None) is True:
                part["nullable"] = True
            if isinstance(ref := part.get("$ref"), str):
                if ref not in names:
                    target = _target(document, ref)
                    if (room := room - size(target)) < 0:
                        raise Refusal(f"Its schema passes the limit of {limits.SCHEMA_BYTES:,} bytes.")
                    name = re.sub(r"[^\w.-]", "_", ref.rpartition("/")[2])
                    names[ref] = name if name not in definitions else f"{name}_{len(names)}"
                    definitions[names[ref]] = _unshared(target)
                    unread.append(definitions[names[ref]])
                part["$ref"] = f"#/$defs/{names[ref]}"
    whole = schema | ({"$defs": definitions} if definitions else {})
    _drop_read_only_fields(whole)
    # The conversions from OpenAPI's dialect are routine, and notes on them would bury the rest.
    return legalized(whole, lambda text: None, is_openapi=True)


def read_only_fields(document: JsonObject, schema: JsonObject) -> set[str]:
    """The names of the read-only fields, among those that the schema itself lists."""
    return {
        name
        for name, field in fields_of(schema).items()
        if any(each.get("readOnly") is True for each in _combined(document, field))
    }


def passwords(root: JsonObject) -> Iterator[str]:
    """Yields the dotted paths of the fields with the format `password`, outermost first.

    The search is bounded, since schemas can refer to each other without end.
    """
    unread = deque((name, part, 1) for name, part in fields_of(root).items())
    room = PASSWORD_FIELDS
    while unread:
        path, part, depth = unread.popleft()
        field = resolved(root, part)
        field = resolved(root, field.get("items", field))
        if field.get("format") == "password":
            yield path
        elif depth < PASSWORD_DEPTH and (room := room - len(fields_of(field))) > 0:
            unread += ((f"{path}.{name}", child, depth + 1) for name, child in fields_of(field).items())


def _combined(document: JsonObject, schema: Json) -> Iterator[JsonObject]:
    """A schema, and those that `$ref` and `allOf` put in force with it."""
    unread, seen = [schema], set[int]()
    while unread and len(seen) < MAX_COMBINED:
        if isinstance(part := unread.pop(), dict) and id(part) not in seen:
            seen.add(id(part))
            yield part
            unread += [pointers.follow_ref(document, part.get("$ref")), *_listed(part, "allOf")]


def _drop_read_only_fields(root: JsonObject) -> None:
    """Removes read-only fields from the schemas nested in `root`, in place.

    One part of a composed schema can mark a field that another part lists or requires.
    """
    # The top level is left as it is: a path's `id` may share its schema with a read-only field.
    schemas = [part for _, part in subschemas(root) if part is not root]
    marked = {id(part): read_only_fields(root, part) for part in schemas}
    for schema in schemas if any(marked.values()) else []:
        names = {name for part in _combined(root, schema) for name in marked.get(id(part), ())}
        own = [schema, *_listed(schema, "allOf"), *_listed(schema, "anyOf"), *_listed(schema, "oneOf")]
        for part in own if names else []:
            for name in names if isinstance(part, dict) else []:
                fields_of(part).pop(name, None)
            # A shared definition keeps the field for its other uses, but can no longer insist on it.
            for each in _combined(root, part):
                if _listed(each, "required"):
                    each["required"] = [name for name in each["required"] if name not in names]


def _listed(schema: JsonObject, keyword: str) -> list[Json]:
    listed = schema.get(keyword)
    return listed if isinstance(listed, list) else []


def _target(document: JsonObject, ref: Json) -> Json:
    target = pointers.follow_ref(document, ref)
    if target is pointers.ABSENT:
        raise Refusal(why_not_found(ref))
    return target


def _unshared(value: Json) -> Json:
    """A copy in which YAML's aliases are no longer one object."""
    if isinstance(value, dict):
        return {key: _unshared(child) for key, child in value.items()}
    return list(map(_unshared, value)) if isinstance(value, list) else value
