"""Cuts a result or an error to text that fits a size. Exported programs include this source."""

from typing import Final

from tools_app.schema.strict_json import Json, dumps, size

_NOTHING_FITS: Final = object()


def result_text(value: Json, max_bytes: int) -> tuple[str, int | None]:
    """A result as text of at most `max_bytes`, and its size before cutting if it was cut."""
    content = value if isinstance(value, str) else dumps(value)
    original_bytes = len(content.encode())
    if original_bytes <= max_bytes:
        return content, None
    notice: Json = {"truncated": True, "original_bytes": original_bytes, "partial": None}
    start = _fit(value, max_bytes - size(notice) + size(None))
    notice["partial"] = None if start is _NOTHING_FITS else start
    return dumps(notice), original_bytes


def error_text(error: str, message: str, max_bytes: int) -> str:
    room = max_bytes - size({"error": error, "message": ""}) + size("")
    return dumps({"error": error, "message": _fit(message, room)})


def _fit(value: Json, room: int) -> Json:
    """The start of a value, as much as fits in `room` bytes of JSON."""
    if size(value) <= room:
        return value
    if isinstance(value, str) and room >= size("…"):
        return _fit_text(value, room)
    if isinstance(value, list) and room >= size([]):
        return _fit_items(value, room)
    if isinstance(value, dict) and room >= size({}):
        return _fit_members(value, room)
    return _NOTHING_FITS


def _fit_text(text: str, room: int) -> str:
    low, high = 0, min(len(text), room)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if size(text[:middle] + "…") <= room else (low, middle - 1)
    return text[:low] + "…"


def _fit_items(items: list[Json], room: int) -> list[Json]:
    """The first items that fit. Whole items only, since half a record misleads, unless not even the first one fits."""
    used, count = len("["), 0
    for item in items:
        used += size(item) + len(",")
        if used > room:
            break
        count += 1
    first = _NOTHING_FITS if count else _fit(items[0], room - size([]))
    return items[:count] if first is _NOTHING_FITS else [first]


def _fit_members(members: dict[str, Json], room: int) -> dict[str, Json]:
    """The members that fit. Small ones are taken first, so a `total` or `next_page` after a long list survives."""
    kept: dict[str, Json] = {}
    room -= len("{")
    for key in sorted(members, key=lambda key: size(members[key])):
        overhead = size(key) + len(":,")
        fitted = _fit(members[key], room - overhead)
        if fitted is _NOTHING_FITS:
            break
        kept[key] = fitted
        room -= overhead + size(fitted)
    return {key: kept[key] for key in members if key in kept}
