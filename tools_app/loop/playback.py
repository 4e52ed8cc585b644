"""Results from an earlier run, given back in place of running the tools."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pydantic import Field

from tools_app import limits
from tools_app.loop import results
from tools_app.loop.log import Log
from tools_app.loop.pictures import Picture
from tools_app.loop.rounds import Call
from tools_app.loop.steps import CallError, ToolResult, with_picture_data
from tools_app.loop.values import Value, omitted_if_empty
from tools_app.schema.strict_json import JsonObject, canonical, dumps

NO_SUCH_RESULT = "no result was recorded for this call, and the tool did not run"

_NO_RESULT = ("cancelled", "interrupted", "not_recorded")
# Our gates judge each call anew, perhaps by another schema or for another role.
_REFUSED_BY_A_GATE = ("unknown_tool", "invalid_json", "truncated_call", "invalid_arguments", "denied")


class Recorded(Value):
    """A call from an earlier run, and the result that the model got for it."""

    tool: str
    # Text, if the model's arguments were no JSON object.
    arguments: JsonObject | str = {}
    result: str = Field(coerce_numbers_to_str=True)
    error: CallError | None = None
    # It counts as a failure whatever `result` says, though the model is not told that it is an error.
    failed: bool = omitted_if_empty(False)
    pictures: list[Picture] = omitted_if_empty([])
    # Someone's application gave this result for a call that our validation refuses.
    unvalidated: bool = omitted_if_empty(False)
    # A person wrote it.
    edited: bool = omitted_if_empty(False)

    @classmethod
    def of(cls, call: Call) -> Self | None:
        result = call.result
        if (
            not result
            or result.made_up
            or result.error in _NO_RESULT
            or result.content == results.NOT_RECORDED
        ):
            return None
        if result.error in _REFUSED_BY_A_GATE and not (result.imported or result.recorded or result.edited):
            return None
        return cls(
            tool=call.step.name,
            arguments=_spellings(call)[0],
            result=result.content,
            error=result.error,
            failed=bool(result.failed),
            pictures=result.pictures,
            unvalidated=not (call.validation and call.validation.ok),
            edited=result.edited,
        )

    @property
    def key(self) -> str:
        return _key(self.tool, self.arguments)

    def given_to(self, call_id: str) -> ToolResult:
        return ToolResult(
            call=call_id,
            content=self.result,
            error=self.error,
            failed=self.failed or None,
            pictures=self.pictures,
            recorded=True,
            edited=self.edited,
        )


class Playback(Value):
    """The results of an earlier run that a fork or a trial's case gets in place of running tools.

    It holds copies of them, so that it still works after the original session is deleted.
    """

    # Equal calls get these in order, and then the last one again.
    results: list[Recorded] = []
    # The tools that really run when a call has none of those.
    live: list[str] = Field(default=[], max_length=limits.TOOLS_PER_SESSION)

    @classmethod
    def of(cls, original: Log, kept: Log, inherited: Iterable[Recorded] = ()) -> Self:
        """The playback for a fork that goes on from `kept`, the start of `original`.

        Later results are preferred to those in that start.
        """
        answered = [call for call in kept.calls.values() if call.result]
        done = {call.id for call in answered}
        later = _by_key(map(Recorded.of, (call for call in original.calls.values() if call.id not in done)))
        earlier = {key: alike[-1:] for key, alike in _by_key(map(Recorded.of, answered)).items()}
        chosen = _by_key(inherited) | earlier | later
        return cls(results=[each for alike in chosen.values() for each in alike])

    @property
    def pictures(self) -> list[Picture]:
        return [picture for each in self.results for picture in each.pictures]

    def recorded_for(self, call: Call, log: Log) -> Recorded | None:
        if len(alike := self._alike(call)) < 2:
            return next(iter(alike), None)
        played = sum(
            self._alike(other) is alike
            for other in log.calls.values()
            if other.result and other.result.recorded and other.result.seq > log.inherited_seq
        )
        return alike[min(played, len(alike) - 1)]

    def _alike(self, call: Call) -> list[Recorded]:
        keys = (_key(call.step.name, arguments) for arguments in _spellings(call))
        return next((self._index[key] for key in keys if key in self._index), [])

    @cached_property
    def _index(self) -> dict[str, list[Recorded]]:
        return _by_key(self.results)


@dataclass(frozen=True)
class Player:
    """Answers calls from a playback."""

    playback: Playback
    # The bytes of pictures, by their ids. They are read only when a result with some is played.
    read_pictures: Callable[[Collection[str]], Awaitable[dict[str, bytes]]]

    async def result_for(self, call: Call, log: Log) -> ToolResult | None:
        """The recorded result for a call, or a `not_recorded` error if it has none and its tool is not live.

        None if the call goes on as any other: to its next gate, to a refusal, or to a tool that is live.
        """
        recorded = self.playback.recorded_for(call, log)
        is_invalid = call.validation and not call.validation.ok
        if recorded and (call.is_cleared or (is_invalid and recorded.unvalidated)):
            return await self._with_pictures(recorded.given_to(call.id))
        if call.is_cleared and call.step.name not in self.playback.live:
            return results.failure(call, "not_recorded", NO_SUCH_RESULT)
        return None

    async def _with_pictures(self, result: ToolResult) -> ToolResult:
        if not result.pictures:
            return result
        data = await self.read_pictures([each.id for each in result.pictures])
        return with_picture_data(result, data)


def _spellings(call: Call) -> list[JsonObject | str]:
    """A call's arguments with defaults filled in, and as the model sent them.

    Either may match, since the tool cannot tell them apart. A person's edit is not looked at: the result tells of it.
    """
    filled = call.first_validation.arguments if call.first_validation and call.first_validation.ok else None
    sent = call.step.raw_arguments if call.step.arguments is None else call.step.arguments
    return [sent] if filled is None else [filled, sent]


def _key(tool: str, arguments: JsonObject | str) -> str:
    return dumps([tool, canonical(arguments)])


def _by_key(recorded: Iterable[Recorded | None]) -> dict[str, list[Recorded]]:
    alike = defaultdict(list)
    for each in filter(None, recorded):
        alike[each.key].append(each)
    return dict(alike)
