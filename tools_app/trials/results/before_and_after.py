"""Whether a change helped: each set-up of a trial against its baseline."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from tools_app.apis import SCRIPTED
from tools_app.trials.plans.changes import changes_in_setup
from tools_app.trials.plans.plan import FixedSetup
from tools_app.trials.results.grid import Grid
from tools_app.trials.results.rates import (
    PassCount,
    RateChange,
    change,
    left_out_in_words,
    pooled,
    runs_to_settle,
)


@dataclass(frozen=True)
class BeforeAndAfter:
    baseline: FixedSetup
    changed: FixedSetup
    # The changed set-up's place in the grid.
    place: int
    # For each case that has a rate on both sides.
    pairs: list[tuple[PassCount, PassCount]]
    repeat: int
    # How many set-ups are set against this baseline.
    comparisons: int

    @property
    def before(self) -> PassCount:
        return pooled(before for before, _ in self.pairs)

    @property
    def after(self) -> PassCount:
        return pooled(after for _, after in self.pairs)

    @property
    def change(self) -> RateChange | None:
        return change(self.before, self.after, self.comparisons)

    @property
    def left_out(self) -> str:
        return left_out_in_words([(self.baseline.name, self.before), (self.changed.name, self.after)])

    @property
    def is_unchanged(self) -> bool:
        return not changes_in_setup(self.baseline, self.changed)

    @property
    def is_noise(self) -> bool:
        return not self.change or self.change.is_noise

    @property
    def cases_worse(self) -> int:
        return sum((after.rate or 0) < (before.rate or 0) for before, after in self.pairs)

    @property
    def repeats_to_settle(self) -> int | None:
        """How many repeats would tell the difference from noise. None if there is nothing to settle.

        It is rounded up to two figures, since it rests on rates that are themselves unsure.
        """
        runs = runs_to_settle(self.before.rate or 0, self.after.rate or 0, self.comparisons)
        if self.is_unchanged or not runs:
            return None
        repeats = max(math.ceil(runs * self._repeats_a_judged_run), self.repeat + 1)
        unit: int = 10 ** max(len(str(repeats)) - 2, 0)
        return math.ceil(repeats / unit) * unit

    @property
    def _repeats_a_judged_run(self) -> Fraction:
        """How many repeats it takes for one run that counts, on the side that has more left out."""
        share = min(Fraction(side.runs, len(side.reports)) for side in (self.before, self.after))
        return 1 / (share * len(self.pairs))

    @property
    def repeats_itself(self) -> bool:
        """Whether either set-up is scripted or has temperature 0.

        Then its runs are nearly one run, however narrow the intervals look.
        """
        setups = (self.baseline, self.changed)
        return any(each.model.api == SCRIPTED or each.settings.temperature == 0 for each in setups)


def against_the_baseline(grid: Grid) -> Iterator[BeforeAndAfter]:
    setups, compared = grid.plan.setups, grid.against_reference.pairs
    for place, pairs in compared.items():
        if (baseline := setups[grid.reference]).baseline and not setups[place].baseline:
            yield BeforeAndAfter(
                baseline, setups[place], place, list(pairs.values()), grid.plan.repeat, len(compared)
            )
