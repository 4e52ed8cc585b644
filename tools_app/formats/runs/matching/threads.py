"""Groups the requests of a file or of spans into conversations, by signs that are kept in a dict."""

from collections import defaultdict
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace

from tools_app.formats.runs.matching import choosing, joining
from tools_app.formats.runs.matching.clues import Clues, Lead, Sign
from tools_app.formats.runs.matching.sent import SentRequest
from tools_app.loop.exchanges import Exchange, ObservedRun, Preamble

# An agent, a sign, and a trace or "".
_Key = tuple[str, Sign, str]


class Threads:
    def __init__(self, joins_repeats: bool = False) -> None:
        """With `joins_repeats`, a request that adds nothing to a conversation joins it, and does not start a copy."""
        self.runs: list[ObservedRun] = []
        self._joins_repeats = joins_repeats
        # The runs that have each sign, in order, each with the exchange that left it.
        self._holders: defaultdict[_Key, dict[ObservedRun, int]] = defaultdict(dict)
        # The signs that a run's next request takes away.
        self._passing: dict[ObservedRun, list[_Key]] = {}
        self._preambles: dict[Preamble, Preamble] = {}

    def add(self, request: ObservedRun, clues: Clues) -> ObservedRun:
        """Adds a request, with its whole history, to the run that it continues or as a new one. Returns that run."""
        for exchange in request.exchanges:
            # A thousand requests then hold one copy of their tools.
            exchange.preamble = self._preambles.setdefault(exchange.preamble, exchange.preamble)
        own, sent = request.exchanges[-1], SentRequest(request.exchanges, clues)
        signs = sent.signs_when_answered(own.reply) if own.reply else sent.signs_when_sent
        if (
            self._joins_repeats
            and not own.failure
            and (same := self._holders.get((clues.agent, signs[0], "")))
        ):
            return next(iter(same))
        run = self._go_on(request, sent) or self._begin(request, sent)
        if not own.failure:
            for key in self._passing.pop(run, ()):
                self._holders[key].pop(run, None)
        self._passing.setdefault(run, []).extend(self._leave(run, signs, clues))
        self._leave(run, sent.lasting_signs(own.reply) if own.reply and not clues.may_be_whole else [], clues)
        return run

    def _go_on(self, request: ObservedRun, sent: SentRequest) -> ObservedRun | None:
        for lead in sent.leads:
            keys = ((sent.clues.agent, lead.sign, trace) for trace in (sent.clues.trace, ""))
            holders = next(filter(None, map(self._holders.get, keys)), {})
            for run in choosing.candidates(sent, lead, reversed(holders)) if holders else ():
                match choosing.placement(sent, lead, run.exchanges, holders[run], len(holders) == 1):
                    case ("join", _) if _extend(run.exchanges, request.exchanges[-1], sent, lead):
                        run.notes = request.notes | run.notes
                        return run
                    case ("branch", after):
                        shared = list(map(_as_history, run.exchanges[: after + 1]))
                        _extend(shared, request.exchanges[-1], sent, lead)
                        self.runs.append(branch := replace(request, exchanges=shared))
                        return branch
                    case ("beside", _):
                        return self._begin(request, sent, run)
        return None

    def _begin(
        self, request: ObservedRun, sent: SentRequest, caller: ObservedRun | None = None
    ) -> ObservedRun:
        named = self._holders.get((sent.clues.agent, sent.callers_sign or (), ""), {})
        if caller := caller or (next(iter(named)) if len(named) == 1 else None):
            request.key = request.key or f"run {len(self.runs)}"
            found = choosing.call_that_began(sent, caller.exchanges)
            caller.sub_runs[request.key] = caller.exchanges[found[0]].calls[found[1]] if found else None
        if not sent.clues.may_be_whole:
            request.exchanges = _ending_with(request.exchanges[-1], joining.opening(sent, bool(caller)))
        elif sent.clues.previous_response:
            request.exchanges[0].follow_unseen()
        self.runs.append(request)
        return request

    def _leave(self, run: ObservedRun, signs: Iterable[Sign], clues: Clues) -> list[_Key]:
        keys = [(clues.agent, sign, trace) for sign in signs for trace in {clues.trace, ""}]
        for key in keys:
            self._holders[key][run] = len(run.exchanges) - 1
        return keys


def _extend(held: list[Exchange], own: Exchange, sent: SentRequest, lead: Lead) -> bool:
    """Adds what is new in a request to a run's exchanges. False if nothing is."""
    last, new = held[-1], joining.added(sent, lead, held)
    is_open = not (last.reply or last.failure)
    if is_open and len(new) == 1 and not (new[0].given or own.reply or own.failure):
        return False
    first = (new := _ending_with(own, new))[0]
    if is_open:  # A log of requests alone shows each reply in the next one.
        first.given, first.context, first.was_asked = (
            last.given + first.given,
            last.context + first.context,
            False,
        )
        first.preamble = replace(
            last.preamble, api=own.preamble.api, model=last.preamble.model or own.preamble.model
        )
        first.wire = held.pop().wire or first.wire
    elif lead.kind == "echo" and last.reply and sent.last_reply and not last.calls:
        last.reply.calls = sent.last_reply.calls
    if sent.leaves_history_to_server:
        # The server that keeps the history keeps its system messages too, and our own spans name the tools once.
        is_bare = sent.clues.is_only_new and not (own.preamble.tools or own.preamble.system)
        tools = (last if is_bare else own).preamble.tools
        own.preamble = replace(own.preamble, tools=tools, system=own.preamble.system or last.preamble.system)
    held += new
    return True


def _ending_with(own: Exchange, exchanges: list[Exchange]) -> list[Exchange]:
    """The exchanges, with the request's own in place of the last one's copy. Its spans know it by its identity."""
    vars(own).update(vars(exchanges[-1]), reply=own.reply, failure=own.failure)
    return [*exchanges[:-1], own]


def _as_history(exchange: Exchange) -> Exchange:
    """A copy of an exchange for a branch, which has not paid for it."""
    reply = exchange.reply and replace(deepcopy(exchange.reply), usage=None, cost_usd=None)
    return replace(exchange, given=deepcopy(exchange.given), reply=reply, wire=None, is_inferred=True)
