"""The application's side of one request to a recorder, in plain ASGI. Django would hold a reply's pieces back."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any

from tools_app import limits
from tools_app.models.recorder import PATH_PREFIX
from tools_app.refusal import TooLarge
from tools_app.schema.strict_json import Json

Message = dict[str, Any]
Header = tuple[bytes, bytes]

# In place of a method, for a request to open one.
WEBSOCKET = "WebSocket"
JSON = (b"content-type", b"application/json")
# The URL is the only credential, so any page may call it. What a model's server sends must never run as ours.
_OWN_HEADERS = [
    (b"access-control-allow-origin", b"*"),
    (b"content-security-policy", b"sandbox; default-src 'none'"),
    (b"x-content-type-options", b"nosniff"),
]


class HungUp(Exception):
    """The application has closed its connection."""


class Downstream:
    """The connection to the application: its request, and the means to answer it."""

    def __init__(
        self,
        scope: Message,
        receive: Callable[[], Awaitable[Message]],
        send: Callable[[Message], Awaitable[None]],
    ) -> None:
        self._receive, self._send = receive, send
        is_socket = scope["type"] == "websocket"
        self.method: str = WEBSOCKET if is_socket else scope["method"]
        # A WebSocket can be turned down with an HTTP response, in messages of another name.
        self._response = "websocket.http.response" if is_socket else "http.response"
        self.token, slash, rest = scope["raw_path"].decode("latin-1").removeprefix(PATH_PREFIX).partition("/")
        # Both are still percent-encoded. A base URL that ends in a slash doubles the first.
        self.path: str = slash + rest.lstrip("/")
        self.query: str = scope["query_string"].decode("latin-1")
        self.headers: dict[str, str] = {}
        for name, value in ((name.decode(), value.decode("latin-1")) for name, value in scope["headers"]):
            self.headers[name] = f"{self.headers[name]}, {value}" if name in self.headers else value
        self.has_started = False
        self._has_more, self._stated_bytes = True, int(self.headers.get("content-length") or 0)

    async def read(self, most_bytes: int) -> bytes:
        body, stated = bytearray(), self._stated_bytes
        while self._has_more and max(stated, len(body)) <= most_bytes:
            body += await self._next_piece()
        if max(stated, len(body)) > most_bytes:
            raise TooLarge(f"The request is larger than a recorder's limit of {most_bytes:,} bytes.")
        return bytes(body)

    async def start(self, status: int, headers: Iterable[Header]) -> None:
        self.has_started = True
        await self._send(
            {"type": f"{self._response}.start", "status": status, "headers": [*headers, *_OWN_HEADERS]}
        )

    async def send(self, piece: bytes) -> None:
        await self._send({"type": f"{self._response}.body", "body": piece, "more_body": True})

    async def finish(self, piece: bytes = b"") -> None:
        await self._send({"type": f"{self._response}.body", "body": piece})

    async def answer(self, status: int, body: bytes, *headers: Header) -> None:
        drained = 0
        while self._has_more and max(self._stated_bytes, drained) < limits.DRAINED_BYTES:
            drained += len(await self._next_piece())
        await self.start(status, [*headers, (b"content-length", b"%d" % len(body))])
        await self.finish(body)

    async def answer_json(self, status: int, value: Json, *headers: Header) -> None:
        await self.answer(status, json.dumps(value).encode(), JSON, *headers)

    @asynccontextmanager
    async def while_connected(self) -> AsyncIterator[None]:
        """Cancels the block inside, with HungUp, as soon as the application goes. Its body must have been read."""

        async def watch() -> None:
            await self._receive()
            patience.reschedule(0)

        try:
            async with asyncio.timeout(None) as patience:
                watcher = asyncio.create_task(watch())
                try:
                    yield
                finally:
                    watcher.cancel()
        except TimeoutError:
            raise HungUp from None

    async def _next_piece(self) -> bytes:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise HungUp
        self._has_more = message.get("more_body", False)
        return bytes(message.get("body", b""))
