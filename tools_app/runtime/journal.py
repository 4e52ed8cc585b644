"""A session's log, kept in the database."""

import asyncio
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple, cast
from uuid import UUID, uuid4

from django.utils import timezone

from tools_app import limits
from tools_app.executors.checks import writes_elsewhere
from tools_app.loop import wire
from tools_app.loop.controls import Controls, Fault, Pace
from tools_app.loop.history import latest_pictures
from tools_app.loop.log import Log
from tools_app.loop.mask_keeper import MaskKeeper
from tools_app.loop.ports import Channel
from tools_app.loop.stages import status_of
from tools_app.loop.steps import Step, UserMessage, pictures_in
from tools_app.models import Session, Workspace, lease, picture, prepared
from tools_app.models.fields import one_line
from tools_app.models.session import session_with_id
from tools_app.models.shared_toolset import codec_for
from tools_app.models.step import StepRow, append_steps, steps_after
from tools_app.models.step_codec import StepCodec
from tools_app.models.workspace import workspace_with_id
from tools_app.refusal import Conflict, NotFound
from tools_app.runtime import recent_logs
from tools_app.runtime.database import in_durable_transaction, in_pool, in_shared_transaction, in_writer
from tools_app.runtime.live import news, relay
from tools_app.runtime.live.news import News, Piece
from tools_app.runtime.playbacks import player_for
from tools_app.runtime.recent_logs import CachedSetup, LoadedLog

FRESH = timedelta(seconds=1)
STREAM_INTERVAL_S = 0.05
# Up to these, reading a log or packing a body takes less time than handing it to another thread.
QUICK_STEPS, QUICK_BYTES = 100, 100 * limits.KB


class Overtaken(Conflict):
    """Raised when a commit finds that someone else has added to the log first, or deleted it."""


class Commit(NamedTuple):
    """What a journal has to save. It can share a transaction with others."""

    # The session's row as the journal last saw it, and what changes in it.
    expected: dict[str, Any]
    changes: dict[str, Any]
    steps: list[StepRow]
    news: News
    # It holds the intent to write outside. If a power cut lost that, the call could be approved and sent again.
    must_be_durable: bool = False

    def save(self) -> bool:
        is_unmoved = prepared.update(Session, self.expected, self.changes)
        if is_unmoved:
            append_steps(self.expected["id"], self.steps)
        return is_unmoved


