"""Answers that read as if a call had worked, when it failed."""

from collections.abc import Iterator

from tools_app.analysis import wording
from tools_app.analysis.failures import LONGEST_ERROR_CHARS, has_failed
from tools_app.analysis.findings.answers import Answer, statement_from_nowhere
from tools_app.analysis.findings.record import Finding, finding, quoted_result, short_name
from tools_app.loop.log import Call

_SHORTEST_ID = 3
# Only the latest are weighed, since each takes a pass over the turn.
_MOST_FAILURES = 20


def in_answer(answer: Answer, calls: list[Call]) -> Iterator[Finding]:
    """`calls`: those since the last answer."""
    failed = dict.fromkeys(call for call in calls if call.result and has_failed(call.result))
    worked = [call for call in calls if call.result and not call.result.error and call not in failed]
    for call in list(reversed(failed))[:_MOST_FAILURES]:
        if claim := _claim_despite(call, worked, answer):
            told = f"{short_name(call.step.name)} failed, but the answer reads as if it had worked."
            evidence = (*quoted_result(call), answer.quote(claim))
            yield finding("ignored_error", answer.step, told, *evidence, tool=call.step.name)
            return


def _claim_despite(call: Call, worked: list[Call], answer: Answer) -> str | None:
    name = call.step.name
    later = {each.step.name for each in worked if each.round.request.seq > call.round.request.seq}
    if wording.verb_in(name) in map(wording.verb_in, later):
        return None  # It was tried again, and worked.
    claims = wording.claims_of_success(answer.text)
    if later or _is_admitted(call, answer.text):
        # The claim may be of something else, so only one of this very deed counts.
        has_twin = any(each.step.name == name for each in worked)
        return next((claim for claim in claims if _is_about(claim, call, answer.text, has_twin)), None)
    if worked and wording.sounds_like_a_read(name) and not call.is_write:
        return None
    return next(iter(claims), None) or (None if worked else statement_from_nowhere(answer))


def _is_admitted(call: Call, text: str) -> bool:
    """In so many words, or by passing on most of the error's own."""
    assert call.result
    error = wording.stems(call.result.content[:LONGEST_ERROR_CHARS])
    repeated = error & wording.stems(text[: wording.LONGEST_READ_CHARS])
    return wording.admits_failure(text) or (len(repeated) > 1 and 2 * len(repeated) > len(error))


def _is_about(claim: str, call: Call, text: str, has_twin: bool) -> bool:
    """`has_twin`: another call to the same tool worked, so only the ids tell the two apart."""
    if not wording.names_deed_of(claim, call.step.name) or wording.admits_failure(claim):
        return False
    values = [str(value) for value in (call.step.arguments or {}).values() if isinstance(value, str | int)]
    ids = [value for value in values if len(value) >= _SHORTEST_ID and any(map(str.isdigit, value))]
    reported = wording.before_any_admission(text, claim)
    return not has_twin or (bool(ids) and all(value in reported for value in ids))
