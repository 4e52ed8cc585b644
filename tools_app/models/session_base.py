"""The columns that every part of a session needs. `session.py` puts the parts together."""

import uuid

from django.db import models

from tools_app.models.shared_toolset import SharedToolset
from tools_app.models.workspace import Workspace


class SessionBase(models.Model):
    id: "models.UUIDField[uuid.UUID | str, uuid.UUID]" = models.UUIDField(
        primary_key=True, default=uuid.uuid4, editable=False
    )
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="sessions")
    # The tools of a trial's run. This column never changes, since the run's requests are stored without them.
    shared_toolset = models.ForeignKey(SharedToolset, models.CASCADE, null=True, related_name="+")

    class Meta:
        abstract = True
