"""Works out from a log what the loop does next.

A stage follows from the steps and is never stored, so a pause needs no live task, and a restart and an approval resume
by asking again.
"""

from dataclasses import dataclass
from typing import Literal, assert_never

from tools_app.loop.log import Log
from tools_app.loop.rounds import Call

Status = Literal["idle", "running", "waiting"]


@dataclass
class AskModel:
    pass


@dataclass
class Validate:
    call: Call


@dataclass
class Authorize:
    call: Call


@dataclass
class Refuse:
    call: Call


@dataclass
class Execute:
    calls: list[Call]


Stage = AskModel | Validate | Authorize | Refuse | Execute


def next_stage(log: Log) -> Stage | None:
    """What the loop does next, or None when the turn is over or can only go on with a person's help."""
    if log.is_between_turns or log.awaits_reply:
        return None
    calls = log.open_calls
    if not calls:
        return AskModel()
    for call in calls:
        if not call.validation:
            return Validate(call)
        if call.validation.ok and not call.is_cleared and not call.authorization:
            return Authorize(call)
        if not call.is_cleared or (call.confirmation and not call.confirmation.approved):
            return Refuse(call)
    ready = _ready_to_run(calls)
    return Execute(ready) if ready else None


def status_of(log: Log, is_observed: bool = False) -> Status:
    """Whether a session is idle, running, or waiting for a person.

    An observed session is busy only while a request is under way, since its application runs the calls.
    """
    if log.is_between_turns or (is_observed and not log.awaits_response):
        return "idle"
    return "running" if next_stage(log) and not log.is_paused else "waiting"


def described(stage: Stage) -> str:
    match stage:
        case AskModel():
            return "send the conversation to the model"
        case Validate(call):
            return f"check the call to {call.step.name[:80]} against its schema"
        case Authorize(call):
            return f"judge {call.step.name} by its roles and rules"
        case Refuse(call):
            return f"answer the refused call to {call.step.name[:80]} with an error"
        case Execute(calls):
            return "run " + ", ".join(dict.fromkeys(call.step.name for call in calls))
        case _:
            assert_never(stage)


def _ready_to_run(calls: list[Call]) -> list[Call]:
    """The calls to run next: all reads at once, then the writes one by one; or, when not parallel, in call order."""
    if calls[0].round.setup.settings.parallel:
        reads = [call for call in calls if not call.is_write]
        if free_reads := [call for call in reads if not call.awaits_person]:
            return free_reads
        calls = [call for call in calls if call not in reads]
    return [call for call in calls[:1] if not call.awaits_person]
