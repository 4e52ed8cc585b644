"""The logs that agents keep of their sessions, mostly one event a line.

Each release adds kinds of bookkeeping lines, so a reader passes over a line that it does not know. It notes an unknown
part of a message, since the model saw that.
"""

from collections.abc import Iterable
from typing import Protocol

from tools_app.formats.runs.logs import adk, atif, claude_code, codex, gemini_cli
from tools_app.formats.text.records import OnFault, Record
from tools_app.loop.exchanges import ObservedRun
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json


class LogReader(Protocol):
    def recognises(self, line: Json) -> bool: ...

    def read(self, lines: Iterable[Record], on_fault: OnFault) -> list[ObservedRun]: ...


READERS: tuple[LogReader, ...] = (claude_code, codex, gemini_cli, adk, atif)


def reader_of(opening: list[Json]) -> LogReader | None:
    """The reader of a file with these first lines. Raises Refusal for an agent's output, which is not its log."""
    match opening:
        case [{"type": "thread.started", "thread_id": _}, *_]:
            raise Refusal("This is the output of `codex exec`. Import its log, from ~/.codex/sessions.")
        case [{"type": "init", "session_id": _, "model": _}, *_]:
            raise Refusal("This is the output of Gemini CLI. Import its log, from ~/.gemini/tmp/…/chats.")
    return next((each for each in READERS if any(map(each.recognises, opening))), None)
