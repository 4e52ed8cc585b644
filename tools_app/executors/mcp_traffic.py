"""Listening in on an MCP connection, so that each call can show its own messages."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, Self

from tools_app.loop.pictures import bytes_in
from tools_app.loop.scrubbing import scrubbed
from tools_app.loop.trail import Trail
from tools_app.schema.strict_json import JsonObject, dumps, map_strings

# Of each text in a message.
TEXT_CHARS = 1000

_sender: ContextVar[Trail | None] = ContextVar("sender", default=None)


class TrafficTap:
    def __init__(self, secrets: list[str], on_list_changed: Callable[[], None]) -> None:
        self.secrets, self._on_list_changed = secrets, on_list_changed
        self.is_closed = asyncio.Event()
        # The calls that are under way, and the one that each request belongs to.
        self.trails: list[Trail] = []
        self._owners: dict[object, Trail] = {}

    @contextmanager
    def recording(self, trail: Trail) -> Iterator[None]:
        self.trails.append(trail)
        token = _sender.set(trail)
        try:
            yield
        finally:
            _sender.reset(token)
            self.trails = [each for each in self.trails if each is not trail]
            self._owners = {key: owner for key, owner in self._owners.items() if owner is not trail}
            trail.printed = scrubbed(trail.printed, self.secrets)

    def around(self, reading: Any, writing: Any) -> tuple[Any, Any]:
        return _Tapped(reading, self), _Tapped(writing, self)

    def hear_output(self, text: str) -> None:
        for trail in self.trails:
            trail.print(text)

    def hear(self, direction: Literal["sent", "received"], item: Any) -> None:
        if isinstance(item, Exception):
            return
        if getattr(item.message, "method", "") == "notifications/tools/list_changed":
            self._on_list_changed()
        if self.trails:
            message = item.message.model_dump(mode="json", by_alias=True, exclude_unset=True)
            text = dumps(map_strings(scrubbed(message, self.secrets), _shortened))
            for trail in self._trails_of(direction, message):
                trail.note(direction, text)

    def _trails_of(self, direction: str, message: JsonObject) -> list[Trail]:
        """The trails of the calls that a message belongs to.

        A log line names no request, so every call that is under way gets it.
        """
        is_request, parameters = "method" in message and "id" in message, message.get("params") or {}
        if direction == "sent" and is_request:
            is_handshake = message["method"] in ("initialize", "server/discover")
            if owner := _sender.get() or (self.trails[0] if is_handshake else None):
                self._owners[message["id"]] = owner
        key = parameters.get("progressToken", parameters.get("requestId", message.get("id")))
        is_ours = is_request == (direction == "sent") or "id" not in message
        if key is None or not is_ours or not isinstance(key, int | str):
            return self.trails
        return [self._owners[key]] if key in self._owners else []


class _Tapped:
    """One of a transport's two streams."""

    def __init__(self, stream: Any, tap: TrafficTap) -> None:
        self._stream, self._tap = stream, tap

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def __aenter__(self) -> Self:
        await self._stream.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> Any:
        self._tap.is_closed.set()
        return await self._stream.__aexit__(*error)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        self._tap.hear("received", item := await anext(self._stream))
        return item

    async def send(self, item: Any) -> None:
        self._tap.hear("sent", item)
        await self._stream.send(item)


def _shortened(text: str) -> str:
    """Cuts a long text in a message, and replaces a picture with a note of its size.

    A picture is left to its step, which stores it once and knows when to withhold it.
    """
    if data := bytes_in(text):
        return f"<a picture of {len(data):,} bytes>"
    return text if len(text) <= TEXT_CHARS else f"{text[:TEXT_CHARS]}… ({len(text):,} characters)"
