"""Keeps each session's counts, the sums of them, and the facets that follow from its findings.

Sessions with the same tags, models, outcomes, verdict and kinds of finding share one stored sum. So the overview for
those filters adds up a few sums, however many sessions there are. Words, dates and tools have too many values for that.
"""

import logging
from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from operator import countOf, or_
from uuid import UUID

from django.db import DatabaseError, transaction
from django.db.models import Q, QuerySet

from tools_app import limits
from tools_app.findings import RULES_VERSION, Finding
from tools_app.findings.counts import CallOutcome, Counts, CountsSum, counts_of
from tools_app.models import Ruling, Session, Tally, TallySum, Term, Workspace, disk
from tools_app.models.review import Digest
from tools_app.models.tally import FirstSteps
from tools_app.refusal import NotFound, StorageFailure
from tools_app.review import digests, indexing
from tools_app.review.diagnosis import Diagnosis
from tools_app.review.indexing import TALLIED_FACETS, facet
from tools_app.runtime import bulk
from tools_app.runtime.database import in_chunks

SESSIONS_PER_SLICE = 20
# The filters that have few values. Sessions that agree in all of them share a sum.
SUMMED_FACETS = ("tag:", "model:", "outcome:", "verdict:", "finding:")
ANY_PROBLEM, NO_VERDICT = "any", "none"

logger = logging.getLogger(__name__)


@dataclass
class _Counted:
    session: Session
    rulings: dict[tuple[int, str], bool]
    counts: Counts
    problems: FirstSteps
    # Each with the first step that it applies to.
    facets: dict[str, int]


def is_summed(term: str) -> bool:
    """Whether sums are kept by this facet. Not for a finding of one tool, since those are as many as the tools."""
    return term.startswith(SUMMED_FACETS) and not (term.startswith("finding:") and term.count(":") > 1)


def behind(sessions: QuerySet[Session]) -> QuerySet[Session]:
    # Not as `<`, for which SQLite would read all of a workspace's sessions by another index.
    return sessions.filter(is_listed=True, tallied_rules__in=range(RULES_VERSION)).order_by()


def catch_up(sessions: QuerySet[Session], most: int | None = None) -> int:
    """Indexes and counts the sessions that are behind, up to `most`. Returns the number that were counted."""
    indexing.catch_up(sessions, most)
    due = list(behind(sessions).filter(needs_indexing=False).values_list("id", flat=True)[:most])
    done = 0
    for ids in in_chunks(due, SESSIONS_PER_SLICE):
        batch = Session.objects.filter(id__in=ids)
        by_workspace = defaultdict(list)
        for session in batch.select_related("workspace"):
            if counted := _count(session):
                by_workspace[session.workspace_id].append(counted)
        done += sum(_store(workspace_id, each) for workspace_id, each in by_workspace.items())
    return done


def catch_up_a_few(workspace: Workspace) -> None:
    """Counts as many small sessions as a page can wait for. The server's chores do the rest."""
    small = workspace.sessions.filter(last_seq__lte=limits.LARGE_STEPS, stored_bytes__lte=limits.LARGE_BYTES)
    with disk.skipped_if_full():
        catch_up(small, SESSIONS_PER_SLICE)


def count_behind(workspace: Workspace) -> int:
    unindexed = (
        workspace.sessions.filter(needs_indexing=True).order_by().values_list("is_listed", "tallied_rules")
    )
    return behind(workspace.sessions.all()).count() + countOf(unindexed, (True, RULES_VERSION))


def forget_deleted(tallies: QuerySet[Tally]) -> None:
    """Takes the sessions that have been deleted out of their sums."""
    orphans = tallies.filter(session=None)
    for workspace_id in set(orphans.values_list("sum__workspace", flat=True)):
        with transaction.atomic():
            sums = _Sums(workspace_id)
            own = Tally.objects.filter(session=None, sum__workspace=workspace_id)
            sums.remove(own)
            sums.save()


def _count(session: Session) -> _Counted | None:
    try:
        bulk.call(session.is_large and digests.are_far_behind(session), digests.update, session)
    except NotFound:
        return None
    except (DatabaseError, StorageFailure):
        raise
    except Exception:
        # Trying again cannot help, and would keep the list of sessions from being shown.
        logger.exception(
            "Session %s cannot be looked through, so it is counted without its findings", session.id
        )
    diagnosis = Diagnosis.of(session)
    problems = diagnosis.after(0)
    stored = Digest.objects.filter(session=session).values_list("calls", flat=True)
    calls = [call for listed in stored for call in listed.items]
    return _Counted(
        session,
        diagnosis.rulings,
        counts_of([*problems, *diagnosis.notes], calls),
        FirstSteps(by_code=_first_steps([(finding.key, finding.seq) for finding in problems])),
        _facets(problems, diagnosis.notes, calls),
    )


