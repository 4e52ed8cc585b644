"""Finds the conversation that a request continues. Each request repeats the history, so only its end is new."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from tools_app.formats.runs.places import HistoryPoint, hash_of_reply, places_in
from tools_app.loop.exchanges import ObservedRun, Preamble


@dataclass(frozen=True)
class Clues:
    """What a request says about where it belongs, beside its history."""

    # Requests that differ in either of these are never one conversation.
    agent: str = ""
    conversation: str = ""
    # Of conversations that are alike, one with the same trace is preferred.
    trace: str = ""
    response: str = ""
    previous_response: str = ""
    # It holds only what is new, and goes on from the last request of its conversation or else its trace.
    is_only_new: bool = False
    # It may be a whole conversation and no request, so nothing less than its history can join it to another.
    may_be_whole: bool = False


class Threads:
    """Groups requests into conversations, in memory."""

    def __init__(self, joins_repeats: bool = False) -> None:
        """With `joins_repeats`, a request that adds nothing to a conversation joins it, and does not start a copy."""
        self.runs: list[ObservedRun] = []
        self._joins_repeats = joins_repeats
        # The runs by what their next request could say of them. Each dict is a set that keeps its order.
        self._ends: defaultdict[Hashable, dict[ObservedRun, None]] = defaultdict(dict)
        self._signs: dict[ObservedRun, list[Hashable]] = {}
        self._preambles: dict[Preamble, Preamble] = {}

    def add(self, request: ObservedRun, clues: Clues) -> ObservedRun:
        """Adds a request, with its whole history, to the run that it continues or as a new one. Returns that run."""
        for exchange in request.exchanges:
            # A thousand requests then hold one copy of their tools.
            exchange.preamble = self._preambles.setdefault(exchange.preamble, exchange.preamble)
        places, scope = list(places_in(request.exchanges)), (clues.agent, clues.conversation)
        run = request
        for sign, place in self._signs_sought(request, places, clues):
            earlier = next(iter(self._ends.get((scope, sign), ())), None)
            if earlier and self._extend(earlier, request, place, clues.is_only_new):
                run = earlier
                run.notes = request.notes | run.notes
                break
        else:
            self.runs.append(run)
            if clues.previous_response:
                run.exchanges[0].follow_unseen()
        for sign in self._signs.pop(run, ()):
            self._ends[sign].pop(run, None)
        self._signs[run] = [(scope, sign) for sign in _signs_left(request, places[-1], clues)]
        for sign in self._signs[run]:
            self._ends[sign][run] = None
        return run

    def _signs_sought(
        self, request: ObservedRun, places: list[HistoryPoint], clues: Clues
    ) -> Iterator[tuple[Hashable, HistoryPoint | None]]:
        """Yields the signs to find a request's run by, the surest first, each with the point that it matches up to.

        Without a point, only the request's last exchange is new.
        """
        if clues.is_only_new:
            yield ("latest", "" if clues.conversation else clues.trace), None
        for place in reversed(places):
            yield ("history", place.with_ids, clues.trace), place
            yield ("history", place.with_ids), place
        if clues.previous_response:
            yield ("response", clues.previous_response), None
        if clues.may_be_whole:
            return
        *history, last = request.exchanges
        # The application has trimmed or rewritten the history, or the server keeps it.
        if history and (reply := history[-1].reply) and any(call.id for call in reply.calls):
            yield ("reply", hash_of_reply(reply, with_ids=True)), None
        elif history and reply and (clues.conversation or clues.trace):
            yield (
                ("reply", hash_of_reply(reply, with_ids=True), "" if clues.conversation else clues.trace),
                None,
            )
        elif not history:
            yield from ((("call", each.id), None) for each in last.results if each.id)
        for place in reversed(places):
            yield ("words", place.without_ids, clues.trace), place
            yield ("words", place.without_ids), place
        # Results alone must answer something, so one conversation that awaits as many is theirs.
        awaited = ("awaits", len(last.results))
        if not history and len(self._ends.get(((clues.agent, clues.conversation), awaited), ())) == 1:
            yield awaited, None

    def _extend(
        self, run: ObservedRun, request: ObservedRun, place: HistoryPoint | None, is_only_new: bool
    ) -> bool:
        last = run.exchanges[-1]
        if not place:
            new = request.exchanges[-1:]
            own = new[0].preamble
            if is_only_new and not (own.tools or own.system):
                new[0].preamble = replace(own, tools=last.preamble.tools, system=last.preamble.system)
            elif not is_only_new and len(request.exchanges) == 1:
                # The server that keeps the history keeps its system messages too.
                new[0].preamble = replace(own, system=own.system or last.preamble.system)
            if len(request.exchanges) > 1:
                new[0].unseen.append("a history that the application had trimmed or rewritten")
                new[0].history = "changed"
                new[0].messages_kept = sum(len(each.given) + 1 for each in request.exchanges[:-1])
        elif place.is_answered:
            new = request.exchanges[place.exchange + 1 :]
        else:
            new = request.exchanges[place.exchange :]
            if last.failure:
                new[0].given = []  # It is tried again.
            elif new[0].reply or new[0].failure:
                run.exchanges.pop()  # A log of requests alone shows each reply in the next one.
                shown = new[0].preamble
                new[0].preamble = replace(
                    last.preamble, api=shown.api, model=last.preamble.model or shown.model
                )
            else:
                new = []
        run.exchanges += new
        return bool(new) or self._joins_repeats


def _signs_left(request: ObservedRun, end: HistoryPoint, clues: Clues) -> Iterator[Hashable]:
    yield from (("history", end.with_ids), ("history", end.with_ids, clues.trace))
    yield from (("words", end.without_ids), ("words", end.without_ids, clues.trace))
    yield from (("latest", clues.trace), ("latest", ""), ("response", clues.response))
    if reply := request.exchanges[-1].reply:
        facts = hash_of_reply(reply, with_ids=True)
        yield from (("reply", facts), ("reply", facts, clues.trace), ("reply", facts, ""))
        yield from (("call", call.id) for call in reply.calls)
        if reply.calls:
            yield "awaits", len(reply.calls)
