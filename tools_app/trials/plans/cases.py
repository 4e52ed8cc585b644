"""A case of a trial. It is stored, so a bound may be loosened but never tightened."""

from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from tools_app import limits
from tools_app.findings.failures import has_failed
from tools_app.loop.credentials import credentials_in
from tools_app.loop.marks import Marks
from tools_app.loop.masking import Mask
from tools_app.loop.original import Original
from tools_app.loop.pictures import Picture, bytes_in, kept_by_an_edit
from tools_app.loop.playback import Recorded
from tools_app.loop.steps import ToolResult
from tools_app.loop.values import Value, omitted_if_empty
from tools_app.refusal import TooLarge
from tools_app.trials.plans import shared_results
from tools_app.trials.plans.checks import Calls, Check, InOrder, NeverCalls
from tools_app.trials.plans.context import ContextMessage
from tools_app.trials.plans.parts import Part

NO_TOOL = "no tool"


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("a message cannot be empty")
    return text


Message = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_not_blank)]
# What a case took from a run, and a person does not write in its editor.
CONTEXT_FIELDS = ("history", "so_far", "pictures", "picture_data", "request")


def with_failure_noted(call: Recorded) -> Recorded:
    """Returns a call with `failed` set if only its result's words say so, since those may be edited."""
    return call.model_copy(update={"failed": not call.error and has_failed(call.given_to(""), call.tool)})


class Rewording(Value):
    """A change to a recorded result: the tool is to say `now`, wherever a case has it say exactly `was`."""

    tool: str
    was: str
    now: str
    # None leaves it as it was, so a call that failed stays failed. False says that it worked.
    is_error: bool | None = None

    @classmethod
    def of(cls, tool: str, was: ToolResult, now: ToolResult) -> Self:
        is_changed = bool(now.error) != bool(was.error) or (now.failed is False and has_failed(was, tool))
        return cls(
            tool=tool, was=was.content, now=now.content, is_error=bool(now.error) if is_changed else None
        )

    def applied_to(self, recorded: Recorded) -> Recorded:
        if (recorded.tool, recorded.result) != (self.tool, self.was):
            return recorded
        error = {None: recorded.error, True: recorded.error or "tool_error", False: None}[self.is_error]
        failed = self.is_error is None and with_failure_noted(recorded).failed
        pictures = kept_by_an_edit(recorded.pictures, self.was, self.now)
        return recorded.model_copy(
            update={"result": self.now, "error": error, "failed": failed, "pictures": pictures}
        )


