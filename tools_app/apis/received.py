"""Parses a model's reply from bytes that are handed over as they arrive, and read whenever there is time."""

import json
from collections.abc import Mapping

import httpx2

from tools_app import limits
from tools_app.apis import errors
from tools_app.apis.dialect import Dialect
from tools_app.apis.remote import WRONG_SHAPE, read_event
from tools_app.loop.conversation import Reply
from tools_app.loop.ports import OnDelta, TurnFailure

EVENT_STREAM = {"content-type": "text/event-stream"}
_EVENT_ENDS = (b"\n\n", b"\r\n\r\n")
# An event source wants to know the request that it answers.
_ANY_REQUEST = httpx2.Request("POST", "/")


class ReceivedReply:
    def __init__(
        self,
        dialect: Dialect,
        on_delta: OnDelta,
        status: int = 200,
        headers: Mapping[str, str] = EVENT_STREAM,
    ) -> None:
        self.status, self._headers = status, headers
        self.body = bytearray()
        self.is_stream = headers.get("content-type", "").lower().startswith("text/event-stream")
        self._reader = dialect.reader(on_delta)
        self._read_bytes = 0
        self._failure: TurnFailure | None = None

    def add(self, piece: bytes) -> None:
        if len(self.body) + len(piece) <= limits.RESPONSE_BYTES:
            self.body += piece
        elif not self._failure:
            message = f"The reply is larger than the {limits.RESPONSE_BYTES:,} bytes that are recorded."
            self._failure = TurnFailure("too_large", message)

    def read_on(self) -> None:
        """Reads the stream's events that have arrived in full since the last call."""
        if self.is_stream and self.status < 300:
            self._read_until(max(self.body.rfind(end, self._read_bytes) for end in _EVENT_ENDS))

    def reply(self) -> Reply:
        """Reads the rest and returns the reply, or raises a TurnFailure. Call it once, after the last bytes."""
        body = bytes(self.body)
        try:
            reply = self._read_all(body)
        except TurnFailure as failure:
            failure.wire = body
            raise
        reply.wire = body
        return reply

    def _read_all(self, body: bytes) -> Reply:
        if self.status >= 300:
            raise errors.from_response(self.status, self._headers, body)
        if self.is_stream:
            self._read_until(len(body))
        if self._failure:
            raise self._failure
        try:
            if not self.is_stream:
                self._reader.read_whole(json.loads(body))
            if self._reader.is_complete:
                return self._reader.finish()
        except WRONG_SHAPE:
            raise errors.not_the_api(self.status, body) from None
        raise TurnFailure("dropped", "The reply broke off before its end.")

    def _read_until(self, end: int) -> None:
        if self._failure or end <= self._read_bytes:
            return
        content, self._read_bytes = bytes(self.body[self._read_bytes : end]) + b"\n\n", end
        events = httpx2.Response(200, headers=EVENT_STREAM, content=content, request=_ANY_REQUEST)
        try:
            for event in httpx2.EventSource(events, max_event_size=None):
                read_event(event, self._reader)
        except TurnFailure as failure:
            self._failure = failure
        except WRONG_SHAPE:
            self._failure = errors.not_the_api(self.status, bytes(self.body))
