"""Whether a trial's run passed. The exit code, the reports, the page and the API all read it here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tools_app.trials.results.grid import Grid
from tools_app.trials.results.rates import PassCount, left_out_in_words, pooled

# `error`: too few runs could be judged for anyone to say.
Standing = Literal["passed", "failed", "error"]


@dataclass(frozen=True)
class TrialVerdict:
    grid: Grid
    # What each set-up must reach over all its cases.
    min_rate: float = 1

    @property
    def standing(self) -> Standing:
        return _worst([self.of_setup(setup) for setup in range(len(self.grid.plan.setups))])

    @property
    def reason(self) -> str:
        totals = ((self.grid.plan.setups[each.setup].name, each.tally) for each in self.grid.totals())
        return f"{self._outcome} {left_out_in_words(totals)}".rstrip()

    @property
    def _outcome(self) -> str:
        standing, rate = self.standing, f"{self.min_rate * 100:g}%"
        if standing == "passed" and not self._baselines:
            return f"Every set-up reached {rate}."
        names = [
            each.name
            for place, each in enumerate(self.grid.plan.setups)
            if self.of_setup(place) == standing and (standing == "error" or self.is_judged(place))
        ]
        listed = " and ".join([", ".join(names[:-1]), names[-1]] if names[1:] else names)
        if standing == "passed":
            return f"{listed} reached {rate}."
        if standing == "failed":
            return f"{listed} {'is' if len(names) == 1 else 'are'} below {rate}."
        unjudged = pooled(tally for tally in self.grid.tallies.values() if not tally.is_conclusive)
        causes = ["failed after a call that was not recorded"] * bool(unjudged.not_recorded)
        causes += ["got no reply that could be judged"] * (unjudged.provider_failures > 0 or not causes)
        return f"Most runs of a case {' or '.join(causes)}, on {listed}."

    def is_judged(self, setup: int) -> bool:
        return setup not in self._baselines

    def of_setup(self, setup: int) -> Standing:
        return _worst([self.of_cell(setup, case) for case in range(len(self.grid.plan.cases))])

    def of_cell(self, setup: int, case: int) -> Standing:
        """Returns the standing of one case on one set-up.

        A weak case fails only when it takes its set-up below the rate.
        """
        tally = self.grid.tally(setup, case)
        if not tally.is_conclusive:
            return "error"
        return "failed" if setup in self._setups_below and self._is_below(tally) else "passed"

    @cached_property
    def _setups_below(self) -> set[int]:
        return {total.setup for total in self.grid.totals() if self._is_below(total.tally)} - self._baselines

    @property
    def _baselines(self) -> set[int]:
        """The places of the set-ups that are baselines, and so not judged.

        Empty if that would leave nothing to judge.
        """
        setups = self.grid.plan.setups
        marked = {place for place, setup in enumerate(setups) if setup.baseline}
        return marked if len(marked) < len(setups) else set()

    def _is_below(self, tally: PassCount) -> bool:
        return tally.is_conclusive and (tally.rate or 0) < self.min_rate


def _worst(standings: list[Standing]) -> Standing:
    return "failed" if "failed" in standings else "error" if "error" in standings else "passed"
