"""A run's calls that had no recorded result, and whether the run's failure can be put down to them."""

from collections.abc import Sequence

from tools_app.loop.log import Log
from tools_app.loop.rounds import Call
from tools_app.schema.strict_json import dumps
from tools_app.trials.plans.checks import BaseCheck, Turn

MOST_LISTED, MOST_CHARS = 10, 2000


def calls_in(log: Log) -> list[str]:
    """Returns the first of those calls, each as its tool's name, a space and its arguments."""
    spelled = (f"{call.step.name} {dumps(call.step.arguments)}"[:MOST_CHARS] for call in _unrecorded(log))
    return list(dict.fromkeys(spelled))[:MOST_LISTED]


async def played_no_part(turn: Turn, checks: Sequence[BaseCheck]) -> bool:
    """Whether a failed turn has such a call, and was lost before the model read the error for it.

    Otherwise a model that calls a forbidden tool, which no case records, would never fail.
    """
    log = turn.log
    if not (calls := _unrecorded(log)) or calls[0].step.seq < turn.given_seq:
        return False
    following = next((each for each in log.rounds if each.request.seq > calls[0].step.seq), None)
    if not following:
        return True
    begun = Log(log.steps[: following.request.seq - 1])
    begun.inherited_seq = log.inherited_seq
    return any([await check.is_broken_by(Turn(begun)) for check in checks])


def _unrecorded(log: Log) -> list[Call]:
    return [call for call in log.calls.values() if call.result and call.result.error == "not_recorded"]
