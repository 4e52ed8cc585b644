"""Whether a change helped: each set-up of a trial against its baseline."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tools_app.apis import SCRIPTED
from tools_app.trials.plans.changes import changes_in_setup
from tools_app.trials.plans.plan import FixedSetup
from tools_app.trials.results.grid import Grid
from tools_app.trials.results.rates import PassCount, RateChange, change, comparable, pooled, runs_to_settle


@dataclass(frozen=True)
class BeforeAndAfter:
    baseline: FixedSetup
    changed: FixedSetup
    # For each case that has a rate on both sides.
    pairs: list[tuple[PassCount, PassCount]]
    repeat: int

    @property
    def before(self) -> PassCount:
        return pooled(before for before, _ in self.pairs)

    @property
    def after(self) -> PassCount:
        return pooled(after for _, after in self.pairs)

    @property
    def change(self) -> RateChange | None:
        return change(self.before, self.after)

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
        if self.is_unchanged or not (runs := runs_to_settle(self.before.rate or 0, self.after.rate or 0)):
            return None
        repeats = max(math.ceil(runs / len(self.pairs)), self.repeat + 1)
        unit: int = 10 ** max(len(str(repeats)) - 2, 0)
        return math.ceil(repeats / unit) * unit

    @property
    def repeats_itself(self) -> bool:
        """Whether either set-up is scripted or has temperature 0.

        Then its runs are nearly one run, however narrow the intervals look.
        """
        setups = (self.baseline, self.changed)
        return any(each.model.api == SCRIPTED or each.settings.temperature == 0 for each in setups)


def against_the_baseline(grid: Grid) -> Iterator[BeforeAndAfter]:
    setups, cases = grid.plan.setups, range(len(grid.plan.cases))
    first = next((place for place, setup in enumerate(setups) if setup.baseline), None)
    for place, setup in enumerate(setups):
        if first is not None and not setup.baseline:
            pairs = comparable((grid.tally(first, case), grid.tally(place, case)) for case in cases)
            if pairs:
                yield BeforeAndAfter(setups[first], setup, pairs, grid.plan.repeat)
