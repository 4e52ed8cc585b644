"""Merges the spans that record one request.

A request can be instrumented twice or more: by a framework, by a wrapper of the SDK, and by the SDK itself.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

from tools_app.formats.runs.matching.clues import Clues
from tools_app.formats.runs.matching.points import ending_hash
from tools_app.formats.runs.traces.spans import Span
from tools_app.loop.exchanges import Exchange, ObservedRun, Preamble

R = TypeVar("R", Preamble, Clues)

# Of like requests that are under way at once, only the latest are compared.
MOST_COMPARED = 200


@dataclass(eq=False)
class TracedRequest:
    span: Span
    run: ObservedRun
    clues: Clues
    # One from each instrumentation that has seen it.
    spans: list[Span] = field(default_factory=list)

    @property
    def exchange(self) -> Exchange:
        return self.run.exchanges[-1]


def distinct(requests: Collection[TracedRequest], around: dict[Span, Span]) -> list[TracedRequest]:
    """The requests, with those that several instrumentations recorded merged into one.

    They must come in the order of their starts. `around` has, for a span, the request's span that holds it.
    """
    inside: defaultdict[Span, list[Span]] = defaultdict(list)
    for span, outer in around.items():
        inside[outer].append(span)
    kept: dict[Span, TracedRequest] = {}
    under_way: defaultdict[Hashable, deque[TracedRequest]] = defaultdict(lambda: deque(maxlen=MOST_COMPARED))
    has_several_scopes = len({request.span.scope for request in requests}) > 1
    for request in requests:
        scopes = [span.scope for span in inside[request.span]]
        if len(set(scopes)) < len(scopes):
            continue  # It is the sum of several requests, or of a client's own retries.
        signs = list(_signs(request)) if has_several_scopes else []
        alike = (each for sign in signs for each in under_way[sign] if _may_be_twins(each, request))
        first = kept.get(around.get(request.span, request.span)) or next(alike, request)
        if first is not request:
            _fill_gaps(first, request)
        first.spans.append(request.span)
        kept[request.span] = first
        for sign in signs:
            under_way[sign].append(first)
    return list(dict.fromkeys(kept.values()))


def _signs(request: TracedRequest) -> Iterator[Hashable]:
    exchange = request.exchange
    if request.clues.response:
        yield request.clues.response
    if not exchange.is_blank:
        yield ending_hash(exchange)
    if exchange.reply and (usage := exchange.reply.usage):
        yield exchange.preamble.model, usage.output_tokens


def _may_be_twins(first: TracedRequest, second: TracedRequest) -> bool:
    """Whether two spans may record the same request.

    One instrumentation never sees a request twice, so two users who ask the same at once stay apart.
    """
    ids = {first.clues.response, second.clues.response} - {""}
    is_seen_alike = any(span.scope == second.span.scope for span in first.spans)
    if is_seen_alike or first.span.ended < second.span.started or len(ids) > 1:
        return False
    is_named = bool(first.clues.response and second.clues.response)
    is_blank = first.exchange.is_blank or second.exchange.is_blank
    return is_named or is_blank or ending_hash(first.exchange) == ending_hash(second.exchange)


def _fill_gaps(first: TracedRequest, second: TracedRequest) -> None:
    """Copies into `first` what only `second` recorded.

    The first stands, since it is the outer one and shares its tree with the tools.
    """
    if (first.exchange.lacks_history and not second.exchange.is_blank) or (
        second.exchange.reply and not first.exchange.reply
    ):
        first.run, second.run = second.run, first.run
    own, other = first.exchange, second.exchange
    own.preamble, first.clues = _filled(own.preamble, other.preamble), _filled(first.clues, second.clues)
    own.first_token_ms = own.first_token_ms or other.first_token_ms
    if own.reply and other.reply:
        own.reply.usage = own.reply.usage or other.reply.usage


def _filled(record: R, other: R) -> R:
    return replace(
        record, **{name: value for name, value in vars(other).items() if not getattr(record, name)}
    )
