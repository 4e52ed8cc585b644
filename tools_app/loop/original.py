"""An application's request, kept so that a rerun can send it again with only the user's edits.

Beside the body it holds what we read in it. Whatever a rerun's log and set-up say otherwise is an edit.
It is stored, with a fork and in a trial's case, so a bound may be loosened but never tightened.
"""

import base64
import zlib
from typing import Self

from pydantic import Field

from tools_app import limits
from tools_app.loop.conversation import ProposedCall, Reply, Result, Turn, UserInput
from tools_app.loop.setup import OfferedTool, Settings
from tools_app.loop.steps import HistoryChange
from tools_app.loop.values import Value, omitted_if_empty
from tools_app.refusal import Refusal, TooLarge
from tools_app.schema.strict_json import JsonObject, same


class SentCall(Value):
    """A call in the request's history, and its result."""

    id: str = ""
    name: str
    arguments: JsonObject = {}
    result: str = ""
    is_error: bool = False
    pictures: list[str] = []

    def is_call(self, call: ProposedCall) -> bool:
        return self.name == call.name and same(self.arguments, call.as_object)

    def has_result(self, result: Result) -> bool:
        is_same = (self.result, self.is_error) == (result.content, result.is_error)
        return is_same and self.has_pictures_of(result)

    def has_pictures_of(self, result: Result) -> bool:
        return {each.id for each in result.pictures} <= set(self.pictures)


class SentTurn(Value):
    """A message or a reply in the request's history."""

    is_reply: bool = False
    text: str = ""
    calls: list[SentCall] = []

    @classmethod
    def of(cls, turn: Turn) -> Self:
        if isinstance(turn, UserInput):
            return cls(text=turn.text)
        calls = [
            SentCall(
                id=call.id,
                name=call.name,
                arguments=call.as_object,
                result=result.content,
                is_error=result.is_error,
                pictures=[each.id for each in result.pictures],
            )
            for call, result in zip(turn.calls, turn.results, strict=True)
        ]
        return cls(is_reply=True, text=turn.text, calls=calls)

    def is_like(self, turn: Turn) -> bool:
        """Whether a turn is this one, edited or not."""
        return (
            self.is_reply and len(turn.calls) == len(self.calls)
            if isinstance(turn, Reply)
            else not self.is_reply
        )

    def is_same_as(self, turn: Turn) -> bool:
        if not self.is_like(turn) or turn.text != self.text:
            return False
        pairs = zip(self.calls, turn.calls, turn.results, strict=True) if isinstance(turn, Reply) else ()
        return all(sent.is_call(call) and sent.has_result(result) for sent, call, result in pairs)


class LoadedTool(Value):
    """A tool that a search made available."""

    name: str
    description: str = Field(default="", max_length=limits.DESCRIPTION_CHARS)
    parameters: JsonObject
    # Its entry in the body's `tools`. None if the search's result holds the definition.
    entry: JsonObject | None = None

    @property
    def offered(self) -> OfferedTool:
        return OfferedTool(**self.model_dump(exclude={"entry"}), implementation={"kind": "mock"})


class LaterResult(Value):
    """A result that the application sent in a later request as more than text. Played back, it goes the same way."""

    tool: str
    content: str
    fields: JsonObject
    loads: list[LoadedTool] = Field(default=[], max_length=limits.TOOLS_PER_SESSION)


class Original(Value):
    api: str
    # Empty if it came in a file, or a stand-in answered it.
    base_url: str = ""
    # Empty if nobody recorded its headers.
    path: str = ""
    headers: dict[str, str] = {}
    # As JSON.
    body: str
    # It is a later request with the end of its history taken off, since the one sought is not on record.
    is_cut: bool = omitted_if_empty(False)

    model: str = ""
    system: str = ""
    descriptions: dict[str, str] = {}
    settings: Settings = Settings()
    # The whole conversation up to it, without injected context. The body may have left the start out.
    turns: list[SentTurn]
    # The injected context that it ends with.
    context: list[str] = []
    unseen: list[str] = []
    history: HistoryChange = ""
    # How many more messages the conversation has than the body.
    messages_left_out: int = 0

    # The application forces a call in a turn's later requests too.
    keeps_forcing: bool = False
    later: list[LaterResult] = []

    def packed(self) -> str:
        """As one opaque text, so that a search and replace in a trial's file edits its case and not what was sent."""
        if len(data := self.model_dump_json(exclude_defaults=True).encode()) > limits.PACKED_REQUEST_BYTES:
            most = limits.PACKED_REQUEST_BYTES // limits.MB
            raise TooLarge(
                f"The application’s request and its steps are over the {most} MB that a case holds."
            )
        return base64.b64encode(zlib.compress(data)).decode()

    @classmethod
    def unpacked(cls, text: str) -> Self:
        try:
            data = zlib.decompressobj().decompress(base64.b64decode(text), limits.PACKED_REQUEST_BYTES)
            return cls.model_validate_json(data)
        except (ValueError, zlib.error):
            raise Refusal("The case’s `request` is damaged. Remove it to have the request rebuilt.") from None

    def later_result(self, result: Result) -> LaterResult | None:
        alike = (each for each in self.later if (each.tool, each.content) == (result.name, result.content))
        return next(alike, None)


def places_of_spoken(turns: list[Turn]) -> list[int]:
    """The positions of the turns that are no injected context."""
    return [at for at, turn in enumerate(turns) if not (isinstance(turn, UserInput) and turn.is_context)]
