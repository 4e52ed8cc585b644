"""A trial's reports as a grid of cases by set-ups, set against the run before."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tools_app.analysis.comparison import facts_of_setup
from tools_app.analysis.plans import Case, FixedPlan, FixedSetup, Report
from tools_app.analysis.rates import Change, Tally, change
from tools_app.schema.strict_json import dumps

SHADES = 4


@dataclass(frozen=True)
class Cell:
    setup: int
    case: int | None
    tally: Tally
    since_last_run: Change | None
    against_first_setup: Change | None


@dataclass(frozen=True)
class Choices:
    """How often each tool was chosen first, for each tool that was expected."""

    setup: FixedSetup
    chosen: list[str]
    # The expected tool, and for each chosen one its name, its count and a shade for its share.
    rows: list[tuple[str, list[tuple[str, int, int]]]]


class Grid:
    def __init__(
        self, plan: FixedPlan, reports: Iterable[tuple[int, int, Report]], before: "Grid | None" = None
    ) -> None:
        self.plan, self.before = plan, before
        self.tallies: defaultdict[tuple[int, int], Tally] = defaultdict(Tally)
        for setup, case, report in reports:
            self.tallies[setup, case].reports.append(report)
        # Between runs, a set-up is known by its name and a case by all that it says.
        self.by_content = {
            (plan.setups[setup].name, plan.cases[case].model_dump_json()): tally
            for (setup, case), tally in self.tallies.items()
        }

    @property
    def whole(self) -> Tally:
        return _pooled(self.tallies.values())

    def rows(self) -> list[tuple[Case, list[Cell]]]:
        columns = range(len(self.plan.setups))
        return [
            (case, [self._cell(setup, index) for setup in columns])
            for index, case in enumerate(self.plan.cases)
        ]

    def totals(self) -> list[Cell]:
        return [self._cell(setup, None) for setup in range(len(self.plan.setups))]

    def edits_since_last_run(self) -> Iterator[str]:
        earlier = {setup.name: setup for setup in self.before.plan.setups} if self.before else {}
        for setup in self.plan.setups:
            if old := earlier.get(setup.name):
                ours, theirs = facts_of_setup(setup), facts_of_setup(old)
                tools = [tool.name for tool in setup.tools if tool != old.tool(tool.name)]
                names = [name for name in ours if dumps(ours[name]) != dumps(theirs[name])]
                if changed := [", ".join(tools) or name if name == "tools" else name for name in names]:
                    yield f"{setup.name}: {', '.join(changed)}"

    def choices(self) -> Iterator[Choices]:
        for index, setup in enumerate(self.plan.setups):
            counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
            for number, case in enumerate(self.plan.cases):
                if case.expected_tool:
                    counts[case.expected_tool] += self._tally(index, number).chosen
            chosen = list(dict.fromkeys([*counts, *(name for row in counts.values() for name in row)]))
            rows = [
                (expected, [(name, row[name], -(-SHADES * row[name] // row.total())) for name in chosen])
                for expected, row in counts.items()
                if row
            ]
            if rows:
                yield Choices(setup, chosen, rows)

    def _tally(self, setup: int, case: int) -> Tally:
        return self.tallies.get((setup, case), Tally())

    def _cell(self, setup: int, case: int | None) -> Cell:
        cases = range(len(self.plan.cases)) if case is None else [case]
        tally = _pooled(self._tally(setup, each) for each in cases)
        name, earlier = self.plan.setups[setup].name, self.before.by_content if self.before else {}
        keys = {each: (name, self.plan.cases[each].model_dump_json()) for each in cases}
        in_both = [each for each in cases if keys[each] in earlier]
        since = change(
            _pooled(earlier[keys[each]] for each in in_both),
            _pooled(self._tally(setup, each) for each in in_both),
        )
        against = change(_pooled(self._tally(0, each) for each in cases), tally) if setup else None
        return Cell(setup, case, tally, since, against)


def _pooled(tallies: Iterable[Tally]) -> Tally:
    return Tally([report for tally in tallies for report in tally.reports])
