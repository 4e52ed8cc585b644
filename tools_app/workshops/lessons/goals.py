"""What a learner must bring about. Goals are judged on what their session and tools really did."""

import zlib
from itertools import combinations
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tools_app.findings.failures import is_refusal
from tools_app.loop.log import Log
from tools_app.loop.rounds import Call
from tools_app.loop.setup import Effect, Identity, ToolSpec
from tools_app.loop.steps import CallError, StrayResult
from tools_app.loop.values import Value
from tools_app.models.progress import GoalState
from tools_app.schema.strict_json import Json, JsonObject, contains, dumps
from tools_app.trials.plans.checks import BaseCheck, RuleCheck, Turn, mentions
from tools_app.workshops.lessons.probes import Probe, ProbeSession, gives, quoted

TURNS_JUDGED = 30


def _as_text(value: Json) -> Json:
    return dumps(value) if isinstance(value, bool | int | float) else value


# YAML reads `options: [1, 2, 3]` as numbers, and `[true, false]` as booleans.
Text = Annotated[str, BeforeValidator(_as_text)]


class CallEndsWith(BaseCheck):
    """A check on the calls to a tool, and on what came of them."""

    label = "A call has this result"
    kind: Literal["result"] = "result"
    tool: str
    arguments: JsonObject = {}
    # None for success.
    error: CallError | None = None
    holds: Text = ""
    gives: JsonObject = {}
    max_bytes: int | None = None
    approved: bool = False
    times: int = 1

    def expected(self) -> str:
        return f"{self.tool} gives {self.error or 'a result'}"

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        return sum(map(self._fits, turn.calls)) >= self.times, turn.calls_made

    def _fits(self, call: Call) -> bool:
        result = call.result
        return bool(
            result
            and not (result.injected or result.edited)
            and (call.step.name, result.error) == (self.tool, self.error)
            and contains(call.step.arguments or {}, self.arguments)
            and mentions(result.content, self.holds)
            and gives(result, self.gives)
            and (
                self.max_bytes is None
                or (result.original_bytes or len(result.content.encode())) <= self.max_bytes
            )
            and (not self.approved or (call.confirmation and call.confirmation.approved))
        )


class Answered(BaseCheck):
    """A check on what the learner's own program sent back for a call.

    Only its words can say whether that is a refusal.
    """

    label = "A program answers a call"
    kind: Literal["answered"] = "answered"
    tool: str
    arguments: JsonObject = {}
    # True for only the calls that keep to the schema.
    valid: bool = False
    refused: bool
    # Text that the result must not hold.
    withholds: Text = ""
    # Values that the result's JSON must have.
    gives: JsonObject = {}

    def expected(self) -> str:
        return f"the program {'refuses' if self.refused else 'runs'} a call to {self.tool}"

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        """Returns whether any such call passes, and why the first does not. That is empty if there was no such call."""
        calls = list(filter(self._is_meant, turn.calls))
        faults = [self._fault(call, turn) for call in calls]
        if not calls or "" in faults:
            return bool(calls), ""
        return False, f"for {quoted(dumps(calls[0].step.arguments))}, {faults[0]}"

    def _is_meant(self, call: Call) -> bool:
        return bool(
            call.step.name == self.tool
            and contains(call.step.arguments or {}, self.arguments)
            and (not self.valid or (call.validation and call.validation.ok))
        )

    def _fault(self, call: Call, turn: Turn) -> str:
        result = call.result
        if not result or result.is_missing or not result.imported:
            return "your program sent no result for the call."
        if result.lacks_call:
            return "your program sent a result without the model's message that holds the call."
        if any(
            isinstance(step, StrayResult) and step.provider_id == call.step.provider_id
            for step in turn.log.turn
        ):
            return "your program sent two results for the call."
        if self.withholds and self.withholds in result.content:
            return f"your program's result gives away {self.withholds}."
        if self.refused == bool(result.error or is_refusal(result.content)):
            wrong = f"your program's result is {quoted(result.content)}, but should have {dumps(self.gives)}."
            return "" if gives(result, self.gives) else wrong
        if self.refused:
            return 'your program\'s result does not read as a refusal, such as {"error": "why"}.'
        return "your program refused a call that it should run."


class CallsOverlap(BaseCheck):
    label = "Two calls run at the same time"
    kind: Literal["together"] = "together"

    def expected(self) -> str:
        return "two calls run at the same time"

    async def observe(self, turn: Turn) -> tuple[bool, str]:
        spans = [
            (call.execution.seq, call.result.seq) for call in turn.calls if call.execution and call.result
        ]
        return any(
            one[0] < other[1] and other[0] < one[1] for one, other in combinations(spans, 2)
        ), turn.calls_made


