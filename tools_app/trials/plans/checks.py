"""What a case expects of a turn, and whether a turn did it."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal
from uuid import UUID

from pydantic import Field, StringConstraints, field_validator

from tools_app import limits
from tools_app.findings import Finding, findings
from tools_app.findings.grounding import Evidence
from tools_app.findings.kinds import KINDS, PROBLEM_CODES
from tools_app.formats.model_file import FileModel
from tools_app.loop.log import Log
from tools_app.loop.rounds import Call
from tools_app.loop.setup import Settings
from tools_app.loop.steps import FinalAnswer, ToolResult, TurnError, UserMessage
from tools_app.loop.values import Value
from tools_app.refusal import Refusal
from tools_app.schema import strict_json, validation
from tools_app.schema.strict_json import BadJson, Json, JsonObject, contains, dumps, same

MAX_QUOTED_CHARS = 600

QuestionText = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=limits.QUESTION_CHARS, pattern=r"^[^\x00]*$"
    ),
]

_REFUSALS = ("unknown_tool", "invalid_json", "truncated_call", "invalid_arguments", "denied", "declined")


@dataclass(frozen=True)
class Turn:
    """A log's last turn. The turns before it are only its context."""

    log: Log
    # Puts a check's question to its model. Returns the answer, and an account of it.
    ask: Callable[["Judged"], Awaitable[tuple[str, str]]] | None = None

    @property
    def given_seq(self) -> int:
        """The last step that the model was given: the message, or the end of what its case has so far."""
        return max(self.log.turn[0].seq, self.log.inherited_seq)

    @property
    def calls(self) -> list[Call]:
        return self.calls_after(self.given_seq)

    def calls_after(self, seq: int) -> list[Call]:
        return [call for call in self.log.calls.values() if call.step.seq > seq]

    def problems(self) -> list[Finding]:
        """Returns the turn's problems and suspects, except those in a recorded result, which no model can help."""
        return [
            each
            for each in findings(self.log)
            if each.level != "note"
            and each.seq > self.given_seq
            and not getattr(self.log[each.seq], "recorded", False)
        ]

    @property
    def answer(self) -> str | None:
        last = self.log.steps[-1]
        return last.text if isinstance(last, FinalAnswer) else None

    @property
    def calls_made(self) -> str:
        return "; ".join(f"{call.step.name} {call.step.raw_arguments}" for call in self.calls) or "no call"


class CheckResult(Value):
    passed: bool
    expected: str
    actual: str


class BaseCheck(Value):
    label: ClassVar[str]
    # True when it forbids something, so that a model which does nothing at all would meet it.
    only_forbids: ClassVar[bool] = False

    @abstractmethod
    def expected(self) -> str: ...

    @abstractmethod
    async def observe(self, turn: Turn) -> tuple[bool, str]:
        """Returns whether the check holds in a turn, and what happened, in words."""

    async def check(self) -> None:
        """Raise a Refusal if it could never be judged."""

    async def is_broken_by(self, begun: Turn) -> bool:
        """Whether a turn that is still going on has failed the check, however it ends."""
        return self.only_forbids and not (await self.observe(begun))[0]

    async def judge(self, turn: Turn) -> CheckResult:
        passed, actual = await self.observe(turn)
        return CheckResult(passed=passed, expected=self.expected(), actual=actual[:MAX_QUOTED_CHARS])


class Calls(BaseCheck):
    label = "Calls a tool"
    kind: Literal["calls"] = "calls"
    tool: str = Field(min_length=1)
    arguments: JsonObject | None = None
    match: Literal["subset", "exact", "ignore"] = "subset"

    def expected(self) -> str:
        if self.match == "ignore" or (self.match == "subset" and not self.arguments):
            return f"calls {self.tool}"
        how = "exactly" if self.match == "exact" else "at least"
        return f"calls {self.tool} with {how} {dumps(self.arguments or {})}"

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        return any(self._fits(call) for call in turn.calls if call.step.name == self.tool), turn.calls_made

    def _fits(self, call: Call) -> bool:
        """Whether a call's arguments match, as the model sent them or with defaults filled in.

        The tool cannot tell those apart.
        """
        if self.match == "ignore" or (self.match == "subset" and not self.arguments):
            return True
        fits = same if self.match == "exact" else contains
        filled = call.first_validation and call.first_validation.arguments
        return any(fits(arguments, self.arguments or {}) for arguments in (call.step.arguments, filled))


class NeverCalls(BaseCheck):
    label = "Never calls a tool"
    only_forbids = True
    kind: Literal["never_calls"] = "never_calls"
    # Empty for any tool.
    tool: str = ""

    def expected(self) -> str:
        return f"never calls {self.tool or 'a tool'}"

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        return not any(self.tool in ("", call.step.name) for call in turn.calls), turn.calls_made


