"""A file's tool definitions as mocks, under the names that its calls use."""

import asyncio
from dataclasses import dataclass, field

from tools_app import limits
from tools_app.formats import tools as tool_files
from tools_app.formats.tools import definitions
from tools_app.loop import gates
from tools_app.loop.rounds import Call
from tools_app.loop.setup import OfferedTool
from tools_app.loop.steps import Validation
from tools_app.refusal import TooLarge
from tools_app.schema import strict_json

REMEMBERED = 50
REMEMBERED_CALLS, REMEMBERED_ARGUMENT_CHARS = 200, 2000


@dataclass(frozen=True)
class Definitions:
    """The tools that an observed request offered, by which its calls are validated."""

    tools: list[OfferedTool] = field(default_factory=list)
    # Why each of the others was left out, by its name.
    left_out: dict[str, str] = field(default_factory=dict)
    # The model also had tools whose names only the vendor knows.
    has_unlisted: bool = False
    # The latest calls that were valid, by name and arguments. A late span has a whole run's calls judged again.
    _passed: dict[tuple[str, str], Validation] = field(default_factory=dict)

    async def verdict_on(self, call: Call) -> Validation | None:
        """Validates an observed call. The time that this took is ours, and is left out of the step.

        None if the call's arguments parse and there is no definition to judge them by.
        """
        if not self.can_judge(call.step.name):
            return gates.parse(call)
        key = call.step.name, call.step.raw_arguments
        is_cut = call.round.response and call.round.response.truncated
        verdict = self._passed[key] if key in self._passed and not is_cut else await gates.validate(call)
        if verdict.ok and len(call.step.raw_arguments) <= REMEMBERED_ARGUMENT_CHARS:
            self._passed[key] = verdict
            if len(self._passed) > REMEMBERED_CALLS:
                del self._passed[next(iter(self._passed))]
        return verdict.model_copy(update={"call": call.id, "duration_ms": None})

    def can_judge(self, name: str) -> bool:
        """Whether calls to this name can be validated. Without definitions, nobody can say that it was not offered."""
        if self.has_unlisted:
            return any(tool.name == name for tool in self.tools)
        return bool(self.tools or self.left_out) and name not in self.left_out


class Toolsets:
    """A cache of checked tool definitions, by their JSON text.

    Checking a set takes a child process's time, and a file's conversations mostly share one.
    """

    def __init__(self) -> None:
        self._read: dict[str, Definitions] = {}
        self._checking = asyncio.Lock()

    async def of(self, text: str) -> Definitions:
        if text not in self._read:
            async with self._checking:
                if text not in self._read:
                    found = await _checked(text) if text else Definitions()
                    self._read = {text: found} | (self._read if len(self._read) < REMEMBERED else {})
        return self._read[text]


async def _checked(text: str) -> Definitions:
    offered = strict_json.loads(text)
    candidates = tool_files.distinct(definitions.find(offered))
    if len(candidates) > limits.TOOLS_PER_SESSION:
        raise TooLarge(f"A session can offer at most {limits.TOOLS_PER_SESSION} tools.")
    names = [candidate.name for candidate in candidates]
    for candidate in candidates:
        candidate.fields.pop("implementation", None)
    found = dict(zip(names, await tool_files.checked(candidates), strict=True))
    return Definitions(
        [OfferedTool(**dict(each.spec) | {"name": name}) for name, each in found.items() if each.spec],
        {name: f"{each.name} was left out. {each.problem}" for name, each in found.items() if each.problem},
        bool(offered.get("has_unlisted")),
    )
