"""What would make a trial's rates say something other than they seem to."""

from collections import defaultdict
from collections.abc import Iterator

from tools_app.loop.setup import OfferedTool
from tools_app.models import Trial
from tools_app.models.fields import one_line
from tools_app.trials.planning import tools_of
from tools_app.trials.plans import rewordings
from tools_app.trials.plans.checks import Calls
from tools_app.trials.plans.plan import HOLDS_MASKS, LibrarySetup, Plan

_DECLINED = (
    "If the model makes a call to {} that was not recorded, it needs approval, which a case declines. "
    "If the tool only reads, set its effect in the library, and repeat again. Otherwise approve in the case."
)
_AS_A_WRITE = (
    "since it counts as a write. "
    "If the tool only reads, set its effect in the library. To let writes run, see Options."
)
_MADE_UP = "Any call to {} gets a made-up success, " + _AS_A_WRITE
_NOT_LIVE = "If the model makes a call to {} that was not recorded, it does not run, " + _AS_A_WRITE
_MOCK = "Any call to {} gets a made-up result, since it came with a run as a mock. Tick the real tool in the set-up."
_NOT_OFFERED = "A case has a result for {}, which no set-up offers, so the model is not told of that tool."
_UNUSED = (
    "A set-up has a description for {}, but no longer a tool of that name, so the description is not sent."
)


def caveats_of(trial: Trial) -> Iterator[str]:
    plan, offered = trial.plan, set[str]()
    concerned: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for setup in plan.setups:
        tools = tools_of(setup, trial.workspace)
        concerned[_UNUSED] |= dict.fromkeys(setup.descriptions.keys() - {tool.name for tool in tools})
        for tool in tools:
            offered.add(tool.name)
            concerned[_caveat(tool, setup, plan)][tool.name] = None
    recorded = (each.tool for case in plan.cases for each in case.recorded or [])
    concerned[_NOT_OFFERED] = {name: None for name in recorded if name not in offered}
    concerned[rewordings.UNUSED] = dict.fromkeys(rewordings.unused(plan))
    if plan.holds_masks:
        yield HOLDS_MASKS
    for caveat, names in concerned.items():
        if caveat and names:
            yield caveat.format(trial.current_mask.text(one_line(" or ".join(names), 200)))


def _caveat(tool: OfferedTool, setup: LibrarySetup, plan: Plan) -> str:
    if not plan.cases or not (tool.name in setup.live or plan.has_live_cases):
        return ""
    if plan.simulates(tool) and not plan.has_live_cases:
        return _NOT_LIVE
    if tool.confirm and all(case.confirmations == "decline" for case in plan.cases):
        return _DECLINED if tool.name in setup.live and _is_in_a_case(tool.name, plan) else ""
    if plan.simulates(tool):
        return _MADE_UP
    return _MOCK if not tool.id and tool.implementation["kind"] == "mock" else ""


def _is_in_a_case(name: str, plan: Plan) -> bool:
    """Whether a case holds a call to the tool, or expects one."""
    return any(
        any(call.tool == name for call in case.known_calls)
        or any(isinstance(check, Calls) and check.tool == name for check in case.checks)
        for case in plan.cases
    )
