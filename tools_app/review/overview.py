"""Problems and tools across the sessions that a search finds."""

from collections import Counter
from dataclasses import dataclass
from typing import get_args

from django.db.models import Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

from tools_app.findings.counts import Counts, CountsSum, median
from tools_app.findings.kinds import KINDS, Level, kind_of
from tools_app.models import Tally, Workspace
from tools_app.review import tallies
from tools_app.review.search import Search


@dataclass(frozen=True)
class FindingCount:
    code: str
    # The value of the `finding` filter that lists these sessions.
    key: str
    level: Level
    title: str
    sessions: int
    # Sessions by the tool that it concerns.
    tools: dict[str, int]


@dataclass(frozen=True)
class ToolCount:
    name: str
    calls: int
    errors: int
    error_rate: float
    # To two digits. None where no call has a time.
    median_ms: float | None


@dataclass(frozen=True)
class Overview:
    sessions: int
    with_problems: int
    with_suspects: int
    # In the whole workspace. They are being looked through in the background.
    not_yet_counted: int
    # Problems, suspects and notes, each with the commonest first.
    findings: list[FindingCount]
    tools: list[ToolCount]

    @property
    def problems(self) -> list[FindingCount]:
        return [each for each in self.findings if each.level == "problem"]

    @property
    def suspects(self) -> list[FindingCount]:
        return [each for each in self.findings if each.level == "suspect"]

    @property
    def notes(self) -> list[FindingCount]:
        return [each for each in self.findings if each.level == "note"]


def of(search: Search, workspace: Workspace) -> Overview:
    tallies.catch_up_a_few(workspace)
    tallies.forget_deleted(Tally.objects.filter(sum__workspace=workspace))
    adder = CountsSum()
    for counts in _parts(search, workspace):
        adder.add(counts)
    total = adder.groups
    return Overview(
        sessions=total["sessions"][""]["all"],
        with_problems=total["sessions"][""]["problem"],
        with_suspects=total["sessions"][""]["suspect"],
        not_yet_counted=tallies.count_behind(workspace),
        findings=_findings(total["findings"]),
        tools=_tools(total["calls"], total["times"]),
    )


def _parts(search: Search, workspace: Workspace) -> list[Counts]:
    """Returns the counts to add up: a few stored sums where the filters allow it, or else each matching session's."""
    is_unsummed = search.q.strip() or search.since or search.until or search.is_of_few
    if is_unsummed or not all(map(tallies.is_summed, search.facets)):
        matching = Tally.objects.filter(session__in=search.run(workspace).sessions.order_by().values("id"))
        return list(matching.values_list("counts", flat=True))
    # Not `contains`, which ignores case on SQLite.
    holds = (GreaterThan(StrIndex("facets", Value(f"\n{each}\n")), 0) for each in search.facets)
    return list(workspace.tally_sums.filter(*holds).values_list("counts", flat=True))


def _findings(by_key: dict[str, Counter[str]]) -> list[FindingCount]:
    found = [
        FindingCount(code, key, *kind_of(key)[:2], tools.pop(""), dict(_commonest_first(tools)))
        for key, tools in by_key.items()
        if (code := key.partition(".")[0]) in KINDS
    ]
    return sorted(found, key=lambda each: (get_args(Level).index(each.level), -each.sessions, each.code))


def _commonest_first(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _tools(calls: dict[str, Counter[str]], times: dict[str, Counter[str]]) -> list[ToolCount]:
    found = [
        ToolCount(name, each["all"], each["errors"], each["errors"] / each["all"], median(times[name]))
        for name, each in calls.items()
    ]
    return sorted(found, key=lambda each: (-each.calls, each.name))
