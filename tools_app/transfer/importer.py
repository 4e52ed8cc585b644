"""The work of one import of many conversations. What can be read is kept, and nothing twice.

It indexes and counts as it goes, so its sessions can be filtered when it ends. It reports through its job's row, in the
transaction that adds a session, so the counts are right whenever it is cut short.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from tools_app import limits
from tools_app.formats.runs.toolsets import Toolsets
from tools_app.formats.sessions import files, saved, transcript
from tools_app.formats.sessions.batch import UploadReader
from tools_app.formats.sessions.saved import SavedSession
from tools_app.formats.text.records import Record
from tools_app.loop.exchanges import ObservedRun
from tools_app.models import ImportJob, Session, Workspace, lease
from tools_app.models.import_job import ImportReport
from tools_app.refusal import Refusal, StorageFailure, TooLarge
from tools_app.review import selection, tallies
from tools_app.review.staging import Staging, publish
from tools_app.runtime.database import in_pool
from tools_app.transfer import imports, matching
from tools_app.transfer.conversation import Conversation
from tools_app.transfer.matching import Match, Matcher
from tools_app.transfer.sub_runs import SubRunLinks

PROBLEMS_KEPT = 1000
REPORT_EVERY_S = 0.5


class Upload(NamedTuple):
    # Empty for a paste, or a request's body.
    name: str
    content: bytes | str


async def run(workspace: Workspace, job: ImportJob, uploads: list[Upload]) -> list[UUID]:
    """Imports the files. Returns the ids of their sessions, new or not, in the files' order."""
    importer, stopped = _Importer(workspace, job), ""
    try:
        await importer.add_files(uploads)
    except _Stop as stop:
        stopped = str(stop)
    return await in_pool(importer.finish, stopped)


class _Stop(Exception):
    """Nothing more can be added."""


class _Waiting(NamedTuple):
    """A conversation that is a longer or shorter copy of some session, with its number and its place in its file."""

    number: int
    place: str
    conversation: Conversation