class DatabaseJournal:
    """Gathers the steps that are added to a session's log, and commits them to the database.

    A commit succeeds only if the session's `writer` and `last_seq` are as this journal last saw them. So a session has
    one writer, with no lock to hold across a model's reply.
    """

    def __init__(self, session: Session, loaded: LoadedLog | None = None) -> None:
        """Goes on from a log that has been `loaded`, or else begins one."""
        self.session = session
        log, self.codec, self._last_packed, self.last_reading = loaded or LoadedLog(Log(), StepCodec())
        self.log = log
        self.controls = Controls(
            session.pauses, cast(Pace, session.pace), cast(Fault | None, session.fault or None)
        )
        self._turns = session.turns
        self.writer = uuid4()
        # The session's row as this journal last left it.
        self._row: dict[str, Any] = {
            name: getattr(session, name) for name in ("writer", "last_seq", "is_paused")
        }
        # A new step waits in the first until its wire body is packed, and in the second until it is saved.
        self._unpacked: list[StepRow] = []
        self._unsaved: list[StepRow] = []
        self._packing = asyncio.Lock()
        self._news = News(
            log, log.last_seq, session.totals, session.current_mask, session.is_paused, session.title
        )
        self._mask = MaskKeeper(session.current_mask, log)
        self._unsent: list[Piece] = []
        self._stream_timer: asyncio.TimerHandle | None = None

    @classmethod
    async def open(cls, session_id: UUID, owner: Workspace | None = None) -> "DatabaseJournal":
        """Opens a session's journal, from a recent log if this process has one.

        With an `owner`, another's session is not found.
        """

        def find() -> "Session | DatabaseJournal":
            session = session_with_id.first(session_id)
            if not session or (owner and owner.id != session.workspace_id):
                raise NotFound("There is no such session.")
            [session.workspace] = [owner] if owner else workspace_with_id.all(session.workspace_id)
            recent = recent_logs.take(session)
            return cls._of(session, recent, is_driven=True) if recent or is_short(session) else session

        # The writer reads the row, so that it is read after any commit that is waiting.
        found = await in_writer(find)
        return await in_pool(cls.read, found, is_driven=True) if isinstance(found, Session) else found

    @classmethod
    def read(cls, session: Session, is_driven: bool = False) -> "DatabaseJournal":
        """Returns a new journal of a session's whole log. Only what this process has not kept is read.

        `is_driven`: our loop may make a request of it, for which it needs recorded results and pictures' bytes.
        """
        return cls._of(session, recent_logs.take(session), is_driven)

    @classmethod
    def _of(cls, session: Session, recent: LoadedLog | None, is_driven: bool) -> "DatabaseJournal":
        loaded = _read_on(
            session, recent or LoadedLog(Log(), codec_for(session.shared_toolset_id)), is_driven
        )
        loaded.log.is_paused, loaded.log.inherited_seq = session.is_paused, session.inherited_seq
        journal = cls(session, loaded)
        journal.controls.player = player_for(session) if is_driven else None
        return journal

    def cache_log(self, reading: CachedSetup | None = None) -> None:
        """Keeps the log in memory for the session's next journal in this process. Call it after the last commit."""
        loaded = LoadedLog(self.log, self.codec, self._last_packed, reading)
        recent_logs.keep(self.session, loaded)

    def committed_since(self, seq: int) -> Log:
        """The rounds from a step on, as far as they are known to be saved."""
        return self._news.rounds(seq, self._news.seq)

    @property
    def committed_seq(self) -> int:
        return self._news.seq

    @property
    def last_request(self) -> bytes:
        """The wire body of the latest request that has one, saved or not."""
        waiting = (step.wire for step in reversed(self._unpacked) if step.kind == "request" and step.wire)
        return next(waiting, self._last_packed)

    @property
    def streamed_text(self) -> str:
        return "".join(text for channel, text in [*self._news.draft, *self._unsent] if channel == "text")

    def add(self, step: Step, wire: bytes | None = None) -> None:
        encoded = self.codec.encode(step.model_copy(update={"seq": self.log.last_seq + 1}))
        self._turns += isinstance(step, UserMessage)
        self._unpacked.append(StepRow.of(encoded, self._turns, wire))
        self.log.append(encoded.step)
        self._unsent.clear()

    async def commit(self) -> None:
        if commit := await self.prepare():
            transact = in_durable_transaction if commit.must_be_durable else in_shared_transaction
            if not await transact(commit.save):
                raise Overtaken("The session changed in the meantime.")
            self.announce(commit)

    async def prepare(self) -> Commit | None:
        """Returns the commit that would save what is new, or None if nothing has changed.

        Whoever saves it must then `announce` it, or give this journal up.
        """
        await self._pack()
        log, session, before = self.log, self.session, self._row
        if not self._unsaved and log.is_paused == before["is_paused"]:
            return None
        steps, self._unsaved = self._unsaved, []
        title = session.title or (
            one_line(first.text, limits.NAME_CHARS) if isinstance(first := log[1], UserMessage) else ""
        )
        latest = News(log, log.last_seq, log.totals(), self._mask.current(), log.is_paused, title)
        session.stored_bytes += sum(step.size for step in steps)
        self._row = summary_of(session, log) | {
            "turns": self._turns,
            "totals": latest.totals,
            "stored_bytes": session.stored_bytes,
            "writer": self.writer,
            "pace": "" if log.is_between_turns else self.controls.pace,
        }
        # An indexed column is slow to change, and these two can well be a moment old while a turn runs.
        if (
            self._row["status"] == before.get("status") == "running"
            and self._row["updated"] - before["updated"] < FRESH
        ):
            self._row |= {name: before[name] for name in ("updated", "lease_until")}
        changes = {name: value for name, value in self._row.items() if (name, value) not in before.items()}
        # Always written, since the indexer may have cleared the flag after this journal's last commit.
        changes["needs_indexing"] = self._row["needs_indexing"]
        # Always written: a page may have stored a mask meanwhile, which lacks the values in these steps.
        changes["mask"] = latest.mask
        if session.fault and not self.controls.fault:
            changes["fault"] = session.fault = ""
        if title != session.title:
            changes["title"] = session.title = title
        expected = {"id": session.id, "writer": before["writer"], "last_seq": before["last_seq"]}
        begun = (
            call for call in log.open_calls if call.execution and call.execution.seq > self.committed_seq
        )
        is_write = any(call.tool_in_force and writes_elsewhere(call.tool_in_force) for call in begun)
        return Commit(expected, changes, steps, latest, must_be_durable=is_write)

    def announce(self, saved: Commit) -> None:
        self._news = saved.news
        news.publish(self.session.id, saved.news)
        relay.tell_commit(self.session.id)

    async def _pack(self) -> None:
        """Packs the wire bodies of the new steps.

        Calls that run side by side add steps, and commit, while this waits.
        """
        async with self._packing:
            while self._unpacked:
                is_quick = sum(len(step.wire or b"") for step in self._unpacked) <= QUICK_BYTES
                pictures = {each.id for each in self.log.pictures}
                pack = partial(_packed, list(self._unpacked), self._last_packed, pictures)
                steps, self._last_packed = pack() if is_quick else await asyncio.to_thread(pack)
                self._unsaved += steps
                del self._unpacked[: len(steps)]

    def stream(self, channel: Channel, text: str) -> None:
        if self._news.mask.may_hide_any_in(self.log.rounds[-1].setup):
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


