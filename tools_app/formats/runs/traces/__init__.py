"""The runs in OpenTelemetry spans. A request under a tool's span is a sub-agent's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Protocol

from tools_app.formats.runs.matching.sent import TELLING_ID_CHARS
from tools_app.formats.runs.matching.speakers import has_alike_prompt
from tools_app.formats.runs.matching.threads import Threads
from tools_app.formats.runs.messages import faults_named
from tools_app.formats.runs.traces import (
    ai_sdk,
    gemini_cli,
    genai,
    langfuse,
    openinference,
    requests,
    spans,
    twins,
)
from tools_app.formats.runs.traces.readings import ModelReading, ReadSpan, ToolReading
from tools_app.formats.runs.traces.spans import Span
from tools_app.formats.runs.traces.tool_spans import ToolSpan, ToolSpans
from tools_app.formats.text.records import WHOLE_FILE, OnFault, reported
from tools_app.loop.conversation import UserInput
from tools_app.loop.exchanges import Exchange, ObservedRun
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject

# Further up than any real trace nests, and a stop for one whose parents form a ring.
DEEPEST_SPAN = 200
NO_MESSAGE = "[The trace does not hold the message.]"
NO_REQUEST = (
    "No span is a request to a model in the conventions of OpenTelemetry GenAI, OpenInference, OpenLLMetry, "
    "the AI SDK or Langfuse."
)


class Convention(Protocol):
    def recognises(self, span: Span) -> bool: ...

    def read(self, span: Span) -> ModelReading | ToolReading | None: ...


CONVENTIONS: tuple[Convention, ...] = (openinference, ai_sdk, gemini_cli, genai)


def is_trace(data: Json) -> bool:
    return spans.is_otlp(data) or langfuse.is_export(data)


def spans_in(data: JsonObject) -> Iterator[Span]:
    return spans.spans_in(data) if spans.is_otlp(data) else langfuse.spans_in(data)


def read(found: Iterable[Span], on_fault: OnFault) -> list[ObservedRun]:
    # An exporter sends a batch again when its answer is lost.
    distinct = {(span.trace, span.id): span for span in found}.values()
    trace = Trace([read_span(span, on_fault) for span in sorted(distinct, key=lambda span: span.started)])
    if not trace.requests:
        raise Refusal(no_request_in(distinct))
    return trace.runs()


def no_request_in(found: Iterable[Span]) -> str:
    names = ", ".join(sorted({span.name[:60] for span in found})[:5]) or "none"
    return f"{NO_REQUEST} The spans: {names}."


def read_span(span: Span, on_fault: OnFault) -> ReadSpan:
    read = ReadSpan(gemini_cli.in_one_trace(span).bare())
    with reported(WHOLE_FILE, on_fault), faults_named(f"The span {span.name[:80]}"):
        reading = next((each.read(span) for each in CONVENTIONS if each.recognises(span)), None)
        reading = langfuse.completed(reading, span) if langfuse.recognises(span) else reading
        if isinstance(reading, ModelReading) and reading.is_of_run:
            read.failed_run = requests.read(span, reading)
        elif isinstance(reading, ModelReading):
            read.run, read.clues = requests.read(span, reading), reading.clues
        else:
            read.tool = reading
    return read


class Trace:
    """Builds runs from spans that may belong together. `runs` changes their readings, so call it only once."""

    def __init__(self, read_spans: Iterable[ReadSpan]) -> None:
        ordered = sorted(read_spans, key=lambda each: each.span.started)
        self.spans = {(each.span.trace, each.span.id): each.span for each in ordered}
        self.requests = {
            each.span: twins.TracedRequest(each.span, each.run, each.clues) for each in ordered if each.run
        }
        self.tools = {each.span: each.tool for each in ordered if each.tool}
        self._failed_runs = {each.span: each.failed_run for each in ordered if each.failed_run}
        # `runs` fills these in: the spans that saw each exchange's request, and those of each call's tool by id().
        self.request_spans: dict[Exchange, list[Span]] = {}
        self.tool_spans: dict[int, Span] = {}

    def runs(self) -> list[ObservedRun]:
        threads, tool_spans = Threads(), ToolSpans()
        callers: dict[ObservedRun, Span | None] = {}
        traces: dict[Exchange, str] = {}
        self._complete_failures()
        self._name_openings()
        for request in twins.distinct(self.requests.values(), self._requests_around()):
            caller = self._tool_above(request.span)
            clues = replace(request.clues, agent=_key(caller), trace=request.span.trace)
            traces[request.exchange], self.request_spans[request.exchange] = request.span.trace, request.spans
            run = threads.add(
                request.run, replace(clues, is_only_new=clues.is_only_new or request.exchange.lacks_history)
            )
            run.key = run.key or _key(request.span)
            callers[run] = caller
        for span, reading in self.tools.items():
            if self._outermost(span) is span:
                tool_spans.add(ToolSpan(span, reading), _key(self._tool_above(span)))
        for run, caller in callers.items():
            if run.exchanges[0].lacks_history:
                run.exchanges[0].given.append(UserInput(NO_MESSAGE))
            _pair_by_position(run)
            tool_spans.complete(run, traces, _key(caller))
        self._link(callers, tool_spans, traces)
        self.tool_spans = {id(call): span for span, (_, call) in tool_spans.calls.items()}
        return threads.runs

    def _link(
        self, callers: dict[ObservedRun, Span | None], tool_spans: ToolSpans, traces: dict[Exchange, str]
    ) -> None:
        """Records each run as a sub-run of the one whose call began it.

        Another is linked only if its trace has one conversation, and it is plainly an aside to that.
        """
        peers: defaultdict[str, list[ObservedRun]] = defaultdict(list)
        for run, caller in callers.items():
            own = [traces[exchange] for exchange in run.exchanges if exchange in traces]
            for trace in () if caller else dict.fromkeys(own):
                peers[trace].append(run)
        main = {trace: _main_run(runs) for trace, runs in peers.items()}
        for run, caller in callers.items():
            above = main.get(next(traces[exchange] for exchange in run.exchanges if exchange in traces))
            if caller in tool_spans.calls:
                calling, call = tool_spans.calls[caller]
                calling.sub_runs[run.key] = call
            elif above and above is not run:
                above.sub_runs[run.key] = None

    def _complete_failures(self) -> None:
        """Gives a request that failed its messages, where only the span of the run that it ended has them."""
        last = {self.spans.get((span.trace, span.parent)): each for span, each in self.requests.items()}
        for span, run in self._failed_runs.items():
            if (request := last.get(span)) and request.exchange.failure and request.exchange.lacks_history:
                own, whole = request.exchange, run.exchanges[-1]
                if whole.given:
                    whole.started, whole.ended, whole.failure = own.started, own.ended, own.failure
                    preamble = replace(own.preamble, system=own.preamble.system or whole.preamble.system)
                    for exchange in run.exchanges:
                        exchange.preamble = preamble
                    request.run = run

    def _name_openings(self) -> None:
        """Gives a request the conversation's id of the one that answers its calls. A server may make that id late."""
        named = {
            (span.trace, result.id): request.clues.conversation
            for span, request in self.requests.items()
            for result in request.exchange.results
        }
        for span, request in self.requests.items():
            for call in () if request.clues.conversation else request.exchange.calls[:1]:
                if len(call.id) >= TELLING_ID_CHARS:
                    request.clues = replace(request.clues, conversation=named.get((span.trace, call.id), ""))

    def _requests_around(self) -> dict[Span, Span]:
        """Maps each request's span to the request's span that encloses it, if one does.

        A request under a tool's span is another request, whatever lies above that.
        """
        around = {}
        for span in self.requests:
            above = (each for each in self._above(span) if each in self.requests or each in self.tools)
            # A library that forgets to leave a span's context makes it the parent of all that follows.
            if (outer := next(above, None)) in self.requests and span.started <= outer.ended:
                around[span] = outer
        return around

    def _above(self, span: Span) -> Iterator[Span]:
        for _ in range(DEEPEST_SPAN):
            if not (parent := self.spans.get((span.trace, span.parent))):
                return
            yield (span := parent)

    def _tool_above(self, span: Span) -> Span | None:
        return next((self._outermost(each) for each in self._above(span) if each in self.tools), None)

    def _outermost(self, tool: Span) -> Span:
        """The outermost of the nested spans for one run of a tool. A tool, too, can be instrumented twice."""
        for above in self._above(tool):
            if above not in self.tools or self.tools[above].name != self.tools[tool].name:
                break
            tool = above
        return tool


def _main_run(runs: list[ObservedRun]) -> ObservedRun | None:
    """The run to which the others are asides, such as a router's or a guardrail's: without tools, under other prompts.

    None if any may be a conversation in its own right, as in a batch.
    """
    with_tools = [run for run in runs if any(each.preamble.tools or each.calls for each in run.exchanges)]
    main, *others = with_tools or runs
    first = main.exchanges[0]
    is_alike = (has_alike_prompt(first, run.exchanges[0]) for run in runs if run is not main)
    return None if others or (not first.preamble.tools and any(is_alike)) else main


def _key(span: Span | None) -> str:
    return f"{span.trace}/{span.id}" if span else ""


def _pair_by_position(run: ObservedRun) -> None:
    """Gives calls the ids of their results, by position, where the trace has the two under different ids.

    For the Responses API, OpenLLMetry gives a call its item's id (`fc…`), and the result the call's own.
    """
    for exchange, following in pairwise(run.exchanges):
        results = following.results
        is_item = [call.id.startswith("fc") for call in exchange.calls]
        if (
            all(is_item)
            and len(is_item) == len(results)
            and not any(each.id.startswith("fc") for each in results)
        ):
            for call, result in zip(exchange.calls, results, strict=True):
                call.id = result.id
