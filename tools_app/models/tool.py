import uuid
from typing import Any

from django.db import models
from django.urls import reverse

from tools_app.loop.setup import OfferedTool, ToolSpec
from tools_app.models.fields import ValueField, one_line
from tools_app.models.workspace import Workspace


class Tool(models.Model):
    """An entry in the library. Names may repeat here, so that two versions of a tool can be compared."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="tools")
    spec: ValueField[ToolSpec] = ValueField(ToolSpec)
    is_example = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)
    updated = models.DateTimeField(auto_now=True)

    # Copied from the spec, so that lists can be searched and shown without reading it.
    name = models.CharField(max_length=64, editable=False)
    summary = models.CharField(max_length=300, editable=False)
    kind = models.CharField(max_length=20, editable=False)
    effect = models.CharField(max_length=10, editable=False)

    class Meta:
        ordering = ["created", "id"]

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        self.name, self.effect, self.kind = self.spec.name, self.spec.effect, self.spec.implementation["kind"]
        self.summary = one_line(self.spec.description, 300)
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("tool", args=[self.id])

    def offered(self) -> OfferedTool:
        return OfferedTool(**dict(self.spec), id=str(self.id))

    def duplicate(self) -> "Tool":
        return self.workspace.tools.create(spec=self.spec)
