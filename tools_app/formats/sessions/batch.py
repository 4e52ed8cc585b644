"""The conversations in several files, whose bad lines are reported and passed over."""

from collections.abc import Callable, Iterable, Iterator

from tools_app.formats import runs
from tools_app.formats.runs import traces
from tools_app.formats.runs.traces.spans import Span
from tools_app.formats.sessions import files
from tools_app.formats.text.records import WHOLE_FILE, OnFault, Record, reported
from tools_app.formats.versions import SESSION
from tools_app.loop.exchanges import ObservedRun
from tools_app.refusal import Refusal


class UploadReader:
    def __init__(self, most_unpacked_bytes: int, on_fault: OnFault, on_record: Callable[[], None]) -> None:
        self._room, self._on_fault, self._on_record = most_unpacked_bytes, on_fault, on_record
        self._spans: list[Span] = []
        self._handled = 0

    def read(self, content: bytes | str) -> list[ObservedRun | Record]:
        """The runs in one file, and as records any sessions in our own format.

        Spans are kept for `traced`, since a trace can be spread over several files.
        """
        found: list[ObservedRun | Record] = []
        handled_before = self._handled
        with reported(WHOLE_FILE, self._on_fault):
            unpacked = files.unpacked(content, self._room)
            self._room -= len(unpacked) if unpacked is not content else 0
            found += runs.read(self._others(files.records_in(unpacked, self._fault), found), self._fault)
            if not found and self._handled == handled_before:
                raise Refusal(runs.NO_TRANSCRIPT)
        return found

    @property
    def has_spans(self) -> bool:
        return bool(self._spans)

    def traced(self) -> list[ObservedRun]:
        with reported(WHOLE_FILE, self._on_fault):
            return traces.read(self._spans, self._on_fault) if self._spans else []
        return []

    def _others(self, records: Iterable[Record], own: list[ObservedRun | Record]) -> Iterator[Record]:
        for record in records:
            self._on_record()
            if SESSION.marks(record.value):
                own.append(record)
            elif traces.is_trace(record.value):
                self._spans += (spans := list(runs.spans_in([record], self._fault)))
                self._handled += len(spans)
            else:
                yield record

    def _fault(self, record: Record, refusal: Refusal) -> None:
        self._handled += 1
        self._on_fault(record, refusal)
