"""The MCP servers that the host named on the command line. Nothing else can start a process."""

import asyncio
import contextvars
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import ConfigDict, model_validator

from tools_app.loop.values import Value, parse
from tools_app.refusal import Refusal
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson

if TYPE_CHECKING:
    from mcp import Client


class Server(Value):
    # Each application that reads this file has keys of its own.
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = ""
    headers: dict[str, str] = {}

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if not (self.command or self.url):
            raise ValueError("a server needs a command or a url")
        return self


class _Process:
    """A stdio server, kept between calls since it may hold state. The SDK wants one task to open and close it."""

    def __init__(self, server: Server) -> None:
        self.client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self.closing = asyncio.Event()
        self.task = asyncio.create_task(self._keep(server), context=contextvars.Context())

    async def _keep(self, server: Server) -> None:
        from mcp import Client, StdioServerParameters

        command = StdioServerParameters(
            command=server.command, args=server.args, env=server.env, cwd=server.cwd
        )
        try:
            async with Client(command, validate_tool_results=False, cache=None) as client:
                self.client.set_result(client)
                await self.closing.wait()
        except Exception as error:
            if not self.client.done():
                self.client.set_exception(error)

    async def end(self) -> None:
        self.closing.set()
        if not self.client.done():
            self.task.cancel()
        await asyncio.wait([self.task])


configured: dict[str, Server] = {}
_processes: dict[str, _Process] = {}


def configure(path: Path) -> None:
    try:
        config = strict_json.loads(path.read_bytes())
    except (OSError, BadJson) as error:
        raise Refusal(f"{path} cannot be read: {error}.") from None
    servers = config.get("mcpServers", config.get("servers")) if isinstance(config, dict) else None
    if not isinstance(servers, dict):
        raise Refusal(f'{path} has no "mcpServers" object.')
    configured.update({name: parse(Server, entry, "mcpServers", name) for name, entry in servers.items()})


async def client_of(name: str) -> "Client":
    if name not in _processes:
        _processes[name] = _Process(configured[name])
    return await asyncio.shield(_processes[name].client)


async def forget(name: str) -> None:
    """End a server, so that the next call starts it afresh."""
    if process := _processes.pop(name, None):
        await process.end()


async def shut_down() -> None:
    await asyncio.gather(*map(forget, list(_processes)))
