"""Reading part of a session's log, in a time that does not depend on how long the log is.

A page reads whole rounds by `seq`, so its cost does not depend on the length of the turn either.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from tools_app.loop.log import Log
from tools_app.loop.setup import Setup
from tools_app.loop.steps import Request, Step
from tools_app.models.prepared import Prepared
from tools_app.models.shared_toolset import codec_for
from tools_app.models.step import StepRecord
from tools_app.models.step_codec import StepCodec, Stored
from tools_app.refusal import NotFound

# A step of these kinds can be understood without those before it, given the set-ups.
_OPENING_KINDS = ("user_message", "request")


@dataclass(frozen=True)
class StoredLog:
    """A log as it stood when its session's row was read."""

    session_id: UUID
    last_seq: int
    is_paused: bool = False
    toolset_id: UUID | None = None

    def turns(self, first_turn: int, last_turn: int) -> Log:
        if (first_seq := self.start_of_turn(first_turn)) is None:
            return Log()
        return self._between(first_seq, (self.start_of_turn(last_turn + 1) or self.last_seq + 1) - 1)

    def rounds(self, first_seq: int, last_seq: int) -> Log:
        """Reads a range of steps, with as many around them as make their rounds whole."""
        following = self._openings.filter(seq__gt=last_seq).first() if last_seq < self.last_seq else None
        end = min(following - 1, self.last_seq) if following else self.last_seq
        return self._between(self.start_of_round(min(first_seq, self.last_seq)), end)

    def turn_of(self, seq: int) -> int | None:
        rows = _turn_at.rows(self.session_id, seq) if 1 <= seq <= self.last_seq else []
        return rows[0][0] if rows else None

    def start_of_turn(self, turn: int) -> int | None:
        rows = _start_of_turn.rows(self.session_id, turn) if turn > 1 else [[1]]
        return rows[0][0] if rows and rows[0][0] <= self.last_seq else None

    def start_of_round(self, seq: int) -> int:
        return (self._openings.filter(seq__lte=seq).last() if seq > 1 else None) or 1

    def steps(self, first_seq: int, last_seq: int) -> list[Step]:
        return self._decoded(_bodies.rows(self.session_id, first_seq, last_seq))

    def steps_before(self, seq: int, kinds: Sequence[str]) -> list[Step]:
        return self._decoded(self._rows.filter(seq__lt=seq, kind__in=kinds))

    def codec_after(self, seq: int) -> StepCodec:
        """Returns a codec that can write the steps which follow one."""
        codec = codec_for(self.toolset_id)
        codec.decode(self._rows.filter(seq__lte=seq, kind="request"))
        return codec

    def _decoded(self, rows: Iterable[Stored]) -> list[Step]:
        return codec_for(self.toolset_id).decode(rows, self._rows_at)

    def _rows_at(self, seqs: Collection[int]) -> list[Stored]:
        if len(rows := list[Stored](self._rows.filter(seq__in=seqs))) < len(seqs):
            raise NotFound("This session has been deleted.")
        return rows

    @property
    def _rows(self) -> QuerySet[Any, tuple[str, str]]:
        return _steps_in(self.session_id).values_list("kind", "body")

    @property
    def _openings(self) -> QuerySet[Any, int]:
        return _steps_in(self.session_id).filter(kind__in=_OPENING_KINDS).values_list("seq", flat=True)

    def _between(self, first_seq: int, last_seq: int) -> Log:
        steps = self.steps(first_seq, last_seq) if first_seq <= last_seq else []
        log = Log(steps, self._earlier_setups(steps) if steps and first_seq > 1 else {})
        log.is_paused = self.is_paused and log.last_seq == self.last_seq
        return log

    def _earlier_setups(self, steps: list[Step]) -> dict[int, Setup]:
        """Reads the set-ups from before these steps: those that they refer to, and the one in force before them.

        The steps' own may differ from that one.
        """
        first_seq = steps[0].seq
        before = self._decoded(self._rows.filter(kind="request", seq__lt=first_seq).reverse()[:1])
        wanted = {step.setup_seq for step in [*before, *steps] if isinstance(step, Request)}
        unread = {seq for seq in wanted if seq < first_seq} - {step.seq for step in before}
        holders = [*self._decoded(self._rows.filter(seq__in=unread) if unread else ()), *before]
        return {step.seq: step.setup for step in holders if isinstance(step, Request) and step.setup}


def _steps_in(key: UUID) -> QuerySet[StepRecord]:
    return StepRecord.objects.filter(session=key)


_bodies = Prepared(
    lambda key, first, last: _steps_in(key).filter(seq__range=(first, last)).values_list("kind", "body"),
    UUID,
    int,
    int,
)
_turn_at = Prepared(lambda key, seq: _steps_in(key).filter(seq=seq).values_list("turn"), UUID, int)
_start_of_turn = Prepared(
    lambda key, turn: _steps_in(key).filter(turn=turn, kind="user_message").order_by().values_list("seq")[:1],
    UUID,
    int,
)
