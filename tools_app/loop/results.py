"""The exact text that the model gets back, never longer than the tool allows."""

from typing import Final

from tools_app.loop.log import Call
from tools_app.loop.setup import ToolSpec
from tools_app.loop.steps import CallError, ToolResult
from tools_app.schema.strict_json import Json, dumps, size

_NOTHING_FITS: Final = object()


def success(call: Call, value: Json) -> ToolResult:
    content = value if isinstance(value, str) else dumps(value)
    original_bytes, cap = len(content.encode()), _cap(call)
    if original_bytes <= cap:
        return ToolResult(call=call.id, content=content)
    notice: Json = {"truncated": True, "original_bytes": original_bytes, "partial": None}
    partial = _fit(value, cap - size(notice) + size(None))
    notice["partial"] = None if partial is _NOTHING_FITS else partial
    return ToolResult(call=call.id, content=dumps(notice), original_bytes=original_bytes)


def failure(call: Call, error: CallError, message: str) -> ToolResult:
    room = _cap(call) - size({"error": error, "message": ""}) + size("")
    return ToolResult(
        call=call.id, error=error, content=dumps({"error": error, "message": _fit(message, room)})
    )


def _cap(call: Call) -> int:
    default: int = ToolSpec.model_fields["max_result_bytes"].default
    return call.tool.max_result_bytes if call.tool else default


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
    """Whole items only, since half a record misleads, unless not even the first one fits."""
    used, count = len("["), 0
    for item in items:
        used += size(item) + len(",")
        if used > room:
            break
        count += 1
    first = _NOTHING_FITS if count else _fit(items[0], room - size([]))
    return items[:count] if first is _NOTHING_FITS else [first]


def _fit_members(members: dict[str, Json], room: int) -> dict[str, Json]:
    """Small members first, so a `total` or `next_page` after a long list survives."""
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
