import uuid
from collections.abc import Sequence
from functools import partial
from secrets import token_urlsafe
from typing import Any, Self

from django.db import models, transaction
from django.db.models import F, Q, Sum
from django.urls import reverse
from django.utils import timezone
from django.utils.functional import cached_property

from tools_app import limits
from tools_app.loop.controls import Pauses
from tools_app.loop.log import Log, Totals
from tools_app.loop.marks import Marks
from tools_app.loop.masking import Mask
from tools_app.loop.setup import Identity, ModelSpec, OfferedTool, Settings, Setup, Toolset
from tools_app.loop.unmasking import restored
from tools_app.models.chat_model import ChatModel
from tools_app.models.fields import ValueField, as_tags, one_line
from tools_app.models.lease import Leased
from tools_app.models.locking import lock
from tools_app.models.offer import (
    Offer,
    as_offered,
    check_offerable,
    ids_offered_in,
    specs_offered_in,
    tools_offered_in,
)
from tools_app.models.prepared import Prepared
from tools_app.models.shared_toolset import SharedToolset, toolset_with_id
from tools_app.models.stored_log import StoredLog
from tools_app.models.tool import Tool
from tools_app.models.workspace import Workspace
from tools_app.refusal import NotFound, TooLarge

new_share_token = partial(token_urlsafe, 24)


class SessionQuerySet(models.QuerySet["Session"]):
    def are_large(self) -> bool:
        """Together."""
        return limits.is_large(
            **self.aggregate(steps=Sum("last_seq", default=0), size=Sum("stored_bytes", default=0))
        )

    def prepare_to_delete(self) -> None:
        """Keeps the indexer and other workers from adding rows to them until the transaction ends."""
        lock(self)
        # A fork finds its inherited sensitive values in its parent's log, so it must read them before that goes.
        for fork in Session.objects.filter(parent__in=self).select_related("workspace"):
            fork.current_mask  # noqa: B018

    @transaction.atomic
    def delete(self) -> tuple[int, dict[str, int]]:
        self.prepare_to_delete()
        return super().delete()


