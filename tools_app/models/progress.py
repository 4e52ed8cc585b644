"""How far each learner has come with each lesson."""

from django.db import models

from tools_app.loop.values import Value
from tools_app.models.fields import ValueField
from tools_app.models.session import Session
from tools_app.models.workspace import Workspace


class GoalState(Value):
    text: str
    is_met: bool = False
    remark: str = ""
    # For a question: the option that is chosen now, and the one that was chosen first.
    answer: str | None = None
    first_answer: str | None = None


class CheckedGoals(Value):
    """A lesson's goals, as its last check found them."""

    goals: list[GoalState] = []


class Progress(models.Model):
    """How far someone has come with one lesson."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="progress")
    lesson = models.CharField(max_length=100)
    session = models.ForeignKey(Session, models.SET_NULL, null=True, related_name="+")
    # The option chosen for each question, by its number.
    answers = models.JSONField(default=dict)
    wrong_answers = models.PositiveIntegerField(default=0)
    goals_met = models.PositiveIntegerField(default=0)
    is_passed = models.BooleanField(default=False)
    opened = models.DateTimeField()
    # When a goal was last met, and how many turns the session had then.
    advanced = models.DateTimeField()
    turns_then = models.PositiveIntegerField(default=0)

    checked: ValueField[CheckedGoals] = ValueField(CheckedGoals, default=CheckedGoals)
    # The session's last step at that check.
    checked_seq = models.PositiveIntegerField(default=0)
    # A lesson's file can be edited during a class. These are the versions that were checked and set up, if known.
    goals_version = models.CharField(max_length=16, blank=True)
    setup_version = models.CharField(max_length=16, blank=True)

    class Meta:
        ordering = ["opened"]
        constraints = [
            models.UniqueConstraint(fields=["workspace", "lesson"], name="one_progress_per_lesson")
        ]

    def __str__(self) -> str:
        return self.lesson


def passed_by(workspace: Workspace) -> set[str]:
    return set(workspace.progress.filter(is_passed=True).values_list("lesson", flat=True))
