"""A workshop's room."""

import uuid
from functools import partial

from django.db import models
from django.urls import reverse
from django.utils.crypto import get_random_string
from pydantic import NonNegativeInt

from tools_app import limits
from tools_app.loop.values import Value
from tools_app.models.chat_model import ChatModel
from tools_app.models.fields import ValueField
from tools_app.models.prepared import Prepared
from tools_app.models.session import Session
from tools_app.models.tool import Tool
from tools_app.models.workspace import Workspace

# Nothing that could be taken for something else on a projector.
CODE_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
CODE_CHARS = 6
new_code = partial(get_random_string, CODE_CHARS, CODE_ALPHABET)


class Slide(Value):
    """A part of a lesson on a room's screen: its text, or one of its questions with the class's answers."""

    lesson: str
    # The goal's number, from 0.
    question: NonNegativeInt | None = None
    shows_answer: bool = False
    # The question's text when it was put up, by which it is found after an edit of the lesson.
    text: str = ""


class Room(models.Model):
    """A workshop that guests join by a code: its tools, lessons, lent models, budgets and shared screen."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="rooms")
    name = models.CharField(max_length=limits.NAME_CHARS)
    code = models.CharField(max_length=CODE_CHARS, unique=True, default=new_code)
    is_locked = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)
    on_screen = models.ForeignKey(Session, models.SET_NULL, null=True, related_name="screens")
    # Null while the screen shows that session's latest step.
    step_on_screen = models.PositiveIntegerField(null=True)
    slide: ValueField[Slide] = ValueField(Slide, null=True)  # type: ignore[misc]
    # The lesson that the host last sent everyone to. Whoever joins later starts there.
    sent_to = models.CharField(max_length=100, blank=True)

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
    # What the last request would have set aside, if there was not that much left.
    tokens_refused = models.BigIntegerField(default=0)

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


_USED = ("requests_used", "tokens_used", "tokens_refused")

locked_room_with_id = Prepared(
    lambda key: Room.objects.select_for_update().filter(id=key).only(*Room.BUDGETS, *_USED).order_by(),
    uuid.UUID,
)
room_that_lends = Prepared(
    lambda key, model: Room.objects.filter(id=key, lent_models=model).only("output_tokens").order_by(),
    uuid.UUID,
    uuid.UUID,
)
