import uuid
from collections import Counter
from collections.abc import Sequence

from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone

from tools_app import limits
from tools_app.loop.log import Totals
from tools_app.loop.masking import Mask
from tools_app.loop.setup import Identity, Settings, Setup
from tools_app.models.chat_model import ChatModel
from tools_app.models.fields import ValueField
from tools_app.models.tool import Tool
from tools_app.models.workspace import Workspace
from tools_app.refusal import Refusal


class Session(models.Model):
    """A log's owner, and the set-up for its next request. Past set-ups are in the log itself."""

    class Status(models.TextChoices):
        IDLE = "idle"
        RUNNING = "running"
        WAITING = "waiting", "Waiting for you"

    class Origin(models.TextChoices):
        WORKBENCH = "workbench"
        API = "api"
        TRY = "try"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="sessions")
    origin = models.CharField(max_length=20, choices=Origin, default=Origin.WORKBENCH)
    title = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    created = models.DateTimeField(auto_now_add=True)
    updated = models.DateTimeField(default=timezone.now)

    model = models.ForeignKey(ChatModel, models.SET_NULL, null=True, related_name="sessions")
    tools: "models.ManyToManyField[Tool, Offer]" = models.ManyToManyField(
        Tool, through="Offer", related_name="sessions"
    )
    system = models.TextField(blank=True)
    identity: ValueField[Identity] = ValueField(Identity, default=Identity)
    settings: ValueField[Settings] = ValueField(Settings, default=Settings)

    # Read off the log at every commit.
    status = models.CharField(max_length=10, choices=Status, default=Status.IDLE)
    last_seq = models.PositiveIntegerField(default=0)
    turns = models.PositiveIntegerField(default=0)
    totals: ValueField[Totals] = ValueField(Totals, default=Totals)
    mask: ValueField[Mask] = ValueField(Mask, default=Mask)

    # Renewed by whichever process is running the loop; once it lapses, that process is taken for dead.
    lease_until = models.DateTimeField(null=True, db_index=True)

    class Meta:
        ordering = ["-updated"]
        indexes = [
            models.Index(fields=["workspace", "-updated"], name="recent_sessions"),
        ]

    def __str__(self) -> str:
        return self.mask.text(self.title) or "New session"

    def get_absolute_url(self) -> str:
        return reverse("session", args=[self.id])

    def offered_tools(self) -> list[Tool]:
        return list(self.tools.order_by("offer__id"))

    @transaction.atomic
    def offer(self, tools: Sequence[Tool]) -> None:
        check_offerable(tools)
        self.tools.clear()
        Offer.objects.bulk_create(Offer(session=self, tool=tool) for tool in tools)

    def also_offer(self, tools: Sequence[Tool]) -> None:
        """Add tools, each in place of any other of its name."""
        self.offer(list({tool.name: tool for tool in [*self.offered_tools(), *tools]}.values()))

    def setup(self, model: ChatModel) -> Setup:
        return Setup(
            model=model.spec,
            tools=[tool.offered() for tool in self.offered_tools()],
            system=self.system,
            identity=self.identity,
            settings=self.settings,
        )


class Offer(models.Model):
    """A tool offered in a session. The order of these rows is the order that the model sees."""

    session = models.ForeignKey(Session, models.CASCADE)
    tool = models.ForeignKey(Tool, models.CASCADE)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "tool"], name="offered_once")]

    def __str__(self) -> str:
        return f"{self.tool} in {self.session}"


def check_offerable(tools: Sequence[Tool]) -> None:
    if len(tools) > limits.TOOLS_PER_SESSION:
        raise Refusal(f"A session can offer at most {limits.TOOLS_PER_SESSION} tools.", field="tools")
    for name, count in Counter(tool.name for tool in tools).most_common(1):
        if count > 1:
            raise Refusal(f"Two of these tools are named {name}. Offer one at a time.", field="tools")
