"""Where a turn's time went."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from tools_app.loop.log import Log
from tools_app.loop.steps import Confirmation, ModelResponse, Retry, Step, ToolResult, TurnError, Validation

Party = Literal["model", "app", "tool", "person"]


@dataclass(frozen=True)
class Interval:
    step: Step
    party: Party
    label: str
    start: datetime
    end: datetime

    @property
    def ms(self) -> float:
        return max((self.end - self.start) / timedelta(milliseconds=1), 0)


def spans(turn: list[Step], log: Log) -> Iterator[Interval]:
    for step in turn:
        call, round_ = log.call_of(step), log.round_of(step.seq)
        match step:
            case ModelResponse(duration_ms=None) if round_ and not round_.is_for_a_person:
                pass  # The file did not time it.
            case ToolResult(imported=True, duration_ms=float()) if call:
                yield Interval(step, "tool", call.step.name, _ending_at(step), step.at)
            case ModelResponse() if round_:
                model = round_.setup.model
                start = _ending_at(step) if step.duration_ms is not None else round_.request.at
                yield Interval(
                    step, "person" if round_.is_for_a_person else "model", model.name, start, step.at
                )
            case TurnError() | Retry() if round_ and step.seq == round_.request.seq + 1:
                yield Interval(
                    step, "model", f"{round_.setup.model.name}, no reply", round_.request.at, step.at
                )
            case Validation() if call and not call.is_external:
                yield Interval(step, "app", f"validate {call.step.name}", _ending_at(step), step.at)
            case Confirmation() if call and call.first_validation:
                yield Interval(step, "person", f"confirm {call.step.name}", call.first_validation.at, step.at)
            case ToolResult() if call and call.tool and call.execution:
                yield Interval(
                    step,
                    "person" if call.tool.is_manual else "tool",
                    call.step.name,
                    call.execution.at,
                    step.at,
                )
        if isinstance(step, Retry) and step.delay_s:
            yield Interval(
                step, "app", "wait to retry", step.at, step.at + timedelta(seconds=min(step.delay_s, 3600))
            )


def time_by_party(found: list[Interval]) -> dict[Party, float]:
    """The milliseconds that each party took. Calls that ran together are counted once."""
    totals: Counter[Party] = Counter()
    reached: dict[Party, datetime] = {}
    for span in sorted(found, key=lambda span: span.start):
        start = max(span.start, reached.get(span.party, span.start))
        reached[span.party] = max(start, span.end)
        totals[span.party] += (reached[span.party] - start) // timedelta(microseconds=1)
    return {party: microseconds / 1000 for party, microseconds in totals.items()}


def _ending_at(step: ModelResponse | Validation | ToolResult) -> datetime:
    return step.at - timedelta(milliseconds=step.duration_ms or 0)
