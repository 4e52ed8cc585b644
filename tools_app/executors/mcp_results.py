"""What a model can read of an MCP tool's result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tools_app.schema.strict_json import Json

if TYPE_CHECKING:
    from mcp.types import CallToolResult


def value_of(result: CallToolResult) -> Json:
    """Its structure if it has any, and otherwise its text."""
    if result.structured_content is not None and not result.is_error:
        return result.structured_content
    texts = [
        getattr(getattr(block, "resource", block), "text", None)
        or f"[{block.type}: {getattr(block, 'uri', 'not shown to the model')}]"
        for block in result.content
        if getattr(block, "text", None) != ""
    ]
    return "\n".join(texts)
