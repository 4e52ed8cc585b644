"""A session's log: an append-only list of steps, read as rounds and turns.

A turn is a user's message and the rounds that follow, up to an answer or an error.
"""

from bisect import bisect_right
from collections.abc import Iterable
from typing import assert_never

from tools_app.loop.pictures import Picture
from tools_app.loop.rounds import Call, Round, Totals
from tools_app.loop.setup import Setup
from tools_app.loop.steps import (
    Authorization,
    CallStep,
    Confirmation,
    Context,
    Ending,
    Execution,
    FinalAnswer,
    ModelResponse,
    Pictured,
    Request,
    Retry,
    Step,
    StrayResult,
    ToolCall,
    ToolResult,
    TurnError,
    Unfinished,
    UserMessage,
    Validation,
)
from tools_app.schema.strict_json import JsonObject

_NO_TOTALS = Totals()


class Log:
    """A session's steps, indexed by round and by call.

    It holds all of them, or a stretch of whole turns or rounds together with the earlier set-ups that they refer to.
    """

    def __init__(
        self, steps: Iterable[Step] = (), setups: dict[int, Setup] | None = None, is_paused: bool = False
    ) -> None:
        # Not a step, so that a session reads the same whether or not it was stepped through.
        self.is_paused = is_paused
        # The steps up to here were copied from a parent or a file.
        self.inherited_seq = 0
        self.steps: list[Step] = []
        self.setups = dict(setups or {})
        self.rounds: list[Round] = []
        self.calls: dict[str, Call] = {}
        self.state: JsonObject = {}
        self.pictures: list[Picture] = []
        self._totalled = 0, _NO_TOTALS
        self._turn_start = 0
        for step in steps:
            self.append(step)

    def __getitem__(self, seq: int) -> Step:
        return self.steps[seq - self.steps[0].seq]

    @property
    def last_seq(self) -> int:
        return self.steps[-1].seq if self.steps else 0

    @property
    def turn(self) -> list[Step]:
        return self.steps[self._turn_start :]

    @property
    def is_between_turns(self) -> bool:
        return not self.steps or isinstance(self.steps[-1], Ending)

    @property
    def awaits_reply(self) -> bool:
        """Whether the last step is a request that a person, playing the model, has yet to answer."""
        return self.awaits_response and self.rounds[-1].is_for_a_person

    @property
    def awaits_response(self) -> bool:
        return bool(self.steps) and isinstance(self.steps[-1], Request)

    @property
    def last_response(self) -> ModelResponse | None:
        return next((each.response for each in reversed(self.rounds) if each.response), None)

    @property
    def open_calls(self) -> list[Call]:
        return [call for call in self.rounds[-1].calls if not call.result] if self.rounds else []

    @property
    def pending(self) -> list[Call]:
        return [call for call in self.open_calls if call.awaits_person]

    @property
    def rounds_used(self) -> int:
        """The number of requests in this turn, counted afresh after a fork or a person's Retry."""
        used = 0
        for step in self.turn:
            if isinstance(step, Retry) and step.by == "person":
                used = 0
            used += isinstance(step, Request) and step.seq > self.inherited_seq
        return used

    def after(self, seq: int) -> list[Step]:
        return self.steps[max(seq + 1 - self.steps[0].seq, 0) :] if self.steps else []

    def round_of(self, seq: int) -> Round | None:
        """The latest round begun at or before a step."""
        return self.rounds[begun - 1] if (begun := self.rounds_until(seq)) else None

    def rounds_until(self, seq: int) -> int:
        """How many rounds have begun at or before a step."""
        return bisect_right(self.rounds, seq, key=lambda round_: round_.request.seq)

    def end_of_reply(self, round_: Round) -> int:
        """The `seq` of an observed round's last step before anything that the application sent next."""
        later = (self[seq] for seq in range(round_.request.seq + 1, self.last_seq + 1))
        sent_next = UserMessage | Context | ToolResult | StrayResult | Retry | Request
        return next((step.seq for step in later if isinstance(step, sent_next)), self.last_seq + 1) - 1

    def setup_before(self, seq: int) -> Setup | None:
        """The set-up of the last request before a step."""
        return self.setups.get(max((each for each in self.setups if each < seq), default=0))

    def call_of(self, step: Step) -> Call | None:
        return self.calls[step.call] if isinstance(step, CallStep) else None

    def turns(self) -> list[list[Step]]:
        turns: list[list[Step]] = []
        for step in self.steps:
            if isinstance(step, UserMessage) or not turns:
                turns.append([])
            turns[-1].append(step)
        return turns

    def turn_until(self, seq: int, is_paused: bool = False) -> "Log":
        """The turn that holds a step, as it stood at that step."""
        end = start = seq - self.steps[0].seq
        while start > 0 and not isinstance(self.steps[start], UserMessage):
            start -= 1
        return Log(self.steps[start : end + 1], self.setups, is_paused)

    def rounds_between(self, first_seq: int, last_seq: int, is_paused: bool = False) -> "Log":
        """A log of the steps from `first_seq` to `last_seq`, extended backwards to make its first round whole."""
        if not self.steps:
            return Log()
        start, end = (min(seq, self.last_seq) - self.steps[0].seq for seq in (first_seq, last_seq))
        start = max(min(start, end), 0)
        while start > 0 and not isinstance(self.steps[start], Request | UserMessage):
            start -= 1
        steps = self.steps[start : end + 1]
        # Only the set-ups that it refers to, since a mask looks through each.
        earlier = max((seq for seq in self.setups if seq < steps[0].seq), default=0)
        wanted = {earlier, *(step.setup_seq for step in steps if isinstance(step, Request))}
        return Log(steps, {seq: self.setups[seq] for seq in sorted(wanted - {0})}, is_paused)

    def end_of_round(self, seq: int) -> int:
        while seq < self.last_seq and not isinstance(self[seq + 1], Request | UserMessage):
            seq += 1
        return seq

    def totals(self) -> Totals:
        # Only the last round can still change, so the others are added up once.
        count, totals = self._totalled
        settled = self.rounds[count:-1]
        count, totals = self._totalled = count + len(settled), totals.plus(settled)
        return totals.plus(self.rounds[count:])

    def append(self, step: Step) -> None:
        match step:
            case UserMessage():
                self._turn_start = len(self.steps)
            case Request():
                if step.setup:
                    self.setups[step.seq] = step.setup
                self.rounds.append(Round(step, self.setups[step.setup_seq]))
            case ModelResponse():
                self.rounds[-1].response = step
            case ToolCall():
                round_ = self.rounds[-1]
                self.calls[step.call] = Call(step, round_, len(round_.calls), round_.setup.tool(step.name))
                round_.calls.append(self.calls[step.call])
            case Validation():
                call = self.calls[step.call]
                call.validation = step
                call.first_validation = call.first_validation or step
            case Authorization():
                call = self.calls[step.call]
                call.authorization = step
                if step.tool and step.ok:
                    # What was approved is no longer what would run.
                    call.revision, call.confirmation = step, None
            case Confirmation():
                call = self.calls[step.call]
                call.confirmation = step
                if step.arguments is not None:
                    call.edit, call.validation, call.authorization = step, None, None
            case Execution():
                self.calls[step.call].execution = step
            case ToolResult():
                self.calls[step.call].result = step
                kept = {key: value for key, value in self.state.items() if key not in step.state_removed}
                self.state = kept | step.state_set
            case Context() | Retry() | StrayResult() | FinalAnswer() | TurnError() | Unfinished():
                pass
            case _:
                assert_never(step)
        if isinstance(step, Pictured):
            self.pictures += step.pictures
        self.steps.append(step)
