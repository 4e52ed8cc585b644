"""Aligns two logs step by step, to show them side by side. Times, ids and token counts are no difference."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import compress, zip_longest
from operator import ne

from tools_app.comparison.changes import WHERE_THE_MODEL_IS, SetupChange, changes_between, is_the_same_model
from tools_app.comparison.outlines import Outline, facts_of, outline_of
from tools_app.loop.log import Log
from tools_app.loop.steps import FinalAnswer, Request, Step, ToolCall, ToolResult, UserMessage
from tools_app.schema.strict_json import same

# Matching is quadratic, so turns longer than this are paired by position.
MAX_MATCHED_STEPS = 1000


@dataclass(frozen=True)
class Pair:
    """Two steps that stand side by side. One is None where its log has no counterpart."""

    left: Step | None
    right: Step | None
    # The names of what differs, where both sides have the step.
    changed: list[str]

    @property
    def differs(self) -> bool:
        return bool(self.changed) or not (self.left and self.right)


class Alignment:
    """Which step of one log stands beside which of the other, by their numbers. 0 is for a side that has none."""

    def __init__(self, left: Outline, right: Outline) -> None:
        self._left, self._right = left, right
        self.left_seqs: list[int] = []
        self.right_seqs: list[int] = []
        for one, other in zip_longest(left.turns(), right.turns(), fillvalue=range(0)):
            shared = self._shared_start(one, other)
            self.left_seqs += one[:shared]
            self.right_seqs += other[:shared]
            for this, that in self._matched(one[shared:], other[shared:]):
                self.left_seqs.append(this)
                self.right_seqs.append(that)

    @cached_property
    def differences(self) -> list[int]:
        """The indices of the pairs that differ."""
        ours, theirs = (
            map(self._left.facts.__getitem__, self.left_seqs),
            map(self._right.facts.__getitem__, self.right_seqs),
        )
        return list(compress(range(len(self.left_seqs)), map(ne, ours, theirs)))

    def _shared_start(self, one: range, other: range) -> int:
        """How many steps at the start of two turns pair up by position: those up to and including the first difference.

        A longer match further on must not pull these apart.
        """
        left, right = self._left, self._right
        ours, theirs = left.facts[one.start : one.stop], right.facts[other.start : other.stop]
        for index in compress(range(len(one)), map(ne, ours, theirs)):
            if left.kinds[one[index]] != right.kinds[other[index]]:
                return index
            if not left.opens_a_round(one[index]):
                return index + 1
        return min(len(one), len(other))

    def _matched(self, one: range, other: range) -> Iterator[tuple[int, int]]:
        left, right = self._left, self._right
        blocks = [(len(one), len(other), 0)]
        if one and other and max(len(one), len(other)) <= MAX_MATCHED_STEPS:
            keys = left.keys[one.start : one.stop], right.keys[other.start : other.stop]
            blocks = list(SequenceMatcher(None, *keys, autojunk=False).get_matching_blocks())
        done_one = done_other = 0
        for start_one, start_other, size in blocks:
            for this, that in zip_longest(
                one[done_one:start_one], other[done_other:start_other], fillvalue=0
            ):
                if this and that and left.kinds[this] != right.kinds[that]:
                    yield from ((this, 0), (0, that))
                else:
                    yield this, that
            done_one, done_other = start_one + size, start_other + size
            yield from zip(one[start_one:done_one], other[start_other:done_other], strict=True)


def compare(left: Log, right: Log) -> list[Pair]:
    """Aligns two whole logs, and returns their steps in pairs."""
    alignment = Alignment(outline_of(left), outline_of(right))
    return pairs_of(left, alignment.left_seqs, right, alignment.right_seqs)


def pairs_of(left: Log, left_seqs: list[int], right: Log, right_seqs: list[int]) -> list[Pair]:
    pairs = []
    for one, other in zip(left_seqs, right_seqs, strict=True):
        this, that = left[one] if one else None, right[other] if other else None
        ours, theirs = (facts_of(this, left), facts_of(that, right)) if this and that else ({}, {})
        changed = [name for name in ours if not same(ours[name], theirs.get(name))]
        if (
            "model" in changed
            and isinstance(this, Request)
            and isinstance(that, Request)
            and is_the_same_model(left.setups[this.setup_seq].model, right.setups[that.setup_seq].model)
        ):
            changed = [*(name for name in changed if name != "model"), WHERE_THE_MODEL_IS]
        pairs.append(Pair(this, that, changed))
    return pairs


def changes_in(pairs: list[Pair], left: Log, right: Log) -> Iterator[list[SetupChange]]:
    """Yields for each pair the texts that differ, as these logs have them. Any two set-ups are compared only once."""
    compared = set()
    for pair in pairs:
        if not (pair.changed and pair.left and pair.right):
            yield []
            continue
        this, that = left[pair.left.seq], right[pair.right.seq]
        if isinstance(this, Request) and isinstance(that, Request):
            is_new = (setups := (this.setup_seq, that.setup_seq)) not in compared
            compared.add(setups)
            yield changes_between(left.setups[this.setup_seq], right.setups[that.setup_seq]) if is_new else []
        else:
            yield list(_texts_changed(this, left, that, right))


def _texts_changed(this: Step, left: Log, that: Step, right: Log) -> Iterator[SetupChange]:
    ours, theirs, call = facts_of(this, left), facts_of(that, right), right.call_of(that)
    if isinstance(that, ToolResult) and call and ours["content"] != that.content:
        # Only one that a person has written is something to carry home.
        yield SetupChange(
            call.step.name, ours["content"], that.content, "result" if that.edited else "returned"
        )
    elif (
        isinstance(that, ToolCall)
        and not same(ours["arguments"], theirs["arguments"])
        and ours["name"] == that.name
    ):
        yield SetupChange(that.name, ours["arguments"], theirs["arguments"], "arguments")
    elif isinstance(that, UserMessage | FinalAnswer) and ours["text"] != that.text:
        yield SetupChange("message" if isinstance(that, UserMessage) else "answer", ours["text"], that.text)
