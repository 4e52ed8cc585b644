"""Links the sessions of sub-agents to their callers, whether their files come together or one by one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from uuid import UUID

from django.db.models import Subquery

from tools_app.formats.sessions.saved import SavedSession
from tools_app.loop.exchanges import any_sub_run_of
from tools_app.models import Session, StoredSign, Workspace, session_masks
from tools_app.recording.signs import digest
from tools_app.runtime.database import in_chunks

# Some logs' keys are a few digits, which come round again. A sub-agent starts while its caller runs.
MOST_TIME_APART = timedelta(days=1)
_CALLER, _SUB_RUN = "calls", "is called"


def signs_of(workspace: Workspace, saved: SavedSession) -> dict[int, int]:
    """The signs by which a later import finds a session as a sub-agent, or as a caller with the step of its call."""
    as_caller = {digest(workspace.id, _CALLER, key): seq for key, seq in _calls_of(saved).items()}
    return as_caller | {digest(workspace.id, _SUB_RUN, key): 0 for key in saved.aliases}


class SubRunLinks:
    """Gathers the sessions of one import, and then links them to each other and to those of earlier imports."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._added = workspace, list[UUID]()
        self._ids: dict[str, UUID] = {}
        self._callers: dict[str, tuple[UUID, int]] = {}
        self._paired: dict[UUID, tuple[UUID, int]] = {}
        # Each by the sign that the session at its other end has.
        self._keys: list[tuple[int, UUID]] = []
        self._calls: list[tuple[int, UUID, int]] = []
        # The sessions whose caller is in this import, once the links are saved.
        self.sub_runs: set[UUID] = set()

    def add(self, saved: SavedSession, session: Session) -> Session:
        self._added.append(session.id)
        if saved.key:
            self._ids[saved.key] = session.id
        self._callers |= {key: (session.id, seq) for key, seq in saved.sub_runs.items()}
        workspace_id, calls = self._workspace.id, _calls_of(saved).items()
        self._keys += [(digest(workspace_id, _CALLER, key), session.id) for key in saved.aliases]
        self._calls += [(digest(workspace_id, _SUB_RUN, key), session.id, seq) for key, seq in calls]
        return session

    def end_file(self) -> None:
        """Pairs the runs that have met, since the next file may use their keys for others."""
        for key in self._callers.keys() & self._ids.keys():
            self._paired[self._ids.pop(key)] = self._callers.pop(key)

    def save(self) -> None:
        self.end_file()
        added = set(self._added)
        for sub_run, (caller, seq) in self._paired.items():
            if sub_run != caller:
                self._link(sub_run, caller, seq)
                self.sub_runs.add(sub_run)
        for sub_run, caller, seq in sorted(
            self._by_signs(), key=lambda link: (not link[2], link[1] not in added)
        ):
            if sub_run not in self.sub_runs and self._may_link(sub_run, caller, seq):
                self._link(sub_run, caller, seq)
                self.sub_runs |= {sub_run} if caller in added else set()
        for ids in in_chunks(self._added):
            session_masks.share(self._workspace, ids)

    def _by_signs(self) -> Iterator[tuple[UUID, UUID, int]]:
        """Yields each sub-agent, caller and step that the signs suggest."""
        holders = _holders([*(each[0] for each in self._keys), *(each[0] for each in self._calls)])
        for sign, sub_run in self._keys:
            yield from ((sub_run, caller, seq) for caller, seq in holders[sign] if caller != sub_run)
        for sign, caller, seq in self._calls:
            yield from ((sub_run, caller, seq) for sub_run, _ in holders[sign] if caller != sub_run)

    def _may_link(self, sub_run_id: UUID, caller_id: UUID, seq: int) -> bool:
        """Whether a link adds to what is known. A sub-agent is never taken from a call that it has."""
        found = Session.objects.only("created", "updated", "caller", "caller_seq").in_bulk(
            [sub_run_id, caller_id]
        )
        if len(found) < 2:
            return False
        sub_run, caller = found[sub_run_id], found[caller_id]
        is_open = not sub_run.caller_id or (seq > 0 and not sub_run.caller_seq)
        return (
            is_open
            and caller.created - MOST_TIME_APART <= sub_run.created <= caller.updated + MOST_TIME_APART
        )

    def _link(self, sub_run: UUID, caller: UUID, seq: int) -> None:
        # By a query, so that a caller which has been deleted meanwhile gives null.
        found = Session.objects.filter(id=caller).values("id")
        Session.objects.filter(id=sub_run).update(caller=Subquery(found), caller_seq=seq)


def _holders(signs: Iterable[int]) -> defaultdict[int, list[tuple[UUID, int]]]:
    found = defaultdict(list)
    for some in in_chunks(set(signs)):
        rows = StoredSign.objects.filter(digest__in=some).order_by("-id")
        for sign, session, seq in rows.values_list("digest", "session", "seq"):
            found[sign].append((session, seq))
    return found


def _calls_of(saved: SavedSession) -> dict[str, int]:
    """The step of a run's call, by each alias that a sub-agent may have. An export's keys hold only in its file."""
    if saved.is_export or not saved.key:
        return {}
    return {any_sub_run_of(saved.key): 0} | saved.sub_runs
