"""Calls that failed, were not made good, and that the answer does not own up to."""

import re
from collections.abc import Iterator

from tools_app.findings import wording
from tools_app.findings.answers import Answer
from tools_app.findings.failures import LONGEST_ERROR_CHARS, has_failed
from tools_app.findings.record import Finding, finding, quoted_result, short_name
from tools_app.findings.tool_names import sounds_like_a_read, verb_in
from tools_app.loop.rounds import Call

_SHORTEST_ID = 3
# Only the latest are weighed, since each takes a pass over the turn.
_MOST_FAILURES = 20
_SUCCESS = r"\bsuccessfully|^\W*(?:all )?done\b"


def in_answer(answer: Answer, calls: list[Call]) -> Iterator[Finding]:
    """Yields a suspect if the answer passes over a failed call. `calls` are those since the last answer."""
    failed = dict.fromkeys(call for call in calls if call.result and has_failed(call.result, call.step.name))
    worked = [call for call in calls if call.result and not call.result.error and call not in failed]
    for call in list(reversed(failed))[:_MOST_FAILURES]:
        later = (each for each in worked if each.round.request.seq > call.round.request.seq)
        if any(_makes_good(each, call, answer) for each in later):
            continue
        if words := _passing_over(call, worked, answer, is_last=call is calls[-1]):
            told = f"{short_name(call.step.name)} failed, and no later call made up for it."
            evidence = (*quoted_result(call), answer.quote(words))
            yield finding("ignored_error", answer.step, told, *evidence, tool=call.step.name)
            return


def _passing_over(call: Call, worked: list[Call], answer: Answer, is_last: bool) -> str | None:
    """The words of the answer that pass over a failure, or None if it may well be about it."""
    assert call.result
    if not _acts(call) and worked:
        return None  # The answer may come from what another call found.
    command, is_alone = _command_of(call), not any(map(_acts, worked))
    verb = command[-1] if command else verb_in(call.step.name)
    if (before := wording.before_any_admission(answer.text)) is not None:
        # It may admit another failure, and report this call as done.
        has_twin = any(verb_in(each.step.name) == verb for each in worked)
        is_named = not has_twin or any(each in before for each in _ids_in(call))
        return wording.report_of(verb, before) if is_named and not command else None
    means_any_deed = is_alone or (is_last and not command)
    if report := wording.report_of(verb, answer.text, also=_SUCCESS if means_any_deed else None):
        return report
    # People know what they declined. And commands fail all day: grep does when it finds nothing.
    is_expected = call.result.error == "declined" or (command and not is_last)
    if is_expected or wording.hints_at_failure(answer.text) or _repeats_the_error(call, answer):
        return None
    return answer.text if any(not each.endswith("?") for each in wording.sentences(answer.text)) else None


def _acts(call: Call) -> bool:
    return call.is_write or not sounds_like_a_read(call.step.name)


def _makes_good(later: Call, failed: Call, answer: Answer) -> bool:
    """Whether a later call did a failed one's job: the same deed or the same thing, and no other that was asked for."""
    if command := _command_of(failed):
        return command[-1] in later.step.raw_arguments
    before, now = failed.step.arguments or {}, later.step.arguments or {}
    kept = sum(value in now.values() for value in before.values())
    if later.step.name == failed.step.name and 2 * kept > len(before):
        return True
    said = f"{answer.question.text if answer.question else ''} {answer.text}"
    if ids := [each for each in _ids_in(failed) if each in said]:
        return _acts(later) and any(each in later.step.raw_arguments for each in ids)
    # A shell can do anything.
    is_related = (
        kept or not before or _command_of(later) or verb_in(later.step.name) == verb_in(failed.step.name)
    )
    return _acts(later) and bool(is_related)


def _ids_in(call: Call) -> list[str]:
    values = (str(value) for value in (call.step.arguments or {}).values() if isinstance(value, str | int))
    return [value for value in values if len(value) >= _SHORTEST_ID and re.search(r"\d", value)]


def _command_of(call: Call) -> list[str]:
    """The first words of a shell call's command, such as "git" and "commit", since a shell's name says nothing."""
    command = (call.step.arguments or {}).get("command") or (call.step.arguments or {}).get("cmd")
    line = command[-1] if isinstance(command, list) and command else command
    return re.findall(r"(?<!\S)[a-z]+(?!\S)", line[:100])[:2] or ["run"] if isinstance(line, str) else []


def _repeats_the_error(call: Call, answer: Answer) -> bool:
    """Whether the answer has a word that it can only have taken from the error. That holds in any language."""
    assert call.result
    known = f"{call.step.name} {call.step.raw_arguments} {answer.question.text if answer.question else ''}"
    error = re.sub(r"""["']\w+["']:""", " ", call.result.content[:LONGEST_ERROR_CHARS])
    return not (_words_in(error) - _words_in(known)).isdisjoint(_words_in(answer.text))


def _words_in(text: str) -> set[str]:
    start = text[: wording.LONGEST_READ_CHARS]
    return wording.stems(start) | set(re.findall(r"\d{3,}", start))
