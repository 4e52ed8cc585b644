"""Finds the run before a fix, which a repeat is set against. People try a fix once, in a fork, and then repeat it."""

from dataclasses import dataclass, field
from typing import Self

from tools_app.findings import Finding
from tools_app.loop.log import Log
from tools_app.loop.rounds import Call
from tools_app.loop.setup import Setup
from tools_app.loop.steps import ToolResult
from tools_app.models import ChatModel, Session
from tools_app.reruns.forks import forked_from, log_until
from tools_app.reruns.rerun import server_of
from tools_app.trials.plans.cases import Rewording
from tools_app.trials.repeats.run_cases import end_of_turn, problems_between


@dataclass(frozen=True)
class FirstRun:
    """A turn as it was before a fork changed it: its log, its set-up and its problems."""

    # The fork's own, with each result that a person has reworded as it first was.
    log: Log
    setup: Setup
    rewordings: list[Rewording] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)
    # The recorder's model, under the application's name for it.
    served_by: ChatModel | None = None

    @classmethod
    def of(cls, session: Session, log: Log, setup: Setup, seq: int) -> Self:
        """Finds the first run of a step's turn.

        `log` and `setup` are the session's at that step, and stand if it is no fork of another answer to that turn.
        """
        if not (found := forked_from(session, seq)):
            return cls(log, setup)
        first, shared = found
        shared = min(shared, first.last_seq)
        last_seq = end_of_turn(first, shared)
        original = log_until(first, last_seq, session.workspace)
        steps, rewordings = list(log.steps), []
        for call in log.calls.values():
            if (now := call.result) and now.edited and (was := _result_at_first(call, original)):
                steps[now.seq - 1] = was.model_copy(update={"seq": now.seq, "call": call.id})
                rewordings.append(Rewording.of(call.step.name, was, now))
        round_ = next(
            (each for each in original.rounds if each.request.seq > shared), original.round_of(shared)
        )
        then, problems = (
            round_.setup if round_ else setup,
            problems_between(first, min(seq, shared), last_seq),
        )
        changed = [each for each in rewordings if each.now != each.was or each.is_error is not None]
        return cls(Log(steps), then, changed, problems, server_of(first, round_))


def _result_at_first(call: Call, original: Log) -> ToolResult | None:
    """Returns the original's result for a fork's call, which the fork may have made again in another place."""
    alike = {
        each.id: each.result
        for each in original.calls.values()
        if (each.step.name, each.step.arguments) == (call.step.name, call.step.arguments)
        and each.result
        and not each.result.is_unanswered
    }
    return alike.get(call.id) or next(reversed(alike.values()), None)
