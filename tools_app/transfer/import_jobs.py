"""Starting imports of many conversations, and saying truly what has become of each.

The server's process holds a job's lease, also while the job waits for a child process or runs in one.
"""

import asyncio
import logging
from contextlib import suppress
from uuid import UUID

from django.db import OperationalError, transaction

from tools_app import fairness, limits, tasks
from tools_app.models import ImportJob, Workspace, lease
from tools_app.models.import_job import ImportReport
from tools_app.refusal import NotFound, Refusal, StorageFailure, TooBusy, TooLarge
from tools_app.review import selection
from tools_app.runtime import bulk
from tools_app.runtime.database import in_pool, in_writer
from tools_app.runtime.live import relay
from tools_app.transfer import importer, imports, matching
from tools_app.transfer.importer import Upload

JOBS_KEPT = 20
LARGE_LINES = 100
SERVER_STOPPED = "The server was stopped."

logger = logging.getLogger(__name__)

# The ids of the sessions, new or not, in the files' order; or why the import failed midway.
ImportOutcome = list[UUID] | Refusal


class ImportFailure(Refusal):
    code = "server_error"
    status = 500


_running = tasks.Registry[UUID, ImportJob]()
# Why jobs of this process have stopped, for as long as the database cannot take that, as on a full disk.
_unsaved_stops: dict[UUID, str] = {}


async def start(
    workspace: Workspace, uploads: list[Upload], tag: str
) -> tuple[UUID, asyncio.Task[ImportOutcome]]:
    """Starts an import, and returns its job's id and its task. The task goes on if nobody waits for it."""
    job = await in_pool(_new_job, workspace, len(uploads), selection.one_tag(tag))
    return job.id, _running.start(job.id, job, _watched(workspace, job, uploads))


def find(workspace: Workspace, job_id: UUID) -> ImportJob:
    if not (job := workspace.import_jobs.filter(id=job_id).first()):
        raise NotFound("There is no such import.")
    return _as_it_stands(job)


def worth_a_notice(workspace: Workspace) -> list[ImportJob]:
    """Returns the imports that are under way, and those that stopped early while nobody was looking."""
    jobs = map(_as_it_stands, workspace.import_jobs.filter(is_seen=False))
    return [job for job in jobs if not job.is_finished or job.report.stopped]


def mark_seen(job: ImportJob) -> None:
    if job.report.stopped and not job.is_seen:
        with suppress(OperationalError):  # The disk may still be full.
            ImportJob.objects.filter(id=job.id).update(is_seen=True)


async def sweep() -> None:
    """Renews the leases of this process's imports, and saves why any has stopped."""
    if ours := list(_running.owners()):
        await in_writer(lease.renew, ImportJob.objects.filter(id__in=ours))
    for job_id, reason in list(_unsaved_stops.items()):
        await in_writer(_save_stop, job_id, reason)
        _unsaved_stops.pop(job_id, None)


async def shut_down() -> None:
    """Ends this process's imports. Their files are not kept, so they cannot go on at the next start."""
    ours = list(_running.owners())
    _unsaved_stops.update(dict.fromkeys(ours, SERVER_STOPPED))
    await _running.cancel(ours)
    with suppress(StorageFailure):
        await sweep()


def _as_it_stands(job: ImportJob) -> ImportJob:
    """Returns a job that was just read, finished if it is known to have stopped, even where its row cannot say so."""
    is_abandoned = not (job.is_held or _running.get(job.id))
    if not job.is_finished and (stopped := _unsaved_stops.get(job.id, SERVER_STOPPED * is_abandoned)):
        job.is_finished, job.report = True, job.report.model_copy(update={"stopped": stopped})
    return job


def _under_way(workspace: Workspace) -> list[ImportJob]:
    return [
        job for job in workspace.import_jobs.filter(is_finished=False) if not _as_it_stands(job).is_finished
    ]


@transaction.atomic
def _new_job(workspace: Workspace, file_count: int, tag: str) -> ImportJob:
    Workspace.objects.lock(workspace.id)
    workspace.check_storage()
    if len(going := _under_way(workspace)) >= limits.IMPORTS_AT_ONCE:
        raise TooBusy(f"{limits.IMPORTS_AT_ONCE} imports are under way. Wait for one to end.")
    old = [job.id for job in workspace.import_jobs.all()[JOBS_KEPT:] if job not in going]
    workspace.import_jobs.filter(id__in=old).delete()
    return workspace.import_jobs.create(
        tag=tag, report=ImportReport(files=file_count), lease_until=lease.expiry()
    )


async def _watched(workspace: Workspace, job: ImportJob, uploads: list[Upload]) -> ImportOutcome:
    fairness.guest.set(workspace.guest_id)
    try:
        return await _in_its_turn(workspace, job, uploads)
    except Refusal as refusal:
        failure = refusal
    except Exception:
        logger.exception("An import failed")
        failure = ImportFailure("The server met an error.")
    finally:
        with suppress(StorageFailure):
            if (await in_pool(_report_of, job)).extended:
                relay.announce_change_to_all()
    _unsaved_stops[job.id] = failure.message
    with suppress(StorageFailure):
        await sweep()
    return failure


async def _in_its_turn(workspace: Workspace, job: ImportJob, uploads: list[Upload]) -> list[UUID]:
    is_large = _is_large(uploads) or await in_pool(matching.unsigned(workspace)[LARGE_LINES:].exists)
    try:
        return await bulk.run_async(is_large, importer.run, workspace, job, uploads)
    except TooLarge:
        # When a child process is killed, the jobs that wait for one fail with it.
        if (await in_pool(_report_of, job)).files_read:
            raise
        return await bulk.run_async(is_large, importer.run, workspace, job, uploads)


def _report_of(job: ImportJob) -> ImportReport:
    return ImportJob.objects.filter(id=job.id).values_list("report", flat=True).first() or job.report


def _is_large(uploads: list[Upload]) -> bool:
    """Whether an import needs a child process, by its bytes or its number of lines.

    A small file can hold many short conversations, each of which takes as long to store as a turn.
    """
    contents = [each.content for each in uploads]
    lines = (1 + (each.count("\n{") if isinstance(each, str) else each.count(b"\n{")) for each in contents)
    return imports.is_large(contents) or sum(lines) > LARGE_LINES


@transaction.atomic
def _save_stop(job_id: UUID, reason: str) -> None:
    row = ImportJob.objects.filter(id=job_id, is_finished=False)
    for report in row.select_for_update().values_list("report", flat=True):
        lease.release(row, report=report.model_copy(update={"stopped": reason}), is_finished=True)
