"""Makes all outgoing HTTP requests. Each has a deadline, a size cap and the address guard, and follows no redirect.

It uses a bare transport: a client would share cookies between users, and send a guest's requests to a proxy.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from weakref import WeakKeyDictionary

import httpx2

from tools_app import limits
from tools_app.net.transport import Transport
from tools_app.refusal import Refusal

SECRET = "[secret]"

# A pool for each reach, so that a guest is never handed a connection that the host opened.
_transports: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[bool, Transport]] = WeakKeyDictionary()

_parsed = lru_cache(maxsize=32)(httpx2.URL)


@dataclass
class NetworkFailure(Exception):
    kind: Literal["unreachable", "dropped", "stalled", "too_slow", "too_large"]
    message: str


class Download:
    """A response being read. `body` holds what has arrived so far, decompressed."""

    def __init__(self, response: httpx2.Response, max_bytes: int, deadline: asyncio.Timeout) -> None:
        self.response = response
        self.body = bytearray()
        self._max_bytes = max_bytes
        self._deadline = deadline

    @property
    def media_type(self) -> str:
        return self.response.headers.get("content-type", "").partition(";")[0].strip().lower()

    async def read(self) -> bytes:
        async for _ in self._chunks():
            pass
        return bytes(self.body)

    def events(self) -> httpx2.EventSource:
        async def closed_off() -> AsyncIterator[bytes]:
            async for chunk in self._chunks():
                yield chunk
            # EventSource drops a last event that has no blank line after it.
            yield b"\n\n"

        headers = {"content-type": "text/event-stream"}
        copy = httpx2.Response(200, headers=headers, content=closed_off(), request=self.response.request)
        copy.encoding = "utf-8"
        return httpx2.EventSource(copy, max_event_size=None)

    def wait_at_most(self, seconds: float) -> None:
        self._deadline.reschedule(asyncio.get_running_loop().time() + seconds)

    async def _chunks(self) -> AsyncIterator[bytes]:
        async for chunk in self.response.aiter_bytes():
            if len(self.body) + len(chunk) > self._max_bytes:
                raise NetworkFailure(
                    "too_large", f"The response passed the limit of {self._max_bytes:,} bytes."
                )
            self.body += chunk
            yield chunk


@asynccontextmanager
async def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | Mapping[bytes, bytes],
    content: bytes | None = None,
    seconds: float,
    max_bytes: int,
    may_reach_private: bool,
    stall_seconds: float | None = None,
) -> AsyncIterator[Download]:
    stall_seconds = stall_seconds or limits.STALL_SECONDS
    timeouts = {"connect": limits.CONNECT_SECONDS, "read": stall_seconds, "write": stall_seconds}
    outgoing = httpx2.Request(method, _parsed(url), content=content, extensions={"timeout": timeouts})
    outgoing.headers["user-agent"] = "tool-playground"
    outgoing.headers.update(headers)
    host = outgoing.url.netloc.decode()
    try:
        async with asyncio.timeout(seconds) as deadline:
            response = await _transport(may_reach_private).handle_async_request(outgoing)
            response.request = outgoing
            try:
                yield Download(response, max_bytes, deadline)
            finally:
                await response.aclose()
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        raise NetworkFailure("unreachable", f"Could not connect to {host}: {error}.") from None
    except httpx2.TimeoutException:
        raise NetworkFailure("stalled", f"{host} sent nothing for {stall_seconds} s.") from None
    except httpx2.HTTPError as error:
        raise NetworkFailure(
            "dropped", f"The connection to {host} broke off ({type(error).__name__})."
        ) from None
    except TimeoutError:
        raise NetworkFailure("too_slow", f"{host} did not finish its answer within {seconds:g} s.") from None


class _CappedTransport(httpx2.AsyncBaseTransport):
    def __init__(self, max_bytes: int, may_reach_private: bool) -> None:
        self.max_bytes, self.inner = max_bytes, _transport(may_reach_private)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await self.inner.handle_async_request(request)
        headers = {name: value for name, value in response.headers.items() if name != "content-encoding"}
        # A stream of events that stays open has no whole size. Its reader limits each event.
        is_events = response.headers.get("content-type", "").startswith("text/event-stream")
        stays_open = is_events and request.method == "GET" and response.status_code == 200
        stream = _Capped(response, math.inf if stays_open else self.max_bytes)
        return httpx2.Response(response.status_code, headers=headers, stream=stream)


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, max_bytes: float) -> None:
        self.response, self.max_bytes = response, max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        received = 0
        async for chunk in self.response.aiter_bytes():
            received += len(chunk)
            if received > self.max_bytes:
                raise httpx2.ReadError(f"the response passed the limit of {self.max_bytes:,} bytes")
            yield chunk

    async def aclose(self) -> None:
        await self.response.aclose()


def client(headers: Mapping[str, str], *, max_bytes: int, may_reach_private: bool) -> httpx2.AsyncClient:
    """An httpx client with the size cap and the address guard, for a library that needs one.

    The caller sets the deadline.
    """
    timeout = httpx2.Timeout(None, connect=limits.CONNECT_SECONDS)
    transport = _CappedTransport(max_bytes, may_reach_private)
    return httpx2.AsyncClient(headers=headers, timeout=timeout, transport=transport, trust_env=False)


def check_url(url: str, field: str) -> httpx2.URL:
    try:
        parsed = _parsed(url)
        has_host = bool(parsed.host) and "%" not in parsed.host and 0 < (parsed.port or 80) < 65536
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise Refusal(f"This is not a URL: {error}", field=field) from None
    if parsed.scheme not in ("http", "https") or not has_host:
        raise Refusal("Give a whole URL that starts with http:// or https://.", field=field)
    if parsed.userinfo:
        raise Refusal("Leave the user name and password out of the URL: it is shown and logged.", field=field)
    return parsed


async def shut_down() -> None:
    for transport in _transports.pop(asyncio.get_running_loop(), {}).values():
        await transport.aclose()


def _transport(may_reach_private: bool) -> Transport:
    transports = _transports.setdefault(asyncio.get_running_loop(), {})
    if may_reach_private not in transports:
        transports[may_reach_private] = Transport(may_reach_private)
    return transports[may_reach_private]
