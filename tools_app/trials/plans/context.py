"""The conversation that a case gives the model before it is asked: taken from a log, and written into another."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal, Self

from pydantic import Field, model_validator

from tools_app import limits
from tools_app.loop.asking import tool_call
from tools_app.loop.history import AnsweredCall, UserTurn, build_prompt
from tools_app.loop.log import Log
from tools_app.loop.memory_journal import MemoryJournal
from tools_app.loop.pictures import Picture
from tools_app.loop.playback import Recorded
from tools_app.loop.ports import ProposedCall
from tools_app.loop.setup import Setup
from tools_app.loop.steps import FinalAnswer, ModelResponse, Request, Step, UserMessage
from tools_app.loop.values import Value, omitted_if_empty
from tools_app.schema.strict_json import dumps


class ContextMessage(Value):
    """A user's message, or a model's reply with its calls and their results."""

    role: Literal["user", "model"]
    text: str = Field(default="", coerce_numbers_to_str=True)
    calls: list[Recorded] = Field(default=[], max_length=limits.CALLS_PER_REPLY)
    pictures: list[Picture] = omitted_if_empty([])

    @model_validator(mode="after")
    def _fits_its_role(self) -> Self:
        if self.role == "user" and self.calls:
            raise ValueError("only the model makes calls")
        if self.role == "model" and not (self.text.strip() or self.calls):
            raise ValueError("a reply needs a text or a call")
        return self


def conversation_in(log: Log, setup: Setup) -> list[ContextMessage]:
    """Returns a log's conversation as the next request would hold it. Every call must have its result."""
    with_pictures = Setup(model=setup.model)
    failed = {
        (call.step.name, call.result.content)
        for call in log.calls.values()
        if call.result and call.result.failed
    }
    return [
        ContextMessage(role="user", text=turn.text, pictures=list(turn.pictures))
        if isinstance(turn, UserTurn)
        else ContextMessage(
            role="model", text=turn.text, calls=[_as_recorded(call, failed) for call in turn.calls]
        )
        for turn in build_prompt(log, with_pictures).turns
    ]


def steps_of(conversation: Sequence[ContextMessage], setup: Setup) -> list[Step]:
    """Turns a conversation into the steps of a log that awaits the next request.

    The conversation must start with a user's message.
    """
    journal, messages, sent = MemoryJournal(), int(bool(setup.system)), 0
    for said, following in zip_longest(conversation, conversation[1:]):
        if said.role == "user":
            journal.add(UserMessage(text=said.text, pictures=said.pictures))
        else:
            log = journal.log
            request = Request(
                setup=None if log.setups else setup,
                setup_seq=next(iter(log.setups), log.last_seq + 1),
                messages=messages,
                new_messages=messages - sent,
                given=True,
            )
            for step in (request, *_reply(said, following)):
                journal.add(step)
            _add_calls(journal, said.calls)
            sent = messages
        messages += 1 + len(said.calls)
    return journal.log.steps


def _reply(said: ContextMessage, following: ContextMessage | None) -> Iterator[Step]:
    yield ModelResponse(text=said.text)
    if not said.calls and following and following.role == "user":
        yield FinalAnswer(text=said.text)


def _add_calls(journal: MemoryJournal, calls: list[Recorded]) -> None:
    for each in calls:
        text = each.arguments if isinstance(each.arguments, str) else dumps(each.arguments)
        journal.add(tool_call(journal.log, ProposedCall(name=each.tool, arguments=text)))
    for each, call in zip(calls, journal.log.open_calls, strict=True):
        journal.add(each.given_to(call.id))


def _as_recorded(call: AnsweredCall, failed: set[tuple[str, str]]) -> Recorded:
    return Recorded(
        tool=call.name,
        arguments=call.arguments,
        result=call.content,
        error="tool_error" if call.is_error else None,
        failed=(call.name, call.content) in failed,
        pictures=list(call.pictures),
    )
