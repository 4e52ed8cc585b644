"""JSON as the standard defines it. `json.loads` also takes NaN, repeated keys and broken Unicode."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeAlias

from tools_app import limits

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_TOO_DEEP = f"it is nested more than {limits.JSON_DEPTH} levels deep"


class BadJson(ValueError):
    """Raised for JSON that is not valid.

    Its text is a clause that names the fault, and the place where there is one.
    """


def loads(text: str | bytes) -> Json:
    with _faults_named():
        value = json.loads(text, object_pairs_hook=_unique, parse_constant=_no_constant)
    check(value)
    return value


def load_at(text: str, position: int, depth: int = 0) -> tuple[Json, int]:
    """The value that starts at a place in a file, and where it ends."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=_no_constant)
    with _faults_named():
        try:
            value, end = decoder.raw_decode(text, position)
            check(value, depth)
        except BadJson as fault:
            line = text.count("\n", 0, position) + 1
            raise BadJson(f"{fault}, in the value that starts at line {line}") from None
    return value, end


@contextmanager
def _faults_named() -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise BadJson(f"{_reason(error)} at line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise BadJson(_TOO_DEEP) from None
    except UnicodeDecodeError:
        raise BadJson("it is not UTF-8 text") from None
    except BadJson:
        raise
    except ValueError:
        raise BadJson("a number has too many digits") from None


def check(value: Json, depth: int = 0) -> None:
    """Refuse a parsed value that JSON text could not carry, or that is too deep to walk."""
    if depth > limits.JSON_DEPTH:
        raise BadJson(_TOO_DEEP)
    if isinstance(value, dict | list):
        for child in [*value, *value.values()] if isinstance(value, dict) else value:
            # Most values are plain text, for which a call would cost more than all the rest.
            if not (type(child) is str and child.isascii() and depth < limits.JSON_DEPTH):
                check(child, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise BadJson("a number is too large to represent")
    elif isinstance(value, str) and _SURROGATE.search(value):
        raise BadJson("a string holds half of a Unicode surrogate pair")


def dumps(value: Json) -> str:
    return _COMPACT.encode(value)


def pretty(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def size(value: Json) -> int:
    return len(dumps(value).encode())


def same(left: Json, right: Json) -> bool:
    """Equality as JSON has it: unlike in Python, true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(value, right[key]) for key, value in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def canonical(value: Json) -> Json:
    """A normal form in which values that are the `same` are spelled alike: 1.0 becomes 1, and keys are sorted."""
    if isinstance(value, dict):
        return {key: canonical(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return list(map(canonical, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def contains(whole: Json, part: Json) -> bool:
    """Whether `whole` has every key of `part` with the same value, at any depth."""
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    return same(whole, part)


def map_strings(value: Json, change: Callable[[str], str]) -> Json:
    """A copy with every string changed, keys included."""
    if isinstance(value, dict):
        return {change(key): map_strings(child, change) for key, child in value.items()}
    if isinstance(value, list):
        return [map_strings(child, change) for child in value]
    return change(value) if isinstance(value, str) else value


def type_of(value: Json) -> str:
    names = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}
    return names.get(type(value), "null")


def with_article(type_name: str) -> str:
    return type_name if type_name == "null" else f"{'an' if type_name[0] in 'aio' else 'a'} {type_name}"


def _unique(pairs: list[tuple[str, Json]]) -> JsonObject:
    value = dict(pairs)
    if len(value) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise BadJson(f"the key {json.dumps(key)} appears twice in one object")
    return value


def _no_constant(name: str) -> NoReturn:
    raise BadJson(f"{name} is not a JSON value")


def _reason(error: json.JSONDecodeError) -> str:
    if error.msg == "Extra data":
        return "more follows the first JSON value"
    if error.pos >= len(error.doc.rstrip()):
        return "it ends too early"
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
