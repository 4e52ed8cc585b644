"""httpx on a pool of our own making, since its stock transport has no argument for a network backend."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import httpcore2
import httpx2

from tools_app.net.addresses import PublicOnly
from tools_app.net.proxies import proxy_for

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


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, may_reach_private: bool) -> None:
        self.may_reach_private = may_reach_private
        # By the proxy's URL; None for direct connections.
        self._pools: dict[str | None, httpcore2.AsyncConnectionPool] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = proxy_for(request.url, self.may_reach_private)
        if proxy not in self._pools:
            self._pools[proxy] = self._new_pool(proxy)
        outgoing = httpcore2.Request(
            request.method,
            _core_url(request.url),
            headers=request.headers.raw,
            content=request.stream,
            extensions=request.extensions,
        )
        with _as_httpx_errors(proxy):
            response = await self._pools[proxy].handle_async_request(outgoing)
            if proxy and response.status == httpx2.codes.PROXY_AUTHENTICATION_REQUIRED:
                await response.aclose()
                raise httpcore2.ProxyError("407 Proxy Authentication Required")
        return httpx2.Response(
            response.status, headers=response.headers, stream=_Body(response), extensions=response.extensions
        )

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    def _new_pool(self, proxy: str | None) -> httpcore2.AsyncConnectionPool:
        return httpcore2.AsyncConnectionPool(
            proxy=_core_proxy(proxy) if proxy else None,
            ssl_context=httpx2.create_ssl_context(),
            max_connections=None,
            max_keepalive_connections=20,
            keepalive_expiry=4,
            network_backend=None if self.may_reach_private else PublicOnly(),
        )


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: httpcore2.Response) -> None:
        self.response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            async for chunk in self.response.aiter_stream():
                yield chunk

    async def aclose(self) -> None:
        await self.response.aclose()


def _core_url(url: httpx2.URL) -> httpcore2.URL:
    return httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)


def _core_proxy(text: str) -> httpcore2.Proxy:
    # The text is not repeated, since it can hold a password.
    unusable = httpx2.ConnectError("the proxy in HTTPS_PROXY or HTTP_PROXY is not an http:// or https:// URL")
    try:
        proxy = httpx2.Proxy(text)
    except (httpx2.InvalidURL, ValueError):
        raise unusable from None
    if proxy.url.scheme not in ("http", "https") or not proxy.url.host or (proxy.url.port or 0) > 65535:
        raise unusable
    trust = httpx2.create_ssl_context() if proxy.url.scheme == "https" else None
    return httpcore2.Proxy(_core_url(proxy.url), auth=proxy.raw_auth, ssl_context=trust)


@contextmanager
def _as_httpx_errors(proxy: str | None = None) -> Iterator[None]:
    try:
        yield
    except tuple(_ERRORS) as error:
        kind = next(ours for theirs, ours in _ERRORS.items() if isinstance(error, theirs))
        route = f", through the proxy {httpx2.URL(proxy).netloc.decode()}" if proxy else ""
        raise kind(f"{str(error) or 'no answer'}{route}") from error
