"""A session's log, kept in the database."""

import asyncio
from datetime import timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any, cast
from uuid import UUID

from django.db import transaction
from django.db.models import F, Value
from django.db.models.functions import Coalesce, NullIf
from django.utils import timezone

from tools_app import limits
from tools_app.loop import wire
from tools_app.loop.controls import Controls, Fault, Pace
from tools_app.loop.log import Log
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
    """A commit succeeds only if the session has not moved since it was read, so it has one writer."""

    def __init__(self, session: Session, log: Log, last_request: bytes) -> None:
        self.session = session
        self.log = log
        self.controls = Controls(
            session.pauses, cast(Pace, session.pace), cast(Fault | None, session.fault or None)
        )
        self._last_request = last_request
        self._turns = session.turns
        self._was_paused = session.is_paused
        self._unsaved: list[StepRecord] = []
        self._news = News(log, log.last_seq, session.totals, session.mask, session.is_paused)
        self._unsent: list[Piece] = []
        self._stream_timer: asyncio.TimerHandle | None = None

    @classmethod
    async def open(cls, session_id: UUID) -> "DatabaseJournal":
        def read() -> "DatabaseJournal":
            session = Session.objects.select_related("workspace").filter(id=session_id).first()
            if not session:
                raise NotFound("There is no such session.")
            return cls(session, session.log(), session.steps.last_request_body())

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
        packed = None if wire is None else self._packed(isinstance(step, Request), wire)
        self._unsaved.append(StepRecord.of(self.session, numbered, self._turns, packed))
        self.log.append(numbered)
        self._unsent.clear()

    async def commit(self) -> None:
        records, self._unsaved = self._unsaved, []
        log, session = self.log, self.session
        if not records and log.is_paused == self._was_paused:
            return
        expected = {"last_seq": log.last_seq - len(records), "is_paused": self._was_paused}
        self._was_paused = log.is_paused
        latest = News(log, log.last_seq, log.totals(), self._news.mask.widened(log), log.is_paused)
        changes = summary_of(session, log) | {
            "turns": self._turns,
            "totals": latest.totals,
            "mask": latest.mask,
        }
        changes["stored_bytes"] = F("stored_bytes") + sum(record.size for record in records)
        changes["pace"] = "" if log.is_between_turns else self.controls.pace
        if session.fault and not self.controls.fault:
            changes["fault"] = session.fault = ""
        if expected["last_seq"] == 0 and isinstance(first := log[1], UserMessage):
            changes["title"] = Coalesce(
                NullIf("title", Value("")), Value(one_line(first.text, limits.NAME_CHARS))
            )
        await in_database(self._save, records, expected, changes)
        self._news = latest
        news.publish(session.id, latest)

    def stream(self, channel: Channel, text: str) -> None:
        if self.log.rounds[-1].sensitive_keys:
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
    def _save(self, records: list[StepRecord], expected: dict[str, Any], changes: dict[str, Any]) -> None:
        if not Session.objects.filter(id=self.session.id, **expected).update(**changes):
            raise Overtaken("The session changed in the meantime.")
        StepRecord.objects.bulk_create(records)


def summary_of(session: Session, log: Log) -> dict[str, Any]:
    """The session's columns that follow from its log."""
    status, now = status_of(log), timezone.now()
    return {
        "status": status,
        "last_seq": log.last_seq,
        "is_paused": log.is_paused,
        "is_listed": session.origin not in Session.UNLISTED,
        "needs_indexing": session.origin != Session.Origin.TRIAL
        or any(tool.writes_elsewhere for tool in session.pinned.tools),
        "updated": now,
        "lease_until": now + LEASE if status == "running" else None,
    }
