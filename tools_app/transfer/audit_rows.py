"""The audit as a workspace file holds it. A row points at a call in one of the file's sessions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from django.db.models import F
from pydantic import NonNegativeInt, PositiveInt

from tools_app.loop.values import Value
from tools_app.models import Session, Workspace, Write
from tools_app.review import indexing
from tools_app.transfer.dates import Date


class AuditRow(Value):
    # A place among the file's sessions.
    session: NonNegativeInt
    seq: PositiveInt
    at: Date


def of(workspace: Workspace) -> list[Write]:
    """Returns the audit's rows, with those that the indexer has still to add. It works on a full disk too."""
    behind = workspace.sessions.filter(needs_indexing=True, last_seq__gt=F("inherited_seq"))
    late = [write for session in behind for write in indexing.writes_in(session, session.log())]
    return list({(each.session_id, each.seq): each for each in (*late, *workspace.writes.all())}.values())


def add(rows: Iterable[AuditRow], sessions: Mapping[int, Session]) -> None:
    by_session = defaultdict(list)
    for row in rows:
        if row.session in sessions:
            by_session[sessions[row.session]].append(row)
    for session, own in by_session.items():
        calls = set(session.steps.filter(kind="tool_call").values_list("seq", flat=True))
        writes = [
            Write(workspace_id=session.workspace_id, session=session, seq=row.seq, at=row.at)
            for row in own
            if row.seq in calls
        ]
        Write.objects.bulk_create(writes, ignore_conflicts=True)
