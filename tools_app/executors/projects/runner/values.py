"""What a tool returned, as JSON."""

from __future__ import annotations

import base64
import dataclasses
import datetime
import enum
import io
import json
import math
from collections.abc import Iterable
from typing import Any


def plain(value: Any) -> Any:
    """Converts any value to JSON data. What has no JSON form becomes its text, as a framework would send it."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if value is None or isinstance(value, (str, bool, int, float)):
        return value
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if (data := _bytes_of(value)) is not None:
        return _text_or_block(data)
    if isinstance(value, type):
        return str(value)
    for method in ("to_image_content", "model_dump", "tolist", "to_dict"):
        if callable(getattr(type(value), method, None)):
            return plain(getattr(value, method)())
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if hasattr(type(value), "keys"):
        return {_key(key): plain(value[key]) for key in value.keys()}  # noqa: SIM118 - a row iterates its values
    return list(map(plain, value)) if isinstance(value, Iterable) else str(value)


def _key(key: Any) -> str:
    return shown if isinstance(shown := plain(key), str) else json.dumps(shown)


def _bytes_of(value: Any) -> bytes | None:
    if isinstance(value, (bytes, bytearray)):
        return bytes(value)
    if isinstance(value, io.BytesIO):
        return value.getvalue()
    library, file = type(value).__module__.partition(".")[0], io.BytesIO()
    if library == "pydantic_ai" and isinstance(getattr(value, "data", None), bytes):
        return bytes(value.data)
    if library == "matplotlib" and hasattr(value, "savefig"):
        value.savefig(file, format="png")
    elif library == "PIL" and hasattr(value, "save"):
        is_for_png = value.mode in ("1", "L", "LA", "P", "RGB", "RGBA")
        (value if is_for_png else value.convert("RGB")).save(
            file, "JPEG" if value.format == "JPEG" else "PNG"
        )
    return file.getvalue() or None


def _text_or_block(data: bytes) -> Any:
    try:
        if not data.startswith(b"GIF8"):
            return data.decode()
    except UnicodeDecodeError:
        pass
    return {"type": "image", "is_binary": True, "data": base64.b64encode(data).decode()}
