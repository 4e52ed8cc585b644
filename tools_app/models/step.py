"""The stored steps of sessions' logs, with their wire bodies."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple
from uuid import UUID

from django.db import models

from tools_app.loop import wire
from tools_app.loop.pictures import Picture
from tools_app.loop.steps import pictures_in
from tools_app.models import picture, prepared
from tools_app.models.prepared import Prepared
from tools_app.models.step_codec import Encoded


class StepQuerySet(models.QuerySet["StepRecord"]):
    """Queries on one session's steps."""

    def packed_wires(self) -> dict[int, bytes]:
        return {
            seq: bytes(packed or b"")
            for seq, packed in self.filter(wire__isnull=False).values_list("seq", "wire")
        }

    def last_request_body(self) -> bytes:
        differences = self.filter(kind="request", wire__isnull=False).values_list("wire", flat=True)
        return wire.unpack_request(bytes(difference or b"") for difference in differences)

    def wire_of(self, seq: int, fills_pictures: bool = True) -> bytes | None:
        record = self.filter(seq=seq).only("session", "kind", "wire").first()
        if not record or record.wire is None:
            return None
        if record.kind == "request":
            body = self.filter(seq__lte=seq).last_request_body()
        else:
            body = wire.unpack_response(bytes(record.wire))
        named = wire.pictures_named_in(body) if fills_pictures else []
        return wire.with_pictures(body, picture.data_of(record.session_id, named))


class StepRecord(models.Model):
    """A step as stored. It is written once and never changed."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="steps", db_index=False)
    seq = models.PositiveIntegerField()
    turn = models.PositiveIntegerField()
    kind = models.CharField(max_length=30)
    body = models.TextField()
    wire = models.BinaryField(null=True)

    objects = StepQuerySet.as_manager()

    class Meta:
        ordering = ["seq"]
        constraints = [models.UniqueConstraint(fields=["session", "seq"], name="one_step_per_seq")]
        indexes = [models.Index(fields=["session", "turn"], name="steps_by_turn")]

    def __str__(self) -> str:
        return f"{self.seq} {self.kind}"


class StepRow(NamedTuple):
    """A step's columns and pictures, ready to be stored."""

    seq: int
    turn: int
    kind: str
    body: str
    wire: bytes | None
    pictures: Sequence[Picture] = ()
    repeated: int = 0

    @classmethod
    def of(cls, encoded: Encoded, turn: int, packed_wire: bytes | None) -> "StepRow":
        step, body, repeated = encoded
        return cls(step.seq, turn, step.kind, body, packed_wire, pictures_in([step]), repeated)

    @property
    def size(self) -> int:
        """Its size for the limits. What it repeats counts again, since an export or the API spells that out."""
        pictures = sum(each.size for each in self.pictures)
        return len(self.body) + self.repeated + len(self.wire or b"") + pictures


def append_steps(session_id: UUID, rows: list[StepRow]) -> None:
    columns = ("seq", "turn", "kind", "body", "wire")
    prepared.insert(StepRecord, ("session_id", *columns), session_id, map(attrgetter(*columns), rows))
    if pictures := [each for row in rows for each in row.pictures]:
        picture.keep(session_id, pictures)


# Each step's kind and body, and a request's packed wire body. The next request is stored as a difference from the last,
# since each repeats the history, and copies would grow quadratically.
steps_after = Prepared(
    lambda key, seq: StepRecord.objects.filter(session=key, seq__gt=seq).values_list(
        "kind", "body", models.Case(models.When(kind="request", then="wire"))
    ),
    UUID,
    int,
)
