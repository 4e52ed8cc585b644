"""The spans that are kept for a recorder's traced sessions: storing them, finding them, and letting them go.

Only the latest are kept once they have been turned into steps. Each request's span holds the whole history, so all of
them would grow quadratically. To retire a span is to drop its content, after which its steps are final.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.utils import timezone
from pydantic import TypeAdapter

from tools_app import limits
from tools_app.formats.runs.traces.readings import ReadSpan
from tools_app.models import KeptSpan
from tools_app.recording.signs import digest
from tools_app.runtime.database import in_chunks

# Of a session's requests, only the latest can still be changed by a late span. Each holds the whole history.
MOST_REQUESTS, LEAST_REQUESTS, MOST_BYTES = 20, 2, 256 * limits.KB
# Of one trace.
MOST_RUNS, MOST_OTHER_SPANS = 50, 2000
# For spans whose trace has shown no request to a model.
STRAYS_KEPT_FOR = timedelta(hours=1)

_FORMAT = TypeAdapter(ReadSpan)


@dataclass(eq=False)
class LoadedSpan:
    """A kept span's row, together with its parsed content."""

    row: KeptSpan
    read: ReadSpan

    def __post_init__(self) -> None:
        self._as_read = self._state
        self.is_dropped = False
        # A request's history is stored without the tools and prompt that it repeats.
        for exchange in self.read.run.exchanges if self.read.run else ():
            exchange.preamble = self.read.run.exchanges[-1].preamble  # type: ignore[union-attr]

    @classmethod
    def new(cls, recorder_id: UUID, read: ReadSpan) -> "LoadedSpan":
        history = range(len(read.run.exchanges) - 1 if read.run else 0)
        repeated = {"run": {"exchanges": {at: {"preamble"} for at in history}}} if history else None
        row = KeptSpan(
            id=digest(recorder_id, read.span.trace, read.span.id),
            trace=digest(recorder_id, read.span.trace),
            recorder_id=recorder_id,
            packed=zlib.compress(_FORMAT.dump_json(read, exclude=repeated, exclude_defaults=True), 1),
            arrived=timezone.now(),
        )
        return cls(row, read)

    @property
    def is_new(self) -> bool:
        return self.row._state.adding

    @property
    def has_changed(self) -> bool:
        return self._state != self._as_read

    @property
    def _state(self) -> tuple[object, ...]:
        return self.row.session_id, self.row.seq, self.row.is_anchor, self.row.packed is None


def known(keys: Iterable[int]) -> set[int]:
    rows = KeptSpan.objects.values_list("id", flat=True)
    return {key for chunk in in_chunks(keys) for key in rows.filter(id__in=chunk)}


def related(recorder_id: UUID, traces: set[int], sessions: set[UUID]) -> list[LoadedSpan]:
    """Loads the kept spans of these traces and sessions, and of all that are connected to them.

    That is, of the other sessions in those traces, of those sessions' other traces, and so on.
    """
    found: dict[int, KeptSpan] = {}
    seen: set[int | UUID | None] = {None}
    live = KeptSpan.objects.filter(packed__isnull=False)
    while traces or sessions:
        seen |= traces | sessions
        rows = [
            *(row for chunk in in_chunks(traces) for row in live.filter(trace__in=chunk)),
            *(row for chunk in in_chunks(sessions) for row in live.filter(session__in=chunk)),
        ]
        found |= {row.id: row for row in rows if row.recorder_id == recorder_id}
        traces = {row.trace for row in rows if row.trace not in seen}
        sessions = {row.session_id for row in rows if row.session_id and row.session_id not in seen}
    return [
        LoadedSpan(row, _FORMAT.validate_json(zlib.decompress(row.packed or b""))) for row in found.values()
    ]


def retire_earlier(requests: list[list[LoadedSpan]], tools: list[LoadedSpan]) -> int:
    """Retires the spans of all but a run's latest requests. Returns the step up to which its session is final, or 0.

    Each of `requests` holds one request's twins: the spans that several instrumentations made of it.
    """
    kept, size = 0, 0
    for twins in reversed(requests):
        size += sum(len(each.row.packed or b"") for each in twins)
        if kept >= MOST_REQUESTS or (kept >= LEAST_REQUESTS and size > MOST_BYTES):
            break
        kept += 1
    first = len(requests) - kept
    # A request that came too late to count stands before the anchor.
    first = max(
        [first, *(at for at, twins in enumerate(requests) if any(each.row.is_anchor for each in twins))]
    )
    if not first and not any(each.row.is_anchor for each in requests[0]):
        return 0
    for each in requests[first]:
        each.row.is_anchor = True
    final_seq = requests[first][0].row.seq
    retire(
        [
            *(each for twins in requests[:first] for each in twins),
            *(each for each in tools if each.row.seq < final_seq),
        ]
    )
    return final_seq


def retire(spans: Iterable[LoadedSpan]) -> None:
    for each in spans:
        each.row.packed, each.row.is_anchor = None, False


def drop_needless(others: list[LoadedSpan], requests: list[LoadedSpan]) -> None:
    """Marks for deletion those of the spans in no step that are no longer needed.

    They matter only as long as a request of their trace can change.
    """
    live, retired = (
        {each.row.trace for each in requests if (each.row.packed is None) is gone} for gone in (False, True)
    )
    by_trace = defaultdict(list)
    for each in sorted(others, key=lambda each: each.read.span.ended, reverse=True):
        by_trace[each.row.trace].append(each)
    for trace, spans in by_trace.items():
        for each in spans[0 if trace in retired - live else MOST_OTHER_SPANS :]:
            each.is_dropped = True


def save(spans: list[LoadedSpan], lost: set[UUID]) -> None:
    standing = [each for each in spans if not each.is_dropped and each.row.session_id not in lost]
    for each in standing:
        if not each.is_new and each.has_changed:
            changes = {name: getattr(each.row, name) for name in ("session_id", "seq", "is_anchor", "packed")}
            KeptSpan.objects.filter(id=each.row.id).update(**changes)
    for chunk in in_chunks(each.row.id for each in spans if each.is_dropped and not each.is_new):
        KeptSpan.objects.filter(id__in=chunk).delete()
    KeptSpan.objects.bulk_create([each.row for each in standing if each.is_new], ignore_conflicts=True)


def forget_strays() -> None:
    if (old := KeptSpan.objects.filter(session=None, arrived__lt=timezone.now() - STRAYS_KEPT_FOR)).exists():
        old.delete()