class Session(Leased):
    """A log's owner, and the set-up for its next request. Past set-ups are in the log itself."""

    class Status(models.TextChoices):
        IDLE = "idle"
        RUNNING = "running"
        WAITING = "waiting", "Waiting for you"

    class Origin(models.TextChoices):
        WORKBENCH = "workbench"
        API = "api"
        TRY = "try"
        FORK = "fork"
        IMPORT = "import"
        # Someone's application runs it, and a recorder watches.
        RECORDING = "recording"
        TRIAL = "trial"
        LESSON = "lesson"
        # A session that a lesson ran for the learner to look at.
        EXHIBIT = "exhibit"
        # A fork or an import whose steps are still being written. Nothing leads to it.
        ARRIVING = "arriving"

    class Verdict(models.TextChoices):
        GOOD = "good"
        BAD = "bad"

    UNLISTED = (Origin.TRY, Origin.TRIAL, Origin.ARRIVING)

    id: "models.UUIDField[uuid.UUID | str, uuid.UUID]" = models.UUIDField(
        primary_key=True, default=uuid.uuid4, editable=False
    )
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="sessions")
    origin = models.CharField(max_length=20, choices=Origin, default=Origin.WORKBENCH)
    title = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    lesson = models.CharField(max_length=100, blank=True)
    # Separated by commas.
    tags = models.CharField(max_length=limits.TAGS_CHARS, blank=True)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="forks")
    # The steps up to here were copied from a parent or a file; they did not happen in this session.
    inherited_seq = models.PositiveIntegerField(default=0)
    # For a sub-agent's run: the session that began it, and the step of that call, or 0 if no call did.
    caller = models.ForeignKey("self", models.SET_NULL, null=True, related_name="sub_runs")
    caller_seq = models.PositiveIntegerField(default=0)
    # A hash of an imported conversation, by which it is known when it is imported again.
    fingerprint = models.CharField(max_length=80, blank=True)
    recorder = models.ForeignKey(
        "Recorder", models.SET_NULL, null=True, related_name="sessions", db_index=False
    )
    # How often a late span has changed steps that were already written.
    rewrites = models.PositiveIntegerField(default=0)
    verdict = models.CharField(max_length=4, choices=Verdict, blank=True)
    share_token = models.CharField(max_length=50, null=True, unique=True)  # noqa: DJ001 - nulls do not collide
    created = models.DateTimeField(auto_now_add=True)
    updated = models.DateTimeField(default=timezone.now)
    # When a guest last opened it, so that their host is shown the one that they are in.
    visited = models.DateTimeField(null=True)

    model = models.ForeignKey(ChatModel, models.SET_NULL, null=True, related_name="sessions")
    tools: "models.ManyToManyField[Tool, Offer]" = models.ManyToManyField(
        Tool, through="Offer", related_name="sessions"
    )
    # Versions of tools that a fork or an import came with. While there are any, they are offered instead.
    # A trial's run stores null here. `from_db` puts its shared set in that place, so this is never None.
    pinned: ValueField[Toolset] = ValueField(Toolset, default=Toolset, null=True)  # type: ignore[misc]
    # It never changes, since the run's requests are stored without these tools.
    shared_toolset = models.ForeignKey(SharedToolset, models.CASCADE, null=True, related_name="+")
    system = models.TextField(blank=True)
    identity: ValueField[Identity] = ValueField(Identity, default=Identity)
    settings: ValueField[Settings] = ValueField(Settings, default=Settings)

    pauses: ValueField[Pauses] = ValueField(Pauses, default=Pauses)
    fault = models.CharField(max_length=20, blank=True)
    pace = models.CharField(max_length=10, blank=True)
    is_paused = models.BooleanField(default=False)

    # Read off the log at every commit.
    status = models.CharField(max_length=10, choices=Status, default=Status.IDLE)
    last_seq = models.PositiveIntegerField(default=0)
    turns = models.PositiveIntegerField(default=0)
    totals: ValueField[Totals] = ValueField(Totals, default=Totals)
    # It can be behind the workspace's marks. Whatever is shown goes through `current_mask` or `shown`.
    mask: ValueField[Mask] = ValueField(Mask, default=Mask)

    stored_bytes = models.BigIntegerField(default=0)
    is_listed = models.BooleanField(default=False)

    # Search and the audit catch up afterwards, so that a turn does not pay for them.
    indexed_seq = models.PositiveIntegerField(default=0)
    # The stamp of the mask that the indexed steps were read under.
    indexed_mask = models.CharField(max_length=30, blank=True)
    needs_indexing = models.BooleanField(default=False)
    # The version of the findings' rules by which the overview counts it. 0 when it must be counted again.
    tallied_rules = models.PositiveIntegerField(default=0)

    # The id of the journal that committed last. Another that read the log before that is refused its commit.
    writer = models.UUIDField(default=uuid.uuid4)

    objects = SessionQuerySet.as_manager()

    class Meta:
        ordering = ["-updated"]
        indexes = [
            models.Index(
                fields=["workspace", "-updated"], name="recent_sessions", condition=Q(is_listed=True)
            ),
            models.Index(
                fields=["workspace", "-created"], name="sessions_by_date", condition=Q(is_listed=True)
            ),
            models.Index(fields=["workspace", "-updated"], name="unused_sessions", condition=Q(last_seq=0)),
            models.Index(
                fields=["workspace", "-updated"], name="unindexed_sessions", condition=Q(needs_indexing=True)
            ),
            models.Index(
                fields=["tallied_rules", "workspace"], name="untallied_sessions", condition=Q(is_listed=True)
            ),
            models.Index(
                fields=["workspace", "fingerprint"],
                name="sessions_by_fingerprint",
                condition=~Q(fingerprint=""),
            ),
            models.Index(
                fields=["recorder", "-created"], name="recorded_sessions", condition=Q(recorder__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return self.current_mask.text(self.title) or "New session"

    def save(self, **options: Any) -> None:
        if self._state.adding:
            self.workspace.check_storage(adding="sessions")
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("session", args=[self.id])

    @classmethod
    def from_db(cls, *args: Any, **kwargs: Any) -> Self:
        session = super().from_db(*args, **kwargs)
        if vars(session).get("pinned", "deferred") is None and session.shared_toolset_id:
            session.pinned = toolset_with_id(session.shared_toolset_id)
        return session

    @transaction.atomic
    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        Session.objects.filter(id=self.id).prepare_to_delete()
        return super().delete(*args, **kwargs)

    @property
    def is_observed(self) -> bool:
        """Our loop never runs it."""
        return self.origin == self.Origin.RECORDING

    @property
    def plays_back(self) -> bool:
        """It is a fork whose calls get recorded results."""
        with_results = Session.objects.filter(id=self.id, stored_playback__isnull=False)
        return self.origin == self.Origin.FORK and with_results.exists()

    @property
    def page_url(self) -> str:
        return (
            reverse("lesson", args=[self.lesson])
            if self.origin == self.Origin.LESSON and self.lesson
            else self.get_absolute_url()
        )

    @property
    def tag_list(self) -> list[str]:
        return self.tags.split(", ") if self.tags else []

    @property
    def shown_tags(self) -> list[str]:
        return list(map(self.current_mask.text, self.tag_list))

    # Not functools.cached_property: in Python 3.11 that holds one lock for all instances, and this can wait.
    @cached_property
    def current_mask(self) -> Mask:
        """By today's marks. The log is looked through again the first time that it is read after they change."""
        marks, stale = self.workspace.marks, list[Session]()
        ancestor: Session | None = self
        while ancestor and ancestor.last_seq and ancestor.mask.marks_version < marks.version:
            stale.append(ancestor)
            ancestor = ancestor.parent
        for session in reversed(stale):
            session._find_sensitive_values(marks)
        return self.mask.under(marks)

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        if not kwargs.get("fields"):
            vars(self).pop("current_mask", None)
        super().refresh_from_db(*args, **kwargs)

    def _find_sensitive_values(self, marks: Marks) -> None:
        before = self.mask
        inherited = self.parent.mask.values if self.parent else before.inherited
        self.mask = Mask(values=inherited, inherited=inherited).under(marks).widened(self.log())
        changes: dict[str, Any] = {"mask": self.mask}
        if self.mask.values != before.values:
            changes |= {"needs_indexing": True, "indexed_seq": 0}
        Session.objects.filter(id=self.id, last_seq=self.last_seq).update(**changes)

    def label(self, title: str | None = None, tags: Sequence[str] | None = None) -> None:
        if title is not None:
            self.title = one_line(restored(title, self.title, self.current_mask), limits.NAME_CHARS)
        if tags is not None:
            self.tags = as_tags(restored([tag.strip() for tag in tags], self.tag_list, self.current_mask))
        changed = {"title": self.title} if title is not None else {}
        Session.objects.filter(id=self.id).update(
            **changed, tags=self.tags, needs_indexing=True, indexed_seq=0
        )

    def note(self, seq: int, text: str) -> None:
        """Empty text removes the note."""
        if not 1 <= seq <= self.last_seq:
            raise NotFound(f"This session has no step {seq}.")
        if len(text) > limits.NOTE_CHARS:
            raise TooLarge(f"A note has at most {limits.NOTE_CHARS:,} characters.")
        if text := text.replace("\0", "").strip():
            if saved := self.notes.filter(seq=seq).first():
                text = restored(text, saved.text, self.current_mask)
            self.workspace.check_storage()
            Session.objects.filter(id=self.id).update(stored_bytes=F("stored_bytes") + len(text))
            self.notes.update_or_create(seq=seq, defaults={"text": text})
        else:
            self.notes.filter(seq=seq).delete()
        self.label()

    @property
    def share_url(self) -> str:
        return reverse("shared", args=[self.share_token]) if self.share_token else ""

    def share(self, is_shared: bool) -> None:
        """A link that was revoked stays dead: sharing again makes another."""
        self.share_token = (self.share_token or new_share_token()) if is_shared else None
        self.save(update_fields=["share_token"])

    def shown(self, first_turn: int = 1, last_turn: int | None = None, reveals: bool = False) -> Log:
        """Turns as they may leave the server. Pages, sockets, exports, findings and the audit all read this."""
        log = self.window(first_turn, self.turns if last_turn is None else last_turn)
        return log if reveals else self.current_mask.log(log)

    def shown_rounds(self, first_seq: int, last_seq: int, reveals: bool = False) -> Log:
        """The same for the rounds that hold some steps, since one turn can have tens of thousands."""
        log = self.stored_log.rounds(first_seq, last_seq)
        return log if reveals else self.current_mask.log(log)

    @property
    def stored_log(self) -> StoredLog:
        return StoredLog(self.id, self.last_seq, self.is_paused, self.shared_toolset_id)

    @property
    def is_large(self) -> bool:
        return self.is_large_after(0)

    def is_large_after(self, seq: int) -> bool:
        steps = self.last_seq - seq
        return limits.is_large(steps, self.stored_bytes * steps // max(self.last_seq, 1))

    def window(self, first_turn: int, last_turn: int) -> Log:
        return self.stored_log.turns(first_turn, last_turn)

    def turn_of(self, seq: int) -> int | None:
        return self.stored_log.turn_of(seq)

    def wire_of(self, seq: int) -> bytes | None:
        return self.steps.wire_of(seq)

    def log(self) -> Log:
        return self.window(1, self.turns)

    def library_tools(self) -> list[OfferedTool]:
        return as_offered(specs_offered_in.rows(self.id))

    def tools_in_force(self) -> list[OfferedTool]:
        return self.pinned.tools or self.library_tools()

    def offered_ids(self) -> list[uuid.UUID]:
        return [key for [key] in ids_offered_in.rows(self.id)]

    def offered_tools(self) -> list[Tool]:
        return tools_offered_in.all(self.id)

    @transaction.atomic
    def offer(self, tools: Sequence[Tool]) -> None:
        check_offerable(tools)
        if self.pinned.tools:
            self.pinned = Toolset()
            self.save(update_fields=["pinned"])
        self.tools.clear()
        Offer.objects.bulk_create(Offer(session=self, tool=tool) for tool in tools)

    def also_offer(self, tools: Sequence[Tool]) -> None:
        """Add tools, each in place of any other of its name."""
        self.offer(list({tool.name: tool for tool in [*self.offered_tools(), *tools]}.values()))

    def adopt(self, setup: Setup) -> dict[str, Any]:
        """Takes a request's set-up as its own, but for the model. Returns the fields that are to be saved."""
        fields = {
            "system": setup.system.replace("\0", ""),
            "identity": setup.identity,
            "settings": setup.settings,
            "pinned": Toolset(tools=setup.tools),
        }
        vars(self).update(fields)
        return fields

    def setup(self, model: ModelSpec, library_tools: list[OfferedTool] | None = None) -> Setup:
        return Setup(
            model=model,
            tools=self.tools_in_force() if library_tools is None else self.pinned.tools or library_tools,
            system=self.system,
            identity=self.identity,
            settings=self.settings,
        )


session_with_id = Prepared(
    lambda key: Session.objects.filter(id=key).defer("created", "updated").order_by(), uuid.UUID
)
locked_rewrites_of = Prepared(
    lambda key: Session.objects.filter(id=key).select_for_update().order_by().values_list("rewrites"),
    uuid.UUID,
)
_SETUP_FIELDS = ("pinned", "shared_toolset", "system", "identity", "settings")
_MODEL_FIELDS = (
    *("name", "api", "base_url", "model", "script"),
    *("sealed_key", "key_env", "sealed_headers", "workspace__is_host"),
)
setup_of_session = Prepared(
    lambda key: (
        Session.objects.filter(id=key)
        .only(*_SETUP_FIELDS, *(f"model__{name}" for name in _MODEL_FIELDS))
        .order_by()
    ),
    uuid.UUID,
    related="model__workspace",
)
