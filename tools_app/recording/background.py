"""Replies that a server makes in the background. The request gets only an id, and the application fetches the reply."""

import asyncio
from collections.abc import Mapping
from typing import NamedTuple

from tools_app import tasks
from tools_app.apis import VENDORS, azure
from tools_app.formats.runs.observer import Observer
from tools_app.loop import wire
from tools_app.loop.ports import QUEUED, TurnFailure
from tools_app.models import Recorder
from tools_app.net.outbound import Download
from tools_app.recording import save_queues
from tools_app.recording.capture import Capture
from tools_app.recording.downstream import Downstream
from tools_app.recording.endpoints import Endpoint
from tools_app.recording.matching import SessionMatcher
from tools_app.recording.signs import queued_sign
from tools_app.recording.upstream import Upstream, own_credentials

# The application's next request must find the reply in its session, but a failure to record must not hold it up.
LONGEST_SAVE_S = 2


class Fetch(NamedTuple):
    """A request for an earlier response, by its id."""

    endpoint: Endpoint
    response_id: str

    @classmethod
    def of(cls, downstream: Downstream) -> "Fetch | None":
        for api, vendor in VENDORS.items():
            if vendor.fetch_route and (
                found := vendor.fetch_route.fullmatch(azure.without_prefix(downstream.path))
            ):
                return cls(Endpoint(api, found.groupdict("v1beta")), found["id"])
        return None


async def pass_back(
    recorder: Recorder, fetch: Fetch, downstream: Downstream, upstream: Upstream, download: Download
) -> None:
    """Passes a fetched response to the application. If it is ready, it is added to the session that waits for it."""
    is_stream, body = download.media_type == "text/event-stream", bytearray()
    async for piece in upstream.pieces(download):
        body += piece
        if is_stream:
            await downstream.send(piece)
    credentials = [*own_credentials(downstream), *upstream.saved_credentials]
    saving = tasks.start(
        _save(recorder, fetch, downstream, credentials, download.response.headers, bytes(body))
    )
    await asyncio.wait([saving], timeout=LONGEST_SAVE_S)
    if not is_stream:
        await downstream.send(bytes(body))


async def _save(
    recorder: Recorder,
    fetch: Fetch,
    downstream: Downstream,
    credentials: list[str],
    reply_headers: Mapping[str, str],
    reply: bytes,
) -> None:
    queue, sign = save_queues.of(recorder), queued_sign(recorder.id, fetch.response_id)
    await queue.flush()
    async with queue.batch() as (batch, _):
        await batch.signs.look_up([sign])
        for holder in batch.signs.holders(sign)[:1]:
            journal = await batch.journal_of(holder.session_id)
            if not journal or journal.log.last_seq != holder.seq:
                return
            body, started = wire.with_pictures(journal.last_request, {}), journal.log.rounds[-1].request.at
            capture = Capture(recorder, fetch.endpoint, body, downstream.headers, credentials)
            capture.started, capture.writer = started, Observer(journal, batch.toolsets, started)
            capture.begin_reply(200, reply_headers)
            capture.receive(reply)
            capture.end()
            if not (isinstance(capture.outcome, TurnFailure) and capture.outcome.code in (QUEUED, "dropped")):
                await capture.writer.setup((await capture.sent()).last.preamble)
                await SessionMatcher(batch, ()).finish(capture, journal)
                await batch.save()
