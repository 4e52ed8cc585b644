"""One request on its way through a recorder. It keeps what passes, and reads it only when asked to."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

from tools_app import limits
from tools_app.apis import SCRIPTED
from tools_app.apis.received import ReceivedReply
from tools_app.apis.scrubbed_replies import ScrubbedStream, scrubbed_reply
from tools_app.formats import compression
from tools_app.formats.runs import bodies
from tools_app.formats.runs.matching.sent import SentRequest
from tools_app.formats.runs.observer import Observer
from tools_app.loop.conversation import ProposedCall, Reply
from tools_app.loop.exchanges import Exchange
from tools_app.loop.ports import Channel, TurnFailure
from tools_app.loop.scrubbing import Scrubber
from tools_app.loop.setup import MANUAL
from tools_app.loop.steps import Answerer, Usage
from tools_app.models import Recorder
from tools_app.net.outbound import SECRET
from tools_app.recording.endpoints import Endpoint
from tools_app.refusal import Refusal, StorageFailure
from tools_app.runtime.journal import QUICK_BYTES, STREAM_INTERVAL_S, DatabaseJournal
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json

_ANSWERERS: dict[str, Answerer] = {SCRIPTED: "script", MANUAL: "person"}
# A request can hand the vendor the key of an MCP server.
_KEY_IN_BODY = re.compile(
    rb'("(?:authorization(?:_token)?|x-api-key)"\s*:\s*")[^"\\]{8,}', flags=re.IGNORECASE
)


class Capture:
    """The bytes of one request and its reply, kept as they pass through a recorder until they are saved."""

    def __init__(
        self,
        recorder: Recorder,
        endpoint: Endpoint,
        body: bytes,
        headers: Mapping[str, str],
        credentials: list[str],
    ) -> None:
        self.recorder, self.endpoint, self.body, self._headers = recorder, endpoint, body, headers
        self._credentials = credentials
        self.started = datetime.now(UTC)
        self.ended: datetime | None = None
        # The calls as they were sent, where a fault was put into one.
        self.spoiled_calls: list[ProposedCall] = []
        # Set once its request is in a session's log.
        self.writer: Observer | None = None
        # Its session ends with the response that its `previous_response_id` names.
        self.follows_named_response = False
        # True once its reply or its failure is there too.
        self.is_answered = False
        self._journal: asyncio.Future[DatabaseJournal | None] = asyncio.get_running_loop().create_future()
        self._received: ReceivedReply | None = None
        self._first_piece_at: datetime | None = None
        self._breakage: TurnFailure | None = None
        self._reading: asyncio.TimerHandle | None = None
        self._text: list[str] = []
        self._read: tuple[Json, SentRequest] | None = None

    @property
    def age(self) -> timedelta:
        return datetime.now(UTC) - self.started

    @property
    def size(self) -> int:
        """The bytes of its request, and of its reply so far."""
        return len(self.body) + (len(self._received.body) if self._received else 0)

    @property
    def journal(self) -> DatabaseJournal | None:
        """The journal of its session. None until its request has been saved, or if it is not recorded."""
        return self._journal.result() if self._journal.done() else None

    async def until_saved(self) -> DatabaseJournal:
        if not (journal := await asyncio.shield(self._journal)):
            raise StorageFailure("This request could not be recorded, and only its session could answer it.")
        return journal

    def settle(self, journal: DatabaseJournal | None) -> None:
        """Says which journal its request was saved in, and wakes whoever waits for that. None means not recorded."""
        if not self._journal.done():
            self._journal.set_result(journal)
            self._read_soon()

    async def sent(self) -> SentRequest:
        """Returns the request, parsed. Refuses a body that is no request of its API."""
        if not self._read:
            is_packed = compression.is_packed(self.body, self._headers.get("content-encoding", ""))
            is_quick = len(self.body) <= QUICK_BYTES and not is_packed
            read = self._read_request() if is_quick else await asyncio.to_thread(self._read_request)
            self._read = self._read or read
        return self._read[1]

    async def option(self, name: str) -> Json:
        await self.sent()
        assert self._read
        return self._read[0].get(name)

    def begin_reply(self, status: int, headers: Mapping[str, str]) -> None:
        self._received = ReceivedReply(self.endpoint.vendor.dialect, self._draft.add, status, headers)

    def receive(self, piece: bytes) -> None:
        assert self._received
        self._received.add(piece)
        self._first_piece_at = self._first_piece_at or datetime.now(UTC)
        self._read_soon()

    def end(self, breakage: TurnFailure | None = None) -> None:
        """Marks the reply as over. `breakage` is why no more came; it does not count if the reply was whole by then."""
        if not self.ended:
            self.ended, self._breakage = datetime.now(UTC), breakage

    @cached_property
    def outcome(self) -> Reply | TurnFailure:
        """The parsed reply, or the failure, without credentials. Read it only once the capture has ended."""
        try:
            return self._reply()
        except TurnFailure as failure:
            is_cut_short = failure.code in ("dropped", "not_the_api")
            cause = self._breakage if self._breakage and is_cut_short else failure
            scrubber = Scrubber(self._credentials)
            return replace(cause, message=scrubber.text(cause.message), wire=scrubber.body(failure.wire))

    def as_answered(self, exchange: Exchange) -> Exchange:
        outcome, first_token_ms = self.outcome, None
        if self._first_piece_at and self._received and self._received.is_stream:
            first_token_ms = round((self._first_piece_at - self.started) / timedelta(milliseconds=1), 1)
        return replace(
            exchange,
            reply=outcome if isinstance(outcome, Reply) else None,
            failure=outcome if isinstance(outcome, TurnFailure) else None,
            started=self.started,
            ended=self.ended,
            first_token_ms=first_token_ms,
            partial_text="".join(self._text),
        )

    @cached_property
    def _scrubber(self) -> Scrubber:
        return Scrubber(self._credentials, spares_words=True)

    @cached_property
    def _draft(self) -> ScrubbedStream:
        return ScrubbedStream(self._scrubber, self._show)

    def _read_request(self) -> tuple[Json, SentRequest]:
        encoding = self._headers.get("content-encoding", "")
        content = compression.unpacked(self.body, self.recorder.most_bytes, encoding)
        content = self._scrubber.body(content)
        try:
            body = strict_json.loads(content)
        except BadJson as fault:
            raise Refusal(f"The request's body is not JSON: {fault}.") from None
        sent = bodies.read_sent(body, self.endpoint.api, self._headers)
        self._complete(sent)
        sent.last.wire = _KEY_IN_BODY.sub(rb"\1" + SECRET.encode(), content)
        return body, sent

    def _complete(self, sent: SentRequest) -> None:
        """Fills in what only the recorder knows of a request: who answers it, in which API, where and when."""
        model, last = self.recorder.model, sent.last
        last.answerer = _ANSWERERS.get(model.api, "server") if model else "server"
        preamble = replace(
            last.preamble,
            api=self.endpoint.api,
            model=self.endpoint.model or last.preamble.model,
            base_url=model.base_url if model else "",
            stand_in=model.name if model and model.api in _ANSWERERS else "",
        )
        for exchange in sent.exchanges:
            # Times in a history are the application's own, and do not belong among ours.
            exchange.preamble, exchange.started, exchange.ended = preamble, None, None
            for entry in exchange.given:
                entry.at = self.started if exchange is last else None
        last.started, last.path = self.started, self.endpoint.as_sent[: limits.NAME_CHARS * 2]
        kept = self.endpoint.vendor.dialect.versions_in(self._headers)
        last.headers = {name: value for name, value in kept.items() if self._scrubber.text(value) == value}

    def _reply(self) -> Reply:
        if not self._received:
            raise TurnFailure("dropped", "No reply came.")
        reply = self._received.reply()
        reply.wire = self._scrubber.body(reply.wire)
        reply = scrubbed_reply(reply, self._scrubber)
        for call, spoiled in zip(reply.calls, self.spoiled_calls, strict=False):
            call.injected, call.replaced = spoiled.injected, self._scrubber.text(spoiled.replaced)
        reply.usage = None if reply.usage == Usage() else reply.usage
        return reply

    def _read_soon(self) -> None:
        if self._received and self.journal and not (self._reading or self.ended):
            self._reading = asyncio.get_running_loop().call_later(STREAM_INTERVAL_S, self._read_on)

    def _read_on(self) -> None:
        self._reading = None
        if self._received and not self.ended:
            self._received.read_on()

    def _show(self, channel: Channel, text: str) -> None:
        if channel == "text":
            self._text.append(text)
        if self.journal and not self.ended:
            self.journal.stream(channel, text)
