"""Our own session file: the whole log, with its notes and exact bodies."""

import asyncio
import base64
import binascii
import json
import zlib
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field

from tools_app import limits
from tools_app.executors.checks import check_pinned
from tools_app.formats.sessions.consistency import check_steps, closed
from tools_app.formats.versions import SESSION
from tools_app.loop import wire
from tools_app.loop.credentials import credentials_in
from tools_app.loop.log import Log
from tools_app.loop.masking import Mask
from tools_app.loop.pictures import Picture, bytes_in
from tools_app.loop.setup import Setup
from tools_app.loop.stages import status_of
from tools_app.loop.steps import Authorization, Request, Step, pictures_in, with_picture_data
from tools_app.loop.values import MASK, Value, omitted_if_empty, parse
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import JsonObject, dumps

Verdict = Literal["good", "bad", ""]
_Name = Annotated[str, Field(max_length=limits.NAME_CHARS, pattern=r"^[^\x00]*$")]


@dataclass(frozen=True)
class SavedSession:
    steps: list[Step]
    # What its next request would be made with.
    setup: Setup | None = None
    title: str = ""
    tags: list[str] = field(default_factory=list)
    notes: dict[int, str] = field(default_factory=dict)
    wires: dict[int, bytes] = field(default_factory=dict)
    verdict: Verdict = ""
    # The step and the code of each finding that a person has dismissed, and of each suspect that one has confirmed.
    dismissed: list[tuple[int, str]] = field(default_factory=list)
    confirmed: list[tuple[int, str]] = field(default_factory=list)
    # Its name among those that are imported with it, and theirs, each with the step of the call that began it or 0.
    key: str = ""
    sub_runs: dict[str, int] = field(default_factory=dict)
    # The keys under which a caller in another file may list it.
    aliases: list[str] = field(default_factory=list)
    # When it began and when it last changed, if its file says.
    created: datetime | None = None
    updated: datetime | None = None
    # It was read from a file of ours, and not from another program's log.
    is_export: bool = False

    def masked(self, mask: Mask) -> "SavedSession":
        """A copy with sensitive values hidden. If there are any, it drops the exact bodies, which cannot be masked."""
        has_values = mask.values or any(map(credentials_in, map(wire.text_in, self.wires.values())))
        log = mask.log(Log(self.steps))
        mask = mask.covering_setup(self.setup) if self.setup else mask
        return replace(
            self,
            wires={} if has_values else self.wires,
            steps=log.steps,
            setup=mask.setup(self.setup) if self.setup and mask.values else self.setup,
            title=mask.text(self.title),
            tags=list(map(mask.text, self.tags)),
            # A mask can be longer than its value.
            notes={seq: mask.text(text)[: limits.NOTE_CHARS] for seq, text in self.notes.items()},
        )


_Findings = Annotated[list[tuple[int, _Name]], Field(max_length=limits.STEPS_PER_SESSION)]


class _SessionFile(Value):
    format: str
    version: int
    title: str = ""
    tags: list[str] = []
    created: AwareDatetime | None = omitted_if_empty(None)
    updated: AwareDatetime | None = omitted_if_empty(None)
    setup: Setup | None = None
    steps: list[Annotated[Step, Field(discriminator="kind")]] = Field(max_length=2 * limits.STEPS_PER_SESSION)
    notes: dict[int, Annotated[str, Field(max_length=limits.NOTE_CHARS, pattern=r"^[^\x00]*$")]] = {}
    # As stored, in base64: a response is its zlib stream, and a request the difference from the one before.
    wires: dict[int, str] = {}
    verdict: Verdict = omitted_if_empty("")
    dismissed: _Findings = omitted_if_empty([])
    confirmed: _Findings = omitted_if_empty([])
    key: str = omitted_if_empty("")
    sub_runs: dict[str, int] = omitted_if_empty({})
    # In base64, by the ids that steps and bodies name them by.
    pictures: dict[str, str] = omitted_if_empty({})


