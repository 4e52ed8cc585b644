"""What an application has done to a conversation's history: trimmed it, rewritten it or compacted it."""

from collections import Counter
from collections.abc import Iterable, Iterator

from tools_app.apis.reading.values import decoded
from tools_app.formats.runs.matching.held import Held, messages_in_last
from tools_app.formats.runs.matching.points import hash_of_reply, words_of
from tools_app.formats.runs.matching.sent import EXCHANGES_BACK, SentRequest
from tools_app.loop.conversation import ProposedCall, Reply, Result, UserInput
from tools_app.loop.exchanges import Exchange
from tools_app.loop.setup import full_name


def note(
    first: Exchange,
    sent: SentRequest,
    history: list[Exchange],
    repeated: list[UserInput | Result],
    held: Held,
    is_all_held: bool,
) -> None:
    """Says on a request's `first` new exchange how the `history` before it, and what it has `repeated`, differ."""
    recent = near(sent, held)
    first.context = unheld((text for each in (*history, first) for text in each.context), recent)
    first.messages_kept = messages_in(history) + len(repeated)
    as_many = messages_in(history) + sent.exchanges[len(history)].new_messages == messages_in_last(held)
    summaries = (text for each in history if each.history == "compacted" for text in each.context)
    if is_all_held and as_many and not first.context:
        first.history = ""
    elif first.history == "compacted" or unheld(summaries, recent):
        first.history = "compacted"
    else:
        now = Counter([*map(words_of, repeated), *_facts(history, recent, sent)])
        was = Counter(_facts(recent, recent, sent))
        if now - was and now - Counter(_facts(held, held, sent)):
            first.history = "rewritten"
            first.unseen.append("a history that the application had rewritten")
        else:
            first.history = "trimmed" if was - now or len(recent) < len(held) else ""


def near(sent: SentRequest, held: Held) -> Held:
    """The first and the latest exchanges, which are what a shortened history keeps. The rest need not be read."""
    latest = len(sent.exchanges) + EXCHANGES_BACK
    return held if len(held) <= latest + 1 else [held[0], *held[-latest:]]


def unheld(context: Iterable[str], held: Held) -> list[str]:
    known = {text for each in held for text in each.context}
    return [text for text in context if text not in known]


def messages_in(history: list[Exchange]) -> int:
    return sum(each.new_messages + 1 for each in history)


def is_same_reply(echo: Reply, reply: Reply) -> bool:
    """Whether a reply in a history is the one that a model gave. Words beside a call are often not sent back."""
    if not (echo.calls or reply.calls):
        return echo.text.strip() == reply.text.strip()
    return len(echo.calls) == len(reply.calls) and all(map(_is_same_call, echo.calls, reply.calls))


def _is_same_call(echo: ProposedCall, call: ProposedCall) -> bool:
    if call.name not in (echo.name, full_name(echo.namespace, echo.name)):
        return False
    sent_back, written = decoded(echo.arguments) or {}, decoded(call.arguments) or {}
    # A client may fill in defaults. Without an id, that could just as well be another call.
    if echo.id and echo.id == call.id and isinstance(sent_back, dict) and isinstance(written, dict):
        return all(key in sent_back and sent_back[key] == value for key, value in written.items())
    return bool(sent_back == written)


def _facts(exchanges: Held, held: Held, sent: SentRequest) -> Iterator[object]:
    """Yields something for each message, which is equal where it is the same message as one that is `held`."""
    by_call = {each.calls[0].id: each.reply for each in held if each.calls}
    # A stored first message may have the client's context in it.
    context = "".join(f"{text}\n" for text in sent.exchanges[0].context)
    for exchange in exchanges:
        yield from (words_of(each).removeprefix(context) for each in exchange.given)
        if reply := exchange.reply:
            original = by_call.get(reply.calls[0].id) if reply.calls else None
            yield hash_of_reply(
                original if original and is_same_reply(reply, original) else reply, with_ids=False
            )
