"""What MCP allows a server to send, and few do."""

import json
import sys

import pytest
from mcp.types import CallToolResult

from tools_app.executors import reaper
from tools_app.executors.mcp_config import ServerConfig
from tools_app.executors.mcp_connection import Connection
from tools_app.executors.mcp_results import value_of

# Its argument gives, for each cursor, the page's tool and the next cursor.
PAGED_SERVER = """
import json, sys
from mcp import MCPError
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.types import ListToolsResult, Tool
import anyio

pages = {cursor: rest for cursor, *rest in json.loads(sys.argv[1])}

async def list_tools(context, params):
    if (params and params.cursor) not in pages:
        raise MCPError(-32602, "Invalid cursor")
    name, cursor = pages[params and params.cursor]
    return ListToolsResult(tools=[Tool(name=name, input_schema={"type": "object"})], next_cursor=cursor)

async def serve():
    server = Server("paged", on_list_tools=list_tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

anyio.run(serve)
"""


@pytest.mark.parametrize(
    ("pages", "names"),
    [
        ([(None, "a", ""), ("", "b", "2"), ("2", "c", None)], "abc"),
        ([(None, "a", "1"), ("1", "b", ""), ("", "a", "1")], "ab"),
        ([(None, "a", "")], "a"),
    ],
)
async def test_an_empty_cursor_is_followed_unless_the_server_meant_it_as_the_end(pages, names):
    server = ServerConfig(command=sys.executable, args=["-c", PAGED_SERVER, json.dumps(pages)])
    connection = Connection(server, [], "listing")
    try:
        listing = await connection.list_tools()
    finally:
        await connection.close()
        reaper.shut_down()

    assert [tool["name"] for tool in listing.definitions] == list(names)


@pytest.mark.parametrize(
    ("texts", "value"),
    [([], {"code": 7}), (["Failed."], 'Failed.\n{"code":7}'), (['{"code": 7}'], '{"code": 7}')],
)
def test_an_error_keeps_its_structured_content_and_says_it_once(texts, value):
    content = [{"type": "text", "text": text} for text in texts]

    assert value_of(CallToolResult(content=content, structured_content={"code": 7}, is_error=True)) == value


def test_a_link_keeps_its_name_and_description():
    link = {"type": "resource_link", "uri": "file:///q3.csv", "name": "q3", "description": "Sales by region"}

    assert value_of(CallToolResult(content=[link])) == "[resource_link: file:///q3.csv] q3, Sales by region"
