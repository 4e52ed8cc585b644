"""Which values a mask hides, and when each was found. `masking.py` does the hiding."""

import re
from collections.abc import Collection, Iterable
from typing import Any, Self

from pydantic import Field

from tools_app.loop.credentials import credentials_in, credentials_in_setup, credentials_in_steps
from tools_app.loop.log import Log
from tools_app.loop.marks import Marks, sensitive_texts
from tools_app.loop.setup import Setup
from tools_app.loop.values import Value


class FoundValues(Value):
    """The sensitive values that a session has seen, in the order in which they were found."""

    values: list[str] = []
    # Those of the values that no marked parameter had, and that were recognised as credentials.
    credentials: list[str] = []
    # Those that other sessions hold. A fork can have one whose call came after the step that it was forked at.
    inherited: list[str] = []
    # The version of the marks by which the values were found.
    marks_version: int = 0
    # For each value, the steps that pages got in clear before it proved sensitive. None, or no entry: unknown.
    shown_in: list[list[int] | None] = []
    marks: Marks = Field(default=Marks(), exclude=True)
    is_lifted: bool = Field(default=False, exclude=True)

    def under(self, marks: Marks) -> Self:
        return self._with(marks_version=marks.version, marks=marks)

    def including(self, values: Iterable[str], shown_in: list[int] | None = None) -> Self:
        joined = list(dict.fromkeys([*self.values, *values]))
        if joined == self.values:
            return self
        # A page lacks either all of these values or none, so their steps are listed under the first only.
        others: list[list[int]] = [[]] * (len(joined) - len(self.values) - 1)
        return self._with(values=joined, shown_in=[*self._shown_in, shown_in, *others])

    def with_found(
        self, marked: list[str], credentials: list[str], shown_in: list[int] | None = None
    ) -> Self:
        """A copy with more values: those of marked parameters, and credentials."""
        wider, excepted = self.including([*marked, *credentials], shown_in), set(marked)
        only = [each for each in dict.fromkeys([*self.credentials, *credentials]) if each not in excepted]
        return wider if only == self.credentials else wider._with(credentials=only)

    @classmethod
    def union(cls, masks: Collection["FoundValues"]) -> Self:
        marked = [value for each in masks for value in each._marked]
        return cls().with_found(marked, [value for each in masks for value in each.credentials])

    def inheriting(self, other: "FoundValues") -> Self:
        """A copy that also hides what another session does."""
        own = set(self.values)
        if not (new := [each for each in other.values if each not in own]):
            return self
        marked, credentials = (
            [each for each in kind if each not in own] for kind in (other._marked, other.credentials)
        )
        return self.with_found(marked, credentials)._with(inherited=[*self.inherited, *new])

    def widened(self, log: Log) -> Self:
        return self.with_found(list(sensitive_texts(log, self.marks)), credentials_in_steps(log.steps))

    def covering(self, text: str) -> Self:
        """This mask, with the credentials in a text that is in no log, such as a note or a file."""
        found = [] if self.is_lifted else credentials_in(text)
        return self.with_found([], found) if found else self

    def covering_setup(self, setup: Setup) -> Self:
        """This mask, with the sensitive values in a set-up that no request has had yet."""
        return self.with_found(list(self.marks.values_in_setup(setup)), credentials_in_setup(setup))

    @property
    def hides_pictures(self) -> bool:
        """Whether pictures are withheld, since they cannot be masked. A key in a file is no sign of one there."""
        return len(self.values) > len(self.credentials)

    @property
    def stamp(self) -> str:
        """A version string for the mask. It changes when the values do, and says nothing about them."""
        return f"{self.marks_version}.{len(self.values)}" if self.values else ""

    def steps_changed_since(self, stamp: str) -> list[int] | None:
        """The `seq`s of the steps that read differently now than under the mask with that stamp. None if any may."""
        if stamp == self.stamp:
            return []
        added = self._shown_in[self._values_known_to(stamp) :]
        if not self._follows(stamp) or not added or None in added:
            return None
        return sorted({seq for steps in added for seq in steps or ()})

    def added_since(self, stamp: str) -> Self:
        return type(self)(values=self.values[self._values_known_to(stamp) :])

    def may_hide_any_in(self, setup: Setup) -> bool:
        """Whether a reply to a request with this set-up could hold a sensitive value."""
        return bool(self.values) or any(tool.sensitive for tool in self.marks.on_setup(setup).tools)

    def _with(self, **changes: Any) -> Self:
        """A copy with these changes. Unlike `model_copy`, it drops what was cached for the old values."""
        return type(self)(**{name: getattr(self, name) for name in FoundValues.model_fields} | changes)

    @property
    def _marked(self) -> list[str]:
        credentials = set(self.credentials)
        return [each for each in self.values if each not in credentials]

    @property
    def _shown_in(self) -> list[list[int] | None]:
        return self.shown_in + [None] * (len(self.values) - len(self.shown_in))

    def _follows(self, stamp: str) -> bool:
        """Whether this mask is the one with that stamp, plus any values found since. New marks break that."""
        return not stamp or bool(re.fullmatch(rf"{self.marks_version}\.[0-9]{{1,9}}", stamp))

    def _values_known_to(self, stamp: str) -> int:
        return int(stamp.partition(".")[2] or 0) if self._follows(stamp) else 0
