"""The checks that stand between a model's proposal and a tool's code."""

import operator
import time
from collections.abc import Callable

from tools_app import limits
from tools_app.loop.log import Call
from tools_app.loop.masking import MASK
from tools_app.loop.setup import Identity, Rule
from tools_app.loop.steps import Authorization, CallError, Validation
from tools_app.schema import pointers, strict_json, validation
from tools_app.schema.strict_json import BadJson, Json, JsonObject
from tools_app.schema.validation import Problem

MAX_TOOLS_LISTED = 30

_ORDERINGS: dict[str, Callable[[Json, Json], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def read_arguments(raw: str) -> JsonObject:
    """The arguments exactly as sent. Nothing is repaired: showing the fault is the point."""
    if len(raw) > limits.ARGUMENT_CHARS:
        raise BadJson(f"they are longer than the limit of {limits.ARGUMENT_CHARS:,} characters")
    value = strict_json.loads(raw) if raw.strip() else {}
    if isinstance(value, str) and value.lstrip().startswith("{"):
        raise BadJson("they are encoded twice, as a string that holds JSON")
    if not isinstance(value, dict):
        raise BadJson(f"they are {strict_json.with_article(strict_json.type_of(value))}")
    return value


async def validate(call: Call) -> Validation:
    def refused(code: CallError, message: str) -> Validation:
        return Validation(call=call.id, ok=False, refusal=code, errors=[Problem(message=message)])

    if call.round.response and call.round.response.truncated:
        return refused(
            "truncated_call", "the reply was cut off by the output limit, so this call may be incomplete"
        )
    if not call.tool:
        offered = ", ".join(tool.name for tool in call.round.setup.tools[:MAX_TOOLS_LISTED]) or "none"
        return refused("unknown_tool", f"there is no tool named {call.step.name[:100]!r}; offered: {offered}")
    arguments = call.proposed_arguments
    try:
        if arguments is None:
            arguments = read_arguments(call.step.raw_arguments)
    except BadJson as fault:
        return refused("invalid_json", f"the arguments are not one JSON object: {fault}")

    if call.tool.sensitive and MASK in strict_json.dumps(arguments):
        return refused(
            "invalid_arguments", "the arguments hold a masked value, and the real one is not known here"
        )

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


def authorize(call: Call) -> Authorization:
    """Judge by the session's identity. Whatever the arguments claim about identity is just data."""
    assert call.tool
    identity, roles = call.round.setup.identity, call.tool.roles
    if roles and identity.role not in roles:
        reason = f"{call.tool.name} needs the role {' or '.join(roles)}; this session acts as {identity.role}"
        return Authorization(call=call.id, ok=False, reason=reason)
    for rule in call.tool.rules:
        place = [rule.field] if rule.field in call.arguments else rule.field.split(".")
        if not _allows(rule, pointers.follow(call.arguments, place), identity):
            reason = rule.reason or f"the rule {describe_rule(rule)} is not met"
            return Authorization(call=call.id, ok=False, reason=reason, path=pointers.join(place))
    return Authorization(call=call.id, ok=True, reason=f"as {identity.role}, within policy")


def refusal_of(call: Call) -> tuple[CallError, str]:
    """What to tell the model about a call that a gate stopped."""
    if call.validation and call.validation.refusal:
        return call.validation.refusal, ". ".join(problem.message for problem in call.validation.errors)
    if call.authorization and not call.authorization.ok:
        return "denied", call.authorization.reason
    return "declined", "the user declined this call, and it did not run"


def describe_rule(rule: Rule) -> str:
    operand = "the session's user" if rule.value_from else strict_json.dumps(rule.value)
    return f"{rule.field} {rule.op} {operand}"


def elapsed_ms(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 1)


def _allows(rule: Rule, actual: Json, identity: Identity) -> bool:
    if actual is pointers.ABSENT:
        return False
    wanted = rule.value
    if rule.value_from:
        # A user is named by text, but a tool may take numeric ids.
        actual, wanted = str(actual) if type(actual) is int else actual, identity.user
    if rule.op == "in":
        return any(strict_json.same(actual, option) for option in wanted)
    if rule.op in _ORDERINGS:
        comparable = (str,) if isinstance(wanted, str) else (int, float)
        return type(actual) in comparable and _ORDERINGS[rule.op](actual, wanted)
    return strict_json.same(actual, wanted) == (rule.op == "==")
