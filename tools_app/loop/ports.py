"""What the loop needs from the world: a model, a way to run tools, and somewhere to keep steps."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Protocol, runtime_checkable

from tools_app.loop.controls import Controls
from tools_app.loop.conversation import Reply
from tools_app.loop.history import Prompt
from tools_app.loop.log import Log
from tools_app.loop.pictures import Picture
from tools_app.loop.setup import Identity, OfferedTool, Setup
from tools_app.loop.steps import CallError, Step
from tools_app.loop.trail import Trail
from tools_app.schema.strict_json import Json, JsonObject

Channel = Literal["text", "reasoning", "arguments"]
OnDelta = Callable[[Channel, str], None]


# The code for a reply that is not ready: its server makes it in the background.
QUEUED = "queued"


@dataclass
class TurnFailure(Exception):
    """Raised when no usable reply can be had. The message is in the provider's own words where it gave any."""

    code: str
    message: str
    status: int | None = None
    retryable: bool = False
    retry_after_s: float | None = None
    wire: bytes = b""
    # The id by which a queued reply can be fetched.
    response_id: str = ""


class Provider(Protocol):
    def encode(self, prompt: Prompt) -> bytes: ...

    async def send(self, prompt: Prompt, body: bytes, on_delta: OnDelta) -> Reply: ...


@runtime_checkable
class Amending(Protocol):
    """A provider that has an application's request to send, and so writes the prompt too."""

    def context_due(self, log: Log, setup: Setup) -> list[str]: ...

    def prepare(self, log: Log, setup: Setup) -> tuple[Prompt, bytes]: ...


@dataclass(frozen=True)
class Access:
    """What a tool may use beyond its own definition. None of it is ever written to a log."""

    # The values of its secret headers, by lower-case name.
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    may_reach_private: bool = False
    # The MCP servers and Python tools that the host named at start.
    may_use_configured_servers: bool = False
    # Calls with the same one share their session on an MCP server.
    session_id: str = ""
    # The source that its entry in the library follows.
    source_key: str = ""
    # When that source was last loaded, or failed to be.
    source_loaded_at: datetime | None = None


@dataclass
class Clock:
    """Measures a call's time against its timeout, and can be stopped."""

    deadline: asyncio.Timeout | None = None
    stopped_s: float = 0

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Stops the clock during a wait that is no part of the call, as while its source is being loaded."""
        now = asyncio.get_running_loop().time
        since, due = now(), self.deadline.when() if self.deadline else None
        if self.deadline:
            self.deadline.reschedule(None)
        try:
            yield
        finally:
            self.stopped_s += now() - since
            if self.deadline and due:
                self.deadline.reschedule(due + now() - since)


@dataclass(frozen=True)
class Invocation:
    """Everything that an executor is given to run one call."""

    tool: OfferedTool
    arguments: JsonObject
    identity: Identity
    idempotency_key: str
    state: JsonObject
    access: Access = field(default_factory=Access)
    trail: Trail = field(default_factory=Trail)
    clock: Clock = field(default_factory=Clock)


@dataclass(frozen=True)
class Outcome:
    """What a tool that ran without failing gave back."""

    value: Json = None
    # The session's state after the call, if the tool has any use for it.
    state: JsonObject | None = None
    printed: str = ""
    pictures: Sequence[Picture] = ()


@dataclass
class ToolFailure(Exception):
    message: str
    code: CallError = "tool_error"
    traceback: str = ""
    printed: str = ""
    pictures: Sequence[Picture] = ()


class Executor(Protocol):
    @property
    def uses_state(self) -> bool: ...

    @property
    def has_external_effects(self) -> bool: ...

    async def run(self, invocation: Invocation) -> Outcome: ...


class Environment(Protocol):
    """Gives the loop the current set-up and model, and an executor for each tool."""

    def asks_before_writing(self, tool: OfferedTool) -> bool:
        """Whether a write by this tool to anything outside needs approval, even with its confirmation off."""

    async def current(self) -> tuple[Setup, Provider]:
        """The set-up as it stands now, and its model's provider. They are read afresh for every request."""

    async def as_it_is_today(self, tool: OfferedTool) -> OfferedTool:
        """A tool that a request offered, as the session has it now. Raises a ToolFailure if it has been withdrawn."""

    def executor(self, tool: OfferedTool) -> Executor: ...

    async def access(self, tool: OfferedTool) -> Access: ...


class Journal(Protocol):
    """What the loop adds steps to. One kind is backed by the database, and one by memory."""

    log: Log
    controls: Controls

    def add(self, step: Step, wire: bytes | None = None) -> None:
        """Number a step and append it to the log. It is shown to nobody until it is committed."""

    async def commit(self) -> None: ...

    def stream(self, channel: Channel, text: str) -> None: ...
