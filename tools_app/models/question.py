"""A question that a model is asked about sessions, and its answer for each."""

import uuid

from django.db import models
from django.urls import reverse

from tools_app.loop.setup import ModelSpec
from tools_app.models.chat_model import ChatModel
from tools_app.models.fields import ValueField
from tools_app.models.lease import Job
from tools_app.models.prepared import Prepared
from tools_app.models.session import Session
from tools_app.models.workspace import Workspace


class Question(Job):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="questions")
    text = models.TextField()
    model = models.ForeignKey(ChatModel, models.SET_NULL, null=True, related_name="questions")
    # The model as it was then. The answers stay its opinion, and no other server is sent the sessions.
    asked_of: ValueField[ModelSpec] = ValueField(ModelSpec)
    # Of the form that it came from, so that sending that twice pays once.
    key = models.UUIDField(null=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.text

    def get_absolute_url(self) -> str:
        return reverse("question", args=[self.id])

    def given_answers(self, value: str | None = None) -> "models.QuerySet[Answer]":
        """Returns the answers that have come, or those with one value, each with what masking it needs."""
        given = (
            self.answers.filter(value=value) if value else self.answers.exclude(value=Answer.Value.WAITING)
        )
        rows = given.select_related("session").defer("session__system", "session__pinned")
        return rows.prefetch_related("session__workspace")

    def counts(self) -> dict[str, int]:
        """Returns the number of its answers with each value."""
        counted = self.answers.order_by().values_list("value").annotate(models.Count("id"))
        return dict.fromkeys(Answer.Value.values, 0) | dict(counted)


class Answer(models.Model):
    """A model's opinion of one session."""

    class Value(models.TextChoices):
        YES = "yes"
        UNSURE = "unsure"
        NO = "no"
        FAILED = "failed"
        WAITING = "waiting"

    # In the order in which they are listed.
    GIVEN = (Value.YES, Value.UNSURE, Value.NO, Value.FAILED)

    question = models.ForeignKey(Question, models.CASCADE, related_name="answers", db_index=False)
    session = models.ForeignKey(Session, models.CASCADE, related_name="answers")
    value = models.CharField(max_length=10, choices=Value, default=Value.WAITING)
    # The step that holds the quote.
    seq = models.PositiveIntegerField(null=True)
    quote = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    is_shortened = models.BooleanField(default=False)
    # How long the session was when the model read it.
    last_seq = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["question", "session"], name="answered_once")]

    def __str__(self) -> str:
        return self.value

    @property
    def shown_quote(self) -> str:
        """Its quote, masked by today's marks. A parameter may have been marked since."""
        return self.session.current_mask.text(self.quote)

    @property
    def shown_reason(self) -> str:
        return self.session.current_mask.text(self.reason)

    @property
    def is_outdated(self) -> bool:
        return 0 < self.last_seq < self.session.last_seq


# Each turn's page asks, and few sessions have any.
any_answer_on = Prepared(
    lambda key: Answer.objects.filter(session=key).order_by().values_list("id")[:1], uuid.UUID
)
