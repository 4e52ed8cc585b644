"""Answers that say what the model was never given."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tools_app.analysis import arithmetic, wording
from tools_app.analysis.findings.given import Given
from tools_app.analysis.findings.record import (
    Finding,
    Quote,
    around,
    finding,
    listed,
    quoted_result,
    short_name,
)
from tools_app.loop.log import Call, Round
from tools_app.loop.setup import OfferedTool
from tools_app.loop.steps import FinalAnswer, UserMessage

# An answer with more values than this in no result has not merely done some sums.
MOST_WORKED_OUT = 100


@dataclass
class Answer:
    step: FinalAnswer
    # Without any reasoning that the server left in it.
    text: str
    question: UserMessage | None
    round: Round | None
    # Those of its turn that came before it.
    calls: list[Call]
    given: Given

    @cached_property
    def tools(self) -> list[OfferedTool]:
        """Those that the model could have called in its place."""
        return self.round.setup.tools if self.round and self.round.request.tool_choice != "none" else []

    def quote(self, text: str) -> Quote:
        return Quote(self.step.seq, "The answer", text)


def in_answer(answer: Answer) -> Iterator[Finding]:
    if answer.question and wording.is_small_talk(answer.question.text):
        return
    found = [*_ungrounded(answer), *(() if answer.calls or not answer.tools else _without_a_tool(answer))]
    if found and not answer.given.is_partly_unseen():
        yield from found


def _ungrounded(answer: Answer) -> Iterator[Finding]:
    given = answer.given
    doubtful = given.evidence.unsupported(answer.text)
    if not doubtful or not (answer.tools or answer.calls or given.has_results()):
        return
    if len(doubtful) <= MOST_WORKED_OUT:
        doubtful = _not_worked_out(doubtful, answer)
    if doubtful:
        place = re.search(rf"(?<![\w.]){re.escape(doubtful[0])}(?!\w)", answer.text)
        last = answer.calls[-1] if answer.calls else None
        told = f"The answer states {listed(doubtful)}, found in no result or message."
        evidence = [
            answer.quote(around(place) if place else answer.text),
            *(quoted_result(last, "The last result") if last else ()),
        ]
        yield finding(
            "ungrounded_answer", answer.step, told, *evidence, tool=last.step.name if last else None
        )


def _not_worked_out(doubtful: list[str], answer: Answer) -> list[str]:
    own = answer.text[: wording.LONGEST_READ_CHARS]
    # A sum that was shown once may be quoted again without its parts.
    for text in (own, *answer.given.latest_answers()):
        if any(value in text for value in doubtful):
            doubtful = arithmetic.not_derived(doubtful, text[: wording.LONGEST_READ_CHARS])
    return [
        each for each in doubtful if not arithmetic.is_total_of_two(each, own, answer.given.latest_texts())
    ]


def _without_a_tool(answer: Answer) -> Iterator[Finding]:
    asked = [Quote(answer.question.seq, "The message", answer.question.text)] if answer.question else []
    for claim in wording.claims_of_success(answer.text):
        if (tool := _writer_for(claim, answer)) and not answer.given.tools_called():
            told = f"The answer reports something done, but {short_name(tool.name)} was never called."
            yield finding("no_tool_used", answer.step, told, *asked, answer.quote(claim), tool=tool.name)
            return
    if answer.question and not _calls_for_a_tool(answer.question.text, answer.tools):
        return
    if statement := statement_from_nowhere(answer):
        told = "Tools were offered and none was called, so this may come from memory."
        yield finding("no_tool_used", answer.step, told, *asked, answer.quote(statement))


def _writer_for(claim: str, answer: Answer) -> OfferedTool | None:
    writers = (
        tool for tool in answer.tools if tool.effect == "write" or wording.sounds_like_a_write(tool.name)
    )
    return next((tool for tool in writers if wording.names_deed_of(claim, tool.name)), None)


def _calls_for_a_tool(message: str, tools: list[OfferedTool]) -> bool:
    topics = wording.stems(" ".join(word for tool in tools for word in wording.words_in_name(tool.name)))
    return wording.asks_for_facts(message) or not topics.isdisjoint(
        wording.stems(message[: wording.LONGEST_READ_CHARS])
    )


def statement_from_nowhere(answer: Answer) -> str | None:
    """One whose words are mostly in nothing that the model was given."""
    for statement in wording.statements(answer.text):
        stems = wording.stems(statement)
        new = [stem for stem in stems if not answer.given.has_word(stem)]
        has_numbers = any(map(str.isdigit, statement))
        if has_numbers and not answer.given.evidence.unsupported(statement) and answer.given.has_results():
            continue
        if 3 * len(new) > 2 * len(stems) or (has_numbers and not stems):
            return statement
    return None
