"""The conversation as a model is to see it, before any one API spells it out."""

from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

from tools_app import limits
from tools_app.loop.conversation import ProposedCall, Reply, Result, Turn, UserInput
from tools_app.loop.log import Log
from tools_app.loop.pictures import Picture
from tools_app.loop.rounds import Call, Round
from tools_app.loop.setup import TOOL_CHOICE_MODES, Setup
from tools_app.loop.steps import (
    Context,
    FinalAnswer,
    HistoryChange,
    ModelResponse,
    Retry,
    ToolResult,
    UserMessage,
)
from tools_app.schema.strict_json import Json, dumps


@dataclass
class EncodedHistory:
    """A cache of a history's first turns, encoded for one API, so that the next request encodes only its new ones."""

    turns: int = 0
    # The messages as JSON, each after a comma.
    messages: bytes = b""
    # What else the messages depend on, as `Dialect.style` gave it.
    style: Json = None


@dataclass(frozen=True)
class Envelope:
    """What goes with a rerun's request when its body is an application's own."""

    path: str
    headers: dict[str, str]
    # How many messages of the conversation the body lacks.
    messages_left_out: int = 0
    unseen: list[str] = field(default_factory=list)
    history: HistoryChange = ""
    # It has been changed, and holds reasoning that a vendor may take only in the request that it was signed for.
    has_signed_reasoning: bool = False


@dataclass(frozen=True)
class Prompt:
    """Everything that one request says to the model, in no particular API's format."""

    setup: Setup
    turns: list[Turn]
    tool_choice: str = "auto"
    pictures_left_out: int = 0
    spelling: EncodedHistory | None = field(default=None, compare=False, repr=False)
    envelope: Envelope | None = None
    # An application's request is on record, and could not be sent.
    is_rebuilt: bool = False

    @property
    def forced_tool(self) -> str | None:
        return None if self.tool_choice in TOOL_CHOICE_MODES else self.tool_choice

    @cached_property
    def message_count(self) -> int:
        results = sum(len(turn.calls) for turn in self.turns if isinstance(turn, Reply))
        left_out = self.envelope.messages_left_out if self.envelope else 0
        return max(bool(self.setup.system) + len(self.turns) + results - left_out, 1)


@dataclass
class History:
    """A log's steps as turns for one model, system prompt and set of tools. It can read on as the log grows."""

    setup: Setup
    read_seq: int = 0
    turns: list[Turn] = field(default_factory=list)
    used_ids: set[str] = field(default_factory=set)
    spelling: EncodedHistory = field(default_factory=EncodedHistory)
    # By the step that holds the set-up.
    same_preamble: dict[int, bool] = field(default_factory=dict)

    @cached_property
    def preamble(self) -> str:
        return _preamble(self.setup)

    def holds_for(self, setup: Setup) -> bool:
        return setup is self.setup or (
            setup.model.is_same_model(self.setup.model) and self._shares_preamble(setup)
        )

    def _shares_preamble(self, setup: Setup) -> bool:
        return setup is self.setup or _preamble(setup) == self.preamble

    def read_on(self, log: Log, pictures: dict[int, list[Picture]]) -> None:
        for seq in log.setups.keys() - self.same_preamble.keys():
            self.same_preamble[seq] = self._shares_preamble(log.setups[seq])
        for step in log.after(self.read_seq):
            if isinstance(step, UserMessage):
                self.turns.append(UserInput(step.text, pictures=pictures.get(step.seq, ())))
            elif isinstance(step, Context):
                self.turns.append(UserInput("\n\n".join(step.texts), is_context=True))
            elif isinstance(step, Retry) and self.turns and isinstance(log[step.seq - 1], FinalAnswer):
                self.turns.pop()  # An application has thrown that answer away, and asked for another.
                self.spelling = EncodedHistory()
            elif isinstance(step, ModelResponse) and (round_ := log.round_of(step.seq)):
                self._add_reply(step, round_, pictures)
        self.read_seq = log.last_seq

    def _add_reply(self, reply: ModelResponse, round_: Round, pictures: dict[int, list[Picture]]) -> None:
        if reply.text.strip() or round_.calls:
            is_own = round_.setup.model.is_same_model(self.setup.model)
            turn = _as_turn(round_, is_own, self.used_ids, pictures)
            turn.has_same_preamble = self.same_preamble[round_.request.setup_seq]
            self.turns.append(turn)


