from math import comb
from random import Random
from uuid import uuid4

import pytest

from tools_app.loop.setup import ModelSpec
from tools_app.trials.plans.cases import Case
from tools_app.trials.plans.checks import CheckResult
from tools_app.trials.plans.plan import FixedPlan, FixedSetup, Report
from tools_app.trials.results.before_and_after import against_the_baseline
from tools_app.trials.results.grid import Grid
from tools_app.trials.results.rates import PassCount, fisher_p, runs_to_settle, wilson_interval

PASSED, FAILED = Report(), Report(checks=[CheckResult(passed=False, expected="", actual="")])


def grid_of(passes, repeat, baseline=0, before=None):
    """A grid from the number of passes for each set-up and case."""
    model = ModelSpec(name="m", api="openai-chat")
    setups = [
        FixedSetup(
            id=uuid4(), name=str(n), system=str(n), model=model, model_id=uuid4(), baseline=n == baseline
        )
        for n in range(len(passes))
    ]
    cases = [Case(id=uuid4(), message=str(n)) for n in range(len(passes[0]))]
    reports = [
        (setup, case, PASSED if run < count else FAILED)
        for setup, counts in enumerate(passes)
        for case, count in enumerate(counts)
        for run in range(repeat)
    ]
    return Grid(
        before.plan if before else FixedPlan(setups=setups, cases=cases, repeat=repeat), reports, before
    )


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
    assert f"{PassCount([PASSED] * passed + [FAILED] * failed).shown_rate:.0%}" == shown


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


@pytest.mark.parametrize(("others", "is_noise"), [(0, False), (19, True)])
def test_a_cell_among_many_must_differ_by_more(others, is_noise):
    low, high = [0, *[3] * others], [5, *[3] * others]
    beside, later = grid_of([low, high], 5), grid_of([high], 5, before=grid_of([low], 5))

    assert beside.row(0)[1][1].against_reference.is_noise == is_noise
    assert later.row(0)[1][0].since_last_run.is_noise == is_noise


def test_chance_alone_seldom_marks_any_cell_of_a_large_grid():
    random = Random(1)

    def is_marked():
        grid = grid_of([[random.getrandbits(20).bit_count() for _ in range(30)] for _ in range(2)], 20)
        return any(not cells[1].against_reference.is_noise for _, cells in grid.rows())

    assert sum(is_marked() for _ in range(100)) <= 5


def test_a_total_is_not_held_to_the_number_of_its_cases():
    grid = grid_of([[2] * 10, [3] * 9 + [5]], 5)

    assert [each.is_noise for each in against_the_baseline(grid)] == [False]
    assert not grid.totals()[1].against_reference.is_noise


def test_each_of_several_fixes_must_differ_by_more_and_is_advised_more_repeats():
    [alone] = against_the_baseline(grid_of([[3], [9]], 10))
    among, *_ = against_the_baseline(grid_of([[9], [3], [3], [3]], 10, baseline=1))

    assert (alone.is_noise, among.is_noise, among.change.points) == (False, True, 60)
    assert among.repeats_to_settle > alone.repeats_to_settle