class ToolTest(Value):
    """A test of a learner's tool: what its schema accepts, its policy, and what calls to it give."""

    name: str
    # Judged by the schema alone.
    accepts: list[JsonObject] = []
    refuses: list[JsonObject] = []
    effect: Effect | None = None
    confirm: bool | None = None
    description_words: int = 0
    # Made in order, in one session.
    probes: list[Probe] = []
    # Whom the probes are made as. A lesson fills in its own.
    identity: Identity = Identity()

    async def fault(self, tools: list[ToolSpec]) -> str:
        tool = next((each for each in tools if each.name == self.name), None)
        if not tool:
            return f"No tool named {self.name} is offered."
        probe_session = ProbeSession(tool)
        for arguments in self.accepts:
            if (
                verdict := (await probe_session.propose(arguments, self.identity)).validation
            ) and not verdict.ok:
                return f"It refuses {dumps(arguments)}: {verdict.errors[0].message}."
        for arguments in self.refuses:
            if (verdict := (await probe_session.propose(arguments, self.identity)).validation) and verdict.ok:
                return f"It lets {dumps(arguments)} through."
        if self.effect not in (None, tool.effect) or self.confirm not in (None, tool.confirm):
            return f"It is a {tool.effect} that {'asks' if tool.confirm else 'does not ask'} before it runs."
        if len(tool.description.split()) < self.description_words:
            return "Its description says too little."
        for probe in self.probes:
            if fault := await probe.fault(probe_session, self.identity):
                return fault
        return ""


class Goal(Value):
    """A turn that passes all the checks, a tool that passes a test, both of these, or a question."""

    text: str
    turn: list[
        Annotated[RuleCheck | CallEndsWith | Answered | CallsOverlap, Field(discriminator="kind")]
    ] = []
    tool: ToolTest | None = None
    options: list[Text] = []
    answer: Text = ""
    why: str = ""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.turn or self.tool) == bool(self.options):
            raise ValueError("a goal has exactly one of `turn`, `tool` and `options`, or `turn` with `tool`")
        if self.options and self.answer not in self.options:
            raise ValueError("`answer` must be one of the options")
        return self

    def made_as(self, identity: Identity) -> Self:
        """Returns the goal with its probes made as this user and role, unless it names others."""
        if not self.tool:
            return self
        tool = self.tool.model_copy(update={"identity": identity.overlaid(self.tool.identity)})
        return self.model_copy(update={"tool": tool})

    @property
    def choices(self) -> list[tuple[str, str]]:
        """Each option after the value that a form sends for it. That names it even once the lesson has been edited."""
        return [(f"{zlib.crc32(dumps([self.text, each]).encode()):08x}", each) for each in self.options]

    def option(self, number: int | None) -> str | None:
        return self.options[number] if number is not None and 0 <= number < len(self.options) else None

    def among(self, states: list[GoalState], number: int) -> GoalState:
        """Finds the goal in an earlier check by its text, since the teacher may have moved it from or to `number`."""
        alike = (state for state in [*states[number : number + 1], *states] if state.text == self.text)
        return next(alike, None) or GoalState(text=self.text)

    def answered(self, answer: str | None, first_answer: str | None) -> GoalState:
        """Returns the state of a question."""
        is_right = answer == self.answer
        remark = self.why if is_right else "" if answer is None else "Not that one."
        return GoalState(
            text=self.text, is_met=is_right, remark=remark, answer=answer, first_answer=first_answer
        )

    async def state(self, turns: list[Turn], tools: list[ToolSpec]) -> GoalState:
        """Returns the state of a goal that is not a question."""
        if self.turn and not await self._is_met_in(turns):
            # Once the learner has tried the tool, its test can say what is still wrong.
            called = {call.step.name for turn in turns for call in turn.calls}
            fault = await self.tool.fault(tools) if self.tool and self.tool.name in called else ""
            return GoalState(text=self.text, remark=fault or await self._fault_of_program(turns[-1:]))
        if not self.tool and (lack := await self._fault_of_program(turns[-1:])):
            return GoalState(
                text=self.text, is_met=True, remark=f"An earlier run met this. In the last, {lack}"
            )
        # A turn shows only what one call met, in the tool as it was then.
        fault = await self.tool.fault(tools) if self.tool else ""
        return GoalState(text=self.text, is_met=not fault, remark=fault or self.why)

    async def _fault_of_program(self, turns: list[Turn]) -> str:
        seen = [
            await check.observe(turn) for turn in turns for check in self.turn if isinstance(check, Answered)
        ]
        return next((fault for is_passed, fault in seen if not is_passed), "")

    async def _is_met_in(self, turns: list[Turn]) -> bool:
        needs_answer = all(check.only_forbids for check in self.turn)
        for turn in turns:
            if needs_answer and turn.answer is None:
                continue
            if all([(await check.observe(turn))[0] for check in self.turn]):
                return True
        return False


def finished_turns(log: Log) -> list[Turn]:
    logs = (Log(steps, log.setups) for steps in log.turns())
    return [Turn(each) for each in logs if each.is_between_turns]
