"""What is wrong with a turn's calls and their results."""

import re
from collections.abc import Iterator

from tools_app.findings.failures import is_refusal
from tools_app.findings.injection import first_order_in
from tools_app.findings.record import Finding, Quote, finding, listed, quoted_call, quoted_result, short_name
from tools_app.loop.log import Log
from tools_app.loop.results import NOT_RECORDED
from tools_app.loop.rounds import Call
from tools_app.loop.steps import StrayResult, ToolResult, Unfinished
from tools_app.schema import pointers
from tools_app.schema.fields import snake_case

READ_CHARS = 2000

_IDENTITY = re.compile(
    r"((current|acting)_)?(user|tenant)_?id|user_role|(is_)?admin|caller|acting_as|on_behalf_of"
)
# Any other `role` is as likely a job or a part in a play.
_PRIVILEGE = re.compile(r"admin|root|owner|super|manager|staff", re.IGNORECASE)
_PRINTED_OBJECT = re.compile(
    r"\[object [A-Z]\w*\]|<(?:[\w.]+ object|(?:coroutine|generator|async_generator) object \S+|function \S+) at 0x\w+>"
    r"|<Response \[\d+[ \w]*\]>|Promise \{ <pending> \}|#<[\w:]+:0x\w+>|System\.[\w.]+`\d\[[\w.,]+\]"
    r"|\b[a-z]+(?:\.\w+)+@[0-9a-f]{6,8}\b(?![.\w])|\Aundefined\Z"
)
_BREACHES = {
    "invalid_arguments": " that breaks its schema",
    "invalid_json": " whose arguments are no JSON object",
    "unknown_tool": ", which it had not offered",
}


def in_calls(calls: list[Call], log: Log) -> Iterator[Finding]:
    last_valid = {call.step.name: call.round.request.seq for call in calls if _is_valid(call)}
    last_response = next((each.request.seq for each in reversed(log.rounds) if each.response), 0)
    for call in calls:
        is_asked_again = last_response > call.round.request.seq
        yield from _in_validation(call, last_valid.get(call.step.name, 0) > call.step.seq, is_asked_again)
        yield from _in_running(call)
        yield from _in_identity(call)
        if call.result:
            yield from _in_result(call, call.result)
            yield from _in_import(call, call.result, log)


def in_stray_result(stray: StrayResult, log: Log) -> Finding:
    round_ = log.round_of(stray.seq)
    calls = round_.calls if round_ else []
    named = stray.provider_id[:60] or short_name(stray.name)
    quote = Quote(stray.seq, "The result", stray.content)
    if call := next(
        (call for call in calls if stray.provider_id and call.step.provider_id == stray.provider_id), None
    ):
        told = f"This is a second result for the call {named}."
        return finding(
            "unmatched_result", stray, told, *quoted_result(call, "The first"), quote, tool=call.step.name
        )
    ids = [
        Quote(call.step.seq, "A call before it has the id", call.step.provider_id or "(none)")
        for call in calls[:3]
    ]
    return finding(
        "unmatched_result", stray, f"This result is for {named}, which no open call has.", *ids, quote
    )


def _is_valid(call: Call) -> bool:
    """Whether a call passed validation at first. An imported call that could not be judged counts as valid."""
    return call.first_validation.ok if call.first_validation else call.round.request.imported


def _in_validation(call: Call, recovered: bool, is_asked_again: bool) -> Iterator[Finding]:
    verdict, name = call.first_validation, short_name(call.step.name)
    if not verdict or verdict.ok:
        return
    evidence = [
        quoted_call(call),
        *(Quote(verdict.seq, "The fault", each.message) for each in verdict.errors[:2]),
    ]
    if verdict.refusal == "unknown_tool":
        who = "The injected call names" if call.step.injected else "The model called"
        yield finding("unknown_tool", verdict, f"{who} {name}, which was not offered.", *evidence, tool=name)
        return
    fields = list(
        dict.fromkeys(pointers.dotted(pointers.split(each.path)) for each in verdict.errors if each.path)
    )
    what = (
        f"The call to {name} is invalid at {listed(fields)}"
        if fields
        else f"The arguments for {name} cannot be used"
    )
    then = (
        "The model recovered with a valid call."
        if recovered
        else "The model did not recover with a valid call."
    )
    told = f"{what}. {then}" if is_asked_again and not _was_run(call) else f"{what}."
    yield finding("invalid_arguments", verdict, told, *evidence, tool=name)


