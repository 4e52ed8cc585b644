"""One batch of writing to a recorder's sessions: what it has read, and what it saves in one transaction."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from tools_app import limits
from tools_app.formats.runs.toolsets import Toolsets
from tools_app.loop.log import Log
from tools_app.loop.steps import UserMessage
from tools_app.models import Recorder, Session, Workspace, lease, prepared, session_masks
from tools_app.models.fields import one_line
from tools_app.models.session import session_with_id
from tools_app.models.step import append_steps
from tools_app.recording import other_requests
from tools_app.recording.patience import Attempt
from tools_app.recording.signs import Signs
from tools_app.refusal import NotFound
from tools_app.runtime.database import in_pool, in_writer
from tools_app.runtime.journal import Commit, DatabaseJournal, is_short
from tools_app.runtime.live import news, relay
from tools_app.runtime.recent_logs import LoadedLog

TROUBLE_CHARS = 1000


class WriteBatch:
    def __init__(self, recorder: Recorder, toolsets: Toolsets, attempt: Attempt) -> None:
        self.recorder, self.toolsets, self.signs = recorder, toolsets, Signs(attempt)
        self._attempt = attempt
        self.has_succeeded, self.trouble, self.unrecorded = False, "", 0
        self.other_requests: dict[str, int] = {}
        # The trouble of a request after which another went well.
        self._overcome = self._last_failure = ""
        # Changes to sessions' rows that do not follow from their logs.
        self.changes: defaultdict[UUID, dict[str, Any]] = defaultdict(dict)
        # These run in the same transaction, once the sessions are there.
        self.afterwards: list[Callable[[], object]] = []
        # The sessions that turned out to be deleted, or written by someone else.
        self.lost: set[UUID] = set()
        # None for a session that is gone.
        self._journals: dict[UUID, DatabaseJournal | None] = {}
        # The last step that stays, of each session whose later steps are written again.
        self._cuts: dict[UUID, int] = {}
        # The sessions that now hide a value of one that they are linked to.
        self._masked_anew: set[UUID] = set()

    def note_outcome(self, failure: str) -> None:
        """Notes how a request ended, for the recorder's status. `failure` is empty if it went well."""
        if failure:
            self.trouble = self._last_failure = failure
        self.has_succeeded |= not failure
        self._overcome = "" if failure else self._last_failure

    def new_journal(self) -> DatabaseJournal:
        """Returns the journal of a new session, which is saved only if it is then passed to `keep`."""
        session = Session(workspace=self.recorder.workspace, origin=Session.Origin.RECORDING)
        return DatabaseJournal(session)

    def keep(self, journal: DatabaseJournal) -> None:
        self._journals[journal.session.id] = journal

    async def open(self, session_ids: Iterable[UUID]) -> None:
        if unread := set(session_ids) - self._journals.keys():
            self._journals |= await self._attempt(
                lambda: in_pool(lambda: {key: self._read(key) for key in unread})
            )

    async def journal_of(self, session_id: UUID) -> DatabaseJournal | None:
        await self.open([session_id])
        return self._journals[session_id]

    def cut(self, journal: DatabaseJournal, last_seq: int) -> DatabaseJournal:
        """Drops a session's steps after `last_seq`, and returns a journal that goes on from there.

        At least one step must then be added to it.
        """
        session, steps = journal.session, journal.log.steps[:last_seq]
        session.stored_bytes -= sum(len(step.model_dump_json()) for step in journal.log.after(last_seq))
        session.turns = sum(isinstance(step, UserMessage) for step in steps)
        if isinstance(first := journal.log[1], UserMessage) and not last_seq:
            is_named = session.title != one_line(first.text, limits.NAME_CHARS)
            session.title = session.title if is_named else ""
        self._cuts[session.id] = last_seq
        session.rewrites += 1
        self.changes[session.id] |= {"rewrites": session.rewrites, "indexed_seq": 0}
        self.keep(shorter := DatabaseJournal(session, LoadedLog(Log(steps), journal.codec.until(last_seq))))
        return shorter

    async def save(self) -> None:
        journals = list(filter(None, self._journals.values()))
        commits = {journal: commit for journal in journals if (commit := await journal.prepare())}
        if commits or self.trouble or self.afterwards or self.other_requests:
            await self._save(commits)
        for journal in journals:
            # The journal of a request that is under way stays with that request, which will add its reply.
            is_held = journal in commits and journal.log.awaits_response
            if not (is_held or journal.session.id in self.lost or is_short(journal.session)):
                journal.cache_log()

    async def _save(self, commits: dict[DatabaseJournal, Commit]) -> None:
        for journal, commit in commits.items():
            session, rounds = journal.session, journal.log.rounds
            if rounds and rounds[-1].request.setup_seq >= commit.steps[0].seq:
                commit.changes.update(session.adopt(rounds[-1].setup))
            commit.changes.update(self.changes.pop(session.id, {}))
        # Known beforehand, since a session counts as saved after a transaction that was rolled back too.
        new = {each.session: commit for each, commit in commits.items() if each.session._state.adding}
        await self._attempt(lambda: in_writer(self._store, commits, new))
        for journal, commit in commits.items():
            self._announce(journal, commit)
        for changed in (*self._masked_anew, self.recorder.id):
            relay.announce_change(changed)

    def _read(self, session_id: UUID) -> DatabaseJournal | None:
        session = session_with_id.first(session_id)
        if not session or session.recorder_id != self.recorder.id:
            return None
        session.workspace = self.recorder.workspace
        try:
            return DatabaseJournal.read(session)
        except NotFound:
            return None

    @transaction.atomic
    def _store(self, commits: dict[DatabaseJournal, Commit], new: dict[Session, Commit]) -> None:
        self.lost.clear()
        for journal, commit in sorted(commits.items(), key=lambda item: item[0].session.id):
            # The wait for the database may have used up the lease of a request that is under way.
            if commit.changes.get("lease_until"):
                commit.changes["lease_until"] = lease.expiry()
            if journal.session not in new and not self._add_to(journal.session, commit):
                self.lost.add(journal.session.id)
        # Sessions, then their workspace, then the recorder, as when a guest is removed, or the two could deadlock.
        Workspace.objects.lock(self.recorder.workspace_id)
        if not self._report(has_new=bool(new)):
            self.lost |= {session.id for session in new}
            return
        self._create(new)
        for session_id, changes in self.changes.items():
            prepared.update(Session, {"id": session_id}, changes)
        written = {*self.changes, *(journal.session.id for journal in commits)}
        self._masked_anew = session_masks.share(self.recorder.workspace, written)
        self.signs.save({session.id for session in new}, self.lost)
        for job in self.afterwards:
            job()

    def _add_to(self, session: Session, commit: Commit) -> bool:
        if session.id in self._cuts:
            if not Session.objects.filter(**commit.expected).update(needs_indexing=True):
                return False
            session.steps.filter(seq__gt=self._cuts[session.id]).delete()
            for derived in (session.digests, session.terms, session.writes):
                derived.all().delete()
        return commit.save()

    def _report(self, has_new: bool) -> bool:
        """Saves the batch's success or trouble in the recorder's row. False if the recorder has been deleted."""
        now, changes = timezone.now(), dict[str, Any](needs_pruning=has_new or F("needs_pruning"))
        if self.has_succeeded:
            changes["succeeded"] = now
        if self.unrecorded:
            changes["unrecorded"] = F("unrecorded") + self.unrecorded
        if self.trouble:
            # The page compares the two times, and both requests are saved at once.
            failed = now - timedelta(milliseconds=1) if self.trouble == self._overcome else now
            changes |= {"failed": failed, "trouble": self.trouble.replace("\0", "")[:TROUBLE_CHARS]}
        row = Recorder.objects.filter(id=self.recorder.id)
        if self.other_requests:
            before = row.values_list("other_requests", flat=True).first() or {}
            changes["other_requests"] = other_requests.added(before, self.other_requests)
        return bool(row.update(**changes))

    def _create(self, new: dict[Session, Commit]) -> None:
        if not new:
            return
        # What they point at may have been deleted since it was read.
        [[model_id]] = Recorder.objects.filter(id=self.recorder.id).values_list("model")
        linked = {key for session in new for key in (session.parent_id, session.caller_id) if key}
        earlier = linked - {session.id for session in new}
        gone = earlier - Session.objects.only("id").in_bulk(earlier).keys()
        for session, commit in new.items():
            vars(session).update(commit.changes, recorder_id=self.recorder.id, model_id=model_id)
            session.parent_id = None if session.parent_id in gone else session.parent_id
            session.caller_id = None if session.caller_id in gone else session.caller_id
        Session.objects.bulk_create(new)
        for session, commit in new.items():
            append_steps(session.id, commit.steps)

    def _announce(self, journal: DatabaseJournal, commit: Commit) -> None:
        session_id = journal.session.id
        if session_id in self.lost or session_id in self._cuts:
            relay.announce_change(session_id)
        else:
            journal.announce(commit)
        if session_id in self.lost or not journal.log.awaits_response:
            news.conclude(session_id)
