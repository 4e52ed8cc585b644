"""A session's log, kept in the database."""

import asyncio
from datetime import timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Coalesce, NullIf
from django.utils import timezone

from tools_app import limits
from tools_app.loop import wire
from tools_app.loop.log import Log
from tools_app.loop.masking import Mask
from tools_app.loop.ports import Channel
from tools_app.loop.stages import status_of
from tools_app.loop.steps import Request, Step, UserMessage
from tools_app.models import Session, StepRecord
from tools_app.models.fields import one_line
from tools_app.refusal import Conflict, NotFound
from tools_app.runtime import news
from tools_app.runtime.database import in_database
from tools_app.runtime.news import News, Piece

LEASE = timedelta(seconds=12)
STREAM_INTERVAL_S = 0.05


class Overtaken(Conflict):
    """Someone else added to the log first, or deleted it."""


class DatabaseJournal:
    """A commit succeeds only if the log has not grown since it was read, so a session has one writer."""

    def __init__(self, session: Session, log: Log, last_request: bytes) -> None:
        self.session = session
        self.log = log
        self._last_request = last_request
        self._turns = sum(isinstance(step, UserMessage) for step in log.steps)
        self._unsaved: list[StepRecord] = []
        self._news = News(log, log.last_seq, session.totals, session.mask)
        self._unsent: list[Piece] = []
        self._stream_timer: asyncio.TimerHandle | None = None

    @classmethod
    async def open(cls, session_id: UUID) -> "DatabaseJournal":
        def read() -> "DatabaseJournal":
            session = Session.objects.select_related("workspace").filter(id=session_id).first()
            if not session:
                raise NotFound("There is no such session.")
            return cls(session, session.steps.log(), session.steps.last_request_body())

        return await in_database(read)

    @property
    def committed(self) -> Log:
        """The latest turn, as far as it is known to be saved."""
        return self._news.turn

    @property
    def committed_seq(self) -> int:
        return self._news.seq

    @property
    def streamed_text(self) -> str:
        return "".join(text for channel, text in [*self._news.draft, *self._unsent] if channel == "text")

    def add(self, step: Step, wire: bytes | None = None) -> None:
        numbered = step.model_copy(update={"seq": self.log.last_seq + 1})
        self._turns += isinstance(step, UserMessage)
        record = StepRecord(
            session=self.session,
            seq=numbered.seq,
            turn=self._turns,
            kind=step.kind,
            body=numbered.model_dump_json(),
            wire=None if wire is None else self._packed(isinstance(step, Request), wire),
        )
        self.log.append(numbered)
        self._unsaved.append(record)
        self._unsent.clear()

    async def commit(self) -> None:
        records, self._unsaved = self._unsaved, []
        if not records:
            return
        status, now = status_of(self.log), timezone.now()
        latest = News(self.log, records[-1].seq, self.log.totals(), Mask.of(self.log))
        summary: dict[str, Any] = {
            "status": status,
            "last_seq": latest.seq,
            "turns": self._turns,
            "totals": latest.totals,
            "mask": latest.mask,
            "updated": now,
            "lease_until": now + LEASE if status == "running" else None,
        }
        if records[0].seq == 1 and isinstance(first := self.log[1], UserMessage):
            summary["title"] = Coalesce(
                NullIf("title", Value("")), Value(one_line(first.text, limits.NAME_CHARS))
            )
        await in_database(self._save, records, summary)
        self._news = latest
        news.publish(self.session.id, latest)

    def stream(self, channel: Channel, text: str) -> None:
        if any(tool.sensitive for tool in self.log.rounds[-1].setup.tools):
            return  # Half a value cannot be recognised, so it cannot be masked.
        self._unsent.append((channel, text))
        if not self._stream_timer:
            self._stream_timer = asyncio.get_running_loop().call_later(STREAM_INTERVAL_S, self._send_streamed)

    def _send_streamed(self) -> None:
        self._stream_timer = None
        if self._unsent:
            for channel, pieces in groupby(self._unsent, key=itemgetter(0)):
                self._news.draft.append((channel, "".join(text for _, text in pieces)))
            self._unsent.clear()
            self._news.frames.clear()
            news.publish(self.session.id, self._news)

    def _packed(self, is_request: bool, body: bytes) -> bytes:
        if not is_request:
            return wire.pack_response(body)
        previous, self._last_request = self._last_request, body
        return wire.pack_request(previous, body)

    @transaction.atomic
    def _save(self, records: list[StepRecord], summary: dict[str, Any]) -> None:
        if not Session.objects.filter(id=self.session.id, last_seq=records[0].seq - 1).update(**summary):
            raise Overtaken("The session changed in the meantime.")
        StepRecord.objects.bulk_create(records)
