"""The findings that a viewer may see. Pages, the API and exports all ask here, once the digests are ready."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, islice
from operator import or_

from django.db.models import Q, QuerySet, Sum

from tools_app.analysis.findings import Finding
from tools_app.models import Digest, Session
from tools_app.workshops import learning


@dataclass(frozen=True)
class Diagnosis:
    session: Session
    # They would give away the answers of a lesson that is not passed yet.
    is_withheld: bool

    @classmethod
    def of(cls, session: Session) -> "Diagnosis":
        return cls(session, learning.is_unsolved_exhibit(session))

    @property
    def version(self) -> str:
        """It changes whenever the findings may."""
        return f"{self.session.last_seq}-{self.session.current_mask.stamp}-{self.is_withheld}".replace(
            ".", "-"
        )

    def count(self) -> int:
        return self._digests.aggregate(total=Sum("finding_count"))["total"] or 0

    def after(self, seq: int = 0, most: int | None = None) -> list[Finding]:
        digests = self._digests.filter(last_seq__gt=seq)
        if most:
            # Only as many are read as it takes. The first may hold none that are late enough.
            counts = accumulate(digests.values_list("finding_count", flat=True)[1:])
            digests = digests[: 2 + sum(count < most for count in counts)]
        later = _findings_in(digests)
        return list(islice((finding for finding in later if finding.seq > seq), most))

    def within(self, spans: list[range]) -> list[Finding]:
        overlaps = reduce(or_, (Q(first_seq__lt=span.stop, last_seq__gte=span.start) for span in spans), Q())
        found = _findings_in(self._digests.filter(overlaps)) if spans else ()
        return [finding for finding in found if any(finding.seq in span for span in spans)]

    def step_after(self, seq: int) -> int | None:
        """The next step with a finding. After the last comes the first."""
        return next((finding.seq for finding in self.after(seq, 1) or self.after(0, 1)), None)

    def step_before(self, seq: int) -> int | None:
        for bound in (seq, self.session.last_seq + 1):
            for listed in (
                self._digests.filter(first_seq__lt=bound).reverse().values_list("findings", flat=True)[:2]
            ):
                if earlier := [finding.seq for finding in listed.items if finding.seq < bound]:
                    return max(earlier)
        return None

    @property
    def _digests(self) -> QuerySet[Digest]:
        return Digest.objects.none() if self.is_withheld else self.session.digests.filter(finding_count__gt=0)


def _findings_in(digests: QuerySet[Digest]) -> Iterator[Finding]:
    for listed in digests.values_list("findings", flat=True):
        yield from listed.items
