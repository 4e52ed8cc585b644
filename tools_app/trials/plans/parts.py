"""What a trial's set-ups and cases have in common."""

from typing import ClassVar
from uuid import UUID

from tools_app.loop.values import Value


class Part(Value):
    """A set-up or a case. It gets its id when its trial is saved, and keeps it through edits and runs.

    Its name and its position would not do, since they change between runs.
    """

    # The fields by which one that comes with no id is recognised, closest first. None is all of them.
    TRAITS: ClassVar[tuple[set[str] | None, ...]] = (None,)

    id: UUID | None = None

    def likeness(self, traits: set[str] | None = None) -> str:
        """Returns these fields, or all, as text to compare parts by. Empty when those fields say nothing."""
        if traits and not any(getattr(self, name) for name in traits):
            return ""
        return self.model_dump_json(include=traits, exclude={"id", "sensitive"})