def is_short(session: Session) -> bool:
    """Whether a session's whole log is quickly read."""
    return session.last_seq <= QUICK_STEPS and session.stored_bytes <= QUICK_BYTES


def _read_on(session: Session, loaded: LoadedLog, has_picture_data: bool) -> LoadedLog:
    """Adds the steps that a loaded log lacks."""
    log = loaded.log
    if not (lacking := session.last_seq - log.last_seq):
        return loaded
    if len(rows := steps_after.rows(session.id, log.last_seq)[:lacking]) < lacking:
        raise NotFound("There is no such session.")
    for step in (steps := loaded.codec.decode(row[:2] for row in rows)):
        log.append(step)
    if has_picture_data and pictures_in(steps):
        log = Log(picture.with_data(session.id, log.steps, (each for _, each in latest_pictures(log))))
    differences = (bytes(packed) for *_, packed in rows if packed)
    return loaded._replace(log=log, last_request=wire.unpack_request(differences, loaded.last_request))


def _packed(steps: list[StepRow], last_request: bytes, pictures: set[str]) -> tuple[list[StepRow], bytes]:
    """Returns the steps with their wire bodies packed, and the last request's body.

    The next request is stored as a difference from that.
    """
    for at, step in enumerate(steps):
        if step.wire is None:
            continue
        body = wire.without_pictures(step.wire, pictures)
        if step.kind == "request":
            steps[at], last_request = step._replace(wire=wire.pack_request(last_request, body)), body
        else:
            steps[at] = step._replace(wire=wire.pack_response(body))
    return steps, last_request


def summary_of(session: Session, log: Log) -> dict[str, Any]:
    """The session's columns that follow from its log."""
    status = status_of(log, session.is_observed)
    # An application's request lives in one process, even while it waits for a person.
    is_held = status == "running" or (session.is_observed and status == "waiting")
    return {
        "status": status,
        "last_seq": log.last_seq,
        "is_paused": log.is_paused,
        "is_listed": session.origin not in Session.UNLISTED,
        "needs_indexing": session.origin != Session.Origin.TRIAL
        or any(writes_elsewhere(tool) and not tool.simulated for tool in session.pinned.tools),
        "updated": timezone.now(),
        "lease_until": lease.expiry() if is_held else None,
    }
