"""Calls that are made twice for no reason."""

import json
import re
from collections.abc import Iterator

from tools_app.findings.failures import has_failed
from tools_app.findings.record import Finding, finding, quoted_call, quoted_result, short_name
from tools_app.findings.tool_names import sounds_like_a_read, sounds_like_a_write, words_in
from tools_app.loop.log import Log
from tools_app.loop.rounds import Call

READ_CHARS = 2000

_NOT_READY = re.compile(
    r"pending|running|in.progress|queued|processing|waiting|not.(?:yet|ready)|started", re.I
)
# Tools that are meant to be called again and again.
_POLLING_WORDS = {"poll", "wait", "sleep", "click", "press", "scroll", "next", "roll", "random"}


def in_calls(calls: list[Call], unmasked: Log) -> Iterator[Finding]:
    seen: dict[str, list[Call]] = {}
    for before, call in zip([None, *calls], calls, strict=False):
        if call.round.request.history and call.position == 0:
            seen.clear()  # The model may no longer have had the earlier calls.
        # Masking makes different arguments look alike, so repeats are told by the real ones.
        real = unmasked.calls[call.id].step
        if call.round.request.unseen and not real.raw_arguments:
            continue  # A trace without content does not say what the arguments were.
        sent = real.raw_arguments if real.arguments is None else real.arguments
        key = json.dumps([real.name, sent], sort_keys=True)
        earlier = seen.get(key, [])
        # To look at something once more, after other work, is no fault.
        is_second_look = len(earlier) == 1 and before and earlier[0].round not in (before.round, call.round)
        if earlier and (
            _writes(call)
            or not (is_second_look or _is_polling(unmasked.calls[earlier[-1].id], unmasked.calls[call.id]))
        ):
            first = earlier[-1]
            told = f"{short_name(call.step.name)} is called again with the same arguments."
            evidence = (quoted_call(first, "The earlier call"), *quoted_result(first, "Its result"))
            # Only its name says that it writes, and the user may have wanted two.
            is_guess = not call.is_write and _writes(call)
            yield finding("repeated_call", call.step, told, *evidence, tool=call.step.name, is_guess=is_guess)
        if _may_have_changed_something(call):
            seen.clear()  # Reading again after a change is sensible.
        if not _is_worth_another_try(call):
            seen[key] = [*seen.get(key, [])[-1:], call]


def _writes(call: Call) -> bool:
    return call.is_write or sounds_like_a_write(call.step.name)


def _is_polling(first: Call, again: Call) -> bool:
    """Whether a repeated read is waiting for something to change."""
    if first.round is again.round or not (first.result and again.result):
        return False
    return (
        first.result.content != again.result.content
        or not first.result.content.strip()
        or bool(_NOT_READY.search(first.result.content[:READ_CHARS]))
        or not _POLLING_WORDS.isdisjoint(words_in(again.step.name))
    )


def _may_have_changed_something(call: Call) -> bool:
    """Whether a call may have written something. For an imported or played-back result, the tool's name must tell.

    A file does not say which tools write.
    """
    if call.result and (call.result.imported or call.result.recorded):
        return not sounds_like_a_read(call.step.name)
    return bool(call.is_write and (call.execution or (call.result and call.result.made_up)))


def _is_worth_another_try(call: Call) -> bool:
    if call.step.injected or not (result := call.result):
        return bool(call.step.injected)
    # In an agent, a person who declines says why, and may then be asked again.
    if result.imported and result.error == "declined":
        return True
    return result.error in ("tool_error", "timeout", "interrupted", "not_recorded") or (
        not result.error and has_failed(result, call.step.name)
    )
