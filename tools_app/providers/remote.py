"""A model behind HTTP, in any dialect."""

import asyncio
import json
from dataclasses import dataclass, field

from tools_app import limits
from tools_app.loop.history import Prompt
from tools_app.loop.ports import Channel, OnDelta, ProposedCall, Reply, TurnFailure
from tools_app.net import outbound
from tools_app.net.outbound import Download, NetworkFailure
from tools_app.providers import errors, prices
from tools_app.providers.dialect import Dialect, Reader
from tools_app.schema import strict_json

# Usage can follow the end of a reply, but a server that then holds the line open is not waited for.
TRAILER_SECONDS = 2
LISTING_SECONDS = 15

# What a reader raises when the data has another shape than its API's.
_WRONG_SHAPE = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass
class RemoteProvider:
    dialect: Dialect
    api_key: str = field(repr=False)
    may_reach_private: bool

    def encode(self, prompt: Prompt) -> bytes:
        return self.dialect.encode(prompt)

    async def send(self, prompt: Prompt, body: bytes, on_delta: OnDelta) -> Reply:
        held: dict[Channel, str] = {}

        def pass_on(channel: Channel, text: str) -> None:
            # What may be the start of the key waits for the next piece.
            text = self._clean(held.get(channel, "") + text)
            start = max(len(text) - len(self.api_key), 0)
            cut = next(at for at in range(start, len(text) + 1) if self.api_key.startswith(text[at:]))
            held[channel] = text[cut:]
            on_delta(channel, text[:cut])

        reader = self.dialect.reader(pass_on)
        received = bytearray()
        try:
            reply = await self._exchange(prompt, body, reader, received)
        except TurnFailure as failure:
            failure.message, failure.wire = self._clean(failure.message), self._scrubbed(received)
            raise
        finally:
            for channel, text in held.items():
                if text and len(text) < outbound.SHORTEST_SECRET:
                    on_delta(channel, text)
        reply.wire = self._scrubbed(received)
        if reply.usage:
            reply.cost_usd = await asyncio.to_thread(
                prices.cost, reply.usage, prompt.setup.model, self.dialect.vendor
            )
        return reply

    async def list_models(self, base_url: str) -> list[str]:
        url, headers = self.dialect.models_url(base_url), self.dialect.headers(self.api_key)
        try:
            async with outbound.request(
                "GET",
                url,
                headers=headers,
                seconds=LISTING_SECONDS,
                max_bytes=limits.RESPONSE_BYTES,
                may_reach_private=self.may_reach_private,
            ) as download:
                body = self._scrubbed(await download.read())
        except NetworkFailure as failure:
            raise TurnFailure(failure.kind, failure.message) from None
        if not download.response.is_success:
            raise errors.from_response(download.response.status_code, download.response.headers, body)
        try:
            return sorted(map(self._clean, self.dialect.model_names(json.loads(body))))
        except _WRONG_SHAPE:
            raise errors.not_the_api(download.response.status_code, body) from None

    async def _exchange(self, prompt: Prompt, body: bytes, reader: Reader, received: bytearray) -> Reply:
        download = None
        try:
            async with outbound.request(
                "POST",
                self.dialect.url(prompt.setup.model),
                headers={"content-type": "application/json", **self.dialect.headers(self.api_key)},
                content=body,
                seconds=limits.RESPONSE_SECONDS,
                max_bytes=limits.RESPONSE_BYTES,
                may_reach_private=self.may_reach_private,
            ) as download:
                download.body = received
                await self._read(download, reader)
        except NetworkFailure as failure:
            if not reader.is_complete:
                # A kept connection can close just as it is reused, before anything was answered.
                is_stale = failure.kind == "dropped" and download is None
                raise TurnFailure(failure.kind, failure.message, retryable=is_stale) from None
        if not reader.is_complete:
            raise TurnFailure("dropped", "The reply broke off before its end, so nothing in it was run.")
        try:
            return self._cleaned(reader.finish())
        except _WRONG_SHAPE:
            raise errors.not_the_api(200, self._scrubbed(received)) from None

    async def _read(self, download: Download, reader: Reader) -> None:
        response = download.response
        if not response.is_success:
            raise errors.from_response(
                response.status_code, response.headers, self._scrubbed(await download.read())
            )
        try:
            if download.media_type == "text/event-stream":
                await _read_events(download, reader)
            else:
                reader.read_whole(json.loads(await download.read()))
        except _WRONG_SHAPE:
            raise errors.not_the_api(response.status_code, self._scrubbed(download.body)) from None

    def _cleaned(self, reply: Reply) -> Reply:
        clean = self._clean
        reply.text, reply.reasoning, reply.stop_reason = map(
            clean, (reply.text, reply.reasoning, reply.stop_reason)
        )
        reply.calls = [
            ProposedCall(clean(call.id), clean(call.name), clean(call.arguments)) for call in reply.calls
        ]
        reply.native = strict_json.loads(clean(strict_json.dumps(reply.native)))
        return reply

    def _clean(self, text: str) -> str:
        """Text that is safe to keep: no key, and no half of a character that was split between chunks."""
        return outbound.scrub(
            text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), [self.api_key]
        )

    def _scrubbed(self, body: bytes | bytearray) -> bytes:
        return outbound.scrub(body.decode("latin-1"), [self.api_key]).encode("latin-1")


async def _read_events(download: Download, reader: Reader) -> None:
    async for event in download.events():
        if event.data.strip() in ("", "[DONE]"):
            continue
        try:
            data = json.loads(event.data)
        except json.JSONDecodeError:
            if event.event == "error":
                raise errors.from_error(event.data) from None
            raise TurnFailure(
                "dropped", "The stream holds an event that is cut off or is not JSON."
            ) from None
        if event.event == "error":
            raise errors.from_error(data.get("error") or data)
        was_complete = reader.is_complete
        reader.read_event(data)
        if reader.is_complete and not was_complete:
            download.wait_at_most(TRAILER_SECONDS)
