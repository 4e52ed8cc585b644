"""An open connection to an MCP server, through the official SDK, which is imported late because that takes a second."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from tools_app import limits, tasks
from tools_app.executors import mcp_transports
from tools_app.executors.children import Child
from tools_app.executors.loading import Listing
from tools_app.executors.mcp_config import ServerConfig
from tools_app.executors.mcp_traffic import TrafficTap
from tools_app.loop.ports import ToolFailure
from tools_app.loop.scrubbing import scrubbed
from tools_app.loop.trail import Trail
from tools_app.schema.strict_json import JsonObject

if TYPE_CHECKING:
    from mcp import Client
    from mcp.client.subscriptions import Subscription
    from mcp.types import CallToolResult

# "session": the calls of one playground session. "following": it hears when the list of tools changes.
Purpose = Literal["listing", "session", "following"]

CLOSING_S = 2
PATIENCE_S = 0.5
# What a server answers when it speaks another transport or version.
_TRY_ANOTHER = (200, 400, 404, 405, 406)


class SessionEnded(ToolFailure):
    """The server had forgotten the session, so it did not run the call."""


class Connection:
    """A connection to one MCP server.

    It has a task of its own, since the SDK wants one task to open and close a client.
    """

    def __init__(
        self, server: ServerConfig, secrets: list[str], purpose: Purpose, may_reach_private: bool = True
    ) -> None:
        self.server, self._purpose, self._may_reach_private = server, purpose, may_reach_private
        self.on_list_changed: Callable[[], None] = lambda: None
        self.tap = TrafficTap(secrets, lambda: self.on_list_changed())
        self.child: Child | None = None
        self.last_used = time.monotonic()
        self._client: Client | None = None
        self._has_opened = asyncio.Event()
        self._statuses: list[int] = []
        self._fault: str | None = None
        self.life = tasks.start(self._live())

    @property
    def is_open(self) -> bool:
        return not (self.life.done() or (self._client and self.tap.is_closed.is_set()))

    @property
    def output(self) -> str:
        return str(scrubbed(self.child.output, self.tap.secrets)) if self.child else ""

    @property
    def why_closed(self) -> str:
        return (
            f"its process {self.child.ending}" if self.child else self._fault or "the connection was closed"
        )

    async def client(self) -> "Client":
        await self._has_opened.wait()
        if not self._client or not self.is_open:
            raise ToolFailure(f"the MCP server could not be used: {self.why_closed}", traceback=self.output)
        return self._client

    async def list_tools(self) -> Listing:
        client = await self.client()
        async with self._failures_worded():
            found = await _all_tools(client) if client.server_capabilities.tools else []
        return Listing(found, instructions=scrubbed(client.instructions or "", self.tap.secrets))

    async def call(self, name: str, arguments: JsonObject, trail: Trail) -> "CallToolResult":
        with self._in_use(trail):
            client = await self.client()
            async with self._failures_worded():
                return await client.call_tool(name, arguments, progress_callback=_ask_for_progress)

    async def close(self) -> None:
        self.tap.is_closed.set()
        if not self._client or (await asyncio.wait([self.life], timeout=CLOSING_S))[1]:
            self.life.cancel()
        await asyncio.wait([self.life], timeout=CLOSING_S)

    @contextmanager
    def _in_use(self, trail: Trail) -> Iterator[None]:
        try:
            with self.tap.recording(trail):
                yield
        finally:
            self.last_used = time.monotonic()

    @asynccontextmanager
    async def _failures_worded(self) -> AsyncIterator[None]:
        from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

        self._statuses.clear()
        try:
            yield
        except SessionNotFoundError:
            self.tap.is_closed.set()
            raise SessionEnded("the MCP server has ended the session") from None
        except ConnectionClosedError as error:
            if self.tap.is_closed.is_set():
                await asyncio.wait([self.life], timeout=CLOSING_S)
            said = self.why_closed if self.life.done() else self._worded(error)
            raise ToolFailure(f"the MCP server could not be used: {said}") from None
        except Exception as error:
            raise ToolFailure(f"the MCP server could not be used: {self._worded(error)}") from None

    def _worded(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        said = str(scrubbed(str(error) or type(error).__name__, self.tap.secrets)).rstrip(".")[:1000]
        return f"{said} (HTTP {self._statuses[-1]})" if self._statuses and self._statuses[-1] >= 300 else said

    async def _live(self) -> None:
        try:
            await asyncio.to_thread(import_module, "mcp")
            if self.server.command:
                await self._start_command()
            for is_sse, mode in self._ways():
                self._statuses.clear()
                try:
                    return await self._hold(is_sse, mode)
                except Exception as error:
                    self._fault = self._worded(error) if self._client or not self._fault else self._fault
                    if self._client or not self._statuses or self._statuses[-1] not in _TRY_ANOTHER:
                        return None
        except (OSError, ValueError) as error:
            missing = self.server.cwd if getattr(error, "filename", None) == self.server.cwd else None
            self._fault = (
                f"{missing or self.server.command} cannot be started: {getattr(error, 'strerror', error)}"
            )
        finally:
            try:
                if self.child:
                    await self.child.end(PATIENCE_S)
            finally:
                self._has_opened.set()

    async def _start_command(self) -> None:
        from mcp.client.stdio import get_default_environment

        command, env = [self.server.command, *self.server.args], get_default_environment() | self.server.env
        self.child = await Child.start(command, env, self.server.cwd, self.tap.hear_output)

    def _ways(self) -> list[tuple[bool, str]]:
        """The ways to connect, in the order to try them: whether over SSE, and how the protocol version is agreed.

        A session asks for the protocol of 2025 ("legacy") first. That of 2026 has no sessions, and a server that speaks
        both may keep its state in one.
        """
        if self.server.command:
            return [(False, "auto")]
        newer = [(False, "legacy")] * (self._purpose == "session") + [(False, "auto")]
        return [(True, "legacy"), *newer] if self.server.type == "sse" else [*newer, (True, "legacy")]

    async def _hold(self, is_sse: bool, mode: str) -> None:
        from mcp import Client

        self.tap.is_closed.clear()
        client = Client(
            self._transport(is_sse), mode=mode, log_level="debug", validate_tool_results=False, cache=None
        )
        async with client, AsyncExitStack() as stack, asyncio.TaskGroup() as group:
            listening = None
            if self._purpose == "following" and client.session.discover_result:
                # From the version of 2026 on, a server tells only those who have asked.
                with suppress(Exception):
                    async with asyncio.timeout(CLOSING_S):
                        changes = await stack.enter_async_context(client.listen(tools_list_changed=True))
                    listening = group.create_task(self._listen(changes))
            self._client, self._fault = client, None
            self._has_opened.set()
            await self.tap.is_closed.wait()
            if listening:
                listening.cancel()

    async def _listen(self, changes: "Subscription") -> None:
        """Drains the subscription to tool list changes, and closes the connection if an HTTP server ends it.

        The tap hears each change. A server that had agreed to tell us, and stops, has gone.
        """
        with suppress(Exception):
            async for _ in changes:
                pass
        if not self.child and changes.honored.tools_list_changed:
            self.tap.is_closed.set()

    @asynccontextmanager
    async def _transport(self, is_sse: bool) -> AsyncIterator[mcp_transports.Streams]:
        async with (
            mcp_transports.over_pipes(self.child)
            if self.child
            else mcp_transports.over_http(self.server, self._may_reach_private, self._statuses, is_sse)
        ) as streams:
            yield self.tap.around(*streams)


async def _ask_for_progress(progress: float, total: float | None, message: str | None) -> None:
    """Does nothing. A server reports progress only to a caller that has a callback, and the tap keeps the reports."""


async def _all_tools(client: "Client") -> list[JsonObject]:
    """Reads each page of a server's tools.

    An empty cursor is a cursor. But some servers end with one, and then refuse it or start their list again.
    """
    from mcp import MCPError
    from mcp.types import INVALID_PARAMS

    found, cursor, followed = list[JsonObject](), None, set[str | None]()
    while cursor not in followed and len(found) <= limits.TOOLS_PER_IMPORT:
        followed.add(cursor)
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError as error:
            if cursor == "" and error.code == INVALID_PARAMS:
                break
            raise
        tools = [tool.model_dump(mode="json", by_alias=True, exclude_unset=True) for tool in page.tools]
        if cursor == "" and tools and tools == found[: len(tools)]:
            break
        found, cursor = found + tools, page.next_cursor
    return found
