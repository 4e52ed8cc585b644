"""What a model can read of an MCP tool's result."""

from __future__ import annotations

import base64
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tools_app.schema.strict_json import Json

if TYPE_CHECKING:
    from mcp.types import CallToolResult


def value_of(result: CallToolResult, take_picture: Callable[[bytes], str] | None = None) -> Json:
    """A result's structured content if it has any, else its text. `take_picture` gives the words for each picture."""
    texts = [_text_of(block, take_picture) for block in result.content if getattr(block, "text", None) != ""]
    if result.structured_content is not None and not result.is_error:
        return result.structured_content
    return "\n".join(texts)


def _text_of(block: Any, take_picture: Callable[[bytes], str] | None) -> str:
    inner = getattr(block, "resource", block)
    encoded = getattr(inner, "data", None) or getattr(inner, "blob", None)
    if take_picture and encoded and (inner.mime_type or "").startswith("image/"):
        try:
            return take_picture(base64.b64decode(encoded))
        except ValueError:
            return "[image left out: it is not valid base64]"
    return (
        getattr(inner, "text", None) or f"[{block.type}: {getattr(block, 'uri', 'not shown to the model')}]"
    )