def build_prompt(log: Log, setup: Setup, is_for_sending: bool = False) -> Prompt:
    """Builds a prompt from the whole log.

    Unless `is_for_sending`, it also keeps pictures whose bytes are not loaded.
    """
    history, pictures = History(setup), _pictures_sent(log, setup, is_for_sending)
    history.read_on(log, pictures)
    left_out = len(_given(log)) - sum(map(len, pictures.values()))
    return Prompt(setup, history.turns, _tool_choice(log, setup), left_out)


# What has been read of each log, for as long as the log lives.
_histories = WeakKeyDictionary[Log, History]()


def next_prompt(log: Log, setup: Setup) -> Prompt:
    """Builds the prompt for the loop's next request, reading only the steps that have come since the last one."""
    if log.pictures:  # Only the latest are sent, so a new one can change an earlier turn.
        return build_prompt(log, setup, is_for_sending=True)
    if not ((history := _histories.get(log)) and history.holds_for(setup)):
        history = _histories[log] = History(setup)
    history.read_on(log, {})
    return Prompt(setup, list(history.turns), _tool_choice(log, setup), spelling=history.spelling)


def lone_reply(round_: Round, setup: Setup) -> Prompt:
    """A prompt of just one reply and its results, as they would go back to the model that wrote it."""
    return Prompt(setup, [UserInput("…"), _as_turn(round_, True, set(), {})])


def latest_pictures(log: Log) -> list[tuple[int, Picture]]:
    """The log's latest pictures, as many as one request may hold, each with its step's `seq`.

    The text still says where the earlier ones stood.
    """
    latest = _given(log)[-limits.PICTURES_PER_REQUEST :]
    while sum(picture.size for _, picture in latest) > limits.PICTURE_BYTES_PER_REQUEST:
        del latest[0]
    return latest


def _given(log: Log) -> list[tuple[int, Picture]]:
    steps = (step for step in log.steps if isinstance(step, UserMessage | ToolResult)) if log.pictures else ()
    return [(step.seq, picture) for step in steps for picture in step.pictures]


def _pictures_sent(log: Log, setup: Setup, needs_bytes: bool) -> dict[int, list[Picture]]:
    sent: dict[int, list[Picture]] = {}
    for seq, picture in () if setup.settings.text_only else latest_pictures(log):
        is_taken = (setup.model.api, picture.media_type) != ("gemini", "image/gif")
        if is_taken and (picture.data if needs_bytes else picture.id):
            sent.setdefault(seq, []).append(picture)
    return sent


def _preamble(setup: Setup) -> str:
    definitions = [
        (tool.name, tool.description, tool.parameters, tool.strict or setup.settings.strict)
        for tool in setup.tools
    ]
    return dumps([setup.system, definitions])


def _wire_id(call: Call, is_own: bool, used: set[str]) -> str:
    """The id to send a call under.

    A model gets its own ids back. Ours, nine letters and digits, are legal in every API.
    """
    theirs = call.step.provider_id if is_own else ""
    chosen = theirs if theirs and theirs not in used else call.id
    while chosen in used:
        chosen += "x"
    used.add(chosen)
    return chosen


def _as_turn(round_: Round, is_own: bool, used_ids: set[str], pictures: dict[int, list[Picture]]) -> Reply:
    """A round's reply with its results. `is_own` says that it goes back to the model that wrote it."""
    assert round_.response
    turn = Reply(round_.response.text, native=round_.response.native if is_own else None)
    for call in round_.calls:
        assert call.result
        wire_id, name = _wire_id(call, is_own, used_ids), call.step.name or "unnamed"
        arguments, text = call.step.arguments, call.step.raw_arguments
        if arguments is None:
            # Servers refuse a history that holds malformed arguments, even their own.
            arguments = {"INVALID_JSON": text}
            text = dumps(arguments)
        turn.calls.append(ProposedCall(wire_id, name, text if text.strip() else "{}", parsed=arguments))
        is_error, shown = call.result.error is not None, pictures.get(call.result.seq, ())
        turn.results.append(Result(wire_id, name, call.result.content, is_error, pictures=shown))
    return turn


def _tool_choice(log: Log, setup: Setup) -> str:
    """The tool choice for the next request.

    A forced choice holds for a turn's first request only, or the model could never answer.
    """
    choice = setup.settings.tool_choice
    has_replied = any(isinstance(step, ModelResponse) for step in log.turn)
    return "auto" if has_replied and choice != "none" else choice
