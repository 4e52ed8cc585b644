"""What the overview of many sessions is added up from."""

from django.db import models

from tools_app.findings.counts import Counts
from tools_app.loop.values import Value
from tools_app.models.fields import ValueField
from tools_app.models.session import Session
from tools_app.models.workspace import Workspace


class TallySum(models.Model):
    """The sum for all sessions that have the same tags, models, outcomes, verdict and kinds of finding."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="tally_sums")
    # One a line.
    facets = models.TextField()
    counts: ValueField[Counts] = ValueField(Counts, default=Counts)

    def __str__(self) -> str:
        return self.facets


class FirstSteps(Value):
    by_code: dict[str, int] = {}


class Tally(models.Model):
    """What one session adds to the overview.

    It outlives the session until it has been taken out of its sum. So the overview stays right however a session is
    deleted, with no code in each place that deletes one.
    """

    session = models.OneToOneField(Session, models.SET_NULL, null=True, related_name="tally")
    sum = models.ForeignKey(TallySum, models.CASCADE, related_name="tallies")
    counts: ValueField[Counts] = ValueField(Counts)
    problems: ValueField[FirstSteps] = ValueField(FirstSteps)

    def __str__(self) -> str:
        return f"tally of {self.session_id}"
