"""The session's model, put together from its set-up, its log's summary and its index stamps."""

import uuid
from functools import partial
from secrets import token_urlsafe
from typing import Any

from django.db import models, transaction
from django.db.models import Q, Sum
from django.urls import reverse
from django.utils import timezone
from django.utils.functional import cached_property

from tools_app import limits
from tools_app.loop.log import Log
from tools_app.loop.masking import Mask
from tools_app.models import disk, session_masks
from tools_app.models.fields import ValueField
from tools_app.models.locking import lock
from tools_app.models.prepared import Prepared
from tools_app.models.session_index import SessionIndex
from tools_app.models.session_log import SessionLog
from tools_app.models.session_setup import SessionSetup

new_share_token = partial(token_urlsafe, 24)


class SessionQuerySet(models.QuerySet["Session"]):
    def are_large(self) -> bool:
        """Whether these sessions together are too large to work on in the server's own process."""
        return limits.is_large(
            **self.aggregate(steps=Sum("last_seq", default=0), size=Sum("stored_bytes", default=0))
        )

    @disk.may_use_reserve
    @transaction.atomic
    def delete(self) -> tuple[int, dict[str, int]]:
        # The lock keeps the indexer and other workers from adding rows to them until the transaction ends.
        lock(self)
        # Forks and linked sessions find sensitive values in these logs, so they must read them before those go.
        heirs = Session.objects.filter(
            Q(parent__in=self) | Q(caller__in=self) | Q(id__in=self.values("caller"))
        )
        for heir in heirs.select_related("workspace"):
            heir.save_mask()
        return super().delete()


class Session(SessionSetup, SessionLog, SessionIndex):
    """One conversation: where it came from, what people call it, and what of it may be shown."""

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

    origin = models.CharField(max_length=20, choices=Origin, default=Origin.WORKBENCH)
    title = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    lesson = models.CharField(max_length=100, blank=True)
    # Separated by commas.
    tags = models.CharField(max_length=limits.TAGS_CHARS, blank=True)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="forks")
    # For a sub-agent's run: the session that began it, and the step of that call, or 0 if no call did.
    caller = models.ForeignKey("self", models.SET_NULL, null=True, related_name="sub_runs")
    caller_seq = models.PositiveIntegerField(default=0)
    # A hash of the id that an imported log gave its conversation. One with another id is never this session.
    source_key = models.CharField(max_length=80, blank=True)
    recorder = models.ForeignKey(
        "Recorder", models.SET_NULL, null=True, related_name="sessions", db_index=False
    )
    verdict = models.CharField(max_length=4, choices=Verdict, blank=True)
    share_token = models.CharField(max_length=50, null=True, unique=True)  # noqa: DJ001 - nulls do not collide
    created = models.DateTimeField(auto_now_add=True)
    updated = models.DateTimeField(default=timezone.now)
    # When a guest last opened it, so that their host is shown the one that they are in.
    visited = models.DateTimeField(null=True)
    # It can be behind the workspace's marks. Whatever is shown goes through `current_mask` or `shown`.
    mask: ValueField[Mask] = ValueField(Mask, default=Mask)
    is_listed = models.BooleanField(default=False)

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

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        return Session.objects.filter(id=self.id).delete()

    @property
    def is_observed(self) -> bool:
        """Whether someone's own application runs it, and we only record it. Our loop never runs such a session."""
        return self.origin == self.Origin.RECORDING

    @property
    def plays_back(self) -> bool:
        """Whether it is a fork whose calls get recorded results."""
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

    # Not functools.cached_property: in Python 3.11 that holds one lock for all instances, and this can be slow.
    @cached_property
    def current_mask(self) -> Mask:
        """The sensitive values to hide, by the workspace's present marks of which parameters are sensitive.

        If the marks have changed since the mask was stored, the log is looked through again. So a mark covers earlier
        calls, and marking does not rewrite thousands of sessions.
        """
        return dict(self._renewed_masks).get(self, self.mask).under(self.workspace.marks)

    def save_mask(self) -> Mask:
        """Returns the current mask, and stores it if the marks have changed, to spare the next reader the search."""
        current = self.current_mask
        while self._renewed_masks:
            session, mask = self._renewed_masks.pop()
            with disk.skipped_if_full():
                (self if session == self else session).store_mask(mask)
        return current

    def store_mask(self, mask: Mask) -> None:
        """Stores a mask unless steps were added meanwhile. Search must forget any values that are new in it."""
        to_index_again = {"needs_indexing": True, "indexed_seq": 0} if mask.values != self.mask.values else {}
        vars(self).update(to_index_again, mask=mask)
        Session.objects.filter(id=self.id, last_seq=self.last_seq).update(mask=mask, **to_index_again)

    @cached_property
    def _renewed_masks(self) -> list[tuple["Session", Mask]]:
        # Pairs, since a session that held itself as a key could not be unpickled in a child process.
        return list(session_masks.renewed(self).items())

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        if not kwargs.get("fields"):
            vars(self).pop("current_mask", None)
            vars(self).pop("_renewed_masks", None)
        super().refresh_from_db(*args, **kwargs)

    @property
    def share_url(self) -> str:
        return reverse("shared", args=[self.share_token]) if self.share_token else ""

    def share(self, is_shared: bool) -> None:
        """Makes or revokes the session's read-only link. A revoked link stays dead: sharing again makes another."""
        self.share_token = (self.share_token or new_share_token()) if is_shared else None
        self.save(update_fields=["share_token"])

    def wire_of(self, seq: int) -> bytes | None:
        return self.steps.wire_of(seq)

    def shown(self, first_turn: int = 1, last_turn: int | None = None, reveals: bool = False) -> Log:
        """Returns turns of the log, with sensitive values masked unless `reveals` is set.

        Pages, sockets, exports, findings and the audit all read the log through this or `shown_rounds`. Every field but
        those in `masking.STRUCTURAL` is masked, so a new field or page is masked without anyone remembering to.
        """
        log = self.window(first_turn, self.turns if last_turn is None else last_turn)
        return log if reveals else self.save_mask().log(log)

    def shown_rounds(self, first_seq: int, last_seq: int, reveals: bool = False) -> Log:
        """Returns the rounds that hold some steps, masked as by `shown`.

        One turn can have tens of thousands of steps.
        """
        log = self.stored_log.rounds(first_seq, last_seq)
        return log if reveals else self.save_mask().log(log)


session_with_id = Prepared(
    lambda key: Session.objects.filter(id=key).defer("created", "updated").order_by(), uuid.UUID
)
locked_rewrites_of = Prepared(
    lambda key: Session.objects.filter(id=key).select_for_update().order_by().values_list("rewrites"),
    uuid.UUID,
)
_SETUP_FIELDS = ("workspace", "alias", "pinned", "shared_toolset", "system", "identity", "settings")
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
