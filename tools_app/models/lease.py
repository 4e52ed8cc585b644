"""Leases: how one of several processes claims a row's work, and how the others know when it has died.

A process renews its lease for as long as it works. One that has lapsed means a dead process, so any other may take the
work over or clear it up. A row that nobody works on has none.

Turns, trial runs, questions, imports, half-written sessions and a recorder's writes are all claimed in this way.
"""

from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db import models
from django.db.models import Q, QuerySet
from django.utils import timezone

# Several rounds of the server's chores, which renew leases.
TERM = timedelta(seconds=12)


class Leased(models.Model):
    """A row that stands for work which one process does at a time."""

    lease_until = models.DateTimeField(null=True, db_index=True)

    class Meta:
        abstract = True

    @property
    def is_held(self) -> bool:
        return bool(self.lease_until and self.lease_until > timezone.now())

    @property
    def has_lapsed(self) -> bool:
        return bool(self.lease_until) and not self.is_held


class Job(Leased):
    """Long work that a person can stop and resume. `runtime/jobs.py` drives it."""

    class Status(models.TextChoices):
        RUNNING = "running"
        STOPPED = "stopped"
        DONE = "done"

    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)
    # The task that holds its lease.
    driver = models.UUIDField(null=True)

    class Meta:
        abstract = True


L = TypeVar("L", bound=Leased)


def expiry(term: timedelta = TERM) -> datetime:
    """The end of a lease that begins now, for a row that is being saved anyway."""
    return timezone.now() + term


def lapsed(rows: QuerySet[L]) -> QuerySet[L]:
    return rows.filter(lease_until__lte=timezone.now()).order_by()


def claim(rows: QuerySet[L], **changes: Any) -> datetime | None:
    """Takes the lease unless another process holds it. Returns its end, or None if it was not taken."""
    free, until = rows.filter(Q(lease_until=None) | Q(lease_until__lte=timezone.now())), expiry()
    return until if free.update(lease_until=until, **changes) else None


def renew(rows: QuerySet[L], term: timedelta = TERM, **changes: Any) -> bool:
    """Extends the leases that have not been released. Returns whether there was any."""
    return bool(rows.filter(lease_until__isnull=False).update(lease_until=expiry(term), **changes))


def release(rows: QuerySet[L], **changes: Any) -> int:
    """Ends the leases, since their work is over. Returns the number of rows."""
    return rows.update(lease_until=None, **changes)


def hand_over(rows: QuerySet[L], **changes: Any) -> int:
    """Makes the leases lapse now, so that any process takes their work up. Returns the number of rows."""
    return rows.update(lease_until=timezone.now(), **changes)
