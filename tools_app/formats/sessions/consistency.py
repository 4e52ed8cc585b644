"""Whether steps from a file make a log that the loop could have written."""

from collections.abc import Iterator

from tools_app.apis import DIALECTS
from tools_app.loop import results
from tools_app.loop.conversation import UserInput
from tools_app.loop.history import Prompt, lone_reply
from tools_app.loop.log import Log
from tools_app.loop.memory_journal import MemoryJournal
from tools_app.loop.setup import Setup
from tools_app.loop.steps import (
    CallStep,
    Context,
    Ending,
    ModelResponse,
    Request,
    Step,
    StrayResult,
    ToolCall,
    ToolResult,
    Unfinished,
    UserMessage,
)
from tools_app.refusal import Refusal


def check_steps(steps: list[Step]) -> Log:
    log, turn_start = Log(), 0
    for seq, step in enumerate(steps, 1):
        turn_start = seq if isinstance(step, UserMessage) else turn_start
        if step.seq != seq or not turn_start or not _may_follow(log, step, turn_start):
            raise Refusal(
                f"Step {seq} of the file does not follow from those before it, so the file is damaged."
            )
        log.append(step)
    for prompt in _parts(closed(log)):
        try:
            DIALECTS.get(prompt.setup.model.api, DIALECTS["openai-chat"]).build_body(prompt)
        except (AttributeError, LookupError, RuntimeError, StopIteration, TypeError, ValueError):
            raise Refusal(
                "A model's reply in the file does not match its calls, so the file is damaged."
            ) from None
    return log


def closed(log: Log) -> Log:
    """A copy in which every call has a result and the last turn has ended, so that it can be sent."""
    journal = MemoryJournal(log)
    for call in journal.log.open_calls:
        missing = results.failure(call, "interrupted", "this call had no result when the session was saved")
        journal.add(missing.model_copy(update={"imported": call.is_external}))
    if not journal.log.is_between_turns:
        journal.add(Unfinished(at=journal.log.steps[-1].at))
    return journal.log


def _parts(log: Log) -> Iterator[Prompt]:
    """Yields a small prompt for each set-up and each reply, to check that they can be encoded.

    Each set-up and each reply once. The whole history for every model would take quadratic time.
    """
    yield from (Prompt(setup, [UserInput("…")]) for setup in log.setups.values())
    bare = {seq: Setup(model=setup.model) for seq, setup in log.setups.items()}
    for round_ in log.rounds:
        if round_.response and (round_.response.text.strip() or round_.calls):
            yield lone_reply(round_, bare[round_.request.setup_seq])


def _may_follow(log: Log, step: Step, turn_start: int) -> bool:
    round_ = log.rounds[-1] if log.rounds and log.rounds[-1].request.seq > turn_start else None
    if isinstance(step, Request) and step.setup_seq not in ([step.seq] if step.setup else log.setups):
        return False
    if isinstance(step, UserMessage | Context | Request | StrayResult | Ending):
        return not log.open_calls
    if isinstance(step, ModelResponse):
        return bool(round_ and not round_.response)
    if isinstance(step, ToolCall):
        is_new = step.call not in log.calls and step.call.isascii() and step.call.isalnum()
        return is_new and isinstance(log.steps[-1], ModelResponse | ToolCall)
    if isinstance(step, CallStep):
        call = log.calls.get(step.call)
        is_open = bool(call and call.round is round_ and not call.result)
        return is_open and (
            isinstance(step, ToolResult) or step.kind == "validation" or bool(call and call.tool)
        )
    return True
