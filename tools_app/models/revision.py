"""What a tool's wording was before each of its last changes."""

from django.db import models

from tools_app.loop.setup import ToolSpec
from tools_app.loop.values import Value
from tools_app.models.fields import ValueField
from tools_app.schema.strict_json import JsonObject

# No header or address is kept, since one may prove to be a secret.
_RESULT_PARTS = {"cases": "mock results", "default": "default result", "source": "code"}


class Wording(Value):
    """What a model reads of a tool, and what makes its results. By the label of each part."""

    parts: JsonObject

    @classmethod
    def of(cls, spec: ToolSpec) -> "Wording":
        results = {label: spec.implementation.get(key, "") for key, label in _RESULT_PARTS.items()}
        return cls(
            parts={"name": spec.name, "description": spec.description, "parameters": spec.parameters}
            | results
        )


class Revision(models.Model):
    tool = models.ForeignKey("Tool", models.CASCADE, related_name="revisions")
    wording: ValueField[Wording] = ValueField(Wording)
    replaced = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.tool_id} until {self.replaced}"
