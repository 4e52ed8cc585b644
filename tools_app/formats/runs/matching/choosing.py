"""Whether a request goes on in a conversation that one of its leads has found. When in doubt, it does not."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import islice
from typing import Literal, NamedTuple, TypeVar

from tools_app import limits
from tools_app.formats.runs.matching import joining, speakers
from tools_app.formats.runs.matching.changes import is_same_reply
from tools_app.formats.runs.matching.clues import Lead
from tools_app.formats.runs.matching.held import Held, answered_in, tool_names
from tools_app.formats.runs.matching.points import words_of
from tools_app.formats.runs.matching.sent import EXCHANGES_BACK, SentRequest, tasks_in
from tools_app.loop.conversation import UserInput
from tools_app.loop.exchanges import Exchange
from tools_app.loop.ports import QUEUED

T = TypeVar("T")

MOST_CANDIDATES = 50
# A first request that is sent again later than this after it failed is a new run of the program.
LONGEST_RETRY = timedelta(seconds=limits.RETRY_WAIT_SECONDS)
# Two users can well have had a shorter conversation word for word, such as a greeting and its usual answer.
TELLING_HISTORY_CHARS = 50


class Placement(NamedTuple):
    """Where a request goes: on in a conversation, into a branch of it, or into one of its own beside it."""

    kind: Literal["join", "branch", "beside"]
    # For a branch: the position of the last exchange that it shares.
    after: int = 0


JOIN = Placement("join")


def candidates(sent: SentRequest, lead: Lead, holders: Iterable[T]) -> list[T]:
    """Those of the conversations with a lead's sign that are worth a look, given the latest first."""
    found = list(islice(holders, MOST_CANDIDATES))
    # Those with the same whole history differ at most in who speaks. Among others, a guess could mix two people up.
    is_whole = lead.kind == "history" and lead.new_from == len(sent.exchanges) - 1
    return found if lead.is_sure or is_whole or len(found) == 1 else []


def placement(sent: SentRequest, lead: Lead, held: Held, at: int, is_alone: bool) -> Placement | None:
    """Where a request goes, given a conversation with a lead's sign. None if that is not its conversation.

    `at` is the exchange that left the sign, and `is_alone` says that no other conversation has it.
    """
    if not (lead.is_own or _is_same_user(sent, lead, held, is_alone)):
        return None
    if sent.clues.is_side and lead.kind != "sent":
        return Placement("beside")
    match lead.kind:
        case "response" if at != next(answered_in(held), None):
            return None if sent.clues.conversation else Placement("branch", at)
        case "name" if _is_aside(sent, held):
            return Placement("beside")
        case "past":
            return _after_rewind(sent, held)
        case "sent" if not _is_retry(sent, held[-1]):
            return None
        case "echo" if not _is_echo(sent, held[-1]):
            return None
    return JOIN


def call_that_began(sent: SentRequest, caller: Held) -> tuple[int, int] | None:
    """The positions of the exchange and the call whose arguments hold a sub-agent's task, if one's do."""
    task = "\n".join([*map(words_of, sent.last.given[-1:]), *sent.last.context[-1:]])
    found = [
        (len(value), at, position)
        for at in islice(answered_in(caller), EXCHANGES_BACK)
        for position, call in enumerate(caller[at].calls)
        for value in tasks_in(call)
        if value in task
    ]
    return max(found)[1:] if found else None


def _is_same_user(sent: SentRequest, lead: Lead, held: Held, is_alone: bool) -> bool:
    """Whether a conversation that has only words in common with a request is the same user's.

    Under another prompt, it must be the only one with those words, and they must be telling.
    """
    users = {speakers.user_of(sent.last), speakers.user_of(held[-1])}
    recent = held[-EXCHANGES_BACK:]
    if len(users - {""}) > 1:
        return False
    if any(speakers.is_same(each, sent.exchanges) for each in recent):
        return True
    return is_alone and (_is_telling(sent, lead) or speakers.is_alike(held[-1], sent.exchanges))


def _is_telling(sent: SentRequest, lead: Lead) -> bool:
    """Whether what a lead has matched is too particular for two users to have in common."""
    matched = sent.exchanges[: lead.new_from][-EXCHANGES_BACK:]
    is_whole = lead.kind in ("history", "sent", "echo")
    texts = {words_of(entry) for each in matched for entry in each.given} if is_whole else set()
    for reply in (each.reply for each in matched[0 if is_whole else -1 :] if each.reply):
        texts |= {reply.text, *(call.name + call.arguments for call in reply.calls)}
    return sum(map(len, texts)) >= TELLING_HISTORY_CHARS


def _is_retry(sent: SentRequest, failed: Exchange) -> bool:
    """Whether a request is a retry, given that a conversation's last request was the same and got no reply.

    For a first request, that conversation could be anyone's.
    """
    if failed.failure and failed.failure.code == QUEUED and sent.is_opening:
        return False
    if not sent.is_opening or sent.clues.conversation or sent.clues.retries:
        return True
    is_late = sent.last.started and failed.ended and sent.last.started - failed.ended > LONGEST_RETRY
    return sent.clues.retries is None and not is_late


def _is_echo(sent: SentRequest, last: Exchange) -> bool:
    """Whether the last reply in a request's history is a conversation's last, as far as either of them is complete."""
    echo, reply = sent.last_reply, last.reply
    if not (echo and reply):
        return False
    if not (echo.calls or echo.text):  # The application sends its results without the reply.
        return bool(reply.calls) and not sent.last.results[0].id
    if sent.clues.trace and not reply.calls:  # The reply's own span has left its calls out.
        return echo.text.strip() == reply.text.strip()
    return is_same_reply(echo, reply)


def _after_rewind(sent: SentRequest, held: Held) -> Placement | None:
    """Where a request goes that goes back to an earlier point of a conversation.

    That is the conversation itself, or a branch if this may be someone else who starts from the same history.
    """
    if (at := joining.exchange_before(sent, held)) is None:
        return None
    # It may skip an answer to the same results, or other agents' requests, such as for a title or a summary.
    asks_again = held[at].calls and not any(isinstance(each, UserInput) for each in sent.last.given)
    only_skips = asks_again or not any(_is_same_agent(sent, each) for each in held[at + 1 :])
    if not held[-1].calls and (sent.clues.conversation or only_skips):
        return JOIN
    return None if sent.clues.conversation else Placement("branch", at)


def _is_aside(sent: SentRequest, held: Held) -> bool:
    """Whether a request is another agent's while a call is open, as when a tool asks or a title is wanted."""
    if not held[-1].calls or sent.last.results or sent.leaves_history_to_server or sent.is_compacted:
        return False
    # After a handoff, the next agent gets the same words, and has tools.
    said = (words_of(entry) for each in held for entry in each.given)
    is_handed_over = sent.last.preamble.tools and not set(map(words_of, sent.last.given)).isdisjoint(said)
    return not is_handed_over and not _is_same_agent(sent, held[-1])


def _is_same_agent(sent: SentRequest, exchange: Exchange) -> bool:
    # An agent may gain tools as it goes, and a log lacks those whose definitions were refused.
    then, now = tool_names(exchange.preamble.tools), tool_names(sent.last.preamble.tools)
    return then <= now and bool(then) == bool(now) and speakers.has_alike_prompt(exchange, sent.last)
