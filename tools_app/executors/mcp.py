"""A tool on an MCP server, through the official SDK, which is imported late because that takes a second."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

import httpx2
from pydantic import Field

from tools_app import limits
from tools_app.executors import mcp_servers
from tools_app.executors.exporting import PARTS, VariableFor, from_environment
from tools_app.executors.mcp_results import value_of
from tools_app.executors.remote import Remote
from tools_app.executors.scrubbing import scrubbed, secrets_among_headers, secrets_among_settings
from tools_app.loop.ports import Access, Invocation, Outcome, ToolFailure
from tools_app.loop.setup import ToolSpec
from tools_app.net import outbound
from tools_app.refusal import Refusal
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, JsonObject

if TYPE_CHECKING:
    from mcp import Client

LISTING_SECONDS = 60


class Mcp(Remote):
    form = "tools_app.forms.implementations.McpForm"
    helper = (f"{PARTS}.mcp_tools", "call_mcp")

    # A server from the host's config file, in place of `url`.
    server: str = ""
    # Its name on the server, where that is not ours.
    tool: str = Field(default="", max_length=500)

    async def check(self, tool: ToolSpec) -> None:
        self.check_address()

    def check_address(self) -> None:
        if self.server and self.url:
            raise Refusal("Give a URL or a configured server, not both.", field="implementation.url")
        if not self.server:
            outbound.check_url(self.url, "implementation.url")
        self.check_headers()

    async def run(self, invocation: Invocation) -> Outcome:
        async with self._connected(invocation.access) as client:
            result = await client.call_tool(self.tool or invocation.tool.name, invocation.arguments)
        value = value_of(result)
        try:
            strict_json.check(value)
        except BadJson as fault:
            raise ToolFailure(f"the server's result cannot be used: {fault}") from None
        value = scrubbed(value, self._secrets(invocation.access))
        if result.is_error:
            raise ToolFailure(value if isinstance(value, str) else strict_json.dumps(value))
        return Outcome(value)

    def exported(self, tool: ToolSpec, variable_for: VariableFor) -> str:
        url = repr(self.url) if self.url else from_environment(variable_for(tool.name, "url"))
        return self._exported_call([url, repr(self.tool or tool.name)], tool, variable_for)

    async def list_tools(self, access: Access) -> list[JsonObject]:
        self.check_address()
        found: list[JsonObject] = []
        cursor = None
        try:
            async with asyncio.timeout(LISTING_SECONDS), self._connected(access) as client:
                while len(found) <= limits.TOOLS_PER_IMPORT:
                    page = await client.list_tools(cursor=cursor)
                    found += [
                        tool.model_dump(mode="json", by_alias=True, exclude_unset=True) for tool in page.tools
                    ]
                    if not (cursor := page.next_cursor):
                        break
        except TimeoutError:
            raise Refusal(f"The MCP server did not list its tools within {LISTING_SECONDS} s.") from None
        except ToolFailure as failure:
            raise Refusal(f"No tools were listed: {failure.message}.") from None
        return found

    @asynccontextmanager
    async def _connected(self, access: Access) -> AsyncIterator["Client"]:
        if self.server and not (access.may_use_configured_servers and self.server in mcp_servers.configured):
            raise ToolFailure(
                f"there is no MCP server named {self.server}; the host names them with --mcp-config"
            )
        named = mcp_servers.configured.get(self.server)
        url, headers = (named.url, named.headers) if named else self.with_secrets(self.url, access)
        sdk, statuses = await asyncio.to_thread(import_module, "mcp"), list[int]()
        try:
            if named and named.command:
                yield await mcp_servers.client_of(self.server)
            else:
                async with _over_http(url, headers, access, statuses) as client:
                    yield client
        except Exception as error:
            cause = _innermost(error)
            if not isinstance(cause, sdk.MCPError) or cause.code == sdk.types.CONNECTION_CLOSED:
                await mcp_servers.forget(self.server)
            said = scrubbed(str(cause) or type(cause).__name__, self._secrets(access)).rstrip(".")
            status = f" (HTTP {statuses[-1]})" if statuses and statuses[-1] >= 300 else ""
            raise ToolFailure(f"the MCP server could not be used{status}: {said}") from None

    def _secrets(self, access: Access) -> list[str]:
        named = mcp_servers.configured.get(self.server)
        configured = (
            [*secrets_among_settings(named.headers), *secrets_among_settings(named.env)] if named else []
        )
        return [*secrets_among_headers(access.secrets), *configured]


@asynccontextmanager
async def _over_http(
    url: str, headers: dict[str, str], access: Access, statuses: list[int]
) -> AsyncIterator["Client"]:
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    # The SDK reports a refusal without its status, which is the part that helps.
    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            statuses.append(response.status_code)

    async with outbound.client(
        headers, max_bytes=limits.TOOL_OUTPUT_BYTES, may_reach_private=access.may_reach_private
    ) as http:
        http.event_hooks["response"].append(note)
        transport = streamable_http_client(url, http_client=http, max_sse_event_size=None)
        async with Client(transport, validate_tool_results=False, cache=None) as client:
            yield client


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
