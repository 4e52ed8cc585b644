"""A tool on an MCP server."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from pydantic import Field

from tools_app.executors import loading, mcp_servers, mcp_sessions
from tools_app.executors.base import USE_THE_LIBRARYS
from tools_app.executors.exporting import PARTS, VariableFor, from_environment
from tools_app.executors.loading import Listing, LoadFailure
from tools_app.executors.mcp_config import ServerConfig
from tools_app.executors.mcp_connection import Connection, SessionEnded
from tools_app.executors.mcp_results import value_of
from tools_app.executors.mcp_servers import ServerLoader
from tools_app.executors.remote import Remote
from tools_app.loop.pictures import PictureExtractor
from tools_app.loop.ports import Access, Invocation, Outcome, ToolFailure
from tools_app.loop.scrubbing import scrubbed, secrets_among_headers
from tools_app.loop.setup import ToolSpec
from tools_app.net import outbound
from tools_app.refusal import Refusal
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, JsonObject

if TYPE_CHECKING:
    from mcp.types import CallToolResult

LISTING_SECONDS = 60


class Mcp(Remote):
    form = "tools_app.forms.implementations.McpForm"
    helper = (f"{PARTS}.mcp_tools", "call_mcp")

    # A server from the host's config file, in place of `url`.
    server: str = ""
    # Its name on the server, where that is not ours.
    tool: str = Field(default="", max_length=500)
    # Of a command's script, when the tool was last listed.
    version: str = Field(default="", max_length=64)

    @property
    def started_source(self) -> str:
        return self.server

    async def check(self, tool: ToolSpec) -> None:
        self.check_address()

    def check_address(self) -> None:
        if self.server and self.url:
            raise Refusal("Give a URL or a configured server, not both.", field="implementation.url")
        if not self.server:
            outbound.check_url(self.url, "implementation.url")
        self.check_headers()

    async def run(self, invocation: Invocation) -> Outcome:
        if self.server and invocation.access.source_key not in ("", mcp_servers.key_of(self.server)):
            raise ToolFailure(f"the name {self.server} now stands for another file's server")
        if self.server and not invocation.tool.id:
            raise ToolFailure(
                f"a tool from a file may not use the MCP server {self.server}; {USE_THE_LIBRARYS}"
            )
        server, secrets = self.reached_with(invocation.access)
        name = self.tool or invocation.tool.name
        if server.command:
            result = await mcp_servers.loader_of(self.server).call(name, invocation)
        else:
            result = await _call_in_session(server, secrets, name, invocation)
        extractor = PictureExtractor()
        value = value_of(result, extractor.add)
        try:
            strict_json.check(value)
        except BadJson as fault:
            raise ToolFailure(f"the server's result cannot be used: {fault}") from None
        value = scrubbed(value, secrets)
        if result.is_error:
            raise ToolFailure(
                value if isinstance(value, str) else strict_json.dumps(value), pictures=extractor.pictures
            )
        return Outcome(value, pictures=extractor.pictures)

    def exported(self, tool: ToolSpec, variable_for: VariableFor) -> str:
        url = repr(self.url) if self.url else from_environment(variable_for(tool.name, "url"))
        return self._exported_call([url, repr(self.tool or tool.name)], tool, variable_for)

    async def list_tools(self, access: Access) -> list[JsonObject]:
        return (await self.listing(access)).definitions

    async def listing(self, access: Access) -> Listing:
        self.check_address()
        try:
            server, secrets = self.reached_with(access)
            if self.server:
                (loader := mcp_servers.loader_of(self.server)).ask()
                return await loader.latest()
            connection = Connection(server, secrets, "listing", access.may_reach_private)
            try:
                async with asyncio.timeout(LISTING_SECONDS):
                    return await connection.list_tools()
            finally:
                await connection.close()
        except TimeoutError:
            raise Refusal(f"The MCP server did not list its tools within {LISTING_SECONDS} s.") from None
        except LoadFailure as failure:
            raise Refusal(f"No tools were listed. {failure}") from None
        except ToolFailure as failure:
            raise Refusal(f"No tools were listed: {failure.message.rstrip('.')}.") from None

    def reached_with(self, access: Access) -> tuple[ServerConfig, list[str]]:
        """The server with its real headers, and the secrets to keep out of whatever it says."""
        if not self.server:
            url, headers = self.with_secrets(self.url, access)
            return ServerConfig(url=url, headers=headers), secrets_among_headers(access.secrets)
        if access.may_use_configured_servers and (named := mcp_servers.configured.get(self.server)):
            return named, named.secrets
        if access.may_use_configured_servers and (entry := mcp_servers.entries.get(self.server)):
            raise ToolFailure(f"the MCP server {self.server} was not started. {entry.problem}")
        raise ToolFailure(
            f"there is no MCP server named {self.server}; the host names them with --mcp-config"
        )


async def _call_in_session(
    server: ServerConfig, secrets: list[str], name: str, invocation: Invocation
) -> "CallToolResult":
    async def call() -> "CallToolResult":
        connection = mcp_sessions.connection_for(server, secrets, invocation.access)
        if isinstance(loader := loading.loaders.get(invocation.access.source_key), ServerLoader):
            connection.on_list_changed = partial(loader.hear_of_change_on, connection)
        return await connection.call(name, invocation.arguments, invocation.trail)

    with suppress(SessionEnded):
        return await call()
    # Its messages show the refusal, and then the new session's handshake.
    return await call()
