"""Drives a log forward until the turn ends or needs a person."""

from typing import Literal, assert_never

from tools_app.loop import gates, results
from tools_app.loop.asking import ask_model
from tools_app.loop.clearance import objection_to
from tools_app.loop.executing import execute, play_back
from tools_app.loop.ports import Environment, Journal
from tools_app.loop.stages import AskModel, Authorize, Execute, Refuse, Validate, next_stage, status_of
from tools_app.loop.steps import TurnError

Cause = Literal["cancelled", "interrupted"]

_EVENTS = {"cancelled": "the user stopped the turn", "interrupted": "the server was interrupted"}


async def run(journal: Journal, environment: Environment, is_resumed: bool = False) -> None:
    while stage := next_stage(journal.log):
        if not is_resumed and journal.controls.pauses_before(stage):
            journal.log.is_paused = True
            return
        is_resumed = False
        match stage:
            case AskModel():
                await ask_model(journal, environment)
            case Validate(call):
                journal.add(await gates.validate(call))
                await play_back(call, journal)
            case Authorize(call):
                journal.add(gates.authorize(call))
                await play_back(call, journal)
            case Refuse(call):
                journal.add(results.failure(call, *gates.refusal_of(call)))
            case Execute(calls):
                if objections := [step for call in calls if (step := await objection_to(call, environment))]:
                    for step in objections:
                        journal.add(step)
                else:
                    await execute(calls, journal, environment)
            case _:
                assert_never(stage)


def abandon(journal: Journal, cause: Cause, message: str = "", partial_text: str = "") -> None:
    """End a turn early. Every call still gets its result, so the history can be sent again."""
    log, event = journal.log, _EVENTS[cause]
    for call in log.open_calls:
        if call.execution and not call.awaits_result:
            told = f"{event} while this call was running; whether it took effect is unknown"
            left_behind = call.trail.fields if call.trail else {}
            journal.add(results.failure(call, cause, told).model_copy(update=left_behind))
    if log.is_between_turns or (cause == "interrupted" and status_of(log) == "waiting"):
        return
    log.is_paused = False
    for call in log.open_calls:
        journal.add(results.failure(call, cause, f"{event} before this call ran"))
    journal.add(
        TurnError(error=cause, message=message or f"{event.capitalize()}.", partial_text=partial_text)
    )
