"""The conversation that a request may go on in, as a sequence of exchanges: one for each request so far."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from tools_app.formats.tools import definitions
from tools_app.loop.conversation import ProposedCall, Reply, Result, UserInput
from tools_app.loop.exchanges import Exchange, Preamble
from tools_app.loop.log import Log
from tools_app.loop.ports import QUEUED, TurnFailure
from tools_app.loop.steps import Context, StrayResult, ToolResult, TurnError, Unfinished, UserMessage
from tools_app.schema import strict_json
from tools_app.schema.strict_json import dumps

Held = Sequence[Exchange]


class LoggedExchanges(Held):
    """A log's rounds as exchanges, with what matching needs of each. One is read only when it is asked for."""

    def __init__(self, log: Log) -> None:
        self._log, self._read = log, dict[int, Exchange]()

    def __len__(self) -> int:
        return len(self._log.rounds)

    def __getitem__(self, at: Any) -> Any:
        chosen = range(len(self))[at]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        if chosen not in self._read:
            self._read[chosen] = self._exchange(chosen)
        return self._read[chosen]

    def _exchange(self, at: int) -> Exchange:
        log, round_ = self._log, self._log.rounds[at]
        request, setup = round_.request, round_.setup
        names = [{"name": tool.name} for tool in setup.tools]
        exchange = Exchange(
            Preamble(
                system=setup.system, tools=dumps(names) if names else "", options=dumps(setup.model.options)
            )
        )
        for step in log.steps[log.rounds[at - 1].request.seq if at else 0 : request.seq]:
            if isinstance(step, UserMessage):
                exchange.given.append(UserInput(step.text, pictures=step.pictures))
            elif isinstance(step, StrayResult) or (isinstance(step, ToolResult) and not step.is_missing):
                exchange.given.append(Result("", "", step.content, pictures=step.pictures))
            elif isinstance(step, Context):
                exchange.context += step.texts
        exchange.messages_kept = request.messages - bool(setup.system) - exchange.new_messages
        if round_.response:
            calls = (each.step for each in round_.calls)
            proposed = [ProposedCall(each.provider_id, each.name, each.raw_arguments) for each in calls]
            exchange.reply = Reply(round_.response.text, calls=proposed)
        elif isinstance(ending := log[min(request.seq + 1, log.last_seq)], TurnError):
            exchange.failure, exchange.ended = TurnFailure(ending.error, ending.message), ending.at
        elif isinstance(ending, Unfinished):
            exchange.failure = TurnFailure(QUEUED, "")
        return exchange


def answered_in(held: Held) -> Iterator[int]:
    """Yields the positions of the exchanges that have a reply, the latest first."""
    return (at for at in reversed(range(len(held))) if held[at].reply)


def messages_in_last(held: Held) -> int:
    """How many messages the last request held, without its system prompt."""
    count = -bool(held[-1].reply)
    for exchange in reversed(held):
        count += exchange.new_messages + bool(exchange.reply)
        if exchange.messages_kept is not None:
            return count + exchange.messages_kept
    return count


@lru_cache(16)
def tool_names(tools: str) -> set[str]:
    found = definitions.find(strict_json.loads(tools or "[]"))
    return {each.name for each in found if not each.problem}
