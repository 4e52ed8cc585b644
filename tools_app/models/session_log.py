"""The part of a session that says how far its log has come, and reads that log."""

import uuid

from django.db import models

from tools_app import limits
from tools_app.loop.log import Log
from tools_app.loop.rounds import Totals
from tools_app.models.fields import ValueField
from tools_app.models.lease import Leased
from tools_app.models.session_base import SessionBase
from tools_app.models.stored_log import StoredLog


class SessionLog(SessionBase, Leased):
    """The columns that each commit derives from the log. They are in one row, so that a commit is one update."""

    class Status(models.TextChoices):
        IDLE = "idle"
        RUNNING = "running"
        WAITING = "waiting", "Waiting for you"

    status = models.CharField(max_length=10, choices=Status, default=Status.IDLE)
    # A flag and not a step, so that a stepped session reads and compares like any other.
    is_paused = models.BooleanField(default=False)
    last_seq = models.PositiveIntegerField(default=0)
    # The steps up to here were copied from a parent or a file; they did not happen in this session.
    inherited_seq = models.PositiveIntegerField(default=0)
    turns = models.PositiveIntegerField(default=0)
    totals: ValueField[Totals] = ValueField(Totals, default=Totals)
    stored_bytes = models.BigIntegerField(default=0)
    # How often a late span has changed steps that were already written.
    rewrites = models.PositiveIntegerField(default=0)
    # The id of the journal that committed last. Another that read the log before that is refused its commit.
    writer = models.UUIDField(default=uuid.uuid4)

    class Meta:
        abstract = True

    @property
    def stored_log(self) -> StoredLog:
        return StoredLog(self.id, self.last_seq, self.is_paused, self.shared_toolset_id)

    @property
    def is_large(self) -> bool:
        return self.is_large_after(0)

    def is_large_after(self, seq: int) -> bool:
        steps = self.last_seq - seq
        return limits.is_large(steps, self.stored_bytes * steps // max(self.last_seq, 1))

    def window(self, first_turn: int, last_turn: int) -> Log:
        return self.stored_log.turns(first_turn, last_turn)

    def turn_of(self, seq: int) -> int | None:
        return self.stored_log.turn_of(seq)

    def log(self) -> Log:
        return self.window(1, self.turns)
