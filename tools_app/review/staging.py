"""What forks and imports share: a new session that starts with steps from elsewhere.

It is written in slices while hidden, and shown by one last update. So other writers get in between the slices, and
nobody sees half a session.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, Self
from uuid import UUID

from django.db import DatabaseError, transaction

from tools_app import limits
from tools_app.loop.log import Log
from tools_app.loop.stages import status_of
from tools_app.loop.steps import ModelResponse, Request, Step
from tools_app.models import Session, lease
from tools_app.models.step import StepRow, append_steps
from tools_app.models.step_codec import StepCodec
from tools_app.refusal import NotFound
from tools_app.review import digests
from tools_app.runtime.database import in_slices
from tools_app.runtime.environment import within_guest_limits
from tools_app.runtime.journal import summary_of

SLICE_BYTES = 250 * limits.KB
# What a row costs to write, however short it is.
ROW_BYTES = limits.KB
# Nothing renews it, so it is far longer than any import takes.
LEASE_TERM = timedelta(hours=1)


def without_native(step: Step) -> Step:
    return step.model_copy(update={"native": None}) if isinstance(step, ModelResponse) else step


def within_limits(step: Step) -> Step:
    """Returns a step with its tools held to a guest's limits.

    An open call runs with the tool as its request recorded it.
    """
    if not isinstance(step, Request) or not step.setup:
        return step
    setup = step.setup.model_copy(update={"tools": within_guest_limits(step.setup.tools)})
    return step.model_copy(update={"setup": setup})


def columns_of(session: Session, log: Log) -> dict[str, Any]:
    """Returns the session's columns for a log whose steps all come from elsewhere."""
    return summary_of(session, log) | {
        "turns": len(log.turns()),
        "totals": log.totals(),
        "inherited_seq": log.last_seq,
        "mask": session.mask.under(session.workspace.marks).widened(log),
    }


def rows_of(log: Log, wires: dict[int, bytes], codec: StepCodec, after: int = 0) -> list[StepRow]:
    return [
        StepRow.of(codec.encode(step), number, wires.get(step.seq))
        for number, turn in enumerate(log.turns(), 1)
        for step in turn
        if step.seq > after
    ]


class Staging:
    """New sessions, written in slices and out of sight, which then appear all at once or not at all."""

    def __init__(self) -> None:
        self._ids: set[UUID] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # If this fails too, or the process is killed, they are deleted when their leases lapse.
        with suppress(DatabaseError):
            for key in self._ids:
                if (unpublished := Session.objects.filter(id=key, origin=Session.Origin.ARRIVING)).exists():
                    unpublished.delete()

    def write(self, session: Session, log: Log, wires: dict[int, bytes]) -> None:
        # It is saved at rest. Whoever wants it to run resumes it.
        log.is_paused = status_of(log) == "running"
        session.origin = Session.Origin.ARRIVING
        vars(session).update(columns_of(session, log))
        session.needs_indexing, session.lease_until = False, lease.expiry(LEASE_TERM)
        rows = rows_of(log, wires, StepCodec())
        session.stored_bytes += sum(row.size for row in rows)
        session.save()
        self._ids.add(session.id)
        session.workspace.check_storage()
        for batch in in_slices(rows, lambda row: row.size + ROW_BYTES, SLICE_BYTES):
            with transaction.atomic():
                append_steps(session.id, batch)
        if session.is_large:
            digests.update(session)  # So that its findings are there when it is first opened.


def publish(sessions: Sequence[Session], origin: Session.Origin) -> None:
    """Makes sessions that `Staging` has written appear."""
    changes = {"origin": origin, "is_listed": True, "needs_indexing": True}
    if lease.release(Session.objects.filter(id__in=[each.id for each in sessions]), **changes) < len(
        sessions
    ):
        raise NotFound("The workspace was deleted while this was being written.")
    for session in sessions:
        vars(session).update(changes, lease_until=None)
