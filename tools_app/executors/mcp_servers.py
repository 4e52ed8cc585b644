"""The MCP servers that we stay connected to. Only the host's config files can name one that runs as a command."""

import asyncio
import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tools_app import limits
from tools_app.executors import loading, mcp_config, mcp_sessions
from tools_app.executors.loading import Listing, Loader, LoadFailure
from tools_app.executors.mcp_config import ConfigEntry, ServerConfig
from tools_app.executors.mcp_connection import Connection
from tools_app.loop.ports import Invocation, ToolFailure
from tools_app.refusal import Refusal

if TYPE_CHECKING:
    from mcp.types import CallToolResult

# Every entry of the files, and those of them that can be started.
entries: dict[str, ConfigEntry] = {}
configured: dict[str, ServerConfig] = {}


class ServerLoader(Loader):
    """Keeps one MCP server connected and its tools listed."""

    def __init__(self, name: str, server: ServerConfig | None, secrets: list[str] | None = None) -> None:
        """Pass `secrets` for a server that was given by its URL.

        Without them, it is the config's server of that name.
        """
        super().__init__(name, server.address if server else "")
        self.server, self._secrets = server, secrets
        self._connection: Connection | None = None
        # A session's connection on which the list has changed, since each session may have its own.
        self._changed_on: Connection | None = None
        self._files: dict[str, str] = {}
        self._must_read_entry = False

    @property
    def output(self) -> str:
        return self._connection.output if self._connection else ""

    @property
    def is_behind(self) -> bool:
        # A request does not wait while we try a server that is down.
        return super().is_behind and not (self.failure and self.keeps_trying and not self._is_asked.is_set())

    @property
    def entry(self) -> ConfigEntry | None:
        return entries.get(self.name) if self._secrets is None else None

    @property
    def is_unwatched(self) -> bool:
        """Whether the server runs as a command in which we see no script to watch."""
        return bool(self.server and self.server.command and self.listing and not self.listing.files)

    def refresh(self, restart: bool = False) -> None:
        self._must_read_entry = self.entry is not None
        super().refresh(restart)

    async def load(self, restart: bool) -> Listing:
        if self._must_read_entry:
            before, self._must_read_entry = self.server, False
            self.server = await _read_again(self.name)
            restart |= self.server != before
        if not (server := self.server):
            await self.unload()
            raise LoadFailure(entries[self.name].problem, needs_an_edit=True)
        self.keeps_trying, self.address = not server.command, server.address
        self.files.take_as_read(scripts := server.scripts)
        files = await asyncio.to_thread(_hashes_of, scripts) if scripts else {}
        if (
            restart
            or files != self._files
            or self.failure
            or not (self._connection and self._connection.is_open)
        ):
            await self._connect(server)
            self._files = files
        connection, self._changed_on = self._changed_on or self._connection, None
        assert connection
        try:
            return replace(await connection.list_tools(), files=files)
        except ToolFailure as failure:
            raise LoadFailure(
                f"{failure.message[0].upper()}{failure.message[1:]}.", detail=self.output
            ) from None
        except asyncio.CancelledError:
            self._files = {"": "It may be hanging."}
            raise

    async def unload(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await asyncio.shield(connection.close())

    async def call(self, name: str, invocation: Invocation) -> "CallToolResult":
        """Calls a tool of a server that runs as a command. All sessions share its one process."""
        await self.ready_for(invocation)
        if not (connection := self._connection):
            raise ToolFailure(f"{self.name} is being restarted, so the call did not run")
        result = await connection.call(name, invocation.arguments, invocation.trail)
        # A server on the version of 2026 drops the notice of a change if it sends it the older way, as many do.
        if connection.is_open and (await connection.client()).session.discover_result:
            self.ask()
        return result

    def hear_of_change_on(self, connection: Connection) -> None:
        self._changed_on = connection
        self.ask()

    async def _connect(self, server: ServerConfig) -> None:
        await self.unload()
        self._changed_on = None
        self._connection = connection = Connection(server, self._secrets or server.secrets, "following")
        connection.on_list_changed = self.ask
        connection.life.add_done_callback(lambda _: self._hear_of_end(connection))

    def _hear_of_end(self, connection: Connection) -> None:
        if connection is not self._connection or self.failure:
            return
        if connection.child:
            self.hear_of_crash(connection.child.ending)
        elif not self.is_loading:
            self.ask()


def key_of(name: str) -> str:
    """The source key of a configured server, or "" if there is none of that name.

    It includes the config file, so that another project's server of that name does not inherit this one's policy.
    """
    return f"mcp:{entries[name].file}#{entries[name].name}" if name in entries else ""


def configure(path: Path) -> None:
    """Registers the servers of a config file.

    A name that an earlier file has taken gets the end of this file's path added.
    """
    for name, entry in mcp_config.read(path).items():
        name = " ".join(name.replace("\0", "").split())[: limits.NAME_CHARS] or "unnamed"
        is_taken = name in entries and entries[name].file != entry.file
        _enter(f"{name} ({Path(*entry.file.parts[-3:]).as_posix()})" if is_taken else name, entry)


def loader_of(name: str) -> ServerLoader:
    loader = loading.loaders.get(key_of(name))
    if not isinstance(loader, ServerLoader):
        loader = loading.loaders[key_of(name)] = ServerLoader(name, configured.get(name))
    return loader


async def forget(name: str) -> None:
    """End a server, so that the next call starts it afresh."""
    if loader := loading.loaders.get(key_of(name)):
        await loader.stop()


async def shut_down() -> None:
    await asyncio.gather(mcp_sessions.shut_down(), *map(forget, list(configured)))


async def _read_again(name: str) -> ServerConfig | None:
    old = entries[name]
    try:
        missing = ConfigEntry(old.file, old.name, problem=f"It is no longer in {old.file}.")
        now = (await asyncio.to_thread(mcp_config.read, old.file)).values()
        _enter(name, next((each for each in now if each.name == old.name), missing))
    except Refusal as refusal:
        _enter(name, ConfigEntry(old.file, old.name, problem=refusal.message))
    return configured.get(name)


def _enter(name: str, entry: ConfigEntry) -> None:
    entries[name] = entry
    configured.pop(name, None)
    if entry.server:
        configured[name] = entry.server


def _hashes_of(paths: list[Path]) -> dict[str, str]:
    hashes = {}
    for path in paths:
        with suppress(OSError):
            hashes[path.name] = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
    return hashes
