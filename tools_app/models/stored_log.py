"""Reading part of a session's log, in a time that does not depend on how long the log is.

A page reads whole rounds by `seq`, so its cost does not depend on the length of the turn either.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from tools_app.loop.log import Log
from tools_app.loop.setup import Setup
from tools_app.loop.steps import STEP, Request, Step
from tools_app.models.prepared import Prepared
from tools_app.models.shared_toolset import step_from
from tools_app.models.step import StepRecord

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
        return [
            step_from(body, self.toolset_id) for [body] in _bodies.rows(self.session_id, first_seq, last_seq)
        ]

    def steps_before(self, seq: int, kinds: Sequence[str]) -> list[Step]:
        bodies = _steps_in(self.session_id).filter(seq__lt=seq, kind__in=kinds).values_list("body", flat=True)
        return [step_from(body, self.toolset_id) for body in bodies]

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
        requests = _steps_in(self.session_id).filter(kind="request", seq__lt=first_seq)
        before = map(STEP.validate_json, requests.reverse().values_list("body", flat=True)[:1])
        wanted = {step.setup_seq for step in [*before, *steps] if isinstance(step, Request)}
        holders = [step for seq in sorted(wanted) if seq < first_seq for step in self.steps(seq, seq)]
        return {step.seq: step.setup for step in holders if isinstance(step, Request) and step.setup}


def _steps_in(key: UUID) -> QuerySet[StepRecord]:
    return StepRecord.objects.filter(session=key)


_bodies = Prepared(
    lambda key, first, last: _steps_in(key).filter(seq__range=(first, last)).values_list("body"),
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
