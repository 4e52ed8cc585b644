"""Answers the playground's requests: load the project, run a call, stop one."""

from __future__ import annotations

import ast
import asyncio
import contextvars
import ctypes
import gc
import inspect
import json
import os
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .channel import Channel, current_request
from .finding import find
from .importing import Importer, is_of_the_project
from .tools import Failed, ProjectCall, ProjectTool
from .values import plain

# Code runs in the thread that imported it, as in most applications. A call that has waited this long for that
# thread gets one of its own.
PATIENCE_S = 0.1

_HERE = str(Path(__file__).parent)


class Stopped(BaseException):
    """Raised inside a call whose time is up."""


class ToolServer:
    def __init__(self, options: dict[str, Any]) -> None:
        self.channel, self.most_result_bytes = Channel(options["most_printed"]), options["most_result_bytes"]
        self.importer = Importer(options["module"], options["file"], options["roots"], self._report_file)
        self.tools: dict[str, ProjectTool] = {}
        self.context: Any = None
        self.needs_one_thread = False
        self.loop = asyncio.new_event_loop()
        # What waits for the main thread outside its event loop, and the calls that are under way inside it.
        self._waiting: deque[Callable[[], None]] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._stoppers: dict[int, Callable[[], Any]] = {}

    def serve(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            with suppress(Stopped):
                asyncio.set_event_loop(self.loop)
                self.loop.run_forever()
                while self._waiting:
                    contextvars.copy_context().run(self._waiting.popleft())

    def _listen(self) -> None:
        for request in self.channel:
            if request["do"] == "load":
                self._on_main_thread(lambda request=request: self._load(request["id"]))  # type: ignore[misc]
            elif request["do"] == "call":
                self._begin(request)
            elif stop := self._stoppers.get(request["id"]):
                stop()
            else:
                self._stoppers[request["id"]] = _not_begun
        os._exit(0)

    def _on_main_thread(self, job: Callable[[], None]) -> None:
        self._waiting.append(job)
        self.loop.call_soon_threadsafe(self.loop.stop)

    def _report_file(self, path: Path) -> None:
        """Tells the playground a file's times and size before it is read, so that a save just after is noticed."""
        stamp = None
        with suppress(OSError):
            status = path.stat()
            stamp = [status.st_mtime_ns, status.st_ctime_ns, status.st_size]
        self.channel.send(file=str(path), stamp=stamp)

    def _load(self, request: int) -> None:
        self.tools, self.context = {}, None
        answer: dict[str, Any]
        try:
            module = self.importer.load()
            self.tools, skipped = find(module)
            self.context = vars(module).get("playground_context")
            self.needs_one_thread = _has_sqlite_open()
            definitions = plain([tool.definition for tool in self.tools.values()])
            answer = {"tools": definitions, "skipped": skipped, "files": plain(self.importer.files)}
        except BaseException as error:
            answer = _described(error)
        more = {"variables": dict(os.environ), "needs_new_process": self.importer.needs_new_process}
        self.channel.answer(request, **answer, **more)

    def _begin(self, request: dict[str, Any]) -> None:
        key, tool, taken = request["id"], self.tools[request["tool"]], threading.Lock()
        call = ProjectCall(request["call"], request["arguments"], self.context)

        def take() -> bool:
            return taken.acquire(blocking=False) and key not in self._stoppers

        def in_the_loop() -> None:
            if take():
                timer.cancel()
                self._tasks.add(task := self.loop.create_task(self._run_async(key, tool, call)))
                task.add_done_callback(self._tasks.discard)

        def outside_the_loop() -> None:
            if not self._tasks and take():
                timer.cancel()
                self._run(key, tool, call)

        def offer() -> None:
            if tool.is_async:
                self.loop.call_soon_threadsafe(in_the_loop)
            else:
                self._on_main_thread(outside_the_loop)

        def in_its_own_thread() -> None:
            while self.needs_one_thread and not taken.locked():
                offer()
                time.sleep(PATIENCE_S)
            if take():
                asyncio.run(self._run_async(key, tool, call)) if tool.is_async else self._run(key, tool, call)

        timer = threading.Timer(PATIENCE_S, in_its_own_thread)
        timer.daemon = True
        timer.start()
        offer()

    def _run(self, key: int, tool: ProjectTool, call: ProjectCall) -> None:
        thread, stopped = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(Stopped)
        with self._answering(
            key, lambda: ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, stopped)
        ) as answer:
            result = tool.run(call)
            answer(asyncio.run(result) if inspect.iscoroutine(result) else result)

    async def _run_async(self, key: int, tool: ProjectTool, call: ProjectCall) -> None:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        with self._answering(key, lambda: loop.call_soon_threadsafe(task.cancel)) as answer:
            result = tool.run(call)
            answer(await result if inspect.isawaitable(result) else result)

    @contextmanager
    def _answering(self, key: int, stop: Callable[[], Any]) -> Iterator[Callable[[Any], None]]:
        answer: dict[str, Any] = {}
        self._stoppers[key] = stop
        current_request.set(key)
        try:
            yield lambda result: answer.update(self._encoded(result))
        except BaseException as error:
            answer = _described(error)
        del self._stoppers[key]
        self.channel.answer(key, **answer)

    def _encoded(self, result: Any) -> dict[str, str]:
        try:
            text = json.dumps(plain(result), ensure_ascii=False, allow_nan=False)
        except RecursionError:
            raise Failed("the tool ran, but its result holds itself, or is nested too deeply") from None
        if len(text.encode(errors="replace")) > self.most_result_bytes:
            raise Failed(f"the tool's result is larger than the limit of {self.most_result_bytes:,} bytes")
        return {"result": text}


def _has_sqlite_open() -> bool:
    """Whether the project holds a SQLite connection, which works only in the thread that made it."""
    kind = getattr(sys.modules.get("sqlite3"), "Connection", None)
    return kind is not None and kind in map(type, gc.get_objects())


def _not_begun() -> None:
    """Marks a call that was stopped while it waited for a thread."""


def _described(error: BaseException) -> dict[str, Any]:
    if isinstance(error, Failed):
        return {"error": str(error)}
    report = traceback.TracebackException.from_exception(error)
    # From the project's first line on. What led there is ours, or a framework's.
    frames = [each for each in report.stack if not each.filename.startswith((_HERE, "<frozen importlib"))]
    own = [each for each in frames if is_of_the_project(each.filename)]
    shown = frames[frames.index(own[0]) :] if own else []
    report.stack[:] = [each for each in shown if each.filename != ast.__file__]
    said = error.msg if isinstance(error, SyntaxError) else str(error)
    described: dict[str, Any] = {
        "error": f"{type(error).__name__}: {said}" if said else type(error).__name__,
        "traceback": "".join(report.format()),
        "is_syntax_error": isinstance(error, SyntaxError),
    }
    if isinstance(error, SyntaxError) and error.filename:
        return {**described, "at": [error.filename, error.lineno]}
    return {**described, "at": [own[-1].filename, own[-1].lineno]} if own else described


def main() -> None:
    ToolServer(json.loads(sys.argv[1])).serve()
