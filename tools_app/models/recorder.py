"""A recorder, and what is kept beside its sessions so that a request or a span finds its own."""

import uuid
from collections import Counter
from functools import partial
from secrets import token_hex
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode

from tools_app import limits
from tools_app.models.chat_model import ChatModel
from tools_app.models.lease import Leased
from tools_app.models.prepared import Prepared
from tools_app.models.session import Session
from tools_app.models.workspace import Workspace

PATH_PREFIX = "/r/"
_ID_BYTES = _PROOF_BYTES = 16
new_salt = partial(token_hex, 16)


class Recorder(Leased):
    """An address at which someone's own application reaches a model, or leaves its traces."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="recorders")
    name = models.CharField(max_length=limits.NAME_CHARS)
    model = models.ForeignKey(ChatModel, models.SET_NULL, null=True, related_name="recorders")
    # The URL holds an HMAC of the id and this under the secret key, so a copy of the database gives no access.
    salt = models.CharField(max_length=32, default=new_salt)
    fault = models.CharField(max_length=20, blank=True)
    # How many of its latest sessions stay. Null deletes none.
    keep = models.PositiveIntegerField(null=True)
    lesson = models.CharField(max_length=100, blank=True)
    created = models.DateTimeField(auto_now_add=True)

    # When a request last went well; and when and why one last did not.
    succeeded = models.DateTimeField(null=True)
    failed = models.DateTimeField(null=True)
    trouble = models.TextField(blank=True)
    # How many requests for a reply, in all, are in no session.
    unrecorded = models.PositiveIntegerField(default=0)
    # How many requests there were for anything else, by their method and path.
    other_requests = models.JSONField(default=dict)
    needs_pruning = models.BooleanField(default=False)

    # For each worker, when the oldest request arrived that it has still to find a session for.
    unplaced = models.JSONField(default=dict)
    # Digests of the latest instrumentations whose spans of requests it has taken.
    scopes = models.JSONField(default=list)

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        if self._state.adding:
            self.workspace.check_storage(adding="recorders")
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("recorder", args=[self.id])

    @property
    def token(self) -> str:
        proof = salted_hmac("recorder", f"{self.id} {self.salt}", algorithm="sha256").digest()
        return urlsafe_base64_encode(self.id.bytes + proof[:_PROOF_BYTES])

    @property
    def path(self) -> str:
        return PATH_PREFIX + self.token

    @property
    def snippets_version(self) -> str:
        """A value that changes whenever the code snippets on the recorder's page do."""
        return f"{self.model_id}-{self.salt[:6]}"

    @property
    def most_bytes(self) -> int:
        """The limit on a request's body, also once it is unpacked."""
        is_hosts = self.workspace.is_host
        return limits.RECORDED_REQUEST_BYTES if is_hosts else limits.GUEST_RECORDED_REQUEST_BYTES

    @property
    def other_requests_by_count(self) -> list[tuple[str, int]]:
        return Counter(self.other_requests).most_common()

    @property
    def is_in_trouble(self) -> bool:
        """Whether a request has failed, and none has gone well since."""
        return bool(self.failed and not (self.succeeded and self.succeeded > self.failed))

    @classmethod
    def with_token(cls, token: str) -> "Recorder | None":
        try:
            recorder = recorder_with_id.first(uuid.UUID(bytes=urlsafe_base64_decode(token)[:_ID_BYTES]))
        except ValueError:
            return None
        return recorder if recorder and constant_time_compare(token, recorder.token) else None


class StoredSign(models.Model):
    """A sign: a hash of something in a recorded session, such as its history or an open call.

    The conversation's next request finds its session by the same hash. See `formats/runs/matching/`.
    """

    session = models.ForeignKey(Session, models.CASCADE, related_name="signs")
    digest = models.BigIntegerField(db_index=True)
    # A lasting sign, such as a response's id, has the step at which that reply ends. The others have 0.
    seq = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"{self.digest} of {self.session_id}"


class KeptSpan(models.Model):
    """A span as it was read, kept because one that comes later can change what it means."""

    # Digests: of the recorder's, the trace's and the span's ids, and of the first two.
    id = models.BigIntegerField(primary_key=True)
    trace = models.BigIntegerField(db_index=True)
    recorder = models.ForeignKey(Recorder, models.CASCADE, related_name="spans")
    # Null until its trace has a request to a model.
    session = models.ForeignKey(Session, models.CASCADE, null=True, related_name="spans")
    # The last step of the reply that it holds, or whose call it ran. 0 for any other span.
    seq = models.PositiveIntegerField(default=0)
    # The session's earlier spans are retired, so its steps up to `seq` are final.
    is_anchor = models.BooleanField(default=False)
    # Null once it is retired. The row stays, so that the span is known if it comes again.
    packed = models.BinaryField(null=True)
    arrived = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["arrived"], name="stray_spans", condition=models.Q(session=None))]

    def __str__(self) -> str:
        return f"{self.id} of {self.session_id}"


class TypedReply(models.Model):
    """A person's reply as the model, on its way to whichever worker holds the application's request."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="typed_replies", db_index=False)
    # Of the request.
    seq = models.PositiveIntegerField()
    # JSON: its text, and the name and arguments of each call.
    reply = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "seq"], name="replied_once")]

    def __str__(self) -> str:
        return f"the reply to step {self.seq} of {self.session_id}"


recorder_with_id = Prepared(
    lambda key: (
        Recorder.objects.filter(id=key).only("workspace", "model", "salt", "fault", "name").order_by()
    ),
    uuid.UUID,
)
