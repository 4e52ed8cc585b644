"""Lines of JSON to and from the playground, out of reach of whatever the project prints or reads."""

from __future__ import annotations

import io
import json
import os
import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

# The request that the running code belongs to.
current_request: ContextVar[int | None] = ContextVar("current_request", default=None)


class Channel:
    def __init__(self, most_printed: int) -> None:
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        self._sending = threading.Lock()
        self._most_printed, self._printed = most_printed, dict[int, int]()
        self._pid = os.getpid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout, sys.stderr = _Output(1, self), _Output(2, self)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(json.loads, self._in)

    def send(self, **message: Any) -> None:
        line = json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n"
        with self._sending:
            self._out.write(line)
            self._out.flush()

    def answer(self, request: int, **message: Any) -> None:
        self._printed.pop(request, None)
        self.send(id=request, **message)

    def print(self, text: str) -> bool:
        """Sends printed text as the current request's output, and returns whether it took the text.

        False if it belongs to no request, or comes from a process that the project has forked.
        """
        request = current_request.get()
        if request is None or os.getpid() != self._pid:
            return False
        before = self._printed.get(request, 0)
        if text and before < self._most_printed:
            self._printed[request] = before + len(text)
            self.send(id=request, printed=text[: self._most_printed - before])
        return True


class _Output(io.TextIOWrapper):
    """Replaces stdout or stderr, and sends what a call prints over the channel.

    It is a real stream, since libraries ask for its `buffer` and its `fileno`.
    """

    def __init__(self, descriptor: int, channel: Channel) -> None:
        raw = io.FileIO(descriptor, "w", closefd=False)
        super().__init__(raw, "utf-8", "replace", write_through=True)
        self._channel = channel

    def write(self, text: str) -> int:
        return len(text) if isinstance(text, str) and self._channel.print(text) else super().write(text)
