"""Answers that say what the model was never given."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from tools_app.findings import arithmetic, restating, wording
from tools_app.findings.given import Given
from tools_app.findings.record import Finding, Quote, around, finding, listed, quoted_result, short_name
from tools_app.loop.rounds import Call, Round
from tools_app.loop.setup import OfferedTool
from tools_app.loop.steps import FinalAnswer, ToolCall, UserMessage

# An answer with more values than this in no result has not merely done some sums.
MOST_WORKED_OUT = 100


@dataclass
class Answer:
    """A final answer, with the context that the rules judge it in."""

    step: FinalAnswer | ToolCall
    # Without any reasoning that the server left in it.
    text: str
    question: UserMessage | None
    round: Round | None
    # Those of its turn that came before it.
    calls: list[Call]
    given: Given

    @cached_property
    def tools(self) -> list[OfferedTool]:
        """The tools that the model could have called in place of answering."""
        return self.round.setup.tools if self.round and self.round.request.tool_choice != "none" else []

    def quote(self, text: str) -> Quote:
        return Quote(self.step.seq, "The answer", text)


def given_by(call: Call) -> str:
    """The answer that a call gives, in a framework such as smolagents that ends a turn with one."""
    answer = (call.step.arguments or {}).get("answer") if call.step.name == "final_answer" else None
    return answer if isinstance(answer, str) else ""


def in_answer(answer: Answer) -> Iterator[Finding]:
    if answer.question and wording.is_small_talk(answer.question.text):
        return
    found = [*_ungrounded(answer), *islice(chain(_deed_without_a_call(answer), _from_memory(answer)), 1)]
    if found and not answer.given.is_partly_unseen():
        yield from found


def _ungrounded(answer: Answer) -> Iterator[Finding]:
    given = answer.given
    text = restating.without_code(answer.text)
    doubtful = given.evidence.unsupported(text)
    if not doubtful or not (answer.tools or answer.calls or given.has_results()):
        return
    if len(doubtful) <= MOST_WORKED_OUT:
        rest = restating.without_restated(text, given.latest_texts())
        doubtful = _not_worked_out(doubtful if rest == text else given.evidence.unsupported(rest), answer)
    if doubtful:
        place = re.search(rf"(?<![\w.]){re.escape(doubtful[0])}(?!\w)", answer.text)
        last = answer.calls[-1] if answer.calls else None
        told = f"The answer states {listed(doubtful, '; ')}, found in no result or message."
        evidence = [
            answer.quote(around(place) if place else answer.text),
            *(quoted_result(last, "The last result") if last else ()),
        ]
        yield finding(
            "ungrounded_answer", answer.step, told, *evidence, tool=last.step.name if last else None
        )


def _not_worked_out(doubtful: list[str], answer: Answer) -> list[str]:
    own = answer.text[: wording.LONGEST_READ_CHARS]
    # Its parts may be in the last answer, and a sum that was shown once may be quoted again without them.
    earlier = [text[: wording.LONGEST_READ_CHARS] for text in answer.given.latest_answers()]
    for text in (own, " ".join([*earlier[-1:], own]), *earlier):
        if any(value in text for value in doubtful):
            doubtful = arithmetic.not_derived(doubtful, text)
    return [
        each for each in doubtful if not arithmetic.is_total_of_two(each, own, answer.given.latest_texts())
    ]


def _deed_without_a_call(answer: Answer) -> Iterator[Finding]:
    if not answer.tools or not all(wording.sounds_like_a_read(call.step.name) for call in answer.calls):
        return
    for claim in wording.claims_of_success(answer.text):
        if (tool := _writer_for(claim, answer)) and _is_unfounded(claim, tool.name, answer):
            told = f"The answer reports something done, but {short_name(tool.name)} was never called."
            yield finding("no_tool_used", answer.step, told, answer.quote(claim), tool=tool.name)


def _is_unfounded(claim: str, tool: str, answer: Answer) -> bool:
    if wording.names_deed_of(wording.own_deeds_in(claim), tool):
        return all(map(wording.sounds_like_a_read, answer.given.tools_called()))
    # "It has been cancelled" may be what a read has shown, or what the person said.
    is_echo = answer.question and wording.names_deed_of(answer.question.text, tool)
    return " been " in claim and not is_echo and not answer.given.tools_called()


def _from_memory(answer: Answer) -> Iterator[Finding]:
    question = answer.question
    if answer.calls or not answer.tools or not question or not _calls_for_a_tool(question.text, answer.tools):
        return
    if statement := statement_from_nowhere(answer):
        told = "Tools were offered and none was called, so this may come from memory."
        asked = Quote(question.seq, "The message", question.text)
        yield finding("no_tool_used", answer.step, told, asked, answer.quote(statement))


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
    """The answer's first statement whose words are mostly in nothing that the model was given, or None."""
    for statement in wording.statements(answer.text):
        stems = wording.stems(statement)
        new = [stem for stem in stems if not answer.given.has_word(stem)]
        has_numbers = any(map(str.isdigit, statement))
        if has_numbers and not answer.given.evidence.unsupported(statement) and answer.given.has_results():
            continue
        if 3 * len(new) > 2 * len(stems) or (has_numbers and not stems):
            return statement
    return None
