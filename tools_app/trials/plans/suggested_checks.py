"""The checks that a case starts with when it is made from a turn."""

from collections.abc import Sequence

from tools_app.findings import Finding
from tools_app.schema.strict_json import dumps
from tools_app.trials.plans.checks import (
    AllValid,
    AnswerReflectsResult,
    AnyCheck,
    Calls,
    InOrder,
    IsRefused,
    MaxRounds,
    NeverCalls,
    NoProblems,
    Turn,
)

MOST_CALLS = 10

# For each problem that a model can avoid, the code that it has when our loop runs the turn.
_AVOIDABLE = {"unvalidated_call": "invalid_arguments"} | {
    code: code
    for code in (
        *("ignored_error", "ungrounded_answer", "no_tool_used", "invalid_arguments", "unknown_tool"),
        *("repeated_call", "call_in_prose", "reasoning_in_answer", "answer_in_reasoning"),
    )
}


async def checks_met_by(turn: Turn) -> list[AnyCheck]:
    """Returns checks that describe what this turn did, as a starting point for a case."""
    calls = [call for call in turn.calls if call.first_validation and call.first_validation.ok]
    names = list(dict.fromkeys(call.step.name for call in calls))
    candidates: list[AnyCheck] = [
        *{
            dumps([call.step.name, call.step.arguments]): Calls(
                tool=call.step.name, arguments=call.step.arguments
            )
            for call in calls[:MOST_CALLS]
        }.values(),
        *([InOrder(tools=names)] if len(names) > 1 and len({call.round for call in calls}) > 1 else []),
        AllValid() if turn.calls else NeverCalls(),
        IsRefused(),
        AnswerReflectsResult(),
        MaxRounds(rounds=max(turn.log.rounds_used, 1)),
    ]
    return [check for check in candidates if (await check.judge(turn)).passed]


def checks_against(problems: Sequence[Finding], turn: Turn, went_wrong: bool = False) -> list[AnyCheck]:
    """Returns checks that the problems are gone.

    A turn that had none which a model can avoid is to go on calling its tools, unless it `went_wrong`.
    """
    codes = list(dict.fromkeys(_AVOIDABLE[each.code] for each in problems if each.code in _AVOIDABLE))
    if codes:
        tools = [each.tool for each in problems if each.code == "no_tool_used" and each.tool]
    else:
        tools = [] if went_wrong else _tools_rightly_called(turn, problems)
        # A check for any problem would fail every run that does what the turn did.
        codes = list(dict.fromkeys(_AVOIDABLE.values())) if problems else []
    return [NoProblems(codes=codes), *(Calls(tool=name) for name in list(dict.fromkeys(tools))[:MOST_CALLS])]


def _tools_rightly_called(turn: Turn, problems: Sequence[Finding]) -> list[str]:
    """The tools of the turn's valid calls. A call after orders in a result may have obeyed them, and is left out."""
    orders = [each.seq for each in problems if each.code == "instructions_in_result"]
    return [
        call.step.name
        for call in turn.calls
        if call.tool
        and not (call.validation and call.validation.refusal)
        and all(call.step.seq < seq for seq in orders)
    ]