class Case(Part):
    """A message to send, with its context and the checks on the turn that follows.

    It holds its own copy of the context and the recorded results, so it still works after its session is deleted.
    """

    TRAITS = (None, {"message", "earlier", "history", "so_far"}, {"checks"})

    message: Message = Field(max_length=limits.RUN_PROMPT_CHARS)
    # Sent first, in the same session. Only the last turn is checked.
    earlier: list[Annotated[Message, Field(max_length=limits.MESSAGE_CHARS)]] = Field(
        default=[], max_length=20
    )
    checks: list[Check] = Field(default=[], max_length=limits.CHECKS_PER_CASE)
    confirmations: Literal["decline", "approve"] = "decline"
    # The values in it that were masked in the session which it was saved from, and so stay masked.
    sensitive: list[str] = []
    # Unlike `earlier`, these are not asked again: the turns before the message, and the replies to it so far.
    history: list[ContextMessage] = omitted_if_empty([])
    so_far: list[ContextMessage] = omitted_if_empty([])
    # What calls get in place of running. None if the tools run.
    recorded: list[Recorded] | None = Field(default=None, exclude_if=lambda recorded: recorded is None)
    # The message's own, and in base64 the bytes of all that the case names.
    pictures: list[Picture] = omitted_if_empty([])
    picture_data: dict[str, str] = omitted_if_empty({})
    # The application's own request, packed, which a set-up of its API sends with whatever it says otherwise.
    request: str = omitted_if_empty("")

    @model_validator(mode="before")
    @classmethod
    def _with_shared_results(cls, data: Any) -> Any:
        return shared_results.filled_in(data)

    @model_serializer(mode="wrap")
    def _without_shared_results(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]  # noqa: ANN202
        """It has no return type, which would take the place of the fields in the API's schema."""
        fields = serialize(self)
        for name in shared_results.CONVERSATIONS:
            shared_results.leave_out(fields.get(name, []), getattr(self, name), self.recorded)
        return fields

    @model_validator(mode="after")
    def _is_one_conversation(self) -> Self:
        if self.earlier and self.has_context:
            raise ValueError("a case that gives the conversation so far cannot also send `earlier` messages")
        if self.history and self.history[0].role != "user":
            raise ValueError("`history` must start with a message of the user's")
        if any(said.role == "user" for said in self.so_far):
            raise ValueError("`so_far` holds only the model's replies; put other messages in `history`")
        return self

    @property
    def has_context(self) -> bool:
        """Whether it starts from steps that are given, and not by sending a message as a person could."""
        return (
            bool(self.history or self.so_far or self.pictures or self.request)
            or len(self.message) > limits.MESSAGE_CHARS
        )

    @property
    def original(self) -> Original | None:
        return Original.unpacked(self.request) if self.request else None

    def sending(self, original: Original | None) -> Self:
        if not original:
            return self
        sensitive = list(dict.fromkeys([*self.sensitive, *credentials_in(original.model_dump_json())]))
        return self.model_copy(update={"request": original.packed(), "sensitive": sensitive})

    @property
    def conversation(self) -> list[ContextMessage]:
        return [
            *self.history,
            ContextMessage(role="user", text=self.message, pictures=self.pictures),
            *self.so_far,
        ]

    @property
    def known_calls(self) -> list[Recorded]:
        """The calls in its context, and those that have a recorded result."""
        return [
            *(call for said in [*self.history, *self.so_far] for call in said.calls),
            *(self.recorded or []),
        ]

    @property
    def named_pictures(self) -> set[Picture]:
        holders: list[ContextMessage | Recorded] = [*self.conversation, *self.known_calls]
        return {picture for holder in holders for picture in holder.pictures}

    @property
    def held_pictures(self) -> list[Picture]:
        """Its pictures, with their bytes.

        Each is known by its own hash, so bytes under a wrong id stand in for nothing.
        """
        return list(filter(None, (Picture.of(bytes_in(text)) for text in self.picture_data.values())))

    @property
    def recorded_bytes(self) -> int:
        if not (self.has_context or self.recorded):
            return 0
        return len(self.model_dump_json(include={*CONTEXT_FIELDS, "message", "recorded"}).encode())

    def with_calls(self, change: Callable[[Recorded], Recorded]) -> Self:
        """A copy with each of its known calls changed."""

        def changed(conversation: list[ContextMessage]) -> list[ContextMessage]:
            return [said.model_copy(update={"calls": list(map(change, said.calls))}) for said in conversation]

        recorded = self.recorded and list(map(change, self.recorded))
        return self.model_copy(
            update={"history": changed(self.history), "so_far": changed(self.so_far), "recorded": recorded}
        )

    def with_recorded(self, recorded: list[Recorded] | None) -> Self:
        """A copy with other recorded results. Its conversation follows those that it shares, and keeps the rest."""
        old, new = map(shared_results.SharedResults, (self.recorded, recorded))
        followed = self.with_calls(lambda call: (old.include(call) and new.given_to(call)) or call)
        return followed.model_copy(update={"recorded": recorded})

    def reworded(self, rewordings: Iterable[Rewording]) -> Self:
        case = self
        for rewording in rewordings:
            case = case.with_calls(rewording.applied_to)
        return case

    @property
    def mask(self) -> Mask:
        return Mask(values=self.sensitive, inherited=self.sensitive)

    @property
    def expected_tool(self) -> str | None:
        """The tool that should be chosen first, if the checks say."""
        firsts = [
            *(check.tools[0] for check in self.checks if isinstance(check, InOrder)),
            *(check.tool for check in self.checks if isinstance(check, Calls)),
            *(NO_TOOL for check in self.checks if isinstance(check, NeverCalls) and not check.tool),
        ]
        return next(iter(firsts), None)

    def marked(self, marks: Marks) -> Self:
        """Returns a copy whose `sensitive` also has the values that its checks and calls give to marked parameters."""
        calls: list[Calls | Recorded] = [
            *(check for check in self.checks if isinstance(check, Calls)),
            *self.known_calls,
        ]
        found = [
            value
            for call in calls
            if isinstance(call.arguments, dict)
            for value in marks.values_in(call.tool, call.arguments)
        ]
        return self.model_copy(update={"sensitive": list(dict.fromkeys([*self.sensitive, *found]))})

    def asks_the_same_as(self, other: "Case") -> bool:
        """Whether two cases are alike but for their ids and masks.

        Otherwise their pass rates measure different things.
        """
        return self.likeness() == other.likeness()


def check_size(cases: Iterable[Case]) -> None:
    if any(
        size > limits.RECORDED_BYTES_PER_TRIAL for size in accumulate(case.recorded_bytes for case in cases)
    ):
        raise TooLarge(
            f"A trial holds at most {limits.RECORDED_BYTES_PER_TRIAL // limits.MB} MB of recorded results and context, "
            "and these cases have more. Take fewer or shorter runs."
        )
