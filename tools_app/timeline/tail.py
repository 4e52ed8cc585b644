"""What is shown below the last row: work in progress, and whatever needs a person."""

from dataclasses import dataclass

from tools_app.loop.log import Call, Log
from tools_app.loop.stages import Status, status_of
from tools_app.loop.steps import Retry, TurnError


@dataclass(frozen=True)
class Tail:
    log: Log

    @property
    def status(self) -> Status:
        return status_of(self.log)

    @property
    def awaits_model(self) -> bool:
        return not self.log.is_between_turns and not self.log.open_calls

    @property
    def is_retrying(self) -> bool:
        last = self.log.steps[-1]
        return isinstance(last, Retry) and last.by == "loop"

    @property
    def running(self) -> list[Call]:
        return [call for call in self.log.open_calls if call.execution]

    @property
    def queued(self) -> list[Call]:
        return [call for call in self.log.open_calls if not call.execution and not call.awaits_person]

    @property
    def can_retry(self) -> bool:
        return bool(self.log.steps) and isinstance(self.log.steps[-1], TurnError)
