"""Every write that was proposed: who asked, what was decided and by whom, and what came of it."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import astuple, dataclass, fields
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from tools_app.formats import spreadsheet
from tools_app.loop.rounds import Call
from tools_app.loop.steps import UserMessage
from tools_app.models import Workspace, Write, disk
from tools_app.review.indexing import catch_up
from tools_app.schema.strict_json import dumps


@dataclass(frozen=True)
class AuditEntry:
    at: datetime
    session: UUID
    seq: int
    user: str
    role: str
    request: str
    model: str
    tool: str
    proposed: str
    decision: str
    approver: str
    ran_with: str
    idempotency_key: str
    outcome: str
    result: str


def writes(workspace: Workspace, may_lack_latest: bool = False) -> QuerySet[Write]:
    """Returns the audit's rows. `may_lack_latest` is for a page, which can say that the disk is full."""
    with disk.skipped_if_full() if may_lack_latest else nullcontext():
        catch_up(workspace.sessions.all())
    return workspace.writes.select_related("session__workspace")


def entries(rows: Iterable[Write]) -> Iterator[AuditEntry]:
    """Yields the audit's entry for each write, read from its log, with sensitive values masked."""
    for write in rows:
        session = write.session
        log = session.shown_rounds(write.seq, write.seq)
        start = session.stored_log.start_of_turn(session.turn_of(write.seq) or 1) or 1
        call, message = log.call_of(log[write.seq]), session.shown_rounds(start, start)[start]
        assert call
        assert isinstance(message, UserMessage)
        setup, result = call.round.setup, call.result
        yield AuditEntry(
            at=write.at,
            session=write.session_id,
            seq=write.seq,
            user=setup.identity.user,
            role=setup.identity.role,
            request=message.text,
            model=setup.model.name,
            tool=call.step.name,
            proposed=call.step.raw_arguments,
            decision=_decision(call),
            approver=call.confirmation.by if call.confirmation else "",
            ran_with=dumps(call.arguments) if call.execution else "",
            idempotency_key=call.execution.idempotency_key if call.execution else "",
            outcome=(result.error or "ok") if result else "open",
            result=result.content if result else "",
        )


def as_csv(workspace: Workspace) -> str:
    header = [field.name for field in fields(AuditEntry)]
    return spreadsheet.write(header, map(astuple, entries(writes(workspace).iterator())))


def _decision(call: Call) -> str:
    if confirmation := call.confirmation:
        return "declined" if not confirmation.approved else "edited" if call.edit else "approved"
    if call.validation and not call.validation.ok:
        return "invalid"
    if call.authorization and not call.authorization.ok:
        return "denied"
    if call.result and (call.result.recorded or call.result.error == "not_recorded"):
        return "played back"
    return "not asked" if call.execution or (call.result and call.result.made_up) else "undecided"
