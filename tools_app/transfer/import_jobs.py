"""Importing many conversations: several files, or one file of many. What can be read is kept, and nothing twice.

An import indexes and counts as it goes, so its sessions can be filtered when it ends. It reports through its row, so
any worker can show its progress.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from tools_app import fairness, limits, tasks
from tools_app.formats.runs.exchanges import ObservedRun
from tools_app.formats.runs.toolsets import Toolsets
from tools_app.formats.sessions import files, saved, transcript
from tools_app.formats.sessions.batch import UploadReader
from tools_app.formats.sessions.saved import SavedSession
from tools_app.formats.text.records import Record
from tools_app.models import ImportJob, Session, Workspace, lease
from tools_app.models.import_job import ImportReport
from tools_app.refusal import Refusal, StorageFailure, TooBusy, TooLarge
from tools_app.review import selection, tallies
from tools_app.review.staging import Staging, publish
from tools_app.runtime import bulk
from tools_app.runtime.database import in_pool
from tools_app.transfer import imports
from tools_app.transfer.matching import Matcher, add_missing_notes

JOBS_KEPT = 20
LARGE_LINES = 100
PROBLEMS_KEPT = 1000
REPORT_EVERY_S = 0.5
# A job renews its lease between conversations, and one conversation has a deadline.
LEASE_TERM = timedelta(seconds=3 * limits.IMPORT_SECONDS)

logger = logging.getLogger(__name__)

# The ids of the sessions, new or not, in the files' order; or the failure after which it is worth trying again.
ImportOutcome = list[UUID] | StorageFailure


class Upload(NamedTuple):
    # Empty for a paste, or a request's body.
    name: str
    content: bytes | str


async def start(
    workspace: Workspace, uploads: list[Upload], tag: str
) -> tuple[ImportJob, asyncio.Task[ImportOutcome]]:
    """Starts an import, and returns its job and its task. The task goes on if nobody waits for it."""
    job = await in_pool(_new_job, workspace, len(uploads), selection.one_tag(tag))
    return job, tasks.start(_watched(job, uploads))


def under_way(workspace: Workspace) -> list[ImportJob]:
    return [job for job in workspace.import_jobs.filter(is_finished=False) if job.is_held]


def _new_job(workspace: Workspace, file_count: int, tag: str) -> ImportJob:
    workspace.check_storage()
    if len(under_way(workspace)) >= limits.IMPORTS_AT_ONCE:
        raise TooBusy(f"{limits.IMPORTS_AT_ONCE} imports are under way. Wait for one to end.")
    old = [job.id for job in workspace.import_jobs.all()[JOBS_KEPT:] if not job.is_held]
    workspace.import_jobs.filter(id__in=old).delete()
    return workspace.import_jobs.create(
        tag=tag, report=ImportReport(files=file_count), lease_until=lease.expiry(LEASE_TERM)
    )


async def _watched(job: ImportJob, uploads: list[Upload]) -> ImportOutcome:
    fairness.guest.set(job.workspace.guest_id)
    try:
        return await bulk.run_async(_is_large(uploads), _run, job, uploads)
    except Exception as error:
        if not isinstance(error, Refusal):
            logger.exception("An import failed")
        await in_pool(
            _end_with, job, error.message if isinstance(error, Refusal) else "The server met an error."
        )
        return error if isinstance(error, StorageFailure) else []


def _is_large(uploads: list[Upload]) -> bool:
    """Whether an import needs a child process, by its bytes or its number of lines.

    A small file can hold many short conversations, each of which takes as long to store as a turn.
    """
    contents = [each.content for each in uploads]
    lines = (1 + (each.count("\n{") if isinstance(each, str) else each.count(b"\n{")) for each in contents)
    return imports.is_large(contents) or sum(lines) > LARGE_LINES


def _end_with(job: ImportJob, message: str) -> None:
    row = ImportJob.objects.filter(id=job.id)
    for report in row.values_list("report", flat=True):
        problems = [f"The import stopped. {message}", *report.problems]
        changes = {"problems": problems, "problem_count": report.problem_count + 1}
        lease.release(row, report=report.model_copy(update=changes), is_finished=True)


async def _run(job: ImportJob, uploads: list[Upload]) -> list[UUID]:
    importer = _Importer(job)
    try:
        await importer.add_files(uploads)
    except _Full as full:
        importer.fault("", Refusal(f"The import stopped. {full}"))
    await in_pool(importer.finish)
    return list(importer.ids)


class _Full(Exception):
    """Nothing more can be added."""


class _Importer:
    def __init__(self, job: ImportJob) -> None:
        self.job, self.workspace = job, job.workspace
        self.ids: dict[UUID, None] = {}
        self._counts: Counter[str] = Counter(files=job.report.files)
        # With the number of the file and of the line, since they are not met in that order.
        self._problems: list[tuple[int, int, str]] = []
        self._links, self._toolsets = imports.SubRunLinks(), Toolsets()
        self._reported = time.monotonic()
        self._file, self._started = "", timezone.now()
        # Those that were added or found since the last report.
        self._unreported: list[UUID] = []

    async def add_files(self, uploads: list[Upload]) -> None:
        batch = UploadReader(
            imports.most_unpacked_bytes(self.workspace),
            lambda record, refusal: self.fault(record.place, refusal),
            self._report_if_due,
        )
        for upload in uploads:
            self._file = upload.name
            self._counts["files_read"] += 1
            await self._add(await in_pool(batch.read, upload.content))
        self._file = ""
        await self._add(await in_pool(batch.traced))

    async def _add(self, found: Sequence[ObservedRun | Record]) -> None:
        seen = Counter[str]()
        self._counts["found"] += len(found)
        if self._counts["found"] > limits.SESSIONS_PER_IMPORT:
            raise _Full(f"One import takes {limits.SESSIONS_PER_IMPORT:,} conversations.")
        for each in found:
            try:
                async with files.deadline():
                    if isinstance(each, ObservedRun):
                        session, own_steps = await transcript.as_session(each, self._toolsets), None
                    else:
                        session, own_steps = await saved.read(each.value), len(each.value["steps"])
                await in_pool(self._keep, session, own_steps, seen)
            except StorageFailure:
                raise
            except Refusal as refusal:
                self._counts["refused"] += 1
                self.fault(each.place, refusal)

    def fault(self, place: str, refusal: Refusal) -> None:
        self._counts["problem_count"] += 1
        where = ", ".join(filter(None, [self._file, place.lower() if self._file else place]))
        if len(self._problems) < PROBLEMS_KEPT:
            order = self._counts["files_read"], int(place.partition(" ")[2] or 0)
            self._problems.append((*order, f"{where}: {refusal.message}" if where else refusal.message))

    def finish(self) -> None:
        self._links.save()
        self._report(is_finished=True)

    def _keep(self, session: SavedSession, own_steps: int | None, seen: Counter[str]) -> None:
        """Stores a conversation unless the workspace has it already, and counts it.

        `own_steps` is the number of steps that it had, if it came in a file of ours.
        """
        fingerprint = imports.fingerprint_of(session)
        # Two like conversations in one file are two runs.
        fingerprint += f"-{seen[fingerprint]}" if seen[fingerprint] else ""
        seen[fingerprint.partition("-")[0]] += 1
        # The last condition lets the database take the index of fingerprints, which leaves out empty ones.
        same = self.workspace.sessions.filter(fingerprint=fingerprint).exclude(fingerprint="")
        same = same.exclude(origin=Session.Origin.ARRIVING).order_by("created")
        known = same.first() if own_steps is None else self._matcher.same_as(session, own_steps)
        if own_steps is not None:
            same = same.filter(updated__gte=self._started)
        row, is_new = (known, False) if known else self._write(session, fingerprint, same)
        if known and own_steps is not None:
            add_missing_notes(known, session.notes)
        self._counts["added" if is_new else "already_there"] += 1
        self._counts["noted"] += own_steps is None and bool(session.notes)
        self._unreported.append(row.id)
        self.ids[self._links.add(session, row).id] = None
        self._report_if_due()

    def _write(
        self, session: SavedSession, fingerprint: str, same: QuerySet[Session]
    ) -> tuple[Session, bool]:
        """Writes a session, and returns its row and whether that is new.

        If another import has added the same meanwhile, that one stands.
        """
        with Staging() as staging:
            try:
                row = imports.write(staging, self.workspace, session, fingerprint)
            except TooLarge as full:
                raise _Full(full.message) from None
            with transaction.atomic():
                Workspace.objects.lock(self.workspace.id)
                if other := same.first():
                    return other, False
                publish([row], Session.Origin.IMPORT)
        return row, True

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.workspace)

    def _report_if_due(self) -> None:
        if time.monotonic() > self._reported + REPORT_EVERY_S:
            self._report()

    def _report(self, is_finished: bool = False) -> None:
        """Saves the job's report, and renews or releases its lease.

        What it counts is by then tagged, and can be searched and filtered.
        """
        if self.job.tag:
            selection.add_tag(self._unreported, self.job.tag)
        tallies.catch_up(Session.objects.filter(id__in=self._unreported))
        self._unreported = []
        main = self.ids.keys() - self._links.sub_runs if is_finished else set()
        report = ImportReport(
            **self._counts,
            problems=[text for *_, text in sorted(self._problems)],
            only=main.pop() if len(main) == 1 else None,
        )
        row, changes = ImportJob.objects.filter(id=self.job.id), {"report": report, "updated": timezone.now()}
        if is_finished:
            lease.release(row, is_finished=True, **changes)
        else:
            lease.renew(row, LEASE_TERM, **changes)
        self._reported = time.monotonic()
