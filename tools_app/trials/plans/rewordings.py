"""Which of a plan's results its set-ups' rewordings stand for. A rewording knows its result by the text."""

from collections.abc import Iterator
from typing import Any

from tools_app.trials.plans.cases import Rewording
from tools_app.trials.plans.plan import BasePlan, LibrarySetup, Plan

UNUSED = "A set-up rewords a result of {} that no case has, so its new wording is not sent."

# A tool's name, and what it returns.
Said = tuple[str, str]


def following_edits(plan: Plan, earlier: Plan) -> Plan:
    """Returns the plan with each rewording still standing for its result, where that has been edited in a case."""
    if not any(setup.rewordings for setup in plan.setups):
        return plan
    said, edits = _results_in(plan), list(_edits(earlier, plan))

    def followed(setup: LibrarySetup) -> Iterator[Rewording]:
        known = {(each.tool, each.was) for each in setup.rewordings}
        for each in setup.rewordings:
            texts = dict.fromkeys(now for was, now in edits if was == (each.tool, each.was))
            if (each.tool, each.was) in said or not texts:
                yield each
            yield from (
                each.model_copy(update={"was": text}) for text in texts if (each.tool, text) not in known
            )

    setups = [setup.model_copy(update={"rewordings": list(followed(setup))}) for setup in plan.setups]
    return plan.model_copy(update={"setups": setups})


def unused(plan: BasePlan[Any]) -> list[str]:
    """Returns the tools whose rewordings are of a result that no case has."""
    rewordings = [each for setup in plan.setups for each in setup.rewordings]
    said = _results_in(plan) if rewordings else set()
    return list(dict.fromkeys(each.tool for each in rewordings if (each.tool, each.was) not in said))


def _results_in(plan: BasePlan[Any]) -> set[Said]:
    return {(call.tool, call.result) for case in plan.cases for call in case.known_calls}


def _edits(earlier: Plan, plan: Plan) -> Iterator[tuple[Said, str]]:
    """Yields each result that a case no longer has, with the text that its call gets in its place."""
    before = {case.id: case for case in earlier.cases}
    for case in plan.cases:
        if case.id in before and case != before[case.id]:
            had, has = (
                {(call.key, call.result): call for call in each.known_calls}
                for each in (before[case.id], case)
            )
            new = {key: text for key, text in has if (key, text) not in had}
            for (key, text), call in had.items():
                if (key, text) not in has and key in new:
                    yield (call.tool, text), new[key]
