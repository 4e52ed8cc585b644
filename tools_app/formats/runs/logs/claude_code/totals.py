"""What Claude Code states only in sum: the cost and, in a stream, the output tokens."""

from collections.abc import Iterable
from itertools import islice

from tools_app.apis.reading.content import text_of
from tools_app.apis.reading.values import at_path, count
from tools_app.formats.runs.logs.claude_code.agent import Agent
from tools_app.formats.runs.usage import usage_in
from tools_app.loop.conversation import Reply
from tools_app.schema.strict_json import Json, JsonObject

_COST = "Claude Code states its cost only in sum, with that of its sub-agents. It stands at the reply before each sum."
_OUTPUT = "Claude Code prints output tokens only in sum. They stand at the last reply of each turn."
_INPUTS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
MOST_DOLLARS = 10**9


class Totals:
    def __init__(self, agents: dict[str, Agent]) -> None:
        self._agents, self._cost = agents, 0.0
        # The replies of each agent since the last sum, by their `id`.
        self._replies: dict[Agent, dict[int, Reply]] = {}

    def read(self, line: JsonObject, agent: Agent) -> None:
        """Reads a line after its agent has."""
        match line:
            case {"type": "assistant", "parent_tool_use_id": _}:
                self._keep_last_reply(agent)
            case {"type": "stream_event", "event": {"type": "message_delta"} as event}:
                agent.transcript.describe(stop_reason=at_path(event, "delta", "stop_reason"))
                last = islice(reversed(self._replies.get(agent, {}).values()), 1)
                _raise_output(last, count(at_path(event, "usage", "output_tokens")))
            case {
                "tool_use_result": {"agentId": _} as result,
                "message": {"content": [{"tool_use_id": str(key)}]},
            }:
                self._read_report(result, self._agents.get(key))
            case {"type": "cost-state"} if not agent.is_fork:  # A fork's sum goes on from its parent's.
                self._add_cost(agent, self._increase(line.get("totalCostUSD")))
            case {"type": "result", "usage": dict()}:
                self._read_result(line, agent)

    def _keep_last_reply(self, agent: Agent) -> None:
        if (last := agent.transcript.last) and last.reply:
            self._replies.setdefault(agent, {})[id(last.reply)] = last.reply

    def _read_report(self, result: JsonObject, sub_agent: Agent | None) -> None:
        """Adds a sub-agent's last reply, which a stream has only in the result of its call."""
        text = text_of(result.get("content"))
        if sub_agent and text and sub_agent.transcript.pending.given:
            sub_agent.transcript.add_reply(Reply(text, usage=usage_in(result.get("usage"))))
            self._keep_last_reply(sub_agent)

    def _read_result(self, line: JsonObject, main: Agent) -> None:
        replies, self._replies = {agent: [*each.values()] for agent, each in self._replies.items()}, {}
        # The total of a session that was resumed includes its earlier runs.
        own, increase = line.get("model_usage_since_last_result"), self._increase(line.get("total_cost_usd"))
        self._add_cost(
            main, increase if own is None else sum(_dollars(each.get("costUSD")) for each in own.values())
        )
        models = (own or line.get("modelUsage") or {}).values()
        inputs = sum(reply.usage.input_tokens for each in replies.values() for reply in each if reply.usage)
        output = count(line["usage"].get("output_tokens"))
        if _raise_output(replies.pop(main, []), output):
            main.transcript.note("output", _OUTPUT)
        # The rest is a sub-agent's if there was only one, and the input shows that no other request was made.
        is_clear = len(replies) == 1 and inputs == sum(
            count(each.get(key)) for each in models for key in _INPUTS
        )
        for agent, its_replies in replies.items():
            rest = sum(count(each.get("outputTokens")) for each in models) - output
            if not is_clear:
                agent.transcript.note(
                    "output", "Claude Code does not print all of a sub-agent's output tokens."
                )
            elif _raise_output(its_replies, rest):
                agent.transcript.note("output", _OUTPUT)

    def _increase(self, total: Json) -> float:
        """How much a running total has grown. One that has fallen was begun anew."""
        before, self._cost = self._cost, _dollars(total)
        return self._cost - before if self._cost >= before else self._cost

    def _add_cost(self, agent: Agent, cost: float) -> None:
        replies = (each.reply for each in reversed(agent.transcript.run.exchanges) if each.reply)
        if cost and (reply := next(replies, None)):
            reply.cost_usd = (reply.cost_usd or 0) + cost
            agent.transcript.note("cost", _COST)


def _raise_output(replies: Iterable[Reply], total: int) -> bool:
    """Adds to the last reply what the replies' output tokens lack of `total`. Returns whether they lacked any."""
    counted = [(reply, reply.usage) for reply in replies if reply.usage]
    lacking = total - sum(usage.output_tokens for _, usage in counted)
    if not counted or lacking <= 0:
        return False
    reply, usage = counted[-1]
    reply.usage = usage.model_copy(update={"output_tokens": usage.output_tokens + lacking})
    return True


def _dollars(value: Json) -> float:
    return float(value) if type(value) in (int, float) and 0 < value < MOST_DOLLARS else 0.0