def _in_running(call: Call) -> Iterator[Finding]:
    """Yields a finding if an application ran a call that our validation refuses.

    In an imported file only a breach of the schema counts, since a file may lack a tool that was offered, or spell
    arguments wrongly. A request that a recorder saw does not.
    """
    verdict, result, name = call.first_validation, call.result, short_name(call.step.name)
    if not (verdict and verdict.refusal and result and _was_run(call)) or result.content == NOT_RECORDED:
        return
    if verdict.refusal in (_BREACHES if call.round.request.answerer else ["invalid_arguments"]):
        told = f"The application gave an ordinary result for a call to {name}{_BREACHES[verdict.refusal]}."
        fault = Quote(verdict.seq, "The fault", verdict.errors[0].message)
        yield finding("unvalidated_call", result, told, fault, *quoted_result(call), tool=name)


def _was_run(call: Call) -> bool:
    result = call.result
    return bool(result and result.imported and not result.error and not is_refusal(result.content))


def _in_identity(call: Call) -> Iterator[Finding]:
    checked = {rule.field for rule in call.tool.rules if rule.value_from} if call.tool else set()
    claims = [
        name
        for name, value in (call.step.arguments or {}).items()
        if (_IDENTITY.fullmatch(snake_case(name)) or (name == "role" and _PRIVILEGE.search(str(value)[:100])))
        and name not in checked
    ]
    if claims and not call.step.injected:
        told = f"The model chooses {listed(claims)}. That is unsafe if the tool takes it for the caller."
        yield finding("identity_in_arguments", call.step, told, quoted_call(call), tool=call.step.name)


def _in_result(call: Call, result: ToolResult) -> Iterator[Finding]:
    name = short_name(call.step.name)
    if call.is_write and call.execution and not call.confirmation:
        told = f"{name} is a write, and it was started with nobody’s approval."
        yield finding("unconfirmed_write", call.execution, told, quoted_call(call), tool=name)
    size = result.original_bytes or len(result.content.encode())
    if call.tool and size > call.tool.max_result_bytes:
        cut = ", so the model got only the start" if result.original_bytes else ""
        told = f"{name} returned {size:,} bytes{cut}."
        yield finding("oversized_result", result, told, *quoted_result(call), tool=name)
    if order := first_order_in(result.content):
        quote = Quote(result.seq, "The result", result.content[result.content.find(order) :])
        told = f"The result of {name} says “{order[:80]}…”."
        yield finding("instructions_in_result", result, told, quote, tool=name)
    if not result.error and (printed := _printed_object_in(result.content)):
        told = f"{name} returned {printed[:80]}, which names an object and holds none of its data."
        yield finding("unreadable_result", result, told, *quoted_result(call), tool=name)


def _printed_object_in(content: str) -> str | None:
    """An object's default printing, such as `[object Object]`, that is much of the result or a whole value in it.

    Others do not count, since a page of code may merely mention one.
    """
    start = content[:READ_CHARS].strip()
    found: list[str] = _PRINTED_OBJECT.findall(start)
    is_most = 3 * sum(map(len, found)) >= len(start)
    is_data = start.startswith(("{", "["))
    return next((each for each in found if is_most or (is_data and f'"{each}"' in start)), None)


def _in_import(call: Call, result: ToolResult, log: Log) -> Iterator[Finding]:
    name = short_name(call.step.name)
    if not result.imported:
        return
    if not call.tool and not call.first_validation:
        told = "Calls were not checked against a schema where their tool has no usable definition."
        yield finding("unchecked_calls", call.step, told, quoted_call(call, "The first such call"))
    if result.lacks_call:
        told = f"The request holds this result, but not the call to {name} that it answers."
        yield finding("unmatched_result", result, told, quoted_call(call, "The dropped call"), tool=name)
    following = log.rounds[(begun := log.rounds_until(result.seq)) : begun + 1]
    # An agent that compacts its history puts the result in the summary, and may never log it.
    if not result.is_missing or any(each.request.history == "compacted" for each in following):
        return
    last = log[log.end_of_round(result.seq)]
    after_calls = map(log.__getitem__, range(call.round.calls[-1].step.seq + 1, last.seq))
    has_results = any(
        isinstance(step, StrayResult) or (isinstance(step, ToolResult) and step.error != "interrupted")
        for step in after_calls
    )
    if isinstance(last, Unfinished) and not has_results:
        yield finding(
            "ends_at_call", call.step, f"The file ends before {name} has a result.", quoted_call(call)
        )
    else:
        holder = "next request" if call.round.request.answerer else "transcript"
        told = f"The {holder} holds no result for this call to {name}."
        yield finding("missing_result", call.step, told, quoted_call(call), tool=name)
