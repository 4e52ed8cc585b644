"""A type's JSON Schema, and how a JSON value becomes that type. What the standard library lacks is left to pydantic."""

from __future__ import annotations

import collections.abc
import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import sys
import types
import typing
import uuid
from collections.abc import Callable
from contextlib import suppress
from inspect import Parameter
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from .values import plain

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
_TEXTS: dict[Any, tuple[str, Callable[[str], Any]]] = {
    datetime.datetime: (
        "date-time",
        lambda text: datetime.datetime.fromisoformat(text.replace("Z", "+00:00")),
    ),
    datetime.date: ("date", datetime.date.fromisoformat),
    datetime.time: ("", datetime.time.fromisoformat),
    uuid.UUID: ("uuid", uuid.UUID),
    pathlib.Path: ("", pathlib.Path),
}
_LISTS = (list, set, frozenset, tuple, collections.abc.Sequence, collections.abc.Iterable)
_UNIONS = (Union, getattr(types, "UnionType", Union))


class Unknown(Exception):
    """Raised for a type that has no JSON form. Its text names the type."""


class Shape(NamedTuple):
    """A type's JSON Schema, and the function that converts a JSON value to that type."""

    schema: dict[str, Any]
    convert: Callable[[Any], Any]
    is_required: bool = True


def shape_of(hint: Any, default: Any = Parameter.empty) -> Shape:
    if is_pydantic_field(default):
        shape = _by_pydantic(Annotated[hint, default], hint)
        return _with_default(shape, Parameter.empty if default.is_required() else default.get_default())
    try:
        shape = _shape(hint, ())
    except Unknown:
        if not hasattr(sys.modules.get("pydantic"), "TypeAdapter"):
            raise
        shape = _by_pydantic(hint, hint)
    return _with_default(shape, default)


def is_pydantic_field(value: Any) -> bool:
    return type(value).__name__ == "FieldInfo"


def object_schema(shapes: dict[str, Shape], takes_more: bool = False) -> dict[str, Any]:
    """The schema of an object with these fields. Any `$defs` move to the top, where pydantic's references look."""
    properties = {name: dict(shape.schema) for name, shape in shapes.items()}
    definitions = {
        key: each for schema in properties.values() for key, each in schema.pop("$defs", {}).items()
    }
    required = [name for name, shape in shapes.items() if shape.is_required]
    optional: dict[str, Any] = {"required": required, "$defs": definitions}
    return {
        "type": "object",
        "properties": properties,
        **{key: value for key, value in optional.items() if value},
        **({} if takes_more else {"additionalProperties": False}),
    }


def _with_default(shape: Shape, default: Any) -> Shape:
    if default is Parameter.empty:
        return shape
    is_literal = isinstance(default, (bool, int, str, list, tuple, enum.Enum)) or (
        isinstance(default, float) and abs(default) < float("inf")
    )
    shown = {"default": plain(default)} if is_literal else {}
    return Shape({**shape.schema, **shown}, shape.convert, is_required=False)


def _by_pydantic(hint: Any, named: Any) -> Shape:
    try:
        adapter = sys.modules["pydantic"].TypeAdapter(hint)
        return Shape(adapter.json_schema(), lambda value: adapter.validate_json(json.dumps(value)))
    except Exception:
        raise _unknown(named) from None


def _unknown(hint: Any) -> Unknown:
    return Unknown(f"its type is {getattr(hint, '__name__', hint)}")


def _shape(hint: Any, within: tuple[Any, ...]) -> Shape:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint in within or hasattr(hint, "__pydantic_validator__"):
        raise _unknown(hint)
    inner = (*within, hint)
    if hint is Any or hint is object:
        return Shape({}, lambda value: value)
    if origin is Annotated and all(isinstance(each, str) for each in arguments[1:]):
        shape = _shape(arguments[0], inner)
        return Shape({**shape.schema, "description": " ".join(arguments[1:])}, shape.convert)
    if origin is Literal:
        return _choice(list(arguments))
    if origin in _UNIONS:
        return _union([_shape(each, inner) for each in arguments])
    if origin is tuple and arguments and arguments[-1] is not ...:
        return _tuple([_shape(each, inner) for each in arguments])
    if origin in _LISTS:
        return _list(_shape(arguments[0] if arguments else Any, inner), origin)
    if origin in (dict, collections.abc.Mapping):
        return _mapping(arguments[0] if arguments else str, _shape(arguments[1] if arguments else Any, inner))
    if hasattr(hint, "__supertype__"):
        return _shape(hint.__supertype__, inner)
    if not isinstance(hint, type):
        raise _unknown(hint)
    if dataclasses.is_dataclass(hint) or hasattr(hint, "__required_keys__"):
        return _record(hint, inner)
    return _choice(list(hint)) if issubclass(hint, enum.Enum) else _scalar(hint)


