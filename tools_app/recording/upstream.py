"""Passes a request on to a model's server, and its answer back as it arrives."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from urllib.parse import parse_qsl, unquote

from tools_app import limits
from tools_app.apis import azure
from tools_app.apis.dialect import endpoint
from tools_app.loop.scrubbing import Scrubber
from tools_app.models import ChatModel
from tools_app.net import outbound
from tools_app.net.outbound import Download
from tools_app.recording.downstream import Downstream, Header
from tools_app.refusal import NotFound

_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
# These concern one connection, and not the request.
_OF_THE_HOP = {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"}
# A cookie here is the playground's own. Compression is not asked for, since the reply is to be read.
_NOT_SENT = _OF_THE_HOP | {"host", "content-length", "expect", "cookie", "referer", "accept-encoding"}
_NOT_SENT_PREFIXES = ("proxy-", "forwarded", "x-forwarded-", "x-real-ip")
# Our server adds the first two. A browser would apply the others to the playground itself.
_NOT_RETURNED = _OF_THE_HOP | {
    *(
        "date",
        "server",
        "set-cookie",
        "set-cookie2",
        "clear-site-data",
        "strict-transport-security",
        "alt-svc",
    ),
    *("refresh", "service-worker-allowed", "nel", "report-to", "content-security-policy"),
    *("access-control-allow-origin", "x-content-type-options"),
}
# Any other header could buy a dearer service, or name the host's account.
_SENT_WHEN_LENT = ("anthropic-version", "accept", "user-agent")
_RETURNED_WHEN_LENT = (
    *("content-type", "content-length", "retry-after", "retry-after-ms", "x-should-retry"),
    *("request-id", "x-request-id"),
)


class Upstream:
    """The connection to the model's server, which adds the saved credentials and keeps them out of the answer."""

    def __init__(self, model: ChatModel, downstream: Downstream, is_lent: bool = False) -> None:
        self._model, self._downstream, self._is_lent = model, downstream, is_lent
        self._server = model.server()
        self.saved_credentials = [self._server.api_key, *self._server.secret_headers.values()]
        self._scrubber = Scrubber(self.saved_credentials, spares_words=True)

    def request(self, path: str, body: bytes) -> AbstractAsyncContextManager[Download]:
        """Sends the application's request on to `path`, which is under the model's base URL.

        An Azure client's own path is kept instead, unless the model is lent: that path chooses a deployment.
        """
        base_url, is_openai = self._model.base_url, self._server.dialect.vendor == "openai"
        if is_openai and not self._is_lent and (root := azure.root_for(self._downstream.path, base_url)):
            base_url, path = root, self._downstream.path
        if ".." in unquote(path).replace("\\", "/").split("/"):
            raise NotFound("A path may not lead out of the model's base URL.")
        url = endpoint(base_url, path, self._query())
        outbound.check_url(url, "path")
        return outbound.request(
            self._downstream.method,
            url,
            headers=self._headers(url),
            content=body or None,
            seconds=limits.RELAY_SECONDS,
            stall_seconds=limits.RELAY_STALL_SECONDS,
            max_bytes=limits.RESPONSE_BYTES,
            may_reach_private=self._server.may_reach_private,
        )

    def returned_headers(self, download: Download, is_respelled: bool = False) -> list[Header]:
        headers = download.response.headers
        changes_length = is_respelled or "content-encoding" in headers
        left_out = _NOT_RETURNED | ({"content-length", "content-encoding"} if changes_length else set())
        return [
            (name, self._without_keys(value))
            for name, value in headers.raw
            if (lower := name.decode("latin-1").lower()) not in left_out
            and (not self._is_lent or lower in _RETURNED_WHEN_LENT)
        ]

    async def pieces(self, download: Download) -> AsyncIterator[bytes]:
        """Yields the answer as it arrives, without our keys. An error may quote the key, so it comes in one piece."""
        if not download.response.is_success:
            yield await self.whole(download)
            return
        held = b""
        async for piece in download.response.aiter_bytes():
            data = self._without_keys(held + piece)
            cut = self._scrubber.safe_length(data.decode("latin-1"))
            held = data[cut:]
            yield data[:cut]
        if held:
            yield held

    async def whole(self, download: Download) -> bytes:
        return self._without_keys(await download.read())

    def _without_keys(self, data: bytes) -> bytes:
        return self._scrubber.body(data, keeps_length=True)

    def _query(self) -> str:
        pairs = self._downstream.query.split("&")
        if self._is_lent:
            return "alt=sse" if "alt=sse" in pairs else ""
        has_key = any(self.saved_credentials)
        return "&".join(pair for pair in pairs if not (has_key and unquote(pair).startswith("key=")))

    def _headers(self, url: str) -> dict[bytes, bytes]:
        dialect, key, given = self._server.dialect, self._server.api_key, self._downstream.headers
        if self._is_lent:
            passed = {name: given[name] for name in _SENT_WHEN_LENT if name in given}
            passed["content-type"] = "application/json"
        else:
            left_out = _NOT_SENT | set(_KEY_HEADERS if key else ())
            passed = {
                name: value
                for name, value in given.items()
                if name not in left_out and not name.startswith(_NOT_SENT_PREFIXES)
            }
        headers = dialect.headers_at(url, key) | passed | self._server.secret_headers
        return {name.encode(): value.encode("latin-1") for name, value in headers.items()}


def own_credentials(downstream: Downstream) -> list[str]:
    """Returns the keys that the application itself sent, in its query and its headers."""
    in_query = [value for name, value in parse_qsl(downstream.query) if name == "key"]
    return [*in_query, *(downstream.headers[name] for name in _KEY_HEADERS if name in downstream.headers)]
