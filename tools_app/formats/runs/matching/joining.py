"""Works out what a request adds to the conversation that it continues, or begins."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq

from tools_app.formats.runs.matching import changes
from tools_app.formats.runs.matching.changes import is_same_reply
from tools_app.formats.runs.matching.clues import Lead
from tools_app.formats.runs.matching.held import Held, answered_in
from tools_app.formats.runs.matching.points import words_of
from tools_app.formats.runs.matching.sent import EXCHANGES_BACK, SentRequest
from tools_app.loop.conversation import ProposedCall, Reply, Result, UserInput
from tools_app.loop.exchanges import Exchange

Given = list[UserInput | Result]


def opening(sent: SentRequest, has_caller: bool = False) -> list[Exchange]:
    """The exchanges to write when a request starts a conversation: its whole history, and itself.

    What it has taken over from a caller is in that caller's own session, and is not told again.
    """
    last = sent.last
    typed: Given = [each for each in last.given[-1:] if isinstance(each, UserInput)]
    if (sent.clues.is_side or (has_caller and sent.clues.caller)) and (typed or last.context):
        context = [text for each in sent.exchanges for text in each.context]
        task = typed or [UserInput(context.pop(), last.started)]
        kept = changes.messages_in(sent.exchanges[:-1]) + len(last.given) - len(typed)
        unseen = last.unseen + ["its caller’s conversation"] * bool(kept)
        return [replace(last, given=task, context=context, unseen=unseen, messages_kept=kept or None)]
    if sent.clues.previous_response or sent.clues.references:
        sent.exchanges[0].follow_unseen()
        for exchange in sent.exchanges:
            exchange.follows_unseen = True
    return _without_prefill(sent.exchanges)


def added(sent: SentRequest, lead: Lead, held: Held) -> list[Exchange]:
    """The exchanges that a request adds to the conversation that `lead` found.

    The last is the request itself. Any before it are known only from its history.
    """
    # Copies, since the request's signs must still follow from all that it sent.
    new = [replace(each, unseen=list(each.unseen)) for each in sent.exchanges[lead.new_from :]]
    first, history = new[0], sent.exchanges[: lead.new_from]
    echo = history[-1].reply if history else None
    at = exchange_before(sent, held) if lead.kind == "past" else next(answered_in(held), None)
    reply = None if at is None else held[at].reply
    is_echoed = bool(echo and reply and is_same_reply(echo, reply))
    is_whole = lead.kind in ("history", "echo")
    follows = is_echoed or is_whole or sent.leaves_history_to_server
    since = (
        held[0 if at is None else at + 1 :] if follows or lead.kind == "sent" else changes.near(sent, held)
    )
    later = [words_of(entry) for each in since for entry in each.given]
    count = len(first.given) if lead.kind == "sent" else _overlap(later, first.given, from_start=follows)
    count = max(count, 0 if is_whole else first.retained)
    repeated, first.given = first.given[:count], first.given[count:]
    first.context = changes.unheld(first.context, since)
    if echo and reply and is_echoed:
        _restore_ids(first, echo, reply)
        repeated += _take_second_results(first, reply) if since else []
    first.was_asked = bool(first.reply and not first.given and not held[-1].reply)
    # After a failure, an application may shorten or replace what it sent.
    is_amended = is_whole and (len(later) > count or len(repeated) > count)
    if (lead.kind in ("part", "past", "name") or is_amended) and not sent.leaves_history_to_server:
        # Without this, asking again for an answer to the same history would look like leaving one out.
        is_all_held = len(repeated) == count and not first.given
        changes.note(first, sent, history, repeated, held, is_all_held)
        first.is_repeat = (not follows or lead.kind == "past") and not (
            first.is_prompted or sent.is_compacted
        )
        if not is_echoed:
            _mark_results_without_calls(first, echo.calls if echo else [])
    elif lead.kind == "sent":
        first.history = ""  # The request that it repeats has said so.
    return _without_prefill(new)


def exchange_before(sent: SentRequest, held: Held) -> int | None:
    """The exchange that gave the last reply in a request's history. Of several alike, earlier replies decide."""
    sought = [each.reply for each in reversed(sent.exchanges[-EXCHANGES_BACK - 1 : -1]) if each.reply]
    best, found = 0, None
    for at in answered_in(held):
        earlier = (reply for each in range(at, -1, -1) if (reply := held[each].reply))
        if (fit := len(list(takewhile(bool, map(is_same_reply, sought, earlier))))) > best:
            best, found = fit, at
        if best == len(sought):
            break
    return found


def alike_at_start(first: Sequence[object], second: Sequence[object]) -> int:
    return len(list(takewhile(bool, map(eq, first, second))))


def _without_prefill(new: list[Exchange]) -> list[Exchange]:
    """Merges a prefill into its request: words that end the history in the model's role, as the start of its reply."""
    if len(new) < 2 or new[-1].is_prompted or new[-2].calls or new[-2].was_asked:
        return new
    unseen = [*new[-2].unseen, *new[-1].unseen, "the first words of its reply"]
    return [*new[:-2], replace(new[-1], given=new[-2].given, context=new[-2].context, unseen=unseen)]


def _overlap(held: list[str], given: Given, from_start: bool) -> int:
    """How many of the first entries of `given` are held already: at the end or, with `from_start`, at the start."""
    words = list(map(words_of, given))
    counts = range(min(len(held), len(words)), 0, -1)
    at_end = next(
        (count for count in counts if held[-count] == words[0] and held[-count:] == words[:count]), 0
    )
    return max(at_end, alike_at_start(held, words) if from_start else 0)


def _take_second_results(exchange: Exchange, reply: Reply) -> Given:
    """Removes and returns the results for a reply's calls, which an earlier request has answered or passed over."""
    closed = {call.id for call in reply.calls}
    taken: Given = [each for each in exchange.results if each.id in closed and not each.is_update]
    exchange.given = [each for each in exchange.given if each not in taken]
    return taken


def _restore_ids(exchange: Exchange, echo: Reply, reply: Reply) -> None:
    """Gives the exchange's results the model's own call ids back, since a framework may have replaced them."""
    ours = {
        theirs.id: call.id
        for theirs, call in zip(echo.calls, reply.calls, strict=True)
        if theirs.id and call.id
    }
    for result in exchange.results:
        result.id = ours.get(result.id, result.id)


def _mark_results_without_calls(exchange: Exchange, calls: list[ProposedCall]) -> None:
    for result in exchange.results:
        result.lacks_call = not any(call.id == result.id or not (call.id and result.id) for call in calls)
