"""Answers that say what the model was never given."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from tools_app.findings import arithmetic, restating, wording
from tools_app.findings.given import Given
from tools_app.findings.record import Finding, Quote, around, finding, listed, quoted_result, short_name
from tools_app.findings.tool_names import sounds_like_a_read, verb_in, words_in
from tools_app.loop.rounds import Call, Round
from tools_app.loop.setup import OfferedTool
from tools_app.loop.steps import FinalAnswer, ToolCall, UserMessage

# An answer with more values than this in no result is making its own, as in a table or a program.
MOST_WORKED_OUT = 100
# A longer answer explains and advises, with figures of the model's own. Many such are no slips in quoting.
SHORT_ANSWER_CHARS = 500
MOST_SLIPS = 3

_OWN_DEED = r"\b(?:I|[Ww]e)(?: have|'ve)?(?: now| just| \w+ly)? (?:\w+ed|sent|paid|set)\b"
_REPORT = re.compile(rf"{_OWN_DEED}| been | is now ")
_CODE = re.compile(r"[A-Z]{1,6}-?\d{3}[A-Z\d-]*|\d{6,}|[A-Z]{6,12}")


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
    found = [*_ungrounded(answer), *islice(chain(_deed_without_a_call(answer), _from_memory(answer)), 1)]
    if found and not answer.given.is_partly_unseen():
        yield from found


def _ungrounded(answer: Answer) -> Iterator[Finding]:
    given = answer.given
    text = restating.claims_in(answer.text)
    doubtful = given.evidence.unsupported(text)
    if (
        not doubtful
        or len(doubtful) > MOST_WORKED_OUT
        or not (answer.tools or answer.calls or given.has_results())
    ):
        return
    rest = restating.without_restated(text, given.latest_texts())
    doubtful = _not_worked_out(doubtful if rest == text else given.evidence.unsupported(rest), answer)
    if len(answer.text) > SHORT_ANSWER_CHARS:
        is_essay = len(doubtful) > MOST_SLIPS
        doubtful = [each for each in doubtful if not is_essay and _looks_quoted(each, answer)]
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
    results = [call.result.content for call in answer.calls if call.result]
    return [each for each in doubtful if not arithmetic.is_sum(each, results, answer.given.latest_texts())]


def _looks_quoted(value: str, answer: Answer) -> bool:
    """Whether a value is a price, or a code in capitals and digits: what a model quotes, and does not know itself."""
    is_price = value[-1].isdigit() and re.search(
        rf"[$€£¥₹]\s?{re.escape(value)}(?![\w-]| [mbt]r?illion)", answer.text
    )
    return bool((is_price and "-" not in value) or _CODE.fullmatch(value))


def _deed_without_a_call(answer: Answer) -> Iterator[Finding]:
    if not answer.tools or not all(sounds_like_a_read(call.step.name) for call in answer.calls):
        return
    reports = "\n".join(filter(_REPORT.search, wording.sentences(answer.text)))
    for tool in answer.tools if reports else ():
        verb = verb_in(tool.name)
        report = None if sounds_like_a_read(tool.name) else wording.report_of(verb, reports)
        if report and _is_unfounded(report, verb, answer):
            told = f"The answer reports something done, but {short_name(tool.name)} was never called."
            yield finding("no_tool_used", answer.step, told, answer.quote(report), tool=tool.name)


def _is_unfounded(report: str, verb: str, answer: Answer) -> bool:
    called = answer.given.tools_called()
    if re.search(_OWN_DEED, report):
        return all(map(sounds_like_a_read, called))
    # "It has been cancelled" may be what a read has shown, or what the person said.
    return not called and not (answer.question and wording.report_of(verb, answer.question.text))


def _from_memory(answer: Answer) -> Iterator[Finding]:
    question = answer.question
    if answer.calls or not answer.tools or not question:
        return
    is_for_a_tool = wording.asks_for_facts(question.text, _topics_of(answer.tools))
    if is_for_a_tool and (statement := _statement_from_nowhere(answer)):
        told = "The message asks what a tool could tell, and none was called."
        asked = Quote(question.seq, "The message", question.text)
        yield finding("no_tool_used", answer.step, told, asked, answer.quote(statement))


def _topics_of(tools: list[OfferedTool]) -> str:
    return " ".join(
        f"{' '.join(words_in(tool.name))} {tool.description[:200].partition('.')[0]}" for tool in tools
    )


def _statement_from_nowhere(answer: Answer) -> str | None:
    """The answer's first statement, if its words are mostly in nothing that the model was given."""
    for statement in wording.statements(answer.text)[:1]:
        stems = wording.stems(statement)
        new = [stem for stem in stems if not answer.given.has_word(stem)]
        has_numbers = any(map(str.isdigit, statement))
        if has_numbers and not answer.given.evidence.unsupported(statement) and answer.given.has_results():
            continue
        if 3 * len(new) > 2 * len(stems) or (has_numbers and not stems):
            return statement
    return None
