"""A workshop's room, and each learner's progress in lessons."""

import uuid
from functools import partial

from django.db import models
from django.urls import reverse
from django.utils.crypto import get_random_string

from tools_app import limits
from tools_app.models.chat_model import ChatModel
from tools_app.models.prepared import Prepared
from tools_app.models.session import Session
from tools_app.models.tool import Tool
from tools_app.models.workspace import Workspace

# Nothing that could be taken for something else on a projector.
_CODE_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
CODE_CHARS = 6
new_code = partial(get_random_string, CODE_CHARS, _CODE_ALPHABET)


class Room(models.Model):
    """A workshop that guests join by a code: its tools, lessons, lent models, budgets and shared screen."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="rooms")
    name = models.CharField(max_length=limits.NAME_CHARS)
    code = models.CharField(max_length=CODE_CHARS, unique=True, default=new_code)
    is_locked = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)
    on_screen = models.ForeignKey(Session, models.SET_NULL, null=True, related_name="screens")

    # Each guest gets copies of these when they join.
    tools = models.ManyToManyField(Tool, related_name="rooms", blank=True)
    lessons = models.JSONField(default=list)
    lent_models = models.ManyToManyField(ChatModel, related_name="rooms", blank=True)

    # Budgets for the lent models.
    requests_per_guest = models.PositiveIntegerField(default=200)
    tokens_per_guest = models.PositiveIntegerField(default=500_000)
    requests_per_room = models.PositiveIntegerField(default=5000)
    tokens_per_room = models.PositiveIntegerField(default=10_000_000)
    output_tokens = models.PositiveIntegerField(default=2048)
    requests_used = models.PositiveIntegerField(default=0)
    tokens_used = models.BigIntegerField(default=0)

    # The least and the most that each can be set to.
    BUDGETS = {
        "requests_per_guest": (0, limits.TOKENS),
        "tokens_per_guest": (0, limits.TOKENS),
        "requests_per_room": (0, limits.TOKENS),
        "tokens_per_room": (0, limits.TOKENS),
        "output_tokens": (16, limits.LENT_OUTPUT_TOKENS),
    }

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("room", args=[self.code])

    @property
    def screen_state(self) -> str:
        """A value that changes whenever the room's screen must be drawn again."""
        return f"{self.on_screen_id}-{self.is_locked}"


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

    class Meta:
        ordering = ["opened"]
        constraints = [
            models.UniqueConstraint(fields=["workspace", "lesson"], name="one_progress_per_lesson")
        ]

    def __str__(self) -> str:
        return self.lesson


_USED = ("requests_used", "tokens_used")

locked_room_with_id = Prepared(
    lambda key: Room.objects.select_for_update().filter(id=key).only(*Room.BUDGETS, *_USED).order_by(),
    uuid.UUID,
)
room_that_lends = Prepared(
    lambda key, model: Room.objects.filter(id=key, lent_models=model).only("output_tokens").order_by(),
    uuid.UUID,
    uuid.UUID,
)


def passed_by(workspace: Workspace) -> set[str]:
    return set(workspace.progress.filter(is_passed=True).values_list("lesson", flat=True))
