"""A turn's spans as bars on one scale."""

from dataclasses import dataclass
from datetime import timedelta

from tools_app.analysis.timing import Party, Span, spans, time_by_party
from tools_app.loop.log import Log
from tools_app.loop.steps import Step

THINNEST_PERCENT = 0.3


@dataclass(frozen=True)
class Bar:
    span: Span
    left_percent: float
    width_percent: float


@dataclass(frozen=True)
class Waterfall:
    message: Step
    total_ms: float
    by_party: dict[Party, float]
    bars: list[Bar]


def waterfalls(log: Log) -> list[Waterfall]:
    return [_waterfall(turn, list(spans(turn, log))) for turn in log.turns()]


def _waterfall(turn: list[Step], found: list[Span]) -> Waterfall:
    start = turn[0].at
    total_ms = max((turn[-1].at - start) / timedelta(milliseconds=1), 0.001)
    bars = []
    for span in sorted(found, key=lambda span: span.start):
        width = min(max(span.ms / total_ms * 100, THINNEST_PERCENT), 100)
        left = (span.start - start) / timedelta(milliseconds=total_ms) * 100
        bars.append(Bar(span, round(min(max(left, 0), 100 - width), 2), round(width, 2)))
    return Waterfall(turn[0], total_ms, time_by_party(found), bars)
