"""Which of the library's tools a session offers."""

import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import models

from tools_app import limits
from tools_app.loop.setup import OfferedTool
from tools_app.models.prepared import Prepared
from tools_app.models.tool import Tool
from tools_app.refusal import Refusal


class Offer(models.Model):
    """A tool offered in a session. The order of these rows is the order that the model sees."""

    session = models.ForeignKey("Session", models.CASCADE)
    tool = models.ForeignKey(Tool, models.CASCADE)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "tool"], name="offered_once")]

    def __str__(self) -> str:
        return f"{self.tool} in {self.session}"


specs_offered_in = Prepared(
    lambda key: (
        Tool.objects.filter(offer__session=key, is_gone=False).order_by("offer__id").values_list("id", "spec")
    ),
    uuid.UUID,
)
ids_offered_in = Prepared(
    lambda key: Offer.objects.filter(session=key).order_by("id").values_list("tool"), uuid.UUID
)
tools_offered_in = Prepared(
    lambda key: Tool.objects.filter(offer__session=key).order_by("offer__id"), uuid.UUID
)


def as_offered(specs: Iterable[Sequence[Any]]) -> list[OfferedTool]:
    """Turns rows of `specs_offered_in` into the tools that a request offers."""
    return [OfferedTool(**vars(spec), id=str(key)) for key, spec in specs]


def check_offerable(tools: Sequence[Tool]) -> None:
    if len(tools) > limits.TOOLS_PER_SESSION:
        raise Refusal(f"A session can offer at most {limits.TOOLS_PER_SESSION} tools.", field="tools")
    for name, count in Counter(tool.name for tool in tools).most_common(1):
        if count > 1:
            raise Refusal(f"Two of these tools are named {name}. Offer one at a time.", field="tools")
