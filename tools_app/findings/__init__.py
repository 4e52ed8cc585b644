"""What went wrong in a session, pinned to the step where it shows, with its evidence, a likely cause and a fix.

A finding is what our rules saw in a log: a problem that it proves, a suspect, or a note that is worth knowing.
"""

from collections.abc import Iterable, Iterator

from tools_app.findings import answers, calls, ignored_errors, misplaced, repeats
from tools_app.findings.given import Given, History, unseen_in
from tools_app.findings.misplaced import is_call_in_prose
from tools_app.findings.record import MAX_LISTED, Finding, finding
from tools_app.loop.log import Log
from tools_app.loop.masking import Mask
from tools_app.loop.rounds import Call
from tools_app.loop.steps import (
    FinalAnswer,
    ModelResponse,
    Request,
    Step,
    StrayResult,
    ToolCall,
    ToolResult,
    TurnError,
    UserMessage,
)

__all__ = ["MAX_LISTED", "RULES_VERSION", "Finding", "findings", "first_of_each_code", "is_call_in_prose"]

# Findings are stored. Raise this with any change to what they say, and they are worked out again.
RULES_VERSION = 6
_NO_MASK = Mask()


def findings(log: Log, mask: Mask = _NO_MASK, history: History = lambda _: []) -> list[Finding]:
    """The findings in a log of whole turns, as it is shown under `mask`, in the order of their steps.

    Each kind of note is given once, where it first applies. `history` gives the steps of earlier turns.
    """
    unmasked, log = log, mask.log(log)
    given = Given(log, mask, history)
    found = sorted(
        (each for turn in log.turns() for each in _in_turn(turn, log, unmasked, given)),
        key=lambda each: each.seq,
    )
    notes = first_of_each_code(each for each in found if each.level == "note")
    return [each for each in found if each.level != "note" or any(each is note for note in notes)]


def first_of_each_code(found: Iterable[Finding]) -> list[Finding]:
    first: dict[str, Finding] = {}
    for each in found:
        first.setdefault(each.code, each)
    return list(first.values())


def _in_turn(turn: list[Step], log: Log, unmasked: Log, given: Given) -> Iterator[Finding]:
    question = turn[0] if isinstance(turn[0], UserMessage) else None
    made: list[Call] = []
    answered = 0
    for step in turn:
        if isinstance(step, UserMessage | ToolResult) and step.pictures:
            told = "Values in answers were not checked from here on, since they may come from a picture."
            yield finding("unchecked_answers", step, told)
        match step:
            case ToolCall():
                made.append(call := log.calls[step.call])
                if text := answers.given_by(call):
                    answer = answers.Answer(step, text, question, call.round, made, given)
                    yield from ignored_errors.in_answer(answer, made[answered:-1])
                    answered = len(made)
            case StrayResult(call_unseen=False, is_update=False):
                yield calls.in_stray_result(step, log)
            case Request() | ModelResponse() if what := unseen_in(step):
                told = f"Values in answers were not checked from here on, since the model also had {what}."
                yield finding("unchecked_answers", step, told)
            case TurnError(error="empty_reply" | "no_call"):
                yield from misplaced.in_missing_answer(log, step)
            case FinalAnswer():
                yield from (found := list(misplaced.in_answer(log, step)))
                text = misplaced.without_reasoning(step.text)
                if text.strip() and all(each.code != "call_in_prose" for each in found):
                    answer = answers.Answer(step, text, question, log.round_of(step.seq), made, given)
                    yield from ignored_errors.in_answer(answer, made[answered:])
                    answered = len(made)
                    yield from answers.in_answer(answer)
        given.add(step)
    yield from calls.in_calls(made, log)
    yield from repeats.in_calls(made, unmasked)
