"""Places inside a JSON value: JSON Pointers for programs, dotted paths for people."""

from collections.abc import Iterable
from typing import Final
from urllib.parse import unquote

from tools_app.schema.strict_json import Json

ABSENT: Final = object()


def join(parts: Iterable[str | int]) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def split(pointer: str) -> list[str]:
    return [part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]]


def dotted(parts: Iterable[str | int]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).removeprefix(".")


def follow(value: Json, parts: Iterable[str]) -> Json:
    """The value at a place, or ABSENT."""
    for part in parts:
        if isinstance(value, dict) and part in value:
            value = value[part]
        elif isinstance(value, list) and part.isdecimal() and len(part) < 10 and int(part) < len(value):
            value = value[int(part)]
        else:
            return ABSENT
    return value


def follow_ref(root: Json, ref: Json) -> Json:
    """What a `$ref` of the form `#/...` points at, or ABSENT."""
    if not isinstance(ref, str) or not (ref == "#" or ref.startswith("#/")):
        return ABSENT
    return follow(root, split(unquote(ref[1:])))
