"""Gates: the checks that a model's call must pass before the tool's code runs."""

import time
from functools import partial

from tools_app.loop import judging
from tools_app.loop.judging import read_arguments
from tools_app.loop.rounds import Call
from tools_app.loop.rules import Rule
from tools_app.loop.setup import OfferedTool
from tools_app.loop.steps import Authorization, CallError, Validation
from tools_app.loop.values import MASK
from tools_app.schema import pointers, strict_json, validation
from tools_app.schema.strict_json import BadJson
from tools_app.schema.validation import Problem


async def validate(call: Call) -> Validation:
    refused = partial(_refused, call)
    if call.round.response and call.round.response.truncated:
        return refused("truncated_call", judging.CUT_OFF)
    if not call.tool:
        offered = (tool.name for tool in call.round.setup.tools)
        return refused("unknown_tool", judging.why_unknown(call.step.name, offered))
    if unreadable := parse(call):
        return unreadable
    arguments = (
        read_arguments(call.step.raw_arguments)
        if call.proposed_arguments is None
        else call.proposed_arguments
    )
    if call.tool.sensitive and MASK in strict_json.dumps(arguments):
        return refused("invalid_arguments", judging.HOLDS_A_MASK)

    started = time.perf_counter()
    verdict = await validation.validate(call.tool.parameters, arguments)
    return Validation(
        call=call.id,
        ok=not verdict.problems,
        errors=verdict.problems,
        refusal="invalid_arguments" if verdict.problems else None,
        arguments=verdict.value,
        duration_ms=elapsed_ms(started),
    )


def parse(call: Call) -> Validation | None:
    """A failed validation if the arguments are no JSON object, else None. It needs no definition of the tool."""
    try:
        if call.proposed_arguments is None:
            read_arguments(call.step.raw_arguments)
    except BadJson as fault:
        return _refused(call, "invalid_json", judging.why_unreadable(fault))
    return None


def _refused(call: Call, code: CallError, message: str) -> Validation:
    return Validation(call=call.id, ok=False, refusal=code, errors=[Problem(message=message)])


def authorize(call: Call, tool: OfferedTool | None = None) -> Authorization:
    """Judges a call by the roles and rules of the tool that was offered, or of another version of it.

    Rules are judged with defaults filled in, also for a tool that will not receive them.
    """
    assert call.tool
    assert call.validation
    tool, identity = tool or call.tool, call.round.setup.identity
    rules, arguments = [dict(rule) for rule in tool.rules_in_force], call.validation.arguments or {}
    if denied := judging.denial(tool.name, tool.roles, rules, arguments, dict(identity)):
        reason, place = denied
        return Authorization(call=call.id, ok=False, reason=reason, path=pointers.join(place) or None)
    return Authorization(call=call.id, ok=True, reason=f"as {identity.role}, within policy")


def refusal_of(call: Call) -> tuple[CallError, str]:
    """What to tell the model about a call that a gate stopped."""
    if call.validation and call.validation.refusal:
        return call.validation.refusal, ". ".join(problem.message for problem in call.validation.errors)
    if call.authorization and not call.authorization.ok:
        return "denied", call.authorization.reason
    return "declined", judging.DECLINED


def describe_rule(rule: Rule) -> str:
    return judging.rule_in_words(dict(rule))


def elapsed_ms(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 1)
