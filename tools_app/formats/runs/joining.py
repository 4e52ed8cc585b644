"""Works out what a recorded request adds to the session that it continues."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq

from tools_app.formats.runs.places import hash_of_reply, words_of
from tools_app.formats.runs.sent import EXCHANGES_BACK, Lead, SentRequest
from tools_app.loop.conversation import ProposedCall, Reply, Result, UserInput
from tools_app.loop.exchanges import Exchange
from tools_app.loop.log import Log
from tools_app.loop.rounds import Round
from tools_app.loop.setup import OfferedTool
from tools_app.loop.steps import HistoryChange, Request, Retry, Step, StrayResult, ToolResult, UserMessage


def opening(sent: SentRequest) -> list[Exchange]:
    """The exchanges to write when a request starts a session of its own: its whole history, and itself."""
    if sent.clues.previous_response or sent.references:
        sent.exchanges[0].follow_unseen()
        for exchange in sent.exchanges:
            exchange.follows_unseen = True
    return _without_prefill(sent.exchanges)


def added(sent: SentRequest, lead: Lead, log: Log) -> list[Exchange]:
    """The exchanges that a request adds to the session that `lead` found.

    The last is the request itself. Any before it are known only from its history.
    """
    # Copies, since the request's signs must still follow from all that it sent.
    new = [replace(each, unseen=list(each.unseen)) for each in sent.exchanges[lead.new_from :]]
    first, before = new[0], sent.exchanges[lead.new_from - 1].reply if lead.new_from else None
    answered = round_before(sent, log) if lead.kind == "past" else last_answered(log)
    is_same_reply = bool(before and answered and _facts(before) == _facts(_reply_in(answered)))
    follows = is_same_reply or lead.kind == "history" or sent.leaves_history_to_server
    later = _words_in(log.after(answered.request.seq if answered and follows else 0))
    held = len(first.given) if lead.kind == "sent" else _overlap(later, first.given, from_start=follows)
    repeated, first.given = first.given[:held], first.given[held:]
    if before and answered and is_same_reply:
        _restore_ids(first, before, answered)
        repeated += _take_second_results(first, answered)
    first.was_asked = bool(first.reply and not first.given and not log.rounds[-1].response)
    # After a failure, an application may shorten or replace what it sent.
    is_amended = lead.kind == "history" and (len(later) > held or len(repeated) > held)
    if (lead.kind in ("part", "past", "name") or is_amended) and not sent.leaves_history_to_server:
        history = sent.exchanges[: lead.new_from]
        first.is_repeat = (not follows or lead.kind == "past") and not first.given
        first.messages_kept = sum(len(each.given) + 1 for each in history) + len(repeated)
        as_many = first.messages_kept + bool(first.preamble.system) == log.rounds[-1].request.messages
        is_same_again = first.is_repeat and as_many and len(repeated) == held
        first.history = "" if is_same_again else _change(history, repeated, log)
        if first.history == "rewritten":
            first.unseen.append("a history that the application had rewritten")
        if not is_same_reply:
            _mark_results_without_calls(first, before.calls if before else [])
    return _without_prefill(new)


def last_answered(log: Log) -> Round | None:
    return next((round_ for round_ in reversed(log.rounds) if round_.response), None)


def round_before(sent: SentRequest, log: Log) -> Round | None:
    """The log's round that gave the last reply in the request's history. Of several alike, earlier replies decide."""
    sought = [_facts(each.reply) for each in reversed(sent.exchanges[-EXCHANGES_BACK - 1 : -1]) if each.reply]
    rounds = [each for each in reversed(log.rounds) if each.response]
    held = [_facts(_reply_in(each)) for each in rounds]
    fits = [alike_at_start(held[at : at + len(sought)], sought) for at in range(len(held))]
    return rounds[fits.index(max(fits))] if any(fits) else None


def end_of_reply(round_: Round, log: Log) -> int:
    """The `seq` of a round's last step before anything that the application sent next."""
    later = (log[seq] for seq in range(round_.request.seq + 1, log.last_seq + 1))
    sent_at = (
        step.seq
        for step in later
        if isinstance(step, UserMessage | ToolResult | StrayResult | Retry | Request)
    )
    return next(sent_at, log.last_seq + 1) - 1


