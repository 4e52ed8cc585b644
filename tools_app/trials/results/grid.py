"""A trial's reports as a grid of cases by set-ups, set against the run before."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from tools_app.trials.plans.cases import Case
from tools_app.trials.plans.changes import changes
from tools_app.trials.plans.pairing import paired
from tools_app.trials.plans.plan import FixedPlan, FixedSetup, Report
from tools_app.trials.results.rates import PassCount, RateChange, change, pooled

SHADES = 4


@dataclass(frozen=True)
class Cell:
    setup: int
    case: int | None
    tally: PassCount
    since_last_run: RateChange | None
    against_reference: RateChange | None
    # How many of its cases each of those rests on, when that is not all of them.
    cases_since_last_run: int | None = None
    cases_against_reference: int | None = None


@dataclass(frozen=True)
class Comparison:
    """One question that is asked of every set-up, such as whether it differs from the last run.

    The more cells it is asked of, the more each must differ. Totals are counted apart from the cells.
    """

    # By set-up and then by case, the other side's tally and ours, where both have a rate.
    pairs: dict[int, dict[int, tuple[PassCount, PassCount]]]

    @classmethod
    def of(cls, cells: Iterable[tuple[int, int, PassCount, PassCount]]) -> Self:
        pairs: dict[int, dict[int, tuple[PassCount, PassCount]]] = {}
        for setup, case, theirs, ours in cells:
            if theirs.is_conclusive and ours.is_conclusive:
                pairs.setdefault(setup, {})[case] = theirs, ours
        return cls(pairs)

    def change_in(self, setup: int, case: int | None) -> RateChange | None:
        """Returns the change in one cell or, with no case, in a set-up's total."""
        by_case = self.pairs.get(setup, {})
        if case is None:
            theirs, ours = (pooled(pair[side] for pair in by_case.values()) for side in (0, 1))
            return change(theirs, ours, len(self.pairs))
        return change(*by_case[case], sum(map(len, self.pairs.values()))) if case in by_case else None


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
        self.tallies: defaultdict[tuple[int, int], PassCount] = defaultdict(PassCount)
        for setup, case, report in reports:
            self.tallies[setup, case].reports.append(report)
        self._last_places = _places_in(*paired(before.plan, plan)) if before else ({}, {})

    @property
    def whole(self) -> PassCount:
        return pooled(self.tallies.values())

    @cached_property
    def reference(self) -> int:
        """The place of the set-up that the others are compared with: the baseline, or else the first."""
        return next((place for place, setup in enumerate(self.plan.setups) if setup.baseline), 0)

    @cached_property
    def against_reference(self) -> Comparison:
        return Comparison.of(
            (setup, case, self.tally(self.reference, case), tally)
            for (setup, case), tally in sorted(self.tallies.items())
            if setup != self.reference
        )

    @cached_property
    def since_last_run(self) -> Comparison:
        return Comparison.of(
            (setup, case, self._in_last_run(setup, case), tally)
            for (setup, case), tally in self.tallies.items()
        )

    def rows(self) -> list[tuple[Case, list[Cell]]]:
        return [self.row(case) for case in range(len(self.plan.cases))]

    def row(self, case: int) -> tuple[Case, list[Cell]]:
        return self.plan.cases[case], [self._cell(setup, case) for setup in range(len(self.plan.setups))]

    def totals(self) -> list[Cell]:
        return [self._cell(setup, None) for setup in range(len(self.plan.setups))]

    def edits_since_last_run(self) -> Iterator[str]:
        return changes(self.before.plan, self.plan) if self.before else iter(())

    def choices(self) -> Iterator[Choices]:
        for index, setup in enumerate(self.plan.setups):
            counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
            for number, case in enumerate(self.plan.cases):
                if case.expected_tool:
                    counts[case.expected_tool] += self.tally(index, number).chosen
            chosen = list(dict.fromkeys([*counts, *(name for row in counts.values() for name in row)]))
            rows = [
                (expected, [(name, row[name], -(-SHADES * row[name] // row.total())) for name in chosen])
                for expected, row in counts.items()
                if row
            ]
            if rows:
                yield Choices(setup, chosen, rows)

    def tally(self, setup: int, case: int) -> PassCount:
        return self.tallies.get((setup, case)) or PassCount()

    def _in_last_run(self, setup: int, case: int) -> PassCount:
        setups, cases = self._last_places
        if self.before and setup in setups and case in cases:
            return self.before.tally(setups[setup], cases[case])
        return PassCount()

    def _cell(self, setup: int, case: int | None) -> Cell:
        comparisons = self.since_last_run, self.against_reference
        since, against = (each.change_in(setup, case) for each in comparisons)
        if case is not None:
            return Cell(setup, case, self.tally(setup, case), since, against)
        cases = len(self.plan.cases)
        counts = [len(each.pairs.get(setup, ())) for each in comparisons]
        total = pooled(self.tally(setup, each) for each in range(cases))
        return Cell(
            setup, None, total, since, against, *(count if count < cases else None for count in counts)
        )


def _places_in(last: FixedPlan, plan: FixedPlan) -> tuple[dict[int, int], dict[int, int]]:
    """Where each set-up and each case stood in the last run. An edited case is another question, so it has no place."""
    setups = {setup.id: place for place, setup in enumerate(last.setups)}
    cases = {case.id: place for place, case in enumerate(last.cases)}
    return (
        {place: setups[setup.id] for place, setup in enumerate(plan.setups) if setup.id in setups},
        {
            place: cases[case.id]
            for place, case in enumerate(plan.cases)
            if case.id in cases and case.asks_the_same_as(last.cases[cases[case.id]])
        },
    )
