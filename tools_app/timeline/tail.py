"""What is shown below the last row: work in progress, and whatever needs a person."""

from dataclasses import dataclass
from functools import cached_property

from tools_app.loop.log import Log
from tools_app.loop.rounds import Call, Round
from tools_app.loop.stages import Status, described, next_stage, status_of
from tools_app.loop.steps import Retry, TurnError, Unfinished


@dataclass(frozen=True)
class Tail:
    log: Log
    is_observed: bool = False

    @cached_property
    def status(self) -> Status:
        return status_of(self.log, self.is_observed)

    @property
    def awaits_model(self) -> bool:
        return self.status == "running" and not self.log.open_calls

    @property
    def needs_more(self) -> bool:
        """Whether there is more to show than the row for a model that is being waited for."""
        return self.can_retry or not (self.awaits_model or self.log.is_between_turns)

    @property
    def is_retrying(self) -> bool:
        last = self.log.steps[-1]
        return isinstance(last, Retry) and last.by == "loop"

    @property
    def running(self) -> list[Call]:
        return [call for call in self.log.open_calls if call.execution and not call.awaits_result]

    @property
    def queued(self) -> list[Call]:
        waiting = [call for call in self.log.open_calls if not call.execution and not call.awaits_person]
        return [] if self.log.is_paused else waiting

    @property
    def paused_before(self) -> str:
        stage = next_stage(self.log) if self.log.is_paused else None
        return described(stage) if stage else ""

    @property
    def request(self) -> Round | None:
        """The round whose request a person is to answer as the model, if there is one."""
        return self.log.rounds[-1] if self.log.awaits_reply else None

    @property
    def abandoned_request(self) -> Round | None:
        """The round that a person was to answer when the application hung up. It may well ask again."""
        last = self.log.steps[-1] if self.log.rounds else None
        has_hung_up = isinstance(last, TurnError) and last.error == "hung_up"
        return self.log.rounds[-1] if has_hung_up and self.log.rounds[-1].is_for_a_person else None

    @property
    def can_retry(self) -> bool:
        return bool(self.log.steps) and isinstance(self.log.steps[-1], TurnError | Unfinished)

    @property
    def is_unfinished(self) -> bool:
        return isinstance(self.log.steps[-1], Unfinished)