def skips_only_side_rounds(sent: SentRequest, tools: list[OfferedTool], round_: Round, log: Log) -> bool:
    """Whether a request that goes on from `round_` merely skips the later rounds, and is no branch.

    It may skip an answer to the same results, or other agents' requests, such as for a title or a summary.
    """
    asks_again = round_.calls and not any(isinstance(each, UserInput) for each in sent.last.given)
    later = (each for each in log.rounds if each.request.seq > round_.request.seq)
    return bool(asks_again) or not any(_is_same_agent(sent, tools, each) for each in later)


def is_aside(sent: SentRequest, tools: list[OfferedTool], log: Log) -> bool:
    """Whether a request is another agent's while a call is open, as when a tool asks or a title is wanted."""
    if not log.open_calls or sent.last.results or sent.leaves_history_to_server:
        return False
    # After a handoff, the next agent gets the same words, and has tools.
    is_handed_over = tools and not set(map(words_of, sent.last.given)).isdisjoint(_words_in(log.steps))
    return not is_handed_over and not _is_same_agent(sent, tools, log.rounds[-1])


def _is_same_agent(sent: SentRequest, tools: list[OfferedTool], round_: Round) -> bool:
    has_same_tools = {tool.name for tool in tools} == {tool.name for tool in round_.setup.tools}
    return has_same_tools and sent.last.preamble.system == round_.setup.system


def _without_prefill(new: list[Exchange]) -> list[Exchange]:
    """Merges a prefill into its request: words that end the history in the model's role, as the start of its reply."""
    if len(new) < 2 or new[-1].given or new[-2].calls or new[-2].was_asked:
        return new
    unseen = [*new[-2].unseen, *new[-1].unseen, "the first words of its reply"]
    return [*new[:-2], replace(new[-1], given=new[-2].given, unseen=unseen)]


def _reply_in(round_: Round) -> Reply:
    calls = [ProposedCall("", call.step.name, call.step.raw_arguments) for call in round_.calls]
    return Reply(text=round_.response.text if round_.response else "", calls=calls)


def _facts(reply: Reply) -> bytes:
    return hash_of_reply(reply, with_ids=False)


def _words_in(steps: Iterable[Step]) -> list[str]:
    """The texts of the messages and results that the application sent in these steps."""
    return [
        words_of(step)
        for step in steps
        if isinstance(step, UserMessage | StrayResult)
        or (isinstance(step, ToolResult) and not step.is_missing)
    ]


def _overlap(held: list[str], given: list[UserInput | Result], from_start: bool) -> int:
    """How many of the first entries of `given` the log already holds: at its end or, with `from_start`, its start."""
    words = list(map(words_of, given))
    counts = range(min(len(held), len(words)), 0, -1)
    at_end = next(
        (count for count in counts if held[-count] == words[0] and held[-count:] == words[:count]), 0
    )
    return max(at_end, alike_at_start(held, words) if from_start else 0)


def alike_at_start(first: Sequence[object], second: Sequence[object]) -> int:
    return len(list(takewhile(bool, map(eq, first, second))))


def _take_second_results(exchange: Exchange, round_: Round) -> list[UserInput | Result]:
    """Removes and returns the results for calls that an earlier request has answered, or has left without an answer."""
    closed = {call.step.provider_id for call in round_.calls if call.result}
    taken: list[UserInput | Result] = [each for each in exchange.results if each.id in closed]
    exchange.given = [each for each in exchange.given if each not in taken]
    return taken


def _restore_ids(exchange: Exchange, as_sent_back: Reply, round_: Round) -> None:
    """Gives the exchange's results the model's own call ids back, since a framework may have replaced them."""
    pairs = zip(as_sent_back.calls, round_.calls, strict=True)
    ours = {theirs.id: call.step.provider_id for theirs, call in pairs if theirs.id and call.step.provider_id}
    for result in exchange.results:
        result.id = ours.get(result.id, result.id)


def _mark_results_without_calls(exchange: Exchange, calls: list[ProposedCall]) -> None:
    for result in exchange.results:
        result.lacks_call = not any(call.id == result.id or not (call.id and result.id) for call in calls)


def _change(history: list[Exchange], repeated: list[UserInput | Result], log: Log) -> HistoryChange:
    given = [*(entry for exchange in history for entry in exchange.given), *repeated]
    now = Counter([*map(words_of, given), *(_facts(each.reply) for each in history if each.reply)])
    was = Counter([*_words_in(log.steps), *(_facts(_reply_in(each)) for each in log.rounds if each.response)])
    return "rewritten" if now - was else "trimmed" if was - now else ""
