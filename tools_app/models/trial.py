"""Trials, their batches (one press of Run) and their attempts (one case on one set-up)."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from django.db import models, transaction
from django.urls import reverse
from django.utils.functional import cached_property

from tools_app import limits
from tools_app.loop.masking import Mask
from tools_app.loop.values import parse
from tools_app.models import disk
from tools_app.models.fields import ValueField
from tools_app.models.lease import Job
from tools_app.models.locking import lock
from tools_app.models.session import Session
from tools_app.models.workspace import Workspace
from tools_app.refusal import NotFound, TooLarge
from tools_app.trials.plans.cases import Case, check_size
from tools_app.trials.plans.masked_cases import masked
from tools_app.trials.plans.pairing import with_ids
from tools_app.trials.plans.plan import FixedPlan, Plan, Report
from tools_app.trials.plans.rewordings import following_edits
from tools_app.trials.results.grid import Grid


class Trial(models.Model):
    """A named plan of cases and set-ups, which can be run many times to measure pass rates."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="trials")
    name = models.CharField(max_length=limits.NAME_CHARS)
    plan: ValueField[Plan] = ValueField(Plan, default=Plan)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.current_mask.text(self.name)

    def save(self, **options: Any) -> None:
        self.workspace.check_storage(adding="trials" if self._state.adding else "")
        check_size(self.plan.cases)
        self.plan = with_ids(self.plan)
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("trial", args=[self.id])

    @cached_property
    def current_mask(self) -> Mask:
        """The sensitive values in its cases, by today's marks."""
        marks = self.workspace.marks
        return Mask().including(value for case in self.plan.cases for value in case.marked(marks).sensitive)

    def shown(self, case: Case) -> Case:
        """Returns one of its cases, or of an earlier run's, with sensitive values masked."""
        return masked(case.model_copy(update={"sensitive": self.mask_for(case).values}))

    def mask_for(self, case: Case) -> Mask:
        return self.current_mask.including(case.marked(self.workspace.marks).sensitive)

    @classmethod
    def from_db(cls, *args: Any, **kwargs: Any) -> Self:
        """Loads a trial, and gives ids to set-ups and cases that have none: the same ones at every reading.

        `loaddata` can bring in a plan from before there were ids.
        """
        trial = super().from_db(*args, **kwargs)
        if "plan" not in trial.get_deferred_fields():
            for name in ("setups", "cases"):
                parts = getattr(trial.plan, name)
                if not all(part.id for part in parts):
                    ids = (uuid.uuid5(trial.id, f"{name} {place}") for place in range(len(parts)))
                    named = [
                        part.model_copy(update={"id": key}) for part, key in zip(parts, ids, strict=True)
                    ]
                    trial.plan = trial.plan.model_copy(update={name: named})
        return trial

    @disk.may_use_reserve
    @transaction.atomic
    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        lock(row := Trial.objects.filter(id=self.id))
        Session.objects.filter(attempt__batch__trial=self).delete()
        return row.delete()

    def revise(self, **changes: Any) -> None:
        """Changes fields of the plan, and saves it.

        A set-up or a case that comes with no id keeps that of the one that it is like.
        """
        revised = with_ids(parse(Plan, dict(self.plan) | changes), like=self.plan)
        self.plan = following_edits(revised, self.plan)
        self.save()

    def add_cases(self, cases: Sequence[Case]) -> int:
        """Adds the cases that the trial lacks, so that adding the same again changes nothing. Returns how many."""
        check_size(cases)
        with self.editing():
            known = set(map(Case.likeness, self.plan.cases))
            alike = {case.likeness(): case for case in cases}
            new = [case for likeness, case in alike.items() if likeness not in known]
            if len(self.plan.cases) + len(new) > limits.CASES_PER_TRIAL:
                raise TooLarge(f"A trial has at most {limits.CASES_PER_TRIAL} cases, so none was added.")
            self.revise(cases=[*self.plan.cases, *new])
        return len(new)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Locks the trial and reads it afresh, so that an edit neither undoes another nor revives a deleted trial."""
        with transaction.atomic():
            if not self._state.adding:
                row = Trial.objects.filter(id=self.id)
                lock(row)
                if not (saved := row.first()):
                    raise NotFound("This trial has been deleted.")
                self.name, self.plan = saved.name, saved.plan
            yield


class Batch(Job):
    """One press of Run: every case on every set-up, as they stood then."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    trial = models.ForeignKey(Trial, models.CASCADE, related_name="batches")
    plan: ValueField[FixedPlan] = ValueField(FixedPlan)
    created = models.DateTimeField(auto_now_add=True)
    # It came in a workspace file. It is never resumed: its plan is masked, and it may go on where it came from.
    is_imported = models.BooleanField(default=False)

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return f"{self.trial}, {self.created}"

    def get_absolute_url(self) -> str:
        return f"{reverse('trial', args=[self.trial_id])}?run={self.id}"

    @property
    def follows_a_stopped_run(self) -> bool:
        """True if the run before this was stopped, so that the grid is compared with an older, finished one."""
        earlier = self.trial.batches.filter(created__lt=self.created)
        return earlier.values_list("status", flat=True).first() == self.Status.STOPPED

    def grid(self, with_last_run: bool = True) -> Grid:
        earlier = self.trial.batches.filter(created__lt=self.created, status=self.Status.DONE)
        before = earlier.first() if with_last_run else None
        reports = self.attempts.filter(is_done=True).values_list("setup", "case", "report")
        return Grid(self.plan, reports, before.grid(with_last_run=False) if before else None)


class Attempt(models.Model):
    """One run of one case on one set-up. Both are places in the batch's plan, which never changes."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="attempts")
    setup = models.PositiveIntegerField()
    case = models.PositiveIntegerField()
    session = models.OneToOneField(Session, models.SET_NULL, null=True, related_name="attempt")
    is_done = models.BooleanField(default=False)
    report: ValueField[Report] = ValueField(Report, default=Report)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"case {self.case} on set-up {self.setup}"

    @property
    def shown_report(self) -> Report:
        """Its report, masked by today's marks. A parameter may have been marked since the report was written."""
        mask = self.batch.trial.mask_for(self.batch.plan.cases[self.case])
        return self.report.masked(mask.including(self.session.current_mask.values if self.session else []))
