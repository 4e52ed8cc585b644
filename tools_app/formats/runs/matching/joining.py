"""Works out what a request adds to the conversation that it continues, or begins."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq

from tools_app.apis.reading.values import decoded
from tools_app.formats.runs.matching.held import Held, answered_in, messages_in_last
from tools_app.formats.runs.matching.points import hash_of_reply, words_of
from tools_app.formats.runs.matching.sent import EXCHANGES_BACK, Lead, SentRequest
from tools_app.loop.conversation import ProposedCall, Reply, Result, UserInput
from tools_app.loop.exchanges import Exchange
from tools_app.loop.setup import full_name
from tools_app.loop.steps import HistoryChange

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
        kept = _count(sent.exchanges[:-1]) + len(last.given) - len(typed)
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
    since = held[0 if at is None else at + 1 :] if follows or lead.kind == "sent" else held
    later = [words_of(entry) for each in since for entry in each.given]
    count = len(first.given) if lead.kind == "sent" else _overlap(later, first.given, from_start=follows)
    count = max(count, 0 if is_whole else first.retained)
    repeated, first.given = first.given[:count], first.given[count:]
    first.context = _unheld(first.context, since)
    if echo and reply and is_echoed:
        _restore_ids(first, echo, reply)
        repeated += _take_second_results(first, reply) if since else []
    first.was_asked = bool(first.reply and not first.given and not held[-1].reply)
    # After a failure, an application may shorten or replace what it sent.
    is_amended = is_whole and (len(later) > count or len(repeated) > count)
    if (lead.kind in ("part", "past", "name") or is_amended) and not sent.leaves_history_to_server:
        first.context = _unheld((text for each in (*history, first) for text in each.context), held)
        first.is_repeat = (not follows or lead.kind == "past") and not (
            first.is_prompted or sent.is_compacted
        )
        first.messages_kept = _count(history) + len(repeated)
        sent_count = _count(history) + sent.exchanges[lead.new_from].new_messages
        is_same_again = not first.given and len(repeated) == count and sent_count == messages_in_last(held)
        first.history = "" if is_same_again and not first.context else _change(sent, history, repeated, held)
        if first.history == "rewritten":
            first.unseen.append("a history that the application had rewritten")
        if not is_echoed:
            _mark_results_without_calls(first, echo.calls if echo else [])
    elif lead.kind == "sent":
        first.history = ""  # The request that it repeats has said so.
    return _without_prefill(new)


def exchange_before(sent: SentRequest, held: Held) -> int | None:
    """The exchange that gave the last reply in a request's history. Of several alike, earlier replies decide."""
    sought = [each.reply for each in reversed(sent.exchanges[-EXCHANGES_BACK - 1 : -1]) if each.reply]
    places = list(answered_in(held))
    replies = [reply for at in places if (reply := held[at].reply)]
    fits = [
        len(list(takewhile(bool, map(is_same_reply, sought, replies[start : start + len(sought)]))))
        for start in range(len(replies))
    ]
    return places[fits.index(max(fits))] if any(fits) else None


def is_same_reply(echo: Reply, reply: Reply) -> bool:
    """Whether a reply in a history is the one that a model gave. Words beside a call are often not sent back."""
    if not (echo.calls or reply.calls):
        return echo.text.strip() == reply.text.strip()
    return len(echo.calls) == len(reply.calls) and all(map(_is_same_call, echo.calls, reply.calls))


def alike_at_start(first: Sequence[object], second: Sequence[object]) -> int:
    return len(list(takewhile(bool, map(eq, first, second))))


def _is_same_call(echo: ProposedCall, call: ProposedCall) -> bool:
    if call.name not in (echo.name, full_name(echo.namespace, echo.name)):
        return False
    sent_back, written = decoded(echo.arguments) or {}, decoded(call.arguments) or {}
    # A client may fill in defaults. Without an id, that could just as well be another call.
    if echo.id and echo.id == call.id and isinstance(sent_back, dict) and isinstance(written, dict):
        return all(key in sent_back and sent_back[key] == value for key, value in written.items())
    return bool(sent_back == written)


def _count(history: list[Exchange]) -> int:
    return sum(each.new_messages + 1 for each in history)


def _unheld(context: Iterable[str], held: Held) -> list[str]:
    known = {text for each in held for text in each.context}
    return [text for text in context if text not in known]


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


def _change(sent: SentRequest, history: list[Exchange], repeated: Given, held: Held) -> HistoryChange:
    if sent.is_compacted and (sent.last.history or _unheld(_summaries(history), held)):
        return "compacted"
    now, was = Counter([*map(words_of, repeated), *_facts(history, held)]), Counter(_facts(held, held))
    return "rewritten" if now - was else "trimmed" if was - now else ""


def _summaries(history: list[Exchange]) -> Iterator[str]:
    return (text for each in history if each.history == "compacted" for text in each.context)


def _facts(exchanges: Held, held: Held) -> Iterator[object]:
    """Yields something for each message, which is equal where it is the same message as one that is `held`."""
    by_call = {each.calls[0].id: each.reply for each in held if each.calls}
    for exchange in exchanges:
        yield from map(words_of, exchange.given)
        if reply := exchange.reply:
            original = by_call.get(reply.calls[0].id) if reply.calls else None
            yield hash_of_reply(
                original if original and is_same_reply(reply, original) else reply, with_ids=False
            )
