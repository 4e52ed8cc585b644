import pytest

from tools_app.analysis.trials.checks import Outcome
from tools_app.analysis.trials.plans import Report
from tools_app.analysis.trials.rates import Tally, fisher_p, wilson_interval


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
    failure = Report(checks=[Outcome(passed=False, expected="", actual="")])

    assert f"{Tally([Report()] * passed + [failure] * failed).shown_rate:.0%}" == shown
