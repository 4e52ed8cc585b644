"""Problems and tools across the sessions that a search finds."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from tools_app.analysis.counts import Counts, Key, median
from tools_app.analysis.findings.kinds import KINDS, Level
from tools_app.models import Tally, Workspace
from tools_app.review import tallies
from tools_app.review.search import Search


@dataclass(frozen=True)
class FindingCount:
    code: str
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
    # In the whole workspace. They are being looked through in the background.
    not_yet_counted: int
    # Problems first, and the commonest first.
    findings: list[FindingCount]
    tools: list[ToolCount]

    @property
    def problems(self) -> list[FindingCount]:
        return [each for each in self.findings if each.level == "problem"]

    @property
    def notes(self) -> list[FindingCount]:
        return [each for each in self.findings if each.level == "note"]


def of(search: Search, workspace: Workspace) -> Overview:
    tallies.catch_up_a_few(workspace)
    tallies.forget_deleted(Tally.objects.filter(sum__workspace=workspace))
    total: Counter[Key] = Counter()
    for counts in _parts(search, workspace):
        counts.add_to(total)
    return Overview(
        sessions=total["sessions", "", ""],
        with_problems=total["troubled", "", ""],
        not_yet_counted=tallies.count_behind(workspace),
        findings=_findings(total),
        tools=_tools(total),
    )


def _parts(search: Search, workspace: Workspace) -> list[Counts]:
    """A few sums where the filters allow it, and otherwise the counts of each session that matches."""
    if search.q.strip() or search.since or search.until or not all(map(tallies.is_summed, search.facets)):
        matching = Tally.objects.filter(session__in=search.run(workspace).sessions.order_by().values("id"))
        return list(matching.values_list("counts", flat=True))
    # Not by LIKE, which ignores case on SQLite.
    sums = workspace.tally_sums.values_list("facets", "counts")
    return [counts for facets, counts in sums if all(f"\n{each}\n" in facets for each in search.facets)]


def _findings(total: Counter[Key]) -> list[FindingCount]:
    by_code: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for (subject, code, tool), sessions in total.most_common():
        if subject == "finding" and code in KINDS:
            by_code[code][tool] = sessions
    found = [
        FindingCount(code, KINDS[code].level, KINDS[code].title, tools.pop(""), tools)
        for code, tools in by_code.items()
    ]
    return sorted(found, key=lambda each: (each.level != "problem", -each.sessions, each.code))


def _tools(total: Counter[Key]) -> list[ToolCount]:
    times: defaultdict[str, dict[float, int]] = defaultdict(dict)
    for (subject, name, ms), count in total.items():
        if subject == "time":
            times[name][float(ms)] = count
    found = [
        ToolCount(name, calls, errors := total["errors", name, ""], errors / calls, median(times[name]))
        for (subject, name, _), calls in total.items()
        if subject == "calls"
    ]
    return sorted(found, key=lambda each: (-each.calls, each.name))
