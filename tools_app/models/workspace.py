import uuid

from django.db import models


class WorkspaceManager(models.Manager["Workspace"]):
    def host(self) -> "Workspace":
        return self.get(is_host=True)


class Workspace(models.Model):
    """One person's tools, models and sessions. The host's belongs to whoever runs the server."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    is_host = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    objects = WorkspaceManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["is_host"], condition=models.Q(is_host=True), name="one_host"),
        ]

    def __str__(self) -> str:
        return "host" if self.is_host else str(self.id)
