"""What a page that shows a running trial has seen, so that it is sent only the rows that have changed since."""

from dataclasses import dataclass

from django.db.models import Max, Q

from tools_app.models import Batch
from tools_app.trials.results.grid import Grid

# Each look reads every report, for the totals. Past this many, a page looks less often than once a second.
REPORTS_PER_SECOND = 500


@dataclass(frozen=True)
class SeenAttempts:
    """The attempts that were done when a page last looked: those up to `last`, but for the few in `unfinished`.

    Attempts start in the order of their ids.
    """

    last: int
    unfinished: list[int]

    @classmethod
    def now(cls, batch: Batch) -> "SeenAttempts":
        last = batch.attempts.filter(is_done=True).aggregate(last=Max("id"))["last"] or 0
        return cls(last, list(batch.attempts.filter(is_done=False, id__lt=last).values_list("id", flat=True)))

    def cases_changed_in(self, batch: Batch) -> set[int]:
        unseen = batch.attempts.filter(Q(id__gt=self.last) | Q(id__in=self.unfinished), is_done=True)
        return set(unseen.values_list("case", flat=True))


def seconds_between_looks(grid: Grid) -> int:
    reports = len(grid.whole.reports) + (len(grid.before.whole.reports) if grid.before else 0)
    return 1 + reports // REPORTS_PER_SECOND
