"""The base of every immutable record, and how one is read from untrusted data."""

from collections.abc import Mapping, Sequence
from operator import not_
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tools_app.refusal import Refusal, TooLarge
from tools_app.schema.strict_json import Json

_PLAINER_REASONS = {"extra_forbidden": "there is no such field", "union_tag_not_found": "it needs a `kind`"}


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def overlaid(self, changes: Self | None) -> Self:
        """A copy with the fields that `changes` was given explicitly."""
        return self.model_copy(update=changes.model_dump(exclude_unset=True)) if changes else self


V = TypeVar("V", bound=Value)

# What is shown in place of a sensitive value.
MASK = "••••"
# Thai, Japanese and Chinese, which have no spaces between their words.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Text with no control characters.
LINE = r"^[^\x00-\x1f]*$"


def omitted_if_empty(default: Any) -> Any:
    """A pydantic field that is left out of the JSON when it is empty.

    It is for fields that few records use, such as imported ones. The other records are stored and exported without it,
    so older releases read them.
    """
    return Field(default=default, exclude_if=not_)


def parse(kind: type[V], data: Json, *place: str) -> V:
    try:
        return kind.model_validate(data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise refusal_for(error, [*place, *error["loc"]]) from None


def refusal_for(error: Mapping[str, Any], place: Sequence[str | int]) -> Refusal:
    """Reword one of pydantic's errors, without the input: it could be a key."""
    field = ".".join(map(str, place))
    reason = _PLAINER_REASONS.get(error["type"], error["msg"]).removeprefix("Value error, ")
    kind = TooLarge if error["type"] == "string_too_long" else Refusal
    return kind(f"{field}: {reason}." if field else f"{reason}.", field=field)
