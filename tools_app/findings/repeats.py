"""Calls that are made twice for no reason."""

import json
import re
from collections.abc import Iterator

from tools_app.findings import wording
from tools_app.findings.failures import has_failed
from tools_app.findings.record import Finding, finding, quoted_call, quoted_result, short_name
from tools_app.loop.log import Log
from tools_app.loop.rounds import Call

READ_CHARS = 2000

_NOT_READY = re.compile(
    r"pending|running|in.progress|queued|processing|waiting|not.(?:yet|ready)|started", re.I
)
# Tools that are meant to be called again and again.
_POLLING_WORDS = {"poll", "wait", "sleep", "click", "press", "scroll", "next", "roll", "random"}


def in_calls(calls: list[Call], unmasked: Log) -> Iterator[Finding]:
    seen: dict[str, Call] = {}
    for call in calls:
        if call.round.request.history and call.position == 0:
            seen.clear()  # The model may no longer have had the earlier calls.
        # Masking makes different arguments look alike, so repeats are told by the real ones.
        real = unmasked.calls[call.id].step
        if call.round.request.unseen and not real.raw_arguments:
            continue  # A trace without content does not say what the arguments were.
        sent = real.raw_arguments if real.arguments is None else real.arguments
        key = json.dumps([real.name, sent], sort_keys=True)
        if (first := seen.get(key)) and not _is_polling(unmasked.calls[first.id], unmasked.calls[call.id]):
            told = f"{short_name(call.step.name)} is called again with the same arguments."
            evidence = (quoted_call(first, "The first call"), *quoted_result(first, "Its result"))
            yield finding("repeated_call", call.step, told, *evidence, tool=call.step.name)
        if _may_have_changed_something(call):
            seen.clear()  # Reading again after a change is sensible.
        if not _is_worth_another_try(call):
            seen[key] = call


def _is_polling(first: Call, again: Call) -> bool:
    """Whether a repeated call is waiting for something to change.

    A write never is: one that is repeated is done twice, whatever it returns.
    """
    if again.is_write or wording.sounds_like_a_write(again.step.name):
        return False
    if first.round is again.round or not (first.result and again.result):
        return False
    return (
        first.result.content != again.result.content
        or bool(_NOT_READY.search(first.result.content[:READ_CHARS]))
        or not _POLLING_WORDS.isdisjoint(wording.words_in_name(again.step.name))
    )


def _may_have_changed_something(call: Call) -> bool:
    """Whether a call may have written something. For an imported or played-back result, the tool's name must tell.

    A file does not say which tools write.
    """
    if call.result and (call.result.imported or call.result.recorded):
        return not wording.sounds_like_a_read(call.step.name)
    return bool(call.is_write and (call.execution or (call.result and call.result.made_up)))


def _is_worth_another_try(call: Call) -> bool:
    if call.step.injected or not (result := call.result):
        return bool(call.step.injected)
    return result.error in ("tool_error", "timeout", "interrupted", "not_recorded") or (
        not result.error and has_failed(result)
    )
