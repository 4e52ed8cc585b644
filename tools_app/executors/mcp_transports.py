"""The ways to reach an MCP server. Each gives the SDK a stream to read and one to write."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2

from tools_app import limits
from tools_app.executors.children import Child
from tools_app.executors.mcp_config import ServerConfig
from tools_app.net import outbound

Streams = tuple[Any, Any]


@asynccontextmanager
async def over_pipes(child: Child) -> AsyncIterator[Streams]:
    """Streams over the stdin and stdout of a server that we started ourselves.

    The SDK's stdio transport hides the process id, which `reaper.py` needs to end it after a crash, and drops stray
    output.
    """
    from anyio import BrokenResourceError, ClosedResourceError, create_memory_object_stream
    from mcp.shared.message import SessionMessage
    from mcp.types import jsonrpc_message_adapter

    to_client, incoming = create_memory_object_stream[SessionMessage]()
    outgoing, from_client = create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        with to_client, suppress(BrokenResourceError, ClosedResourceError):
            async for line in child.lines():
                try:
                    message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                except ValueError:
                    child.note(line.decode(errors="replace"))
                else:
                    await to_client.send(SessionMessage(message))

    async def write() -> None:
        async for item in from_client:
            child.send(item.message.model_dump_json(by_alias=True, exclude_unset=True))

    pumps = [asyncio.create_task(read()), asyncio.create_task(write())]
    with to_client, incoming, outgoing, from_client:
        try:
            yield incoming, outgoing
        finally:
            for pump in pumps:
                pump.cancel()


@asynccontextmanager
async def over_http(
    server: ServerConfig, may_reach_private: bool, statuses: list[int], is_sse: bool
) -> AsyncIterator[Streams]:
    """Streams over HTTP. The statuses of the responses are appended to `statuses`.

    `is_sse` chooses the older transport, in which all answers come over one long response.
    """
    from mcp.client.sse import sse_client
    from mcp.client.streamable_http import streamable_http_client

    # The SDK reports a refusal without its status, which is the part that helps.
    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST" or is_sse:
            statuses.append(response.status_code)

    most = limits.TOOL_OUTPUT_BYTES
    http = outbound.client(server.headers, max_bytes=most, may_reach_private=may_reach_private)
    http.event_hooks["response"].append(note)
    if is_sse:
        async with sse_client(
            server.url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=most
        ) as streams:
            yield streams
    else:
        async with (
            http,
            streamable_http_client(server.url, http_client=http, max_sse_event_size=most) as streams,
        ):
            yield streams
