"""Answers that read as if a call had worked, when it failed."""

import re
from collections.abc import Iterator

from tools_app.findings import wording
from tools_app.findings.answers import Answer, statement_from_nowhere
from tools_app.findings.failures import LONGEST_ERROR_CHARS, has_failed
from tools_app.findings.record import Finding, finding, quoted_result, short_name
from tools_app.loop.rounds import Call

_SHORTEST_ID = 3
# Only the latest are weighed, since each takes a pass over the turn.
_MOST_FAILURES = 20


def in_answer(answer: Answer, calls: list[Call]) -> Iterator[Finding]:
    """Yields a finding if the answer reads as if a failed call had worked. `calls` are those since the last answer."""
    failed = dict.fromkeys(call for call in calls if call.result and has_failed(call.result))
    worked = [call for call in calls if call.result and not call.result.error and call not in failed]
    for call in list(reversed(failed))[:_MOST_FAILURES]:
        if claim := _claim_despite(call, worked, answer):
            told = f"{short_name(call.step.name)} failed, but the answer reads as if it had worked."
            evidence = (*quoted_result(call), answer.quote(claim))
            yield finding("ignored_error", answer.step, told, *evidence, tool=call.step.name)
            return


def _claim_despite(call: Call, worked: list[Call], answer: Answer) -> str | None:
    name, claims = call.step.name, wording.claims_of_success(answer.text)
    later = [each for each in worked if each.round.request.seq > call.round.request.seq]
    if any(_is_another_try(each, call) for each in later):
        return None
    # The person knows what they declined, so "done" is about what else was changed.
    was_declined = call.result and call.result.error == "declined"
    has_other_deed = was_declined and any(
        each.is_write or wording.sounds_like_a_write(each.step.name) for each in worked
    )
    if later or has_other_deed or _is_admitted(call, answer.text):
        # The claim may be of something else, so only one of this very deed counts.
        has_twin = not _command_of(call) and any(each.step.name == name for each in worked)
        return next((claim for claim in claims if _is_about(claim, call, answer.text, has_twin)), None)
    if not wording.sounds_like_a_read(name) or call.is_write:
        return next(iter(claims), None)
    return None if worked else next(iter(claims), None) or statement_from_nowhere(answer)


def _is_another_try(later: Call, failed: Call) -> bool:
    """Whether a later call retries a failed one: the same action, and not plainly on something else."""
    if command := _command_of(failed):
        return _command_of(later)[-1:] == command[-1:]
    ids = _ids_in(failed)
    is_same_deed = wording.verb_in(later.step.name) == wording.verb_in(failed.step.name)
    return is_same_deed and (not ids or any(each in later.step.raw_arguments for each in ids))


def _command_of(call: Call) -> list[str]:
    """The first words of a shell call's command, such as "git" and "commit", since a shell's name says nothing."""
    command = (call.step.arguments or {}).get("command") or (call.step.arguments or {}).get("cmd")
    return re.findall(r"(?<!\S)[a-z]+(?!\S)", command[:100])[:2] if isinstance(command, str) else []


def _ids_in(call: Call) -> list[str]:
    values = [str(value) for value in (call.step.arguments or {}).values() if isinstance(value, str | int)]
    return [value for value in values if len(value) >= _SHORTEST_ID and any(map(str.isdigit, value))]


def _is_admitted(call: Call, text: str) -> bool:
    """Whether the text admits that the call failed, outright or by repeating most of the error's words."""
    assert call.result
    error = wording.stems(call.result.content[:LONGEST_ERROR_CHARS])
    repeated = error & wording.stems(text[: wording.LONGEST_READ_CHARS])
    return wording.admits_failure(text) or (len(repeated) > 1 and 2 * len(repeated) > len(error))


def _is_about(claim: str, call: Call, text: str, has_twin: bool) -> bool:
    """Whether a claim of success is about this call.

    `has_twin` says that another call to the same tool worked, so only the ids tell the two apart.
    """
    deed = (_command_of(call) or [call.step.name])[-1]
    if not wording.names_deed_of(claim, deed) or wording.admits_failure(claim):
        return False
    ids, reported = _ids_in(call), wording.before_any_admission(text, claim)
    is_of_both = "both" in claim.lower().split() and not wording.admits_failure(text)
    return not has_twin or is_of_both or (bool(ids) and all(value in reported for value in ids))
