"""What a conversation says, apart from how far it had come when it was saved. Two copies are compared by this."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from tools_app.loop.log import Log
from tools_app.loop.steps import (
    Context,
    ModelResponse,
    Request,
    Step,
    StrayResult,
    ToolCall,
    ToolResult,
    TurnError,
    UserMessage,
    pictures_in,
)
from tools_app.loop.values import MASK


class Place(NamedTuple):
    """Where a fact stands. Unlike a step's number, it stays the same when a reply gains a call or a result."""

    # How many messages and requests have come so far.
    opening: int
    kind: str
    position: int


class Fact(NamedTuple):
    at: datetime
    texts: tuple[str, ...]


class Facts(dict[Place, Fact]):
    """A log's messages, set-ups, replies, calls, results and errors, in order.

    It leaves out the steps that only close a log which stops early.
    """

    # How many usages, costs and pieces of reasoning it has. A log can give them after the reply that they belong to.
    details = 0

    @classmethod
    def of(cls, log: Log) -> "Facts":
        facts, counts = cls(), Counter[str]()
        opening = 0
        for step in log.steps:
            if isinstance(step, UserMessage | Request):
                opening += 1
                counts.clear()
            if texts := _texts_of(step):
                call = log.call_of(step)
                place = Place(opening, step.kind, call.position if call else counts[step.kind])
                pictures = (each.id or MASK for each in pictures_in([step]))
                facts[place] = Fact(_time_of(step, log), (*texts, *pictures))
                counts[step.kind] += 1
        responses = [each.response for each in log.rounds if each.response]
        facts.details = sum(
            bool(each.usage) + bool(each.cost_usd) + bool(each.reasoning) for each in responses
        )
        return facts

    @property
    def has_reply(self) -> bool:
        return any(place.kind in ("model_response", "tool_call") for place in self)

    def hashes(self) -> Iterator[bytes]:
        """Yields a hash of all that has been said, after each fact."""
        so_far = hashlib.sha256()
        for place, fact in self.items():
            so_far.update(ascii((place.kind, fact.texts)).encode())
            yield so_far.digest()

    def holds(self, other: "Facts", by_time: bool) -> bool:
        """Whether this has all of the other's facts. `by_time`: each at the same time too."""
        return all(
            place in self and _agrees(self[place], fact, place, by_time) for place, fact in other.items()
        )


def may_be_same(one: str, other: str) -> bool:
    """Whether two texts are the same, as far as masks let that be seen."""
    return one == other or MASK in one or MASK in other


def _agrees(fact: Fact, earlier: Fact, place: Place, by_time: bool) -> bool:
    if len(fact.texts) != len(earlier.texts) or (by_time and fact.at != earlier.at):
        return False
    # A log can be saved between two blocks of a reply.
    has_grown = by_time and place.kind == "model_response" and fact.texts[0].startswith(earlier.texts[0])
    return has_grown or all(map(may_be_same, fact.texts, earlier.texts))


def _texts_of(step: Step) -> tuple[str, ...]:
    match step:
        case UserMessage():
            return (step.text,)
        case Request(setup=setup) if setup:
            return setup.system, setup.model.model, *(tool.name for tool in setup.tools)
        case ModelResponse() if step.text:
            return (step.text,)
        case ToolCall():
            return step.provider_id, step.name, step.raw_arguments
        case ToolResult() if step.error != "interrupted":
            return (step.content,)
        case StrayResult():
            return (step.content,)
        case Context():
            return tuple(step.texts)
        case TurnError():
            return (step.message,)
    return ()


def _time_of(step: Step, log: Log) -> datetime:
    """Returns a step's time. An observed reply has its request's, since its own moves on with each block."""
    round_ = log.round_of(step.seq) if isinstance(step, ModelResponse | ToolCall) else None
    return round_.request.at if round_ and round_.request.imported else step.at
