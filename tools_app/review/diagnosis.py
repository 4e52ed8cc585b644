"""The findings that a viewer may see. Pages, the API and exports all ask here, once the digests are ready."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, islice
from operator import attrgetter

from django.db.models import QuerySet, Sum
from django.utils.functional import cached_property

from tools_app.findings import Finding, first_of_each_code
from tools_app.findings.kinds import UNCHECKED, Level
from tools_app.models import Digest, Session
from tools_app.models.progress import passed_by
from tools_app.models.review import digested_notes, digested_problems, rulings_in


@dataclass
class Diagnosis:
    """One session's findings, read from its digests. A finding stands unless a person has dismissed it.

    A suspect that a person has confirmed is a problem.
    """

    session: Session
    # No findings are given, since they would give away the answers of a lesson that is not passed yet.
    is_withheld: bool

    @classmethod
    def of(cls, session: Session) -> "Diagnosis":
        return cls(session, is_unsolved_exhibit(session))

    @property
    def version(self) -> str:
        """A hash that changes whenever the findings may."""
        parts = (
            self.session.last_seq,
            self.session.rewrites,
            self.session.current_mask.stamp,
            self.is_withheld,
            sorted(self.rulings.items()),
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    @cached_property
    def rulings(self) -> dict[tuple[int, str], bool]:
        """Whether each finding that a person has ruled on is confirmed, by its step and code."""
        return {(seq, code): bool(confirms) for seq, code, confirms in rulings_in.rows(self.session.id)}

    @cached_property
    def dismissals(self) -> set[tuple[int, str]]:
        return {place for place, confirms in self.rulings.items() if not confirms}

    def counts(self) -> Counter[Level]:
        """Returns the numbers of problems and of suspects that stand."""
        found, suspects = self._digests.aggregate(Sum("finding_count"), Sum("suspect_count")).values()
        counts = Counter[Level]({"problem": (found or 0) - (suspects or 0), "suspect": suspects or 0})
        ruled_on = [finding for finding in self._ruled_on if finding.level != "note"]
        counts.subtract(finding.level for finding in ruled_on)
        counts.update(finding.level for finding in self._standing(ruled_on))
        return counts

    def after(self, seq: int = 0, most: int | None = None) -> list[Finding]:
        """Returns the problems and suspects after a step that are not dismissed, up to `most` of them."""
        digests = self._digests.filter(last_seq__gt=seq)
        if most:
            # Only as many are read as it takes. The first may hold none that are late enough.
            counts = accumulate(digests.values_list("finding_count", flat=True)[1:])
            digests = digests[: 2 + sum(count < most + len(self.dismissals) for count in counts)]
        return list(islice((each for each in self._standing(_findings_in(digests)) if each.seq > seq), most))

    @cached_property
    def notes(self) -> list[Finding]:
        """The findings that are notes and are not dismissed, each code once a session."""
        return list(self._standing(self._all_notes))

    @property
    def worth_knowing(self) -> list[Finding]:
        return [note for note in self.notes if note.code not in UNCHECKED]

    @property
    def unchecked(self) -> list[Finding]:
        return [note for note in self._all_notes if note.code in UNCHECKED]

    @cached_property
    def dismissed(self) -> list[Finding]:
        """The dismissed findings that the rules still make."""
        return [finding for finding in self._ruled_on if (finding.seq, finding.code) in self.dismissals]

    def within(self, spans: list[range]) -> list[Finding]:
        """Returns the findings that are pinned to these steps and are not dismissed."""
        return [
            finding for finding in self._standing(self.all_within(spans)) if finding.code not in UNCHECKED
        ]

    def all_within(self, spans: list[range]) -> list[Finding]:
        starts = {start for span in spans for start in Digest.starts_for(span)}
        rows = (
            [] if self.is_withheld else (digested_problems.rows(self.session.id, start) for start in starts)
        )
        found = chain(*(listed.items for [listed] in chain.from_iterable(rows)), self._all_notes)
        return sorted(
            (each for each in found if any(each.seq in span for span in spans)), key=attrgetter("seq")
        )

    def step_after(self, seq: int) -> int | None:
        """The next step with a problem or a suspect. After the last comes the first."""
        return next((finding.seq for finding in self.after(seq, 1) or self.after(0, 1)), None)

    def step_before(self, seq: int) -> int | None:
        for bound in (seq, self.session.last_seq + 1):
            digests = self._digests.filter(first_seq__lt=bound).reverse()[: 2 + len(self.dismissals)]
            for listed in digests.values_list("findings", flat=True):
                if earlier := [
                    finding.seq for finding in self._standing(listed.items) if finding.seq < bound
                ]:
                    return max(earlier)
        return None

    def _standing(self, found: Iterable[Finding]) -> Iterator[Finding]:
        for finding in found:
            if (confirms := self.rulings.get((finding.seq, finding.code))) is not False:
                yield finding.as_problem() if confirms and finding.level == "suspect" else finding

    @cached_property
    def _ruled_on(self) -> list[Finding]:
        found = self.all_within([range(seq, seq + 1) for seq, _ in self.rulings]) if self.rulings else []
        return [finding for finding in found if (finding.seq, finding.code) in self.rulings]

    @cached_property
    def _all_notes(self) -> list[Finding]:
        stored = [] if self.is_withheld else digested_notes.rows(self.session.id)
        return first_of_each_code(note for [listed] in stored for note in listed.items)

    @property
    def _digests(self) -> QuerySet[Digest]:
        return Digest.objects.none() if self.is_withheld else self.session.digests.filter(finding_count__gt=0)


def _findings_in(digests: QuerySet[Digest]) -> Iterator[Finding]:
    for listed in digests.values_list("findings", flat=True):
        yield from listed.items


def is_unsolved_exhibit(session: Session) -> bool:
    """Whether the session is an exhibit of a lesson not yet passed. Its findings would give the answers away."""
    return session.origin == Session.Origin.EXHIBIT and session.lesson not in passed_by(session.workspace)
