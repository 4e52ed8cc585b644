"""A set of tools as a file: a vendor's definitions, or whole with implementations and policy."""

from collections.abc import Sequence

from tools_app.apis import DIALECTS
from tools_app.apis.dialect import without_none
from tools_app.formats.versions import TOOLS
from tools_app.loop.setup import ToolSpec
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject

WHOLE = "playground"
SHAPES = {
    WHOLE: "Whole, with code and policy",
    **{api: dialect.label for api, dialect in DIALECTS.items()},
    "mcp": "MCP",
}


def export(tools: Sequence[ToolSpec], shape: str) -> Json:
    if shape == WHOLE:
        return TOOLS.header | {"tools": list(map(whole, tools))}
    if shape == "mcp":
        return {"tools": list(map(_as_mcp, tools))}
    if shape not in DIALECTS:
        raise Refusal(f"The format must be one of: {', '.join(SHAPES)}.", field="format")
    return DIALECTS[shape].definitions(tools)


def whole(tool: ToolSpec) -> JsonObject:
    """A tool in our own format, without most fields that have their defaults.

    It holds no secret: a secret header is only ever a placeholder in a spec.
    """
    always = {"name", "description", "parameters", "effect", "confirm"}
    changed = tool.model_dump(exclude_defaults=True, exclude={"id", "confirm"})
    return {
        key: changed.get(key, value)
        for key, value in tool.model_dump().items()
        if key in always | changed.keys()
    }


def _as_mcp(tool: ToolSpec) -> JsonObject:
    has_structure = tool.result_schema and tool.result_schema.get("type") == "object"
    return without_none(
        name=tool.name,
        description=tool.description,
        inputSchema=tool.parameters,
        outputSchema=tool.result_schema if has_structure else None,
        annotations={"readOnlyHint": tool.effect == "read"},
    )
