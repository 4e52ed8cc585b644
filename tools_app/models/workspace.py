"""The workspace, which owns everything that one person makes, and a guest's limits on storage."""

import uuid
from itertools import groupby
from operator import itemgetter

from django.db import models, transaction
from django.db.models import Count, F, OuterRef, Q, Subquery, Sum
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce, Length
from django.utils.functional import cached_property

from tools_app import limits
from tools_app.loop.marks import Marks
from tools_app.loop.ports import Access
from tools_app.loop.setup import ToolSpec
from tools_app.models.fields import ValueField
from tools_app.models.prepared import Prepared
from tools_app.refusal import TooLarge


class WorkspaceManager(models.Manager["Workspace"]):
    def host(self) -> "Workspace":
        [host] = _host.all()
        return host

    def lock(self, workspace_id: uuid.UUID) -> None:
        """Locks a workspace's row until the transaction ends.

        It is not the full lock, which would stop others from adding rows to the workspace.
        """
        list(self.filter(id=workspace_id).select_for_update(no_key=True).values("id"))


class Workspace(models.Model):
    """One person's tools, models and sessions. The host's belongs to whoever runs the server."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    is_host = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)
    # Which parameters are sensitive. Marks are here and not on a tool, since they must outlast it.
    marks: ValueField[Marks] = ValueField(Marks, default=Marks)

    # The rest is for a guest.
    room = models.ForeignKey("Room", models.CASCADE, null=True, related_name="guests")
    name = models.CharField(max_length=50, blank=True)
    # Their personal code is derived from this, so raising it renews the code.
    code_version = models.PositiveIntegerField(default=0)
    hand_raised = models.DateTimeField(null=True)
    # When they were last seen following the host.
    followed = models.DateTimeField(null=True)
    # The lesson that the host has sent them to, until they open it or choose to stay.
    sent_to = models.CharField(max_length=100, blank=True)
    requests_used = models.PositiveIntegerField(default=0)
    tokens_used = models.BigIntegerField(default=0)
    # What their last request would have set aside, if there was not that much left.
    tokens_refused = models.BigIntegerField(default=0)

    objects = WorkspaceManager()

    # A guest's, as `check_storage` last found it.
    bytes_left = 0

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["is_host"], condition=Q(is_host=True), name="one_host")
        ]

    def __str__(self) -> str:
        return "host" if self.is_host else self.name

    @property
    def guest_id(self) -> uuid.UUID | None:
        return None if self.is_host else self.id

    @property
    def access(self) -> Access:
        """What a tool of its own making may use, secrets aside."""
        return Access(may_reach_private=self.is_host, may_use_configured_servers=self.is_host)

    @cached_property
    def namesakes(self) -> dict[uuid.UUID, int]:
        """The library's tools that share a name, numbered in the order in which they were made."""
        library = self.tools.filter(lesson="")
        shared = library.order_by().values("name").annotate(count=Count("id")).filter(count__gt=1)
        alike = library.filter(name__in=shared.values("name")).order_by("name", "created", "id")
        return {
            key: number
            for _, tools in groupby(alike.values_list("name", "id"), key=itemgetter(0))
            for number, (_, key) in enumerate(tools, 1)
        }

    @cached_property
    def source_names(self) -> dict[uuid.UUID, str]:
        return dict(self.sources.values_list("id", "name"))

    @transaction.atomic
    def follow_marks_of(self, saved: dict[str, ToolSpec], former_name: str = "") -> None:
        row = Workspace.objects.filter(id=self.id)
        before = row.select_for_update(no_key=True).values_list("marks", flat=True).get()
        marked = {mark.tool_id for mark in before.entries}
        deleted = marked - set(map(str, self.tools.filter(id__in=marked).values_list("id", flat=True)))
        self.marks = before.following(saved, deleted)
        if self.marks != before:
            row.update(marks=self.marks)
            # Search must forget the values that are now masked. Forks and linked sessions can lack the call.
            facets = {f"tool:{name}" for name in (former_name, *(tool.name for tool in saved.values()))}
            callers = self.terms.filter(text__in=facets).values("session")
            linked = self.sessions.filter(caller__isnull=False)
            heirs = Q(parent__isnull=False) | Q(caller__isnull=False) | Q(id__in=linked.values("caller"))
            affected = self.sessions.filter(Q(id__in=callers) | heirs)
            affected.update(needs_indexing=True, indexed_seq=0)

    def check_storage(self, adding: str = "") -> None:
        """Refuses if a guest is over a limit on rows or bytes. The host has none.

        `adding` names the rows that are about to be one more. Whatever grows is checked when it is next used.
        """
        if self.is_host:
            return
        if adding and getattr(self, adding).count() >= (most := limits.GUEST_ROWS[adding]):
            raise TooLarge(f"A guest can keep {most:,} {adding.removeprefix('chat_')}. Delete some first.")
        kept = sum(size or 0 for sizes in _bytes_kept.rows(self.id) for size in sizes)
        self.bytes_left = limits.GUEST_BYTES - kept
        if self.bytes_left < 0:
            raise TooLarge(
                f"A guest can keep {limits.GUEST_BYTES // limits.MB} MB. Delete some sessions or tools first."
            )


def _sum_over(size: Combinable) -> Subquery:
    return Subquery(Workspace.objects.filter(id=OuterRef("id")).annotate(size=Sum(size)).values("size"))


_bytes_kept = Prepared(
    lambda key: Workspace.objects.filter(id=key).values_list(
        _sum_over(
            F("sessions__stored_bytes") + Coalesce(Length("sessions__pinned"), 0) + Length("sessions__system")
        ),
        _sum_over(Length("tools__spec")),
        _sum_over(Length("tools__revisions__wording")),
        _sum_over(Length("sources__state")),
        _sum_over(Length("questions__answers__quote") + Length("questions__answers__reason")),
        _sum_over(Length("recorders__spans__packed")),
        _sum_over(Length("trials__plan") + Coalesce(Length("trials__batches__plan"), 0)),
    ),
    uuid.UUID,
)
_host = Prepared(lambda: Workspace.objects.filter(is_host=True))
workspace_with_id = Prepared(lambda key: Workspace.objects.filter(id=key), uuid.UUID)
guest_with_digest = Prepared(
    lambda digest: Workspace.objects.filter(sign_ins__key_digest=digest), str, related="room"
)
