"""What a comparison needs to know of each step, in a few bytes, so that long logs are aligned without being read."""

import hashlib
from array import array
from dataclasses import dataclass
from itertools import pairwise
from zlib import crc32

from pydantic_core import to_json

from tools_app.comparison.changes import NOT_COMPARED, versions_in
from tools_app.loop.log import Log
from tools_app.loop.setup import Setup
from tools_app.loop.steps import Request, Step, pictures_in
from tools_app.schema.strict_json import Json, JsonObject, canonical

_COMPARED = ("text", "name", "arguments", "ok", "reason", "approved", "error", "content", "tool_choice")
_MESSAGE, _REQUEST = crc32(b"user_message"), crc32(b"request")
_NUMBERS_PER_STEP = 3


@dataclass(frozen=True)
class Outline:
    """Three hashes for each step of a log, indexed by `seq`. Index 0 stands for a step that is missing."""

    kinds: "array[int]"
    # Steps with the same key belong side by side.
    keys: "array[int]"
    # They differ when the steps do.
    facts: "array[int]"

    @classmethod
    def unpack(cls, packed: bytes) -> "Outline":
        numbers = array("Q", [0] * _NUMBERS_PER_STEP)
        numbers.frombytes(packed)
        return cls(*(numbers[start::_NUMBERS_PER_STEP] for start in range(_NUMBERS_PER_STEP)))

    def turns(self) -> list[range]:
        starts = [seq for seq, kind in enumerate(self.kinds) if kind == _MESSAGE]
        return [range(*ends) for ends in pairwise([*starts, len(self.kinds)])]

    def opens_a_round(self, seq: int) -> bool:
        return self.kinds[seq] in (_MESSAGE, _REQUEST)


def outline_of(log: Log) -> Outline:
    return Outline.unpack(pack(log.steps, log))


def pack(steps: list[Step], log: Log) -> bytes:
    setups = {
        seq: _hash(facts_of_setup(log.setups[seq]))
        for seq in {step.setup_seq for step in steps if isinstance(step, Request)}
    }
    numbers = array("Q")
    for step in steps:
        of_setup = setups[step.setup_seq] if isinstance(step, Request) else None
        facts = _hash([step.kind, _own_facts(step, log), of_setup])
        numbers.extend([crc32(step.kind.encode()), _hash([step.kind, _key(step, log)]), facts])
    return numbers.tobytes()


def first_of(packed: bytes, count: int) -> bytes:
    """The first `count` steps of an outline that `pack` made."""
    return packed[: count * _NUMBERS_PER_STEP * array("Q").itemsize]


def facts_of(step: Step, log: Log) -> JsonObject:
    return _own_facts(step, log) | (
        facts_of_setup(log.setups[step.setup_seq]) if isinstance(step, Request) else {}
    )


def facts_of_setup(setup: Setup) -> JsonObject:
    versions = versions_in(setup.tools)
    return ({"the tools’ code": versions} if versions else {}) | {
        "model": [setup.model.name, setup.model.model],
        "system prompt": setup.system,
        "tools": [tool.model_dump(exclude=NOT_COMPARED) for tool in setup.tools],
        "identity": dict(setup.identity),
        "settings": setup.settings.model_dump(),
    }


def _own_facts(step: Step, log: Log) -> JsonObject:
    fields = vars(step)
    facts = {name: fields[name] for name in _COMPARED if name in fields}
    if pictures := pictures_in([step]):
        facts["pictures"] = [each.id or each.size for each in pictures]
    if step.kind == "tool_call" and step.arguments is None:
        facts["arguments"] = step.raw_arguments
    if step.kind == "execution" and (call := log.call_of(step)):
        facts["arguments"] = call.arguments
    if step.kind == "validation":
        del facts["arguments"]
    return facts


def _key(step: Step, log: Log) -> str:
    call, round_ = log.call_of(step), log.round_of(step.seq)
    if step.kind in ("request", "model_response") and round_:
        # Told apart by what they led to, so that an extra round shows as one block.
        return " ".join(each.step.name for each in round_.calls)
    return call.step.name if call else ""


def _hash(value: Json) -> int:
    return int.from_bytes(hashlib.blake2b(to_json(canonical(value)), digest_size=8).digest())
