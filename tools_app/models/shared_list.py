"""Read-only links to lists of sessions."""

import uuid

from django.db import models
from django.urls import reverse

from tools_app.models.session import Session, new_share_token
from tools_app.models.workspace import Workspace


class SharedList(models.Model):
    """Several sessions under one read-only link. Deleting it revokes the link."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="shared_lists")
    token = models.CharField(max_length=50, unique=True, default=new_share_token)
    sessions = models.ManyToManyField(Session, related_name="shared_lists")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return f"list {self.id}"

    def get_absolute_url(self) -> str:
        return reverse("shared-list", args=[self.token])