def _facets(problems: list[Finding], notes: list[Finding], calls: list[CallOutcome]) -> dict[str, int]:
    found = [*problems, *notes]
    return _first_steps(
        [
            *((facet("finding", ANY_PROBLEM), each.seq) for each in problems[:1]),
            *((facet("finding", each.level), each.seq) for each in problems),
            *(
                (facet("finding", f"{name}:{tool}" if tool else name), each.seq)
                for each in found
                for name in (each.code, each.key)
                for tool in ("", each.tool)
            ),
            *((facet("failed", call.tool), call.seq) for call in calls if call.has_failed),
        ]
    )


def _first_steps(places: list[tuple[str, int]]) -> dict[str, int]:
    first: dict[str, int] = {}
    for name, seq in places:
        first.setdefault(name, seq)
    return first


@transaction.atomic
def _store(workspace_id: UUID, counted: list[_Counted]) -> int:
    sums = _Sums(workspace_id)
    current, verdicts = _still_current(counted)
    terms, tallies = Term.objects.filter(session__in=verdicts), []
    held: defaultdict[UUID, list[str]] = defaultdict(list)
    terms.filter(_starting_with(TALLIED_FACETS)).delete()
    for session_id, text in terms.filter(_starting_with(SUMMED_FACETS)).values_list("session", "text"):
        held[session_id].append(text)
    sums.remove(Tally.objects.filter(session__in=verdicts))
    for each in current:
        session = each.session
        each.facets[facet("verdict", verdicts[session.id] or NO_VERDICT)] = 0
        total = sums.add([*held[session.id], *filter(is_summed, each.facets)], each.counts)
        tallies.append(Tally(session=session, sum=total, counts=each.counts, problems=each.problems))
    Term.objects.bulk_create(
        Term(
            workspace_id=workspace_id, session=each.session, started=each.session.created, text=text, seq=seq
        )
        for each in current
        for text, seq in each.facets.items()
    )
    Tally.objects.bulk_create(tallies)
    sums.save()
    return Session.objects.filter(id__in=verdicts).update(tallied_rules=RULES_VERSION)


def _still_current(counted: list[_Counted]) -> tuple[list[_Counted], dict[UUID, str]]:
    """Locks and returns the counted sessions that have not changed since they were read, and their verdicts."""
    rows = Session.objects.filter(
        id__in=[each.session.id for each in counted], needs_indexing=False
    ).order_by()
    # One that is locked is being changed or deleted, and to wait for it could deadlock.
    locked = rows.select_for_update(skip_locked=True, no_key=True)
    latest = {row.id: row for row in locked.only("last_seq", "indexed_mask", "verdict")}
    rulings: defaultdict[UUID, dict[tuple[int, str], bool]] = defaultdict(dict)
    for ruling in Ruling.objects.filter(session__in=latest):
        rulings[ruling.session_id][ruling.seq, ruling.code] = ruling.confirms
    current = [
        each
        for each in counted
        if (row := latest.get(each.session.id))
        and (row.last_seq, row.indexed_mask) == (each.session.last_seq, each.session.indexed_mask)
        and rulings[row.id] == each.rulings
    ]
    return current, {each.session.id: latest[each.session.id].verdict for each in current}


def _starting_with(prefixes: tuple[str, ...]) -> Q:
    # As a range, which an index serves on both databases. A semicolon is the character after the colon.
    return reduce(or_, (Q(text__gte=prefix, text__lt=f"{prefix[:-1]};") for prefix in prefixes))


class _Sums:
    """Changes to a workspace's sums, inside a transaction. One process at a time makes them."""

    def __init__(self, workspace_id: UUID) -> None:
        self._workspace_id = workspace_id
        Workspace.objects.lock(workspace_id)
        self._changes: defaultdict[int, CountsSum] = defaultdict(CountsSum)
        self._by_facets: dict[str, TallySum] = {}

    def add(self, facets: list[str], counts: Counts) -> TallySum:
        text = "\n".join(["", *sorted(facets), ""])
        if text not in self._by_facets:
            self._by_facets[text], _ = TallySum.objects.get_or_create(
                workspace_id=self._workspace_id, facets=text
            )
        self._changes[self._by_facets[text].id].add(counts)
        return self._by_facets[text]

    def remove(self, tallies: QuerySet[Tally]) -> None:
        rows = list(tallies.values_list("id", "sum", "counts"))
        for _, sum_id, counts in rows:
            self._changes[sum_id].take_away(counts)
        for ids in in_chunks(row[0] for row in rows):
            Tally.objects.filter(id__in=ids).delete()

    def save(self) -> None:
        for total in TallySum.objects.in_bulk(self._changes).values():
            self._changes[total.id].add(total.counts)
            total.counts = self._changes[total.id].total()
            if total.counts.groups:
                total.save(update_fields=["counts"])
            else:
                total.delete()
