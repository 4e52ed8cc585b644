"""A turn's spans as bars on one scale."""

from dataclasses import dataclass
from datetime import timedelta

from tools_app.loop.log import Log
from tools_app.loop.steps import Step
from tools_app.timeline.timing import Interval, Party, spans, time_by_party

THINNEST_PERCENT = 0.3


@dataclass(frozen=True)
class Bar:
    span: Interval
    left_percent: float
    width_percent: float


@dataclass(frozen=True)
class Waterfall:
    message: Step
    total_ms: float
    by_party: dict[Party, float]
    bars: list[Bar]


def waterfalls(log: Log, forked_at: int = 0) -> list[Waterfall]:
    """A waterfall for each turn. A forked turn is timed from the fork on, since any time can lie between its parts."""
    own = [(turn[0], [step for step in turn if step.seq > forked_at] or turn) for turn in log.turns()]
    return [_waterfall(message, steps, list(spans(steps, log))) for message, steps in own]


def _waterfall(message: Step, turn: list[Step], found: list[Interval]) -> Waterfall:
    start = min([turn[0].at, *(span.start for span in found)])
    total_ms = max((turn[-1].at - start) / timedelta(milliseconds=1), 0.001)
    bars = []
    for span in sorted(found, key=lambda span: span.start):
        width = min(max(span.ms / total_ms * 100, THINNEST_PERCENT), 100)
        left = (span.start - start) / timedelta(milliseconds=total_ms) * 100
        bars.append(Bar(span, round(min(max(left, 0), 100 - width), 2), round(width, 2)))
    return Waterfall(message, total_ms, time_by_party(found), bars)
