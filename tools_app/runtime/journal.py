"""A session's log, kept in the database."""

import asyncio
from datetime import timedelta
from typing import Any, cast
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone

from tools_app import limits
from tools_app.loop import wire
from tools_app.loop.controls import Controls, Fault, Pace
from tools_app.loop.log import Log
from tools_app.loop.ports import Channel
from tools_app.loop.stages import status_of
from tools_app.loop.steps import STEP, Request, Step, UserMessage
from tools_app.models import Session, StepRecord, Workspace, prepared
from tools_app.models.fields import one_line
from tools_app.models.session import session_with_id
from tools_app.models.step import steps_of
from tools_app.models.workspace import workspace_with_id
from tools_app.refusal import Conflict, NotFound, Refusal
from tools_app.runtime import news, relay
from tools_app.runtime.database import as_refusal, in_database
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
        self.writer, self._last_writer = uuid4(), session.writer
        self._failure: Refusal | None = None
        self._unsaved: list[StepRecord] = []
        self._news = News(log, log.last_seq, session.totals, session.mask, session.is_paused)
        self._unsent: list[Piece] = []
        self._stream_timer: asyncio.TimerHandle | None = None

    @classmethod
    async def open(cls, session_id: UUID, owner: Workspace | None = None) -> "DatabaseJournal":
        """With an `owner`, another's session is not found."""

        def read() -> "DatabaseJournal":
            session = next(iter(session_with_id(session_id)), None)
            if not session or (owner and owner.id != session.workspace_id):
                raise NotFound("There is no such session.")
            [session.workspace] = [owner] if owner else workspace_with_id(session.workspace_id)
            records = steps_of(session_id)[: session.last_seq] if session.last_seq else []
            log = Log((STEP.validate_json(record.body) for record in records), is_paused=session.is_paused)
            requests = (bytes(record.wire) for record in records if record.kind == "request" and record.wire)
            return cls(session, log, wire.unpack_request(requests))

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
        latest = News(log, log.last_seq, log.totals(), self._news.mask.widened(log), log.is_paused)
        changes = summary_of(session, log) | {
            "turns": self._turns,
            "totals": latest.totals,
            "mask": latest.mask,
        }
        session.stored_bytes += sum(record.size for record in records)
        changes |= {"stored_bytes": session.stored_bytes, "writer": self.writer}
        changes["pace"] = "" if log.is_between_turns else self.controls.pace
        if session.fault and not self.controls.fault:
            changes["fault"] = session.fault = ""
        if not session.title and isinstance(first := log[1], UserMessage):
            changes["title"] = session.title = one_line(first.text, limits.NAME_CHARS)
        last_writer, self._last_writer, self._was_paused = self._last_writer, self.writer, log.is_paused
        await in_database(self._save, records, last_writer, changes)
        self._news = latest
        news.publish(session.id, latest)
        relay.tell_commit(session.id)

    def stream(self, channel: Channel, text: str) -> None:
        if self.log.rounds[-1].sensitive_keys:
            return  # Half a value cannot be recognised, so it cannot be masked.
        self._unsent.append((channel, text))
        if not self._stream_timer:
            self._stream_timer = asyncio.get_running_loop().call_later(STREAM_INTERVAL_S, self._send_streamed)

    def _send_streamed(self) -> None:
        self._stream_timer = None
        if self._unsent:
            pieces = news.joined(self._unsent)
            self._unsent.clear()
            relay.tell_draft(self.session.id, self._news.seq, len(self._news.draft), pieces)
            news.extend_draft(self.session.id, self._news, pieces)

    def _packed(self, is_request: bool, body: bytes) -> bytes:
        if not is_request:
            return wire.pack_response(body)
        previous, self._last_request = self._last_request, body
        return wire.pack_request(previous, body)

    def _save(self, records: list[StepRecord], last_writer: UUID, changes: dict[str, Any]) -> None:
        # A commit that was queued behind a failed one would leave a gap in the log.
        if self._failure:
            raise self._failure
        try:
            with transaction.atomic():
                if not prepared.update(self.session, {"writer": last_writer}, changes):
                    raise Overtaken("The session changed in the meantime.")
                prepared.insert(records)
        except Exception as error:
            self._failure = as_refusal(error) or Overtaken("The session could not be saved.")
            raise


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