def _scalar(kind: type) -> Shape:
    if kind in _TEXTS:
        name, convert = _TEXTS[kind]
        return Shape({"type": "string", **({"format": name} if name else {})}, convert)
    if kind is decimal.Decimal:
        return Shape({"type": "number"}, lambda value: decimal.Decimal(str(_checked(value, int, float))))
    if kind is float:
        return Shape({"type": "number"}, lambda value: float(_checked(value, int, float)))
    if kind is int:
        return Shape({"type": "integer"}, _integer)
    if kind not in _JSON_TYPES:
        raise _unknown(kind)
    return Shape({"type": _JSON_TYPES[kind]}, lambda value: _checked(value, kind))


def _integer(value: Any) -> Any:
    """Converts a JSON value to an int. JSON Schema takes 2.0 for an integer, and `range` does not."""
    return _checked(int(value) if isinstance(value, float) and value.is_integer() else value, int)


def _checked(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise TypeError(f"{value!r} is not of type {kinds[0].__name__}")
    return value


def _choice(members: list[Any]) -> Shape:
    values = list(map(plain, members))
    kinds = {_JSON_TYPES.get(type(value)) for value in values}
    named = {"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}
    return Shape({**named, "enum": values}, lambda value: members[values.index(value)])


def _union(shapes: list[Shape]) -> Shape:
    def convert(value: Any) -> Any:
        for shape in shapes[:-1]:
            with suppress(AttributeError, KeyError, TypeError, ValueError):
                return shape.convert(value)
        return shapes[-1].convert(value)

    return Shape({"anyOf": [shape.schema for shape in shapes]}, convert)


def _list(item: Shape, kind: Any) -> Shape:
    make = kind if kind in (set, frozenset, tuple) else list
    return Shape(
        {"type": "array", "items": item.schema}, lambda value: make(map(item.convert, _checked(value, list)))
    )


def _tuple(items: list[Shape]) -> Shape:
    schema = {"prefixItems": [each.schema for each in items], "minItems": len(items), "maxItems": len(items)}
    return Shape(
        {"type": "array", **schema},
        lambda value: tuple(each.convert(part) for each, part in zip(items, _checked(value, list))),
    )


def _mapping(key_type: Any, member: Shape) -> Shape:
    convert_key = int if key_type is int else _shape(key_type, ()).convert
    return Shape(
        {"type": "object", **({"additionalProperties": member.schema} if member.schema else {})},
        lambda value: {convert_key(key): member.convert(each) for key, each in value.items()},
    )


def _record(kind: Any, within: tuple[Any, ...]) -> Shape:
    """The shape of a dataclass or a TypedDict."""
    try:
        hints = typing.get_type_hints(kind, include_extras=True)
    except NameError as error:
        raise Unknown(str(error)) from None
    shapes: dict[str, Shape] = {}
    if dataclasses.is_dataclass(kind):
        for field in filter(lambda each: each.init, dataclasses.fields(kind)):
            unstated = Parameter.empty if field.default_factory is dataclasses.MISSING else None
            default = unstated if field.default is dataclasses.MISSING else field.default
            shapes[field.name] = _with_default(_shape(hints[field.name], within), default)
    else:
        for name, hint in hints.items():
            marker = getattr(get_origin(hint), "__name__", "")
            shape = _shape(get_args(hint)[0] if marker in ("Required", "NotRequired") else hint, within)
            is_required = marker == "Required" or (marker != "NotRequired" and name in kind.__required_keys__)
            shapes[name] = shape._replace(is_required=is_required)
    make: Any = kind
    return Shape(
        object_schema(shapes),
        lambda value: make(**{name: shapes[name].convert(each) for name, each in value.items()}),
    )