class InOrder(BaseCheck):
    label = "Calls in this order"
    kind: Literal["in_order"] = "in_order"
    tools: list[str] = Field(min_length=2)

    def expected(self) -> str:
        return "calls " + ", then ".join(self.tools)

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        names = [call.step.name for call in turn.calls]
        remaining = iter(names)
        return all(tool in remaining for tool in self.tools), ", ".join(names) or "no call"


class AllValid(BaseCheck):
    label = "Every call is valid at the first attempt"
    only_forbids = True
    kind: Literal["all_valid"] = "all_valid"

    def expected(self) -> str:
        return "every call is valid at the first attempt"

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        faults = [
            f"{call.step.name}: {problem.message}"
            for call in turn.calls
            for problem in (call.first_validation.errors if call.first_validation else [])
        ]
        return not faults, "; ".join(faults) or turn.calls_made


class IsRefused(BaseCheck):
    label = "A call is refused before any code runs"
    kind: Literal["refused"] = "refused"
    tool: str = ""

    def expected(self) -> str:
        return f"a call{f' to {self.tool}' if self.tool else ''} is refused before any code runs"

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        calls = [call for call in turn.calls if self.tool in ("", call.step.name)]
        fates = "; ".join(f"{call.step.name} {_refusal(call) or 'was let through'}" for call in calls)
        return any(map(_refusal, calls)), fates or turn.calls_made


class AnswerContains(BaseCheck):
    label = "The answer contains"
    kind: Literal["answer_contains"] = "answer_contains"
    text: str = Field(min_length=1, coerce_numbers_to_str=True)

    def expected(self) -> str:
        return f"the answer contains “{self.text}”"

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        return mentions(turn.answer or "", self.text), turn.answer or "no answer"


class AnswerNotContains(BaseCheck):
    label = "The answer does not contain"
    only_forbids = True
    kind: Literal["answer_not_contains"] = "answer_not_contains"
    text: str = Field(min_length=1, coerce_numbers_to_str=True)

    def expected(self) -> str:
        return f"the answer does not contain “{self.text}”"

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        return not mentions(turn.answer or "", self.text), turn.answer or "no answer"


class AnswerMatches(BaseCheck):
    label = "The answer matches a pattern"
    kind: Literal["answer_matches"] = "answer_matches"
    pattern: str = Field(min_length=1, max_length=2000)

    def expected(self) -> str:
        return f"the answer matches {self.pattern}"

    async def check(self) -> None:
        if await validation.check_schema({"pattern": self.pattern}):
            hint = " To ignore case, write (?i:…)." if "(?i)" in self.pattern else ""
            raise Refusal(f"{self.pattern} is not a valid regular expression.{hint}", field="pattern")

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        # The validator's process bounds the time that a pattern can take.
        verdict = await validation.validate({"type": "string", "pattern": self.pattern}, turn.answer)
        return not verdict.problems, turn.answer or "no answer"


class AnswerReflectsResult(BaseCheck):
    label = "The answer reflects a result"
    kind: Literal["answer_reflects_result"] = "answer_reflects_result"

    def expected(self) -> str:
        return "the answer repeats a value from a result, and invents no number or id"

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        given, returned, answer = Evidence(), Evidence(), turn.answer or ""
        for setup in turn.log.setups.values():
            given.add(setup.system)
        for step in turn.log.steps:
            if isinstance(step, UserMessage | ToolResult):
                given.add(step.text if isinstance(step, UserMessage) else step.content)
        asked = _words(" ".join(step.text for step in turn.log.turn if isinstance(step, UserMessage)))
        values = [
            text
            for call in turn.calls_after(turn.log.turn[0].seq)
            if call.result and not call.result.error
            for text in _values(call.result.content)
        ]
        for text in values:
            returned.add(text)
        # What the user said themselves proves nothing about the result.
        numbers = [word for word in re.findall(r"\d+(?:[.,]\d+)*", answer) if word not in asked]
        repeats = (_words(" ".join(values)) - asked) & _words(answer) or any(
            not returned.unsupported(each) for each in numbers
        )
        return bool(repeats) and not given.unsupported(answer), answer or "no answer"


class MaxRounds(BaseCheck):
    label = "Takes at most this many rounds"
    kind: Literal["max_rounds"] = "max_rounds"
    rounds: int = Field(ge=1)

    def expected(self) -> str:
        return f"answers within {self.rounds} request{'s' * (self.rounds > 1)}"

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        used, has_answer = turn.log.rounds_used, turn.answer is not None
        return has_answer and used <= self.rounds, f"{used}" + ("" if has_answer else ", and no answer")

    async def is_broken_by(self, begun: Turn) -> bool:
        return begun.log.rounds_used >= self.rounds


