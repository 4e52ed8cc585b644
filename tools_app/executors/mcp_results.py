"""What a model can read of an MCP tool's result."""

from __future__ import annotations

import base64
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from tools_app.schema.strict_json import BadJson, Json, dumps, loads, same

if TYPE_CHECKING:
    from mcp.types import CallToolResult

NOT_SHOWN = "not shown to the model"


def value_of(result: CallToolResult, take_picture: Callable[[bytes], str] | None = None) -> Json:
    """A result's structured content if it has any, else its text. An error gives both.

    Words take the place of base64, and `take_picture` gives them for each picture. Structured content keeps its shape,
    which the tool's schema describes.
    """
    # A server may send the same data in both.
    labels: dict[str, str] = {}

    def label(encoded: str, media_type: str) -> str:
        labels[encoded] = _label(encoded, media_type, take_picture)
        return labels[encoded]

    def text_of(block: Any) -> str:
        if block.type == "resource_link":
            about = ", ".join(filter(None, [block.name, block.title, block.mime_type, block.description]))
            return f"[resource_link: {block.uri}] {about}".rstrip()
        inner = getattr(block, "resource", block)
        if encoded := getattr(inner, "data", None) or getattr(inner, "blob", None):
            return label(encoded, inner.mime_type or "")
        return getattr(inner, "text", None) or f"[{block.type}: {getattr(inner, 'uri', NOT_SHOWN)}]"

    def labelled(value: Json) -> Json:
        if isinstance(value, list):
            return list(map(labelled, value))
        if isinstance(value, str):
            return labels.get(value.partition(";base64,")[2] if value.startswith("data:") else value, value)
        if not isinstance(value, dict):
            return value
        key = "data" if value.get("type") == "image" else "blob"
        encoded, media_type = value.get(key), value.get("mimeType")
        if isinstance(encoded, str) and encoded not in labels and str(media_type).startswith("image/"):
            label(encoded, str(media_type))
        return {name: labelled(child) for name, child in value.items()}

    texts = [text_of(block) for block in result.content if getattr(block, "text", None) != ""]
    if result.structured_content is None:
        return "\n".join(texts)
    structured = labelled(result.structured_content)
    if not (result.is_error and texts):
        return structured
    # A server should repeat its structured content as text, but an error's text is often only a headline.
    is_repeated = any(_spells(text, structured) for text in texts)
    return "\n".join(texts if is_repeated else [*texts, dumps(structured)])


def _spells(text: str, value: Json) -> bool:
    with suppress(BadJson):
        return same(loads(text), value)
    return False


def _label(encoded: str, media_type: str, take_picture: Callable[[bytes], str] | None) -> str:
    if not (take_picture and media_type.startswith("image/")):
        return f"[{media_type or 'file'}: {NOT_SHOWN}]"
    try:
        return take_picture(base64.b64decode(encoded))
    except ValueError:
        return "[image left out: it is not valid base64]"