def write(saved: SavedSession) -> JsonObject:
    wires = {seq: base64.b64encode(packed).decode() for seq, packed in saved.wires.items()}
    pictures = {each.id: each.base64 for each in pictures_in(saved.steps) if each.data}
    fields = {name: value for name, value in vars(saved).items() if name in _SessionFile.model_fields}
    return _SessionFile(**SESSION.header, **fields | {"wires": wires}, pictures=pictures).model_dump(
        mode="json"
    )


async def read(data: JsonObject) -> SavedSession:
    SESSION.check(data)
    file = parse(_SessionFile, data)
    pictures = _pictures(file)
    steps = [with_picture_data(_with_disowned_tools(step), pictures) for step in file.steps]
    setup = file.setup and _disowned(file.setup)
    setups = [step.setup for step in steps if isinstance(step, Request)]
    tools = {dumps(tool.model_dump()): tool for each in [*setups, setup] if each for tool in each.tools}
    revised = [step.tool for step in steps if isinstance(step, Authorization) and step.tool]
    for tool in [*tools.values(), *revised]:
        await check_pinned(tool)
    log = await asyncio.to_thread(check_steps, steps)
    marked = {
        *file.notes,
        *file.wires,
        *dict(file.dismissed + file.confirmed),
        *filter(None, file.sub_runs.values()),
    }
    for seq in marked - set(range(1, log.last_seq + 1)):
        raise Refusal(f"The file has a note or a body for step {seq}, which it does not hold.")
    # An approval that was pending still is, unless its values are gone; anything that was under way is over.
    is_masked = any(MASK in call.step.raw_arguments for call in log.open_calls)
    log = log if status_of(log) == "waiting" and not is_masked else closed(log)
    wires = await asyncio.to_thread(_wires, file.wires, log)
    read = {"steps": log.steps, "setup": setup, "wires": wires}
    kept: dict[str, Any] = {
        name: read.get(name, value) for name, value in file if name not in (*SESSION.header, "pictures")
    }
    return SavedSession(**kept, is_export=True)


def _pictures(file: _SessionFile) -> dict[str, bytes]:
    read = {key: Picture.of(bytes_in(text)) for key, text in file.pictures.items()}
    for named in pictures_in(file.steps):
        found = read.get(named.id)
        if named.id in read and (not found or found.model_dump() != named.model_dump()):
            raise Refusal("A picture in the file is not the one that its step names, so the file is damaged.")
    return {key: found.data for key, found in read.items() if found}


def _with_disowned_tools(step: Step) -> Step:
    if isinstance(step, Request) and step.setup:
        return step.model_copy(update={"setup": _disowned(step.setup)})
    if isinstance(step, Authorization) and step.tool:
        return step.model_copy(update={"tool": step.tool.model_copy(update={"id": None})})
    return step


def _disowned(setup: Setup) -> Setup:
    """The set-up without its tools' ids, which would lead to this workspace's tools, and so to their secrets."""
    return setup.model_copy(update={"tools": [tool.model_copy(update={"id": None}) for tool in setup.tools]})


def _wires(encoded: dict[int, str], log: Log) -> dict[int, bytes]:
    wires, room = {}, limits.UNPACKED_BODY_BYTES
    for seq, text in encoded.items():
        try:
            wires[seq], unpacker = base64.b64decode(text, validate=True), zlib.decompressobj()
            body = unpacker.decompress(wires[seq], min(room, 2 * limits.RESPONSE_BYTES) + 1)
            room -= len(body)
            if not unpacker.eof or room < 0:
                raise ValueError("cut off or too large")
            for start, length, piece in json.loads(body) if isinstance(log[seq], Request) else []:
                bytearray()[start : start + length] = piece.encode("latin-1")
        except (binascii.Error, zlib.error, ValueError, TypeError, AttributeError, RecursionError):
            raise Refusal(f"The exact body of step {seq} is damaged or too large.") from None
    return wires
