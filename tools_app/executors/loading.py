"""Keeping a source of tools running, and loading it again whenever it changes.

A source is where tools come from: a Python project or an MCP server. A listing is what it offers at one moment.
`projects/loader.py` and `mcp_servers.py` hold the loader of each.
"""

import asyncio
import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tools_app import limits, tasks
from tools_app.executors.watching import WatchedFiles
from tools_app.loop.ports import Invocation, ToolFailure
from tools_app.schema.strict_json import JsonObject

# A load that is still under way this long after the next save is given up, since it may never end.
OUTDATED_LOAD_S = 3
# A quicker load is not reported as under way.
UNNOTICED_S = 0.3
BETWEEN_LOADS_S = 0.05
LONGEST_RETRY_S = 30

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listing:
    """The tools that a source offers at one moment."""

    definitions: list[JsonObject]
    # The reason for each thing that is no tool.
    skipped: dict[str, str] = field(default_factory=dict)
    # A hash of each file of its code.
    files: dict[str, str] = field(default_factory=dict)
    instructions: str = ""

    @property
    def version(self) -> str:
        """A short hash of the source's files, or "" where we cannot see its code."""
        return (
            hashlib.sha256(ascii(sorted(self.files.values())).encode()).hexdigest()[:8] if self.files else ""
        )


