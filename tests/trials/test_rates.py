from math import comb

import pytest

from tools_app.trials.plans.checks import CheckResult
from tools_app.trials.plans.plan import Report
from tools_app.trials.results.rates import PassCount, fisher_p, runs_to_settle, wilson_interval


@pytest.mark.parametrize(
    ("passed", "runs", "interval"),
    [(0, 10, (0, 0.2775)), (10, 10, (0.7225, 1)), (81, 263, (0.2553, 0.3662)), (1, 29, (0.0061, 0.1718))],
)
def test_the_interval_is_wilsons(passed, runs, interval):
    assert wilson_interval(passed, runs) == pytest.approx(interval, abs=1e-4)


@pytest.mark.parametrize(
    ("table", "chance"), [((3, 4, 1, 4), 34 / 70), ((4, 4, 0, 4), 2 / 70), ((5, 5, 5, 5), 1)]
)
def test_the_chance_of_a_split_is_fishers(table, chance):
    assert fisher_p(*table) == pytest.approx(chance)


@pytest.mark.parametrize(
    ("passed", "failed", "shown"), [(299, 1, "99%"), (1, 299, "1%"), (3, 0, "100%"), (0, 3, "0%")]
)
def test_only_all_or_none_is_shown_as_all_or_none(passed, failed, shown):
    failure = Report(checks=[CheckResult(passed=False, expected="", actual="")])

    assert f"{PassCount([Report()] * passed + [failure] * failed).shown_rate:.0%}" == shown


@pytest.mark.parametrize("rates", [(0, 1), (0.2, 0.9), (0.5, 0.8), (0.8, 1), (0.7, 0.3), (0, 0.3)])
def test_the_advised_runs_settle_a_difference_about_four_times_in_five(rates):
    runs = runs_to_settle(*rates)
    one, other = (
        [comb(runs, k) * rate**k * (1 - rate) ** (runs - k) for k in range(runs + 1)] for rate in rates
    )

    power = sum(
        one[a] * other[b]
        for a in range(runs + 1)
        for b in range(runs + 1)
        if fisher_p(a, runs, b, runs) < 0.05
    )

    assert 0.75 < power < 0.92 or (rates, runs) == ((0, 1), 4)
