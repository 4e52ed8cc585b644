"""The last word on whether a call may run, given just before it would.

The gates judge a call by the tool that its request offered. That can be seconds old, or months old in a rerun, so the
call is judged again by the tool as it is today, and the stricter of the two holds.
"""

from tools_app.loop import gates
from tools_app.loop.ports import Environment, ToolFailure
from tools_app.loop.rounds import Call
from tools_app.loop.setup import OfferedTool
from tools_app.loop.steps import Authorization
from tools_app.schema import validation


async def objection_to(call: Call, environment: Environment) -> Authorization | None:
    """The step that denies a call, or that says how its tool has changed. None if it may run as it stands.

    If the step's tool needs confirmation, a person is asked, even one who has approved the call before.
    """
    offered, known = call.tool, call.tool_in_force
    assert offered
    assert known
    try:
        today = await environment.as_it_is_today(offered)
    except ToolFailure as withdrawal:
        reason = f"{withdrawal.message}, so it did not run"
        return Authorization(call=call.id, ok=False, reason=reason, tool=known)
    is_write = "write" in (known.effect, today.effect)
    writes_outside = is_write and environment.executor(today).has_external_effects
    must_ask = writes_outside and environment.asks_before_writing(today)
    tool = today.model_copy(
        update={
            "effect": "write" if is_write else "read",
            "confirm": known.confirm or today.confirm or must_ask,
        }
    )
    if denial := await _denial(call, tool):
        return denial.model_copy(update={"tool": tool})
    if tool.behaviour != known.behaviour:
        reason = "the tool has changed since the request"
    elif not tool.confirm or call.confirmation:
        return None
    elif today.confirm:
        reason = "the tool now asks before it runs"
    elif not today.id:
        reason = "the tool came in a file, so it asks before it writes to anything outside the playground"
    else:
        reason = "a rerun asks before it writes to anything outside the playground"
    return Authorization(call=call.id, ok=True, reason=reason, tool=tool)


async def _denial(call: Call, tool: OfferedTool) -> Authorization | None:
    assert call.tool
    if tool.parameters != call.tool.parameters:
        for problem in (await validation.validate(tool.parameters, call.arguments)).problems:
            reason = f"the tool's parameters have changed since the request: {problem.message}"
            return Authorization(call=call.id, ok=False, reason=reason, path=problem.path or None)
    verdict = gates.authorize(call, tool)
    return None if verdict.ok else verdict
