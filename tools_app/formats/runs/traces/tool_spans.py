"""What tools' own spans add to a run: when each ran, whether it failed, and results that no request carried."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from datetime import datetime
from typing import NamedTuple, get_args

from tools_app.apis.reading.values import decoded, text
from tools_app.formats.runs.traces.readings import ToolReading
from tools_app.formats.runs.traces.spans import Span
from tools_app.loop.conversation import ProposedCall, Result
from tools_app.loop.exchanges import Exchange, ObservedRun
from tools_app.loop.results import NOT_RECORDED
from tools_app.loop.steps import CallError


class ToolSpan(NamedTuple):
    span: Span
    reading: ToolReading


class ToolSpans:
    """Matches tools' spans to the calls of runs. Each span is given to one call at most."""

    def __init__(self) -> None:
        self._free: defaultdict[Hashable, list[ToolSpan]] = defaultdict(list)
        self.calls: dict[Span, tuple[ObservedRun, ProposedCall]] = {}

    def add(self, tool: ToolSpan, agent: str) -> None:
        """Adds a tool's span. Spans must be added in the order of their starts."""
        self._free[tool.span.trace, agent].append(tool)
        if tool.reading.call_id:
            self._free[tool.reading.call_id].append(tool)

    def complete(self, run: ObservedRun, traces: dict[Exchange, str], agent: str) -> None:
        """Fills in a run's results, with their times and failures, from the tools' spans.

        `traces` has the trace of each exchange that has a span of its own.
        """
        if run.exchanges[-1].reply:
            run.exchanges.append(Exchange(run.exchanges[-1].preamble))
        for exchange, following in zip(run.exchanges, run.exchanges[1:], strict=False):
            if exchange.reply and exchange.started and exchange in traces:
                between = (exchange.started, following.started)
                nearby = list(self._between((traces[exchange], agent), *between))
                if exchange.is_blank:
                    exchange.reply.calls = [_call(tool.reading) for tool in nearby]
                self._complete_round(run, exchange, following, nearby)

    def _complete_round(
        self, run: ObservedRun, exchange: Exchange, following: Exchange, nearby: list[ToolSpan]
    ) -> None:
        assert exchange.started
        results = following.results
        # A request that holds its messages shows what the application really sent back, which may be nothing.
        is_only_record = following.lacks_history or not following.started
        for call in exchange.calls:
            result = next(
                (each for each in results if each.id == call.id and each.name in ("", call.name)), None
            )
            by_id = self._between(call.id, exchange.started, following.started)
            if not (tool := next(by_id, None) or self._likeliest(call, result, nearby)):
                if following.lacks_history:
                    following.given.append(Result(call.id, call.name, NOT_RECORDED))
                continue
            self.calls[tool.span] = run, call
            if result:
                results.remove(result)
            elif is_only_record:
                content = tool.reading.result if tool.reading.result is not None else tool.span.error
                result = Result(call.id, call.name, NOT_RECORDED if content is None else content)
                following.given.append(result)
            else:
                continue
            result.started, result.at = tool.span.started, tool.span.ended
            result.is_error |= tool.reading.is_error or tool.span.error is not None
            if (error := tool.span.get("error.type")) in get_args(CallError):
                result.error = error

    def _likeliest(
        self, call: ProposedCall, result: Result | None, nearby: list[ToolSpan]
    ) -> ToolSpan | None:
        """Of the unmatched spans with a call's name, one with its arguments or its result, or else the first."""

        def is_alike(tool: ToolSpan) -> bool:
            has_result = result and decoded(tool.reading.result) == decoded(result.content)
            return bool(has_result) or decoded(tool.reading.arguments) == decoded(call.arguments)

        named = (tool for tool in nearby if tool.reading.name == call.name and tool.span not in self.calls)
        return max(named, key=is_alike, default=None)

    def _between(self, key: Hashable, start: datetime, end: datetime | None) -> Iterator[ToolSpan]:
        listed = self._free.get(key, [])
        for at in range(bisect_left(listed, start, key=lambda tool: tool.span.started), len(listed)):
            if end and listed[at].span.started > end:
                return
            if listed[at].span not in self.calls:
                yield listed[at]


def _call(tool: ToolReading) -> ProposedCall:
    return ProposedCall(tool.call_id, tool.name, text(tool.arguments))