class _Importer:
    def __init__(self, workspace: Workspace, job: ImportJob) -> None:
        self.workspace, self.job = workspace, job
        # The sessions, by the numbers of their conversations.
        self._ids: dict[int, UUID] = {}
        self._counts: Counter[str] = Counter(files=job.report.files)
        # With the number of the file and of the line, since they are not met in that order.
        self._problems: list[tuple[int, int, str]] = []
        self._clashes: list[str] = []
        self._newest: datetime | None = None
        self._links, self._toolsets, self._matcher = (
            SubRunLinks(workspace),
            Toolsets(),
            Matcher(workspace),
        )
        self._file, self._is_all_found, self._reported = "", False, time.monotonic()
        self._unindexed: list[UUID] = []

    async def add_files(self, uploads: list[Upload]) -> None:
        batch = UploadReader(
            imports.most_unpacked_bytes(self.workspace),
            lambda record, refusal: self._fault(record.place, refusal),
            self._report_if_due,
        )
        self._counts["files_read"] = 1
        await in_pool(self._save_report)
        await in_pool(matching.sign_earlier_imports, self.workspace)
        for number, upload in enumerate(uploads, 1):
            self._file, self._counts["files_read"] = upload.name, number
            found = await in_pool(batch.read, upload.content)
            await self._add(found, is_last=number == len(uploads) and not batch.has_spans)
        self._file = ""
        await self._add(await in_pool(batch.traced), is_last=True)

    def finish(self, stopped: str) -> list[UUID]:
        self._links.save()
        self._index()
        ids = list(dict.fromkeys(self._ids[number] for number in sorted(self._ids)))
        main = set(ids) - self._links.sub_runs
        report = self._report(only=main.pop() if len(main) == 1 else None, stopped=stopped)
        row = ImportJob.objects.filter(id=self.job.id, is_finished=False)
        lease.release(row, is_finished=True, report=report, updated=timezone.now())
        return ids

    async def _add(self, found: Sequence[ObservedRun | Record], is_last: bool) -> None:
        """Stores the conversations of one file. Two like ones in it are two runs."""
        self._matcher.taken.clear()
        self._links.end_file()
        first, waiting = self._counts["found"], list[_Waiting]()
        self._counts.update(found=len(found))
        self._is_all_found = is_last
        if self._counts["found"] > limits.SESSIONS_PER_IMPORT:
            raise _Stop(f"One import takes {limits.SESSIONS_PER_IMPORT:,} conversations.")
        if len(found) > 1:
            await in_pool(self._save_report)
        for number, each in enumerate(found, first):
            with self._refusals_reported(each.place):
                async with files.deadline():
                    if isinstance(each, ObservedRun):
                        session = await transcript.as_session(each, self._toolsets)
                    else:
                        session = await saved.read(each.value)
                if related := await in_pool(self._keep_unless_related, number, session):
                    waiting.append(_Waiting(number, each.place, related))
        if waiting:
            await in_pool(self._keep_related, waiting)

    def _keep_unless_related(self, number: int, session: SavedSession) -> Conversation | None:
        """Stores a conversation. One that may be a longer or shorter copy is returned, to wait for the file's end."""
        conversation = Conversation(self.workspace, session)
        if same := self._matcher.take_same(conversation):
            self._keep(number, conversation, Match(same))
        elif self._matcher.has_related(conversation):
            return conversation
        else:
            self._keep(number, conversation, None)
        return None

    def _keep_related(self, waiting: list[_Waiting]) -> None:
        matches = self._matcher.take_related([each.conversation for each in waiting])
        for each, match in zip(waiting, matches, strict=True):
            with self._refusals_reported(each.place):
                self._keep(each.number, each.conversation, match)

    def _keep(self, number: int, conversation: Conversation, match: Match | None) -> None:
        try:
            session = self._join(conversation, match) if match else self._write(conversation)
        except TooLarge as full:
            raise _Stop(full.message) from None
        self._ids[number] = self._links.add(conversation.saved, session).id
        self._newest = max(session.created, self._newest or session.created)
        self._unindexed.append(session.id)
        self._report_if_due()

    def _write(self, conversation: Conversation) -> Session:
        with Staging() as staging:
            session = imports.write(staging, conversation)
            with transaction.atomic():
                Workspace.objects.lock(self.workspace.id)
                # Another import may have added the same meanwhile.
                if not (same := self._matcher.take_same(conversation)):
                    publish([session], Session.Origin.IMPORT)
                    self._matcher.taken.add(session.id)
                    has_note = bool(conversation.saved.notes) and not conversation.saved.is_export
                    self._count(session, added=1, noted=has_note)
                    return session
        return self._join(conversation, Match(same))

    def _join(self, conversation: Conversation, match: Match) -> Session:
        session = match.session
        with transaction.atomic():
            is_reviewed, clashes = match.join(conversation)
            self._clashes += clashes[: PROBLEMS_KEPT - len(self._clashes)]
            self._count(
                session,
                extended=match.has_grown,
                already_there=not match.has_grown,
                reviewed=is_reviewed,
                clash_count=len(clashes),
            )
        return session

    def _count(self, session: Session, **counts: int) -> None:
        """Tags a session and saves the new counts, in the transaction that keeps it."""
        untagged = selection.add_tag([session.id], self.job.tag) if self.job.tag else 0
        self._counts.update(counts, untagged=untagged)
        self._save_report()

    @contextmanager
    def _refusals_reported(self, place: str) -> Iterator[None]:
        try:
            yield
        except StorageFailure:
            raise
        except Refusal as refusal:
            self._counts["refused"] += 1
            self._fault(place, refusal)

    def _fault(self, place: str, refusal: Refusal) -> None:
        self._counts["problem_count"] += 1
        where = ", ".join(filter(None, [self._file, place.lower() if self._file else place]))
        if len(self._problems) < PROBLEMS_KEPT:
            order = self._counts["files_read"], int(place.partition(" ")[2] or 0)
            self._problems.append((*order, f"{where}: {refusal.message}" if where else refusal.message))

    def _report_if_due(self) -> None:
        if time.monotonic() > self._reported + REPORT_EVERY_S:
            self._index()
            self._save_report()
            self._reported = time.monotonic()

    def _index(self) -> None:
        tallies.catch_up(Session.objects.filter(id__in=self._unindexed))
        self._unindexed = []

    def _save_report(self) -> None:
        row = ImportJob.objects.filter(id=self.job.id, is_finished=False)
        if not row.update(report=self._report(), updated=timezone.now()):
            raise _Stop  # Its server has ended the job, and has said why.

    def _report(self, only: UUID | None = None, stopped: str = "") -> ImportReport:
        problems = [text for *_, text in sorted(self._problems)]
        return ImportReport(
            **self._counts,
            problems=problems,
            clashes=self._clashes,
            newest=self._newest,
            is_all_found=self._is_all_found,
            only=only,
            stopped=stopped,
        )
