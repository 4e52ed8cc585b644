"""The runs that this process is driving. A run belongs to no request and to no socket."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress
from uuid import UUID

from tools_app import fairness, limits, tasks
from tools_app.loop import asking, engine
from tools_app.loop.asking import PendingRequest
from tools_app.loop.engine import Cause
from tools_app.loop.stages import AskModel
from tools_app.loop.steps import UserMessage
from tools_app.models import Session, Workspace
from tools_app.refusal import StorageFailure, TooBusy
from tools_app.runtime.database import in_writer
from tools_app.runtime.environment import SessionEnvironment
from tools_app.runtime.journal import DatabaseJournal, Overtaken
from tools_app.runtime.live import news

logger = logging.getLogger(__name__)

_runs = tasks.Registry[UUID, "Run"]()
# The workspace of each run whose first commit is under way.
_starting: list[UUID] = []


class Run:
    """The task that drives one session until its turn ends or needs a person."""

    def __init__(
        self,
        journal: DatabaseJournal,
        first_seq: int,
        is_resumed: bool,
        pending: PendingRequest | None,
        environment: SessionEnvironment,
    ) -> None:
        self.journal = journal
        self._environment = environment
        self.first_seq = first_seq
        self.is_overtaken = False
        self._cause: Cause = "interrupted"
        # Only the work is ever cancelled, so the closing steps are always written.
        self._work = tasks.start(self._drive(is_resumed, pending))
        self._supervisor = _runs.start(journal.session.id, self, self._supervise())

    async def finished(self) -> None:
        """Waits until the turn has ended or needs a person. Raises if its steps could not be saved."""
        if failure := await asyncio.shield(self._supervisor):
            raise failure

    async def cancel(self, cause: Cause) -> None:
        self._cause = cause
        self._work.cancel()
        await asyncio.shield(self._supervisor)

    async def _drive(self, is_resumed: bool, pending: PendingRequest | None) -> None:
        fairness.guest.set(self.journal.session.workspace.guest_id)
        if pending:
            await asking.get_reply(self.journal, pending)
        await engine.run(self.journal, self._environment, is_resumed)

    async def _supervise(self) -> StorageFailure | None:
        session_id = self.journal.session.id
        try:
            await asyncio.wait([self._work])
            self._close_if_unfinished()
            await self.journal.commit()
            # Work that was cut short may have left a thread that is still reading the log.
            if not (self._work.cancelled() or self._work.exception()):
                self.journal.cache_log(self._environment.last_read)
        except Overtaken:
            self.is_overtaken = True
            news.announce_change(session_id)
        except StorageFailure as failure:
            # Its lease now lapses, and the turn is closed as soon as anything can be saved.
            news.warn(session_id, failure.message)
            return failure
        finally:
            if _runs.get(session_id) is self:
                news.conclude(session_id)
        return None

    def _close_if_unfinished(self) -> None:
        if self._work.cancelled():
            engine.abandon(self.journal, self._cause, partial_text=self.journal.streamed_text)
        elif error := self._work.exception():
            for cause in error.exceptions if isinstance(error, ExceptionGroup) else [error]:
                if isinstance(cause, Overtaken | StorageFailure):
                    raise cause
            logger.error("The loop failed in session %s", self.journal.session.id, exc_info=error)
            message = "The playground itself failed. The server's console has the details."
            engine.abandon(self.journal, "interrupted", message)


async def start(journal: DatabaseJournal, is_resumed: bool = False) -> Run:
    """Commit the steps just added and drive the loop on, even if the caller goes away meanwhile."""

    async def claim() -> Run:
        check_room_for(journal.session.workspace)
        first_seq = journal.committed_seq + 1
        environment = SessionEnvironment(journal.session, journal.last_reading)
        journal.log.is_paused = False
        _starting.append(journal.session.workspace_id)
        try:
            pending = None if is_resumed else await _request_ahead(journal, environment)
            await journal.commit()
        finally:
            _starting.remove(journal.session.workspace_id)
        return Run(journal, first_seq, is_resumed, pending, environment)

    return await asyncio.shield(tasks.start(claim()))


async def _request_ahead(journal: DatabaseJournal, environment: SessionEnvironment) -> PendingRequest | None:
    """Adds the request that follows a new message, so that the two share a commit.

    Returns None where it does not, as when preparing the request would keep the message from being shown.
    """
    log = journal.log
    is_slow = environment.must_wait or log.pictures or log.last_seq > asking.LONG_HISTORY
    if is_slow or not isinstance(log.turn[-1], UserMessage) or journal.controls.pauses_before(AskModel()):
        return None
    with suppress(Exception):  # The run meets it again, and says so in the log.
        return await asking.prepare_request(journal, environment)
    return None


async def give_up_overtaken(session_ids: Iterable[UUID]) -> None:
    """Cancel the runs whose sessions another worker has stopped or deleted."""
    if ours := list(filter(None, map(of, session_ids))):
        writers = Session.objects.filter(id__in=[run.journal.session.id for run in ours]).values_list(
            "id", "writer"
        )
        latest = await in_writer(lambda: dict(writers))
        for run in ours:
            if latest.get(run.journal.session.id) not in (run.journal.writer, run.journal.session.writer):
                await run.cancel("cancelled")


def check_room_for(workspace: Workspace) -> None:
    most = limits.RUNS_PER_WORKSPACE if workspace.is_host else limits.GUEST_RUNS
    if [*_starting, *(run.journal.session.workspace_id for run in active())].count(workspace.id) >= most:
        raise TooBusy(f"{most} of your sessions are running already. Wait for one to finish.")


def of(session_id: UUID) -> Run | None:
    return _runs.get(session_id)


def active() -> list[Run]:
    return list(_runs.owners().values())
