"""The texts in which a trial's set-ups differ from the first, and from what they were in the last run."""

from collections.abc import Iterator, Sequence

from tools_app.comparison.changes import SetupChange
from tools_app.library.wording import with_places
from tools_app.models import Trial
from tools_app.trials.plans.changes import changes_in_setup
from tools_app.trials.plans.pairing import paired
from tools_app.trials.plans.plan import FixedSetup
from tools_app.trials.results.grid import Grid

Difference = tuple[FixedSetup, FixedSetup, list[SetupChange]]


def between_setups(setups: Sequence[FixedSetup], trial: Trial) -> Iterator[Difference]:
    first = next((setup for setup in setups if setup.baseline), next(iter(setups), None))
    for setup in setups:
        if first and setup is not first:
            yield first, setup, _shown(first, setup, trial)


def since_last_run(grid: Grid, trial: Trial) -> Iterator[tuple[FixedSetup, list[SetupChange]]]:
    if not grid.before:
        return
    before, after = paired(grid.before.plan, grid.plan)
    earlier = {setup.id: setup for setup in before.setups}
    for setup in after.setups:
        if setup.id in earlier and (changes := _shown(earlier[setup.id], setup, trial)):
            yield setup, changes


def _shown(old: FixedSetup, new: FixedSetup, trial: Trial) -> list[SetupChange]:
    changes = (change.masked(trial.current_mask) for change in changes_in_setup(old, new))
    return with_places(changes, new.tools, trial.workspace)
