"""The logs that coding agents keep of their sessions: one event a line."""

from collections.abc import Iterable
from typing import Protocol

from tools_app.formats.runs.logs import claude_code, codex
from tools_app.formats.text.records import OnFault, Record
from tools_app.loop.exchanges import ObservedRun
from tools_app.schema.strict_json import Json


class LogReader(Protocol):
    def recognises(self, line: Json) -> bool: ...

    def read(self, lines: Iterable[Record], on_fault: OnFault) -> list[ObservedRun]: ...


READERS: tuple[LogReader, ...] = (claude_code, codex)
