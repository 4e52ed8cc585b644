"""Two logs side by side. Times, ids and token counts are no difference."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from tools_app.loop.log import Log
from tools_app.loop.setup import Setup
from tools_app.loop.steps import Request, Step, UserMessage
from tools_app.schema.strict_json import JsonObject, same

# Matching is quadratic, so turns longer than this are paired by position.
MAX_MATCHED_STEPS = 1000

_COMPARED = ("text", "name", "arguments", "ok", "reason", "approved", "error", "content", "tool_choice")


@dataclass(frozen=True)
class Pair:
    left: Step | None
    right: Step | None
    # The names of what differs, where both sides have the step.
    changed: list[str]

    @property
    def differs(self) -> bool:
        return bool(self.changed) or not (self.left and self.right)


def compare(left: Log, right: Log) -> list[Pair]:
    pairs = []
    for one, other in zip_longest(left.turns(), right.turns(), fillvalue=list[Step]()):
        for this, that in _aligned(one, other, left, right):
            ours, theirs = (_facts(this, left), _facts(that, right)) if this and that else ({}, {})
            pairs.append(Pair(this, that, [name for name in ours if not same(ours[name], theirs.get(name))]))
    return pairs


def _aligned(
    one: list[Step], other: list[Step], left: Log, right: Log
) -> Iterator[tuple[Step | None, Step | None]]:
    shared = _shared_start(one, other, left, right)
    yield from zip(one[:shared], other[:shared], strict=True)
    one, other = one[shared:], other[shared:]
    blocks = [(0, 0, 0), (len(one), len(other), 0)]
    if max(len(one), len(other)) <= MAX_MATCHED_STEPS:
        keys = [_key(step, left) for step in one], [_key(step, right) for step in other]
        blocks = list(SequenceMatcher(None, *keys, autojunk=False).get_matching_blocks())
    done_one = done_other = 0
    for start_one, start_other, size in blocks:
        unmatched = zip_longest(one[done_one:start_one], other[done_other:start_other])
        done_one, done_other = start_one + size, start_other + size
        for this, that in [
            *unmatched,
            *zip(one[start_one:done_one], other[start_other:done_other], strict=True),
        ]:
            yield from (
                [(this, None), (None, that)] if this and that and this.kind != that.kind else [(this, that)]
            )


def _shared_start(one: list[Step], other: list[Step], left: Log, right: Log) -> int:
    """Up to and with the first difference. A longer match further on must not pull these apart."""
    for index, (this, that) in enumerate(zip(one, other, strict=False)):
        if this.kind != that.kind:
            return index
        if not isinstance(this, UserMessage | Request) and not same(_facts(this, left), _facts(that, right)):
            return index + 1
    return min(len(one), len(other))


def _key(step: Step, log: Log) -> tuple[str, str]:
    call, round_ = log.call_of(step), log.round_of(step.seq)
    if step.kind in ("request", "model_response") and round_:
        # Told apart by what they led to, so that an extra round shows as one block.
        return step.kind, " ".join(each.step.name for each in round_.calls)
    return step.kind, call.step.name if call else ""


def _facts(step: Step, log: Log) -> JsonObject:
    facts = {name: getattr(step, name) for name in _COMPARED if hasattr(step, name)}
    if step.kind == "tool_call" and step.arguments is None:
        facts["arguments"] = step.raw_arguments
    if step.kind == "execution" and (call := log.call_of(step)):
        facts["arguments"] = call.arguments
    if step.kind == "validation":
        del facts["arguments"]
    return facts | (facts_of_setup(log.setups[step.setup_seq]) if isinstance(step, Request) else {})


def facts_of_setup(setup: Setup) -> JsonObject:
    return {
        "model": [setup.model.name, setup.model.model],
        "system prompt": setup.system,
        "tools": [tool.model_dump(exclude={"id", "prompts"}) for tool in setup.tools],
        "identity": dict(setup.identity),
        "settings": dict(setup.settings),
    }