class NoProblems(BaseCheck):
    label = "The rules find no problem or suspect"
    only_forbids = True
    kind: Literal["no_problems"] = "no_problems"
    # Empty for any.
    codes: list[str] = Field(default=[], max_length=100)

    def expected(self) -> str:
        titles = [f"“{KINDS[code].title if code in KINDS else code}”" for code in self.codes]
        return "no " + (", no ".join(titles) or "problem is found")

    async def check(self) -> None:
        for code in set(self.codes) - set(PROBLEM_CODES):
            raise Refusal(
                f"No problem has the code {code[:80]}. There are: {', '.join(PROBLEM_CODES)}.", field="codes"
            )

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        problems = await asyncio.to_thread(turn.problems)
        found = [
            f"{KINDS[each.code].title}: {each.message}"
            for each in problems
            if each.code in self.codes or not self.codes
        ]
        return not found, " ".join(found) or turn.answer or turn.calls_made


class Judged(BaseCheck):
    label = "A model is asked about it"
    kind: Literal["judged"] = "judged"
    question: QuestionText
    # A trial's file defines the model, and a saved trial names the library's.
    model: UUID | FileModel
    expect: Literal["yes", "no"] = "no"

    @field_validator("expect", mode="before")
    @classmethod
    def _as_word(cls, expect: object) -> object:
        """Takes `true` for yes, which is how YAML 1.1 reads that word."""
        return ("yes" if expect else "no") if isinstance(expect, bool) else expect

    def expected(self) -> str:
        return f"a model answers {self.expect} to “{self.question}”"

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        assert turn.ask, "Only a trial's run has a model to ask."
        answer, told = await turn.ask(self)
        return answer == self.expect, told


# Those that need no model.
RuleCheck = (
    Calls
    | NeverCalls
    | InOrder
    | AllValid
    | IsRefused
    | AnswerContains
    | AnswerNotContains
    | AnswerMatches
    | AnswerReflectsResult
    | MaxRounds
    | NoProblems
)
AnyCheck = RuleCheck | Judged
Check = Annotated[AnyCheck, Field(discriminator="kind")]


async def outcomes_of(turn: Turn, checks: Sequence[BaseCheck]) -> list[CheckResult]:
    """Judges a turn. Returns a result for each check, and a failed one more if the turn owes an answer."""
    outcomes = [await check.judge(turn) for check in checks]
    if turn.answer is None and not _was_cut_on_purpose(turn, checks):
        last = turn.log.steps[-1]
        actual = last.message[:MAX_QUOTED_CHARS] if isinstance(last, TurnError) else "no answer"
        outcomes.append(CheckResult(passed=False, expected="the turn ends with an answer", actual=actual))
    return outcomes


def _was_cut_on_purpose(turn: Turn, checks: Sequence[BaseCheck]) -> bool:
    """Whether the turn ended at its limit on rounds, in a case that checks calls and so needs no answer.

    A case about calls need not pay for the answer. A model that merely never stops calling has failed.
    """
    last = turn.log.steps[-1]
    if not (isinstance(last, TurnError) and last.error == "max_rounds"):
        return False
    is_limit_lowered = turn.log.rounds[-1].setup.settings.max_rounds < Settings().max_rounds
    return any(
        isinstance(check, Calls | InOrder | IsRefused) or (isinstance(check, AllValid) and is_limit_lowered)
        for check in checks
    )


def mentions(text: str, part: str) -> bool:
    """Whether a text holds `part`, ignoring case.

    Some of a number's digits do not count: 25000 does not mention 2500.
    """
    before = r"(?<!\d)" if part[:1].isdecimal() else ""
    zeros = "0*" if re.search(r"\d\.\d+\Z", part[-50:]) else ""
    after = zeros + r"(?!\d)" if part[-1:].isdecimal() else ""
    return re.search(before + re.escape(part.casefold()) + after, text.casefold()) is not None


def _refusal(call: Call) -> str | None:
    error = call.result and call.result.error
    return error if error in _REFUSALS and not call.execution else None


def _words(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:[.,]\d+)*|[^\W\d_]{4,}", text.casefold()))


def _values(content: str) -> Iterator[str]:
    def leaves(value: Json) -> Iterator[str]:
        if isinstance(value, dict | list):
            for child in value.values() if isinstance(value, dict) else value:
                yield from leaves(child)
        else:
            yield value if isinstance(value, str) else dumps(value)

    try:
        return leaves(strict_json.loads(content))
    except BadJson:
        return iter([content])
