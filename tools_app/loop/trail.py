"""A call's trail: its printed output and MCP messages, kept for the inspector even if it times out or is stopped."""

import time
from dataclasses import dataclass, field
from typing import Literal

from tools_app import limits
from tools_app.loop.values import Value
from tools_app.schema.strict_json import JsonObject


class Message(Value):
    """One JSON-RPC message of an MCP call."""

    direction: Literal["sent", "received"]
    after_ms: float
    # JSON, unless it had to be cut.
    text: str


@dataclass
class Trail:
    printed: str = ""
    traffic: list[Message] = field(default_factory=list)
    traffic_left_out: int = 0
    # The version of a source's code that ran.
    version: str = ""
    _started: float = field(default_factory=time.perf_counter)

    def print(self, text: str) -> None:
        self.printed += text[: max(limits.PRINTED_BYTES - len(self.printed), 0)]

    def note(self, direction: Literal["sent", "received"], text: str) -> None:
        if len(text) > limits.TRAFFIC_MESSAGE_CHARS:
            text = text[: limits.TRAFFIC_MESSAGE_CHARS] + "…"
        if len(self.traffic) >= limits.TRAFFIC_MESSAGES:
            # The last one stays, since that is the answer.
            self.traffic.pop()
            self.traffic_left_out += 1
        after_ms = round((time.perf_counter() - self._started) * 1000, 1)
        self.traffic.append(Message(direction=direction, after_ms=after_ms, text=text))

    @property
    def fields(self) -> JsonObject:
        """The trail's non-empty values, as fields for the call's `ToolResult`."""
        return {name: value for name, value in vars(self).items() if value and name != "_started"}
