"""Keeping a session's mask up with its log as steps are added, without reading the whole log each time."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

from pydantic import BaseModel

from tools_app.loop.credentials import credentials_in_steps
from tools_app.loop.log import Log
from tools_app.loop.marks import sensitive_texts
from tools_app.loop.masking import STRUCTURAL, Mask
from tools_app.loop.steps import Step
from tools_app.loop.value_finder import Text
from tools_app.schema.strict_json import dumps

STEPS_SEARCHED_TOGETHER = 20
MOST_STEPS_LISTED = 20

# What a log's steps say, gathered when a new value is first looked for in them. A log can outlast its keeper.
_batches_of: WeakKeyDictionary[Log, list[tuple[list[Step], Text]]] = WeakKeyDictionary()


class MaskKeeper:
    def __init__(self, mask: Mask, log: Log) -> None:
        """Starts from `mask`, which must already hold every sensitive value in `log`."""
        self._mask, self._log, self._covered_seq = mask, log, log.last_seq
        self._batches = _batches_of.setdefault(log, [])

    def current(self) -> Mask:
        marked = self._new_marked_values()
        credentials = self._unknown(credentials_in_steps(self._log.after(self._covered_seq)))
        if new := [*marked, *credentials]:
            self._mask = self._mask.with_found(marked, credentials, self._steps_holding(Mask(values=new)))
        self._covered_seq = self._log.last_seq
        return self._mask

    def _new_marked_values(self) -> list[str]:
        log, marks = self._log, self._mask.marks
        latest = log.rounds[max(len(log.rounds) - (log.last_seq - self._covered_seq) - 1, 0) :]
        if not (marks.entries or any(round_.sensitive_keys for round_ in latest)):
            return []
        recent = log.rounds_between(self._covered_seq + 1, log.last_seq)
        return self._unknown(list(sensitive_texts(recent, marks)))

    def _unknown(self, values: list[str]) -> list[str]:
        known = set(self._mask.values if values else ())
        return [value for value in values if value not in known]

    def _steps_holding(self, values: Mask) -> list[int] | None:
        """The earlier steps that hold these values, such as the message that gave one. None if there are many."""
        searched_seq = self._batches[-1][0][-1].seq if self._batches else 0
        unsearched = self._log.steps[searched_seq : self._covered_seq]
        for start in range(0, len(unsearched), STEPS_SEARCHED_TOGETHER):
            steps = unsearched[start : start + STEPS_SEARCHED_TOGETHER]
            self._batches.append((steps, _text_of(steps)))
        suspects = (step for steps, text in self._batches if values.changes(text) for step in steps)
        holding = (step.seq for step in suspects if values.changes(_text_of([step])))
        found = list(islice(holding, MOST_STEPS_LISTED + 1))
        return found if len(found) <= MOST_STEPS_LISTED else None


def _text_of(steps: list[Step]) -> Text:
    return Text("\0".join(_strings_in(steps)))


def _strings_in(value: Any) -> Iterator[str]:
    """Yields every string and number in a value that a mask would look through."""
    if isinstance(value, str):
        yield value
    elif type(value) in (int, float):
        yield dumps(value)
    elif isinstance(value, list | dict):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings_in(part)
    elif isinstance(value, BaseModel):
        for name, part in vars(value).items():
            if part and name not in STRUCTURAL:
                yield from _strings_in(part)
