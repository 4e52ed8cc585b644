"""Tools on an MCP server."""

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

from tools_app.executors.http_messages import with_own_headers
from tools_app.executors.http_styles import as_text
from tools_app.executors.mcp_results import value_of
from tools_app.loop.scrubbing import scrubbed, secrets_among_headers
from tools_app.schema.strict_json import Json, JsonObject


async def call_mcp(
    url: str, name: str, plain: dict[str, str], secret: dict[str, str], arguments: JsonObject, seconds: float
) -> Json:
    url, headers = with_own_headers(url, plain | secret)
    async with (
        httpx2.AsyncClient(headers=headers, timeout=seconds) as http,
        mcp.Client(streamable_http_client(url, http_client=http), validate_tool_results=False) as client,
    ):
        result = await client.call_tool(name, arguments)
    value = scrubbed(value_of(result), secrets_among_headers(secret))
    if result.is_error:
        raise ValueError(as_text(value))
    return value
