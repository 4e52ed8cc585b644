"""A child process that exchanges lines with us: a project's tools, or an MCP server. It never outlives us."""

import asyncio
import codecs
import os
import shutil
import signal
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Self

from tools_app import limits
from tools_app.executors import reaper

# Text can double in size when it is put inside JSON.
LINE_BYTES = 3 * limits.TOOL_OUTPUT_BYTES
OUTPUT_CHARS = 8000
POLL_S = 0.02
IS_POSIX = os.name == "posix"


class Child:
    def __init__(self, process: asyncio.subprocess.Process, on_output: Callable[[str], None]) -> None:
        self._process, self._on_output = process, on_output
        # The end of what it has written to stderr.
        self.output = ""
        self._reaping = ExitStack()
        self._reaping.enter_context(reaper.watching(-process.pid if IS_POSIX else process.pid))
        self._reading = asyncio.create_task(self._read_output())

    @classmethod
    async def start(
        cls, command: Sequence[str], env: Mapping[str, str], cwd: str | None, on_output: Callable[[str], None]
    ) -> Self:
        """Starts the command in a process group of its own, so that whatever it starts can be ended with it."""
        # Windows needs the suffix of a command such as npx.
        program = command[0] if IS_POSIX else shutil.which(command[0]) or command[0]
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            program,
            *command[1:],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=env,
            cwd=cwd,
            limit=LINE_BYTES,
            start_new_session=True,
        )
        return cls(process, on_output)

    @property
    def ending(self) -> str:
        """How the process ended, as a clause such as "exited with code 1"."""
        code = self._process.returncode
        if code is None or code >= 0:
            return "ended" if code is None else f"exited with code {code}"
        return f"was ended by a signal ({signal.strsignal(-code)})"

    def send(self, line: str) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(f"{line}\n".encode())

    async def lines(self) -> AsyncIterator[bytes]:
        """Yields the lines of its stdout, until it ends or writes a line that is too long."""
        assert self._process.stdout
        try:
            while line := await self._process.stdout.readline():
                yield line
        except ValueError:
            self.note(f"It was ended, since it sent a message of over {LINE_BYTES:,} bytes.\n")

    def note(self, text: str) -> None:
        self.output = (self.output + text)[-OUTPUT_CHARS:]
        self._on_output(text)

    async def end(self, patience_s: float = 0) -> None:
        """Kills the process and its group. With `patience_s`, it first closes its input and then sends SIGTERM.

        It waits that long for an exit after each.
        """
        assert self._process.stdin
        try:
            self._process.stdin.close()
            if patience_s and not await self._exits_within(patience_s):
                self._signal(signal.SIGTERM)
                await self._exits_within(patience_s)
        finally:
            self._signal(signal.SIGKILL if IS_POSIX else signal.SIGTERM)
            self._reaping.close()
        await self._exits_within(1)
        # Its last words may still be in the pipe.
        await asyncio.wait([self._reading], timeout=0.2)
        self._reading.cancel()

    def _signal(self, number: int) -> None:
        with suppress(OSError):
            (os.killpg if IS_POSIX else os.kill)(self._process.pid, number)

    async def _exits_within(self, seconds: float) -> bool:
        # `wait` would also wait for whichever of its own children still holds a pipe.
        for _ in range(round(seconds / POLL_S)):
            if self._process.returncode is not None:
                return True
            await asyncio.sleep(POLL_S)
        return False

    async def _read_output(self) -> None:
        assert self._process.stderr
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while chunk := await self._process.stderr.read(limits.PRINTED_BYTES):
            self.note(decoder.decode(chunk))
            # A flood then waits in its pipe, and does not take all our time.
            await asyncio.sleep(0.01 if len(chunk) == limits.PRINTED_BYTES else 0)
