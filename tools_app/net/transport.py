"""httpx on pools of our own making, since its stock transport has no argument for a network backend."""

import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import NamedTuple

import httpcore2
import httpx2

from tools_app.net.addresses import PublicOnly
from tools_app.net.proxies import proxy_for

MOST_IDLE, IDLE_S = 64, 4

_ERRORS: dict[type[Exception], type[httpx2.TransportError]] = {
    httpcore2.ConnectTimeout: httpx2.ConnectTimeout,
    httpcore2.TimeoutException: httpx2.ReadTimeout,
    httpcore2.ConnectError: httpx2.ConnectError,
    httpcore2.ProxyError: httpx2.ConnectError,
    httpcore2.WriteError: httpx2.WriteError,
    httpcore2.NetworkError: httpx2.ReadError,
    httpcore2.LocalProtocolError: httpx2.LocalProtocolError,
    httpcore2.ProtocolError: httpx2.RemoteProtocolError,
    httpcore2.UnsupportedProtocol: httpx2.UnsupportedProtocol,
}


class _Route(NamedTuple):
    proxy: str | None
    scheme: bytes
    address: bytes


class Transport(httpx2.AsyncBaseTransport):
    """An httpx transport that gives each request a pool of one connection to itself, and reuses idle pools.

    A shared httpcore pool looks through all of its connections whenever a request begins or ends. aiohttp is faster
    still, but retries PUT and DELETE, which could run a write twice.
    """

    def __init__(self, may_reach_private: bool) -> None:
        self.may_reach_private = may_reach_private
        # The one that was used last is at the end.
        self._idle: list[tuple[_Route, httpcore2.AsyncConnectionPool]] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        route = _Route(proxy_for(url, self.may_reach_private), url.raw_scheme, url.netloc)
        outgoing = httpcore2.Request(
            request.method,
            _core_url(url),
            headers=request.headers.raw,
            content=request.stream,
            extensions=request.extensions,
        )
        pool = self._take(route)
        with _as_httpx_errors(route.proxy):
            response = await pool.handle_async_request(outgoing)
            body = _Body(response, partial(self._put_back, route, pool))
            if route.proxy and response.status == httpx2.codes.PROXY_AUTHENTICATION_REQUIRED:
                await body.aclose()
                raise httpcore2.ProxyError("407 Proxy Authentication Required")
        return httpx2.Response(
            response.status, headers=response.headers, stream=body, extensions=response.extensions
        )

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop()[1].aclose()

    def _take(self, route: _Route) -> httpcore2.AsyncConnectionPool:
        for place in reversed(range(len(self._idle))):
            if self._idle[place][0] == route:
                return self._idle.pop(place)[1]
        return httpcore2.AsyncConnectionPool(
            proxy=_core_proxy(route.proxy, self._trust) if route.proxy else None,
            ssl_context=self._trust if route.scheme == b"https" else None,
            keepalive_expiry=IDLE_S,
            network_backend=None if self.may_reach_private else PublicOnly(),
        )

    async def _put_back(self, route: _Route, pool: httpcore2.AsyncConnectionPool) -> None:
        if pool.connections:
            self._idle.append((route, pool))
        if len(self._idle) > MOST_IDLE:
            await self._idle.pop(0)[1].aclose()

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return httpx2.create_ssl_context()


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: httpcore2.Response, on_closed: Callable[[], Awaitable[None]]) -> None:
        self.response = response
        self._on_closed: Callable[[], Awaitable[None]] | None = on_closed

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            async for chunk in self.response.aiter_stream():
                yield chunk

    async def aclose(self) -> None:
        await self.response.aclose()
        on_closed, self._on_closed = self._on_closed, None
        if on_closed:
            await on_closed()


def _core_url(url: httpx2.URL) -> httpcore2.URL:
    return httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)


def _core_proxy(text: str, trust: ssl.SSLContext) -> httpcore2.Proxy:
    # The text is not repeated, since it can hold a password.
    unusable = httpx2.ConnectError("the proxy in HTTPS_PROXY or HTTP_PROXY is not an http:// or https:// URL")
    try:
        proxy = httpx2.Proxy(text)
    except (httpx2.InvalidURL, ValueError):
        raise unusable from None
    if proxy.url.scheme not in ("http", "https") or not proxy.url.host or (proxy.url.port or 0) > 65535:
        raise unusable
    is_secure = proxy.url.scheme == "https"
    return httpcore2.Proxy(
        _core_url(proxy.url), auth=proxy.raw_auth, ssl_context=trust if is_secure else None
    )


@contextmanager
def _as_httpx_errors(proxy: str | None = None) -> Iterator[None]:
    try:
        yield
    except tuple(_ERRORS) as error:
        kind = next(ours for theirs, ours in _ERRORS.items() if isinstance(error, theirs))
        route = f", through the proxy {httpx2.URL(proxy).netloc.decode()}" if proxy else ""
        raise kind(f"{str(error) or 'no answer'}{route}") from error
