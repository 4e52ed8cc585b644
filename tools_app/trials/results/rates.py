"""Pass rates, and how far they can be trusted."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import NormalDist, fmean, median

from tools_app.trials.plans.plan import Report

CONFIDENCE = 0.95
# The chance of telling a real difference from noise, with as many runs as we advise.
POWER = 0.8

_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


@dataclass
class PassCount:
    """The reports of some attempts, and their pass rate, time and cost."""

    reports: list[Report] = field(default_factory=list)

    @property
    def judged(self) -> list[Report]:
        return [report for report in self.reports if report.is_judged]

    @property
    def runs(self) -> int:
        return len(self.judged)

    @property
    def passed(self) -> int:
        return sum(report.passed for report in self.reports)

    @property
    def provider_failures(self) -> int:
        return sum(bool(report.failure) for report in self.reports)

    @property
    def not_recorded(self) -> int:
        """How many runs are left out because they failed after a call that was not recorded."""
        return sum(report.lacked_a_result for report in self.reports)

    @property
    def with_unrecorded_calls(self) -> int:
        return sum(bool(report.unrecorded) for report in self.reports if not report.failure)

    @property
    def left_out(self) -> int:
        return len(self.reports) - self.runs

    @property
    def is_conclusive(self) -> bool:
        """Whether at least half of the runs could be judged. A rate says little when most are left out."""
        return 2 * self.runs >= max(len(self.reports), 1)

    @property
    def rate(self) -> float | None:
        return self.passed / self.runs if self.runs else None

    @property
    def shown_rate(self) -> float | None:
        """The rate to show as a whole percentage: 199 of 200 must not read as 100%, nor 1 of 300 as 0%."""
        return self.rate if not self.rate or self.rate == 1 else min(max(self.rate, 0.01), 0.99)

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.passed, self.runs)

    @property
    def median_ms(self) -> float | None:
        return median(report.ms for report in self.judged) if self.runs else None

    @property
    def mean_tokens(self) -> int:
        return round(fmean(report.tokens for report in self.judged)) if self.runs else 0

    @property
    def cost_usd(self) -> float | None:
        costs = [report.cost_usd for report in self.reports if report.cost_usd is not None]
        return sum(costs) if costs else None

    @property
    def chosen(self) -> Counter[str]:
        return Counter(report.chosen_tool for report in self.reports if not report.failure)


def pooled(tallies: Iterable[PassCount]) -> PassCount:
    return PassCount([report for tally in tallies for report in tally.reports])


def left_out_in_words(named: Iterable[tuple[str, PassCount]]) -> str:
    """A sentence on how many runs of each set-up are not in its rate, or "" if all are."""
    counts = [
        f"{each.left_out} of {len(each.reports)} runs of {name}" for name, each in named if each.left_out
    ]
    return f"Left out, as they could not be judged: {', '.join(counts)}." if counts else ""


@dataclass(frozen=True)
class RateChange:
    points: int
    is_noise: bool


def significance(comparisons: int) -> float:
    """The p-value that each of some comparisons must stay below, by Bonferroni's correction.

    Chance alone then makes any of them look real at most one time in twenty.
    """
    return (1 - CONFIDENCE) / max(comparisons, 1)


def change(before: PassCount, after: PassCount, comparisons: int) -> RateChange | None:
    """Returns how a rate has changed, as one of that many comparisons. None if either side has no rate."""
    if before.rate is None or after.rate is None:
        return None
    chance = fisher_p(before.passed, before.runs, after.passed, after.runs)
    return RateChange(round((after.rate - before.rate) * 100), is_noise=chance >= significance(comparisons))


def runs_to_settle(one: float, other: float, comparisons: int = 1) -> int | None:
    """Returns the runs needed on each side to tell two true rates apart, or None if they are equal.

    It is Fleiss's formula, whose correction fits it to Fisher's test.
    """
    if not (gap := abs(one - other)):
        return None
    mean = (one + other) / 2
    if_alike, if_apart = 2 * mean * (1 - mean), one * (1 - one) + other * (1 - other)
    z_noise, z_power = map(NormalDist().inv_cdf, (1 - significance(comparisons) / 2, POWER))
    runs = ((z_noise * math.sqrt(if_alike) + z_power * math.sqrt(if_apart)) / gap) ** 2
    return math.ceil(runs / 4 * (1 + math.sqrt(1 + 4 / (runs * gap))) ** 2)


def wilson_interval(passed: int, runs: int) -> tuple[float, float]:
    """Returns Wilson's confidence interval of a pass rate.

    Unlike the usual formula, it stays honest at 0% and 100% and with few runs.
    """
    if not runs:
        return 0, 1
    centre = (passed + _Z**2 / 2) / (runs + _Z**2)
    spread = _Z * math.sqrt(passed * (runs - passed) / runs + _Z**2 / 4) / (runs + _Z**2)
    return max(centre - spread, 0), min(centre + spread, 1)


def fisher_p(passed_a: int, runs_a: int, passed_b: int, runs_b: int) -> float:
    """Fisher's exact test, two-sided: the chance of so uneven a split if both had one true rate."""
    passed = passed_a + passed_b

    def chance_of(in_a: int) -> float:
        return math.exp(
            _log_comb(runs_a, in_a) + _log_comb(runs_b, passed - in_a) - _log_comb(runs_a + runs_b, passed)
        )

    seen = chance_of(passed_a) * (1 + 1e-7)
    chances = map(chance_of, range(max(passed - runs_b, 0), min(passed, runs_a) + 1))
    return min(sum(chance for chance in chances if chance <= seen), 1)


def _log_comb(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
