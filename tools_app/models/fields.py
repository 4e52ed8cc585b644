"""A column that holds a pydantic value as JSON, and helpers that fit text into short columns."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from django.db import models

from tools_app import limits
from tools_app.loop.values import Value
from tools_app.refusal import TooLarge

V = TypeVar("V", bound=Value)

if TYPE_CHECKING:
    _TextField = models.Field[V, V]
else:

    class _TextField(models.Field, Generic[V]):
        pass


# Records are immutable, and most rows hold the same few.
REMEMBERED_CHARS = 4096


def _parse(kind: type[Value], text: str) -> Any:
    return kind.model_validate_json(text)


_parse_remembering = lru_cache(maxsize=512)(_parse)


class ValueField(_TextField[V]):
    """A column that holds one of the loop's pydantic values, as JSON text.

    Not a JSONField: PostgreSQL's jsonb reorders keys, which matter to a model, and refuses NUL.
    """

    def __init__(self, kind: type[V], **options: Any) -> None:
        self.kind = kind
        super().__init__(**options)

    def get_internal_type(self) -> str:
        return "TextField"

    def deconstruct(self) -> Any:
        """Describes it to migrations as plain text, so that its class can move or change without one."""
        name, _, _, options = super().deconstruct()
        options.pop("default", None)
        return name, "django.db.models.TextField", [], options

    def clone(self) -> Any:
        return models.TextField(**self.deconstruct()[3])

    def from_db_value(self, text: str | None, *_: object) -> V | None:
        return self.to_python(text)

    def to_python(self, value: V | str | None) -> V | None:
        if not isinstance(value, str):
            return value
        parsed: V = (_parse_remembering if len(value) < REMEMBERED_CHARS else _parse)(self.kind, value)
        return parsed

    def get_prep_value(self, value: V | None) -> str | None:
        return None if value is None else value.model_dump_json()

    def value_to_string(self, instance: models.Model) -> Any:
        return self.get_prep_value(self.value_from_object(instance))


def as_tags(texts: Iterable[str]) -> str:
    """Returns tags as they are stored: each once, in lower case, between commas."""
    words = (one_line(text.replace(",", " "), 40).lower() for text in texts)
    if len(tags := ", ".join(dict.fromkeys(filter(None, words)))) > limits.TAGS_CHARS:
        raise TooLarge(f"Tags can have {limits.TAGS_CHARS} characters in all.", field="tags")
    return tags


def one_line(text: str, length: int) -> str:
    """Free text made fit for a short column."""
    line = " ".join(text[: 4 * length].replace("\0", "").split())
    return line if len(line) <= length else line[: length - 1] + "…"
