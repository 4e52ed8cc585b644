"""A model behind HTTP, in any dialect."""

import asyncio
import json
from dataclasses import dataclass, field

import httpx2

from tools_app import limits
from tools_app.apis import errors, prices
from tools_app.apis.dialect import Dialect, ReplyReader
from tools_app.apis.scrubbed_replies import ScrubbedStream, scrubbed_reply
from tools_app.loop.conversation import Reply
from tools_app.loop.history import Prompt
from tools_app.loop.ports import OnDelta, TurnFailure
from tools_app.loop.scrubbing import Scrubber
from tools_app.net import outbound
from tools_app.net.addresses import is_local
from tools_app.net.outbound import Download, NetworkFailure

# Usage can follow the end of a reply, but a server that then holds the line open is not waited for.
TRAILER_SECONDS = 2
LISTING_SECONDS = 15

# What a reader raises when the data has another shape than its API's.
WRONG_SHAPE = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass
class RemoteProvider:
    dialect: Dialect
    api_key: str = field(repr=False)
    may_reach_private: bool
    # By lower-case name. They take the place of any of ours with that name.
    secret_headers: dict[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        credentials = [self.api_key, *self.secret_headers.values()]
        self._in_errors = Scrubber(credentials)
        self._in_replies = Scrubber(credentials, spares_words=True)

    def encode(self, prompt: Prompt) -> bytes:
        return self.dialect.encode(prompt)

    async def send(self, prompt: Prompt, body: bytes, on_delta: OnDelta) -> Reply:
        stream = ScrubbedStream(self._in_replies, on_delta)
        settings, received = prompt.setup.settings, bytearray()
        options = {"temperature": settings.temperature} | settings.extra_body
        url, versions = self.dialect.address(prompt.setup.model, prompt.envelope, options)
        headers = self.dialect.headers_at(url, self.api_key) | versions | self.secret_headers
        # An application's request may be one that is not streamed, and is silent until its whole reply is ready.
        stall_seconds = limits.RESPONSE_SECONDS if prompt.envelope else None
        try:
            reply = await self._exchange(
                url, headers, body, self.dialect.reader(stream.add), received, stall_seconds
            )
        except TurnFailure as failure:
            failure.message, failure.wire = (
                self._in_errors.text(failure.message),
                self._in_errors.body(received),
            )
            raise
        finally:
            stream.close()
        reply.wire = self._in_replies.body(received)
        if reply.usage and not is_local(prompt.setup.model.base_url):
            reply.cost_usd = await asyncio.to_thread(
                prices.cost, reply.usage, prompt.setup.model, self.dialect.vendor
            )
        return reply

    async def list_models(self, base_url: str) -> list[str]:
        url = self.dialect.models_url(base_url)
        try:
            async with outbound.request(
                "GET",
                url,
                headers=self.dialect.headers_at(url, self.api_key) | self.secret_headers,
                seconds=LISTING_SECONDS,
                max_bytes=limits.RESPONSE_BYTES,
                may_reach_private=self.may_reach_private,
            ) as download:
                await self._check_status(download, url)
                body = await download.read()
        except NetworkFailure as failure:
            raise TurnFailure(failure.kind, failure.message) from None
        try:
            return sorted(map(self._in_replies.text, self.dialect.model_names(json.loads(body))))
        except WRONG_SHAPE:
            raise errors.not_the_api(download.response.status_code, self._in_errors.body(body), url) from None

    async def _exchange(
        self,
        url: str,
        headers: dict[str, str],
        body: bytes,
        reader: ReplyReader,
        received: bytearray,
        stall_seconds: float | None,
    ) -> Reply:
        download = None
        try:
            async with outbound.request(
                "POST",
                url,
                headers={"content-type": "application/json", **headers},
                content=body,
                seconds=limits.RESPONSE_SECONDS,
                stall_seconds=stall_seconds,
                max_bytes=limits.RESPONSE_BYTES,
                may_reach_private=self.may_reach_private,
            ) as download:
                download.body = received
                await self._read(download, url, reader)
        except NetworkFailure as failure:
            if not reader.is_complete:
                # A kept connection can close just as it is reused, before anything was answered.
                is_stale = failure.kind == "dropped" and download is None
                raise TurnFailure(failure.kind, failure.message, retryable=is_stale) from None
        if not reader.is_complete:
            raise TurnFailure("dropped", "The reply broke off before its end, so nothing in it was run.")
        try:
            return scrubbed_reply(reader.finish(), self._in_replies)
        except WRONG_SHAPE:
            raise errors.not_the_api(200, self._in_errors.body(received), url) from None

    async def _check_status(self, download: Download, url: str) -> None:
        response = download.response
        if not response.is_success:
            body = self._in_errors.body(await download.read())
            raise errors.from_response(response.status_code, response.headers, body, url)

    async def _read(self, download: Download, url: str, reader: ReplyReader) -> None:
        await self._check_status(download, url)
        try:
            if download.media_type == "text/event-stream":
                await _read_events(download, reader)
            else:
                reader.read_whole(json.loads(await download.read()))
        except WRONG_SHAPE:
            body = self._in_errors.body(download.body)
            raise errors.not_the_api(download.response.status_code, body, url) from None


async def _read_events(download: Download, reader: ReplyReader) -> None:
    async for event in download.events():
        was_complete = reader.is_complete
        read_event(event, reader)
        if reader.is_complete and not was_complete:
            download.wait_at_most(TRAILER_SECONDS)


def read_event(event: httpx2.ServerSentEvent, reader: ReplyReader) -> None:
    if event.data.strip() in ("", "[DONE]"):
        return
    try:
        data = json.loads(event.data)
    except json.JSONDecodeError:
        if event.event == "error":
            raise errors.from_error(event.data) from None
        raise TurnFailure("dropped", "The stream holds an event that is cut off or is not JSON.") from None
    if event.event == "error":
        raise errors.from_error(data.get("error") or data)
    reader.read_event(data)