@dataclass
class LoadFailure(Exception):
    message: str
    # A file and a line.
    place: str = ""
    # A traceback, or the last that the process wrote.
    detail: str = ""
    # Only an edit can mend it, so a call does not try again.
    needs_an_edit: bool = False
    # It had loaded, and its process ended later.
    is_a_crash: bool = False

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class Loader(ABC):
    """Keeps one source running in this process, and loads it again after a save.

    One task does all its loading, so a turn that is stopped while it waits spoils nothing. A request first waits for
    the loaders of its tools, and so does a call, so neither is behind a save.
    """

    # Whether it tries again by itself after a failure.
    keeps_trying = False

    def __init__(self, name: str, address: str) -> None:
        # The address is for showing: a file's path, a command or a URL, without secrets.
        self.name, self.address = name, address
        self.listing: Listing | None = None
        self.failure: LoadFailure | None = None
        self.loaded_at: datetime | None = None
        self.files = WatchedFiles()
        # It is told whether a load is under way. Those who wait for a load go on only after its report.
        self.report: Callable[[bool], Awaitable[None]] | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self._is_asked, self._must_restart = asyncio.Event(), False
        # Loads are numbered. One that is given up never counts as finished.
        self._begun = self._finished = 0
        self._has_finished = asyncio.Condition()
        self._deadline: asyncio.Timeout | None = None

    @abstractmethod
    async def load(self, restart: bool) -> Listing:
        """Loads the source and lists its tools. It may raise a LoadFailure, or be cancelled."""

    @abstractmethod
    async def unload(self) -> None: ...

    @property
    def output(self) -> str:
        """The latest output that the source's process wrote outside any call."""
        return ""

    @property
    def is_loading(self) -> bool:
        return self._finished < self._begun

    @property
    def is_behind(self) -> bool:
        """Whether a newer listing is on its way. It first checks the files for a save."""
        if self.files.have_changed():
            self._hear_of_save()
        return self._is_asked.is_set() or self.is_loading

    def start(self) -> None:
        if not self._tasks:
            self._is_asked.set()
            work = (self._keep_loaded(), self.files.watch(self._hear_of_save))
            self._tasks = list(map(tasks.start, work))

    def ask(self, restart: bool = False) -> None:
        self._must_restart |= restart
        self._is_asked.set()
        if restart:
            self._give_up_loading_in(0)

    def refresh(self, restart: bool = False) -> None:
        """Asks for a load on a person's behalf. A subclass may then look further than its watched files."""
        self.ask(restart)

    async def settled(self) -> None:
        """Waits until what is saved now has been loaded, or has failed to load."""
        self.start()
        if self.is_behind:
            awaited = self._begun + self._is_asked.is_set()
            async with self._has_finished:
                await self._has_finished.wait_for(lambda: self._finished >= awaited or not self._tasks)

    async def latest(self) -> Listing:
        await self.settled()
        if self.failure or not self.listing:
            raise self.failure or LoadFailure("It was stopped.")
        return self.listing

    async def ready_for(self, invocation: Invocation) -> Listing:
        """Waits for the latest code before a call, and returns its listing. The wait is not part of the call's time.

        It raises a ToolFailure if that code cannot be loaded: old code never runs in its place.
        """
        with invocation.clock.stopped():
            if self.failure and not self.failure.needs_an_edit and not self.is_behind:
                self.ask()
            await self.settled()
            if self.is_behind:
                await self.settled()
        if self.failure or not self.listing:
            detail = self.failure.detail if self.failure else ""
            raise ToolFailure(f"{self.name} cannot be used. {self.failure or ''}".strip(), traceback=detail)
        invocation.trail.version = self.listing.version
        return self.listing

    async def stop(self) -> None:
        running, self._tasks = self._tasks, []
        await tasks.cancel(running)
        await self.unload()
        self.listing = None
        await self._finish()

    def hear_of_crash(self, ending: str) -> None:
        """Records that the source's process crashed. It is not restarted unasked, since it might crash for ever."""
        if self._tasks and not self.is_loading:
            message = f"Its process {ending}. The next call or save starts it again."
            self.failure = LoadFailure(message, detail=self.output, is_a_crash=True)
            self.loaded_at = datetime.now(UTC)
            tasks.start(self._report())

    def _hear_of_save(self) -> None:
        self.ask()
        self._give_up_loading_in(OUTDATED_LOAD_S)

    def _give_up_loading_in(self, seconds: float) -> None:
        if self._deadline and not self._deadline.expired() and (due := self._deadline.when()):
            self._deadline.reschedule(min(due, asyncio.get_running_loop().time() + seconds))

    async def _keep_loaded(self) -> None:
        retry_s = 0
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(retry_s or None):
                    await self._is_asked.wait()
            noticed = asyncio.create_task(self._report(after_s=UNNOTICED_S))
            try:
                await self._load_latest()
            finally:
                noticed.cancel()
            await self._report(is_loaded=True)
            await self._finish()
            retry_s = min(2 * retry_s or 1, LONGEST_RETRY_S) if self.failure and self.keeps_trying else 0
            await asyncio.sleep(BETWEEN_LOADS_S)

    async def _load_latest(self) -> None:
        while True:
            restart, self._must_restart = self._must_restart, False
            self._is_asked.clear()
            self._begun += 1
            self.files.take_as_read()
            try:
                async with asyncio.timeout(limits.LOAD_SECONDS) as self._deadline:
                    self.listing, self.failure = await self.load(restart), None
            except TimeoutError:
                if self._is_asked.is_set():
                    continue
                self.failure = LoadFailure(
                    f"It did not load within {limits.LOAD_SECONDS} s.", detail=self.output
                )
            except LoadFailure as failure:
                self.failure = failure
            except Exception as error:
                logger.exception("%s could not be loaded", self.name)
                self.failure = LoadFailure(f"It could not be loaded: {type(error).__name__}.")
            finally:
                self._deadline = None
            return

    async def _finish(self) -> None:
        self._finished, self.loaded_at = self._begun, datetime.now(UTC)
        async with self._has_finished:
            self._has_finished.notify_all()

    async def _report(self, after_s: float = 0, is_loaded: bool = False) -> None:
        await asyncio.sleep(after_s)
        try:
            if self.report:
                await self.report(self.is_loading and not is_loaded)
        except Exception:
            logger.exception("The tools of %s could not be saved", self.name)


# This process's, by the keys of their sources.
loaders: dict[str, Loader] = {}


def key_of_running(name: str) -> str:
    return next((key for key, loader in loaders.items() if loader.name == name), "")


async def shut_down() -> None:
    stopping = list(loaders.values())
    loaders.clear()
    await asyncio.gather(*(loader.stop() for loader in stopping))
