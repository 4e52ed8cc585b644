"""The runs in OpenTelemetry spans. A request under a tool's span is a sub-agent's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

from tools_app.formats.runs.exchanges import Exchange, Run
from tools_app.formats.runs.messages import faults_named
from tools_app.formats.runs.threads import Clues, Threads, whole_hash
from tools_app.formats.runs.traces import genai, openinference, requests
from tools_app.formats.runs.traces.readings import ModelReading, ToolReading
from tools_app.formats.runs.traces.spans import Span
from tools_app.formats.runs.traces.tool_spans import ToolSpan, ToolSpans
from tools_app.refusal import Refusal

# Further up than any real trace nests, and a stop for one whose parents form a ring.
DEEPEST_SPAN = 200


class Convention(Protocol):
    def recognises(self, span: Span) -> bool: ...

    def read(self, span: Span) -> ModelReading | ToolReading | None: ...


CONVENTIONS: tuple[Convention, ...] = (openinference, genai)


@dataclass(eq=False)
class _Request:
    span: Span
    run: Run
    clues: Clues

    @property
    def exchange(self) -> Exchange:
        return self.run.exchanges[-1]


def read(spans: Iterable[Span]) -> list[Run]:
    # An exporter sends a batch again when its answer is lost.
    trace = _Trace({(span.trace, span.id): span for span in spans})
    if not trace.requests:
        names = ", ".join(sorted({span.name[:60] for span in trace.spans.values()})[:5]) or "none"
        raise Refusal(
            "No span is a request to a model in the conventions of OpenInference, OpenLLMetry or "
            f"OpenTelemetry GenAI. The spans: {names}."
        )
    return trace.runs()


class _Trace:
    def __init__(self, spans: dict[tuple[str, str], Span]) -> None:
        self.spans = spans
        self.requests: dict[Span, _Request] = {}
        self.tools: dict[Span, ToolReading] = {}
        for span in sorted(spans.values(), key=lambda span: span.started):
            with faults_named(f"The span {span.name[:80]}"):
                reading = next((each.read(span) for each in CONVENTIONS if each.recognises(span)), None)
                if isinstance(reading, ModelReading):
                    self.requests[span] = _Request(span, requests.read(span, reading), reading.clues)
                elif reading:
                    self.tools[span] = reading

    def runs(self) -> list[Run]:
        threads, tool_spans = Threads(), ToolSpans()
        callers: dict[Run, Span | None] = {}
        traces: dict[Exchange, str] = {}
        for request in self._distinct_requests():
            caller = self._tool_above(request.span)
            clues = replace(request.clues, agent=_key(caller), trace=request.span.trace)
            traces[request.exchange] = request.span.trace
            run = threads.add(
                request.run, replace(clues, is_only_new=clues.is_only_new or request.exchange.is_blank)
            )
            run.key = run.key or _key(request.span)
            callers[run] = caller
        for span, reading in self.tools.items():
            if self._outermost(span) is span:
                tool_spans.add(ToolSpan(span, reading), _key(self._tool_above(span)))
        for run, caller in callers.items():
            tool_spans.complete(run, traces, _key(caller))
        self._link(callers, tool_spans, traces)
        return threads.runs

    def _link(
        self, callers: dict[Run, Span | None], tool_spans: ToolSpans, traces: dict[Exchange, str]
    ) -> None:
        """A run that no call began, such as a router's or a guardrail's, goes under the longest of its trace."""
        longest: dict[str, Run] = {}
        for run in sorted(callers, key=lambda run: (callers[run] is not None, -len(run.exchanges))):
            own = [traces[exchange] for exchange in run.exchanges if exchange in traces]
            if (caller := callers[run]) in tool_spans.calls:
                calling, call = tool_spans.calls[caller]
                calling.sub_runs[run.key] = call
            elif own[0] in longest:
                longest[own[0]].sub_runs[run.key] = None
            for trace in own:
                longest.setdefault(trace, run)

    def _distinct_requests(self) -> list[_Request]:
        """Two instrumentations of one request give two spans, one inside the other in the tree or only in time."""
        inner: defaultdict[Span, list[_Request]] = defaultdict(list)
        for request in self.requests.values():
            above = next(
                (each for each in self._above(request.span) if each in self.requests or each in self.tools),
                None,
            )
            if above in self.requests:
                inner[above].append(request)
        # A span around several requests is their sum, or a client's own retries.
        wrappers = {span for span, inside in inner.items() if len(inside) > 1 or inside[0].span in inner}
        twin_of = {inside[0]: self.requests[span] for span, inside in inner.items() if span not in wrappers}
        alone: defaultdict[bytes, list[_Request]] = defaultdict(list)
        for request in self.requests.values():
            if request.span in inner or request in twin_of or request.exchange.is_blank:
                continue
            alike = alone[whole_hash(request.run)]
            alike[:] = [each for each in alike if each.span.ended >= request.span.started]
            if twin := next((each for each in alike if each.span.scope != request.span.scope), None):
                twin_of[request] = twin
                alike.remove(twin)
            else:
                alike.append(request)
        for request, outer in twin_of.items():
            _merge(outer, request)
        return [each for each in self.requests.values() if each not in twin_of and each.span not in wrappers]

    def _above(self, span: Span) -> Iterator[Span]:
        for _ in range(DEEPEST_SPAN):
            if not (parent := self.spans.get((span.trace, span.parent))):
                return
            yield (span := parent)

    def _tool_above(self, span: Span) -> Span | None:
        return next((self._outermost(each) for each in self._above(span) if each in self.tools), None)

    def _outermost(self, tool: Span) -> Span:
        """A tool, too, can be instrumented twice."""
        for above in self._above(tool):
            if above not in self.tools or self.tools[above].name != self.tools[tool].name:
                break
            tool = above
        return tool


def _key(span: Span | None) -> str:
    return f"{span.trace}/{span.id}" if span else ""


def _merge(outer: _Request, inner: _Request) -> None:
    """The outer one stands, since it shares its tree with the tools. The inner one fills its gaps."""
    if outer.exchange.is_blank or (inner.exchange.reply and not outer.exchange.reply):
        outer.run, inner.run = inner.run, outer.run
    own, other = outer.exchange, inner.exchange
    filled = {name: value for name, value in vars(other.preamble).items() if not getattr(own.preamble, name)}
    own.preamble, own.first_token_ms = (
        replace(own.preamble, **filled),
        own.first_token_ms or other.first_token_ms,
    )
    if own.reply and other.reply:
        own.reply.usage = own.reply.usage or other.reply.usage
