"""The conversation that a case gives the model before it is asked: taken from a log, and written into another."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from tools_app import limits
from tools_app.loop.conversation import ProposedCall, Reply, Result, Turn, UserInput
from tools_app.loop.history import Prompt, build_prompt
from tools_app.loop.log import Log
from tools_app.loop.memory_journal import MemoryJournal
from tools_app.loop.pictures import Picture
from tools_app.loop.playback import Recorded
from tools_app.loop.setup import Setup
from tools_app.loop.steps import Context, Step
from tools_app.loop.values import Value, omitted_if_empty
from tools_app.loop.writer import Writer, ending_of
from tools_app.schema.strict_json import JsonObject, dumps


class ContextMessage(Value):
    """How a trial's file writes a user's message, injected context, or a reply with its calls and their results."""

    role: Literal["user", "context", "model"]
    text: str = Field(default="", coerce_numbers_to_str=True)
    calls: list[Recorded] = Field(default=[], max_length=limits.CALLS_PER_REPLY)
    pictures: list[Picture] = omitted_if_empty([])

    @model_validator(mode="after")
    def _fits_its_role(self) -> Self:
        if self.role != "model" and self.calls:
            raise ValueError("only the model makes calls")
        if self.role == "model" and not (self.text.strip() or self.calls):
            raise ValueError("a reply needs a text or a call")
        return self

    @property
    def as_turn(self) -> Turn:
        if self.role != "model":
            return UserInput(self.text, pictures=self.pictures, is_context=self.role == "context")
        return Reply(
            self.text, calls=[ProposedCall("", each.tool, _as_text(each.arguments)) for each in self.calls]
        )


def conversation_in(log: Log, setup: Setup) -> list[ContextMessage]:
    """Returns a log's conversation as the next request would hold it. Every call must have its result."""
    with_pictures = Setup(model=setup.model)
    failed = {
        (call.step.name, call.result.content)
        for call in log.calls.values()
        if call.result and call.result.failed
    }
    return [
        ContextMessage(
            role="context" if turn.is_context else "user", text=turn.text, pictures=list(turn.pictures)
        )
        if isinstance(turn, UserInput)
        else ContextMessage(
            role="model",
            text=turn.text,
            calls=[_as_recorded(*pair, failed) for pair in zip(turn.calls, turn.results, strict=True)],
        )
        for turn in build_prompt(log, with_pictures).turns
    ]


def steps_of(conversation: Sequence[ContextMessage], setup: Setup) -> list[Step]:
    """Turns a conversation into the steps of a log that awaits the next request.

    The conversation must start with a user's message.
    """
    writer = Writer(journal := MemoryJournal())
    turns = [said.as_turn for said in conversation]
    for at, (said, turn) in enumerate(zip(conversation, turns, strict=True)):
        if isinstance(turn, UserInput):
            if turn.is_context:
                writer.add(Context(texts=[turn.text]))
            else:
                writer.add_message(turn)
            continue
        writer.add_prompt(Prompt(setup, turns[:at]), given=True)
        writer.add_reply(turn)
        for each, call in zip(said.calls, journal.log.open_calls, strict=True):
            writer.add(each.given_to(call.id))
        if not turn.calls and any(each.role == "user" for each in conversation[at + 1 : at + 2]):
            writer.add(ending_of(turn))
    return journal.log.steps


def _as_recorded(call: ProposedCall, result: Result, failed: set[tuple[str, str]]) -> Recorded:
    return Recorded(
        tool=call.name,
        arguments=call.as_object,
        result=result.content,
        error="tool_error" if result.is_error else None,
        failed=(call.name, result.content) in failed,
        pictures=list(result.pictures),
    )


def _as_text(arguments: JsonObject | str) -> str:
    return arguments if isinstance(arguments, str) else dumps(arguments)
