"""The process in which a project's tools run, and the requests that are under way in it."""

import asyncio
import json
import os
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tools_app import limits
from tools_app.executors.children import Child
from tools_app.executors.projects.locating import ProjectModule
from tools_app.executors.watching import WatchedFiles
from tools_app.loop.trail import Trail
from tools_app.schema.strict_json import JsonObject

RUNNER = Path(__file__).parent / "runner" / "__main__.py"
# The command sets some variables for the playground, and keeps the shell's values under this prefix.
SHELLS_OWN = "PLAYGROUND_SHELL_"
_OURS = ("PLAYGROUND_", "DJANGO_SETTINGS_MODULE", "DATABASE_URL", "REDIS_URL")


class Ended(Exception):
    """Raised when the process ends during a request. Its text says how it ended."""


class _Request(NamedTuple):
    answer: asyncio.Future[JsonObject]
    trail: Trail


class Process:
    child: Child

    def __init__(self, files: WatchedFiles, on_end: Callable[["Process"], None]) -> None:
        self._files, self._on_end = files, on_end
        # It takes no more requests, and ends once those under way are over.
        self.is_retired = False
        self.has_crashed = False
        self._requests: dict[int, _Request] = {}
        self._numbers = count(1)
        self._is_over = asyncio.Event()

    @property
    def is_busy(self) -> bool:
        return bool(self._requests)

    async def start(self, python: str, target: ProjectModule) -> None:
        options = {
            "module": target.module,
            "file": str(target.file or ""),
            "roots": list(map(str, target.roots)),
            "most_printed": limits.PRINTED_BYTES,
            "most_result_bytes": limits.TOOL_OUTPUT_BYTES,
        }
        command = [python, str(RUNNER), json.dumps(options)]
        self.child = await Child.start(command, _variables(python), None, self._hear_output)
        self.life = asyncio.create_task(self._live())

    async def ask(self, trail: Trail, **request: object) -> JsonObject:
        number = next(self._numbers)
        self._requests[number] = _Request(asyncio.get_running_loop().create_future(), trail)
        try:
            self.child.send(json.dumps({"id": number, **request}))
            return await self._requests[number].answer
        except asyncio.CancelledError:
            # Nothing short of ending the process stops every kind of work, but other calls may finish first.
            self.child.send(json.dumps({"id": number, "do": "stop"}))
            self.is_retired = True
            raise
        finally:
            del self._requests[number]
            if self.is_retired:
                self.retire()

    def retire(self, at_once: bool = False) -> None:
        self.is_retired = True
        if at_once or not self._requests:
            self._is_over.set()

    async def _live(self) -> None:
        reading = asyncio.create_task(self._read())
        try:
            await self._is_over.wait()
        finally:
            await self.child.end()
            reading.cancel()
            how = self.child.ending if self.has_crashed else "was restarted"
            for request in self._requests.values():
                if not request.answer.done():
                    request.answer.set_exception(Ended(how))
            self._on_end(self)

    async def _read(self) -> None:
        try:
            async for line in self.child.lines():
                if line.endswith(b"\n"):
                    self._hear(json.loads(line))
        finally:
            self.has_crashed = not self._is_over.is_set()
            self.retire(at_once=True)

    def _hear(self, message: JsonObject) -> None:
        if "id" not in message:
            self._files.add(Path(message["file"]), message["stamp"] and tuple(message["stamp"]))
        elif not (request := self._requests.get(message["id"])):
            self.child.note(message.get("printed", ""))
        elif "printed" in message:
            request.trail.print(message["printed"])
        elif not request.answer.done():
            request.answer.set_result(message)

    def _hear_output(self, text: str) -> None:
        """Gives the process's stderr to every call under way.

        It comes from a subprocess, a thread or compiled code, so it could belong to any of them.
        """
        for request in self._requests.values():
            request.trail.print(text)


def _variables(python: str) -> dict[str, str]:
    """The environment for a project's process: the shell's, without the playground's token, settings and database."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}
    shells = {
        name.removeprefix(SHELLS_OWN): value
        for name, value in os.environ.items()
        if name.startswith(SHELLS_OWN)
    }
    path = os.pathsep.join([str(Path(python).parent), os.environ.get("PATH", os.defpath)])
    return variables | shells | {"PATH": path, "PYTHONUNBUFFERED": "1", "PYTHONFAULTHANDLER": "1"}
