"""In words, how one plan of a trial differs from an earlier one."""

from collections.abc import Iterator, Sequence

from tools_app.comparison.changes import (
    WHERE_THE_MODEL_IS,
    SetupChange,
    changes_between,
    is_reordered,
    subjects,
)
from tools_app.trials.plans.cases import Case, Rewording
from tools_app.trials.plans.pairing import paired
from tools_app.trials.plans.plan import FixedPlan, FixedSetup

MAX_QUOTED_CHARS = 40

_OPTIONS = {"repeat": "repeats", "concurrency": "runs at once", "real_writes": "real writes"}
_FLAGS = {None: "as recorded", True: "as an error", False: "as a success"}


def changes(before: FixedPlan, after: FixedPlan) -> Iterator[str]:
    before, after = paired(before, after)
    yield from _changes_in_setups(before, after)
    yield from _changes_in_cases(before.cases, after.cases)
    for name, label in _OPTIONS.items():
        old, new = getattr(before, name), getattr(after, name)
        if old != new:
            yield (
                f"{label} {'on' if new else 'off'}"
                if isinstance(new, bool)
                else f"{label} from {old} to {new}"
            )


def changes_in_setup(old: FixedSetup, new: FixedSetup) -> list[SetupChange]:
    pairs = [
        *_pairs_of_results(old, new),
        SetupChange("the tools that really run", sorted(old.live), sorted(new.live)),
    ]
    return changes_between(old, new) + [each for each in pairs if each.before != each.after]


def _pairs_of_results(old: FixedSetup, new: FixedSetup) -> Iterator[SetupChange]:
    before, after = ({(each.tool, each.was): each for each in setup.rewordings} for setup in (old, new))
    for tool, was in before | after:
        one, other = (
            side.get((tool, was)) or Rewording(tool=tool, was=was, now=was) for side in (before, after)
        )
        yield SetupChange(tool, one.now, other.now, "result")
        yield SetupChange(tool, _FLAGS[one.is_error], _FLAGS[other.is_error], "result is marked")


def _changes_in_setups(before: FixedPlan, after: FixedPlan) -> Iterator[str]:
    old, new = ({setup.id: setup for setup in plan.setups} for plan in (before, after))
    for key, setup in new.items():
        if key not in old:
            yield f"{setup.name}: added"
        elif edits := list(_edits(old[key], setup)):
            yield f"{setup.name}: {', '.join(edits)}"
    names = {setup.name for setup in new.values()}
    for name in (setup.name for key, setup in old.items() if key not in new):
        yield f"the former {name}: deleted" if name in names else f"{name}: deleted"
    if is_reordered(list(old), list(new)):
        yield "the order of the set-ups"


def _changes_in_cases(before: Sequence[Case], after: Sequence[Case]) -> Iterator[str]:
    old, new = ({case.id: case for case in cases} for cases in (before, after))
    for key, case in new.items():
        if key not in old or not case.asks_the_same_as(old[key]):
            yield f"{_quoted(case)}: {'edited' if key in old else 'added'}"
    yield from (f"{_quoted(case)}: deleted" for key, case in old.items() if key not in new)
    if is_reordered(list(old), list(new)):
        yield "the order of the cases"


def _edits(old: FixedSetup, new: FixedSetup) -> Iterator[str]:
    # A set-up's heading is often its model's name, so a new name alone is said as a new heading.
    renamed = old.model_copy(update={"model": old.model.model_copy(update={"name": new.model.name})})
    edits = subjects(changes_in_setup(renamed, new))
    yield from (
        edits
        if old.model_id == new.model_id
        else ["model", *(each for each in edits if each not in ("model", "script", WHERE_THE_MODEL_IS))]
    )
    if old.baseline != new.baseline:
        yield "now the baseline" if new.baseline else "no longer the baseline"
    if old.name != new.name:
        yield f"was “{old.name}”"


def _quoted(case: Case) -> str:
    line = " ".join(case.mask.text(case.message)[: 4 * MAX_QUOTED_CHARS].split())
    return f"the case “{line[:MAX_QUOTED_CHARS]}{'…' * (len(line) > MAX_QUOTED_CHARS)}”"
