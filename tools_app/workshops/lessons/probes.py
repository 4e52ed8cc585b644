"""Calls that a lesson makes to a learner's tool. They pass the loop's own gates, and nothing of them is kept."""

from typing import Literal, NoReturn, Self

from pydantic import model_validator

from tools_app.executors.checks import has_external_effects, implementation_of
from tools_app.loop import gates
from tools_app.loop.conversation import ProposedCall
from tools_app.loop.executing import execute
from tools_app.loop.memory_journal import MemoryJournal
from tools_app.loop.ports import Access, Executor
from tools_app.loop.rounds import Call
from tools_app.loop.setup import Identity, ModelSpec, OfferedTool, Setup, ToolSpec
from tools_app.loop.steps import Request, ToolResult
from tools_app.loop.values import Value
from tools_app.loop.writer import tool_call
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json, JsonObject, dumps, same
from tools_app.trials.plans.checks import mentions

RUN_SECONDS = 5
MAX_QUOTED_CHARS = 200


class ProbeSession:
    """A throwaway session with one tool, whose calls share its `state`."""

    def __init__(self, tool: ToolSpec) -> None:
        self.tool = OfferedTool(**dict(tool) | {"timeout_s": min(tool.timeout_s, RUN_SECONDS)})
        self.journal = MemoryJournal()

    def asks_before_writing(self, tool: OfferedTool) -> bool:
        return False

    async def propose(self, arguments: JsonObject, identity: Identity) -> Call:
        """Makes a call without running it, and returns it as validation and authorization leave it."""
        log = self.journal.log
        setup = Setup(model=ModelSpec(name="the lesson", api=""), tools=[self.tool], identity=identity)
        self.journal.add(Request(setup=setup, setup_seq=log.last_seq + 1, messages=0, new_messages=0))
        self.journal.add(tool_call(log, ProposedCall(name=self.tool.name, arguments=dumps(arguments))))
        [call] = log.open_calls
        self.journal.add(verdict := await gates.validate(call))
        if verdict.ok:
            self.journal.add(gates.authorize(call))
        return call

    async def run(self, call: Call) -> ToolResult:
        await execute([call], self.journal, self)
        assert call.result
        return call.result

    async def current(self) -> NoReturn:
        raise AssertionError("A bench asks no model.")

    async def as_it_is_today(self, tool: OfferedTool) -> OfferedTool:
        return tool

    def executor(self, tool: OfferedTool) -> Executor:
        return implementation_of(tool)

    async def access(self, tool: OfferedTool) -> Access:
        return Access()


class Probe(Value):
    """One call, and what must come of it."""

    arguments: JsonObject = {}
    # Whom it is made as, if not the lesson's own user and role.
    identity: Identity | None = None
    # `held` is refused, or made to wait for approval. Only `result` and `tool_error` run the tool's code.
    expect: Literal["allowed", "refused", "held", "result", "tool_error"] = "allowed"
    holds: str = ""
    gives: JsonObject = {}
    keeps_state: bool = False

    @property
    def runs_code(self) -> bool:
        return self.expect in ("result", "tool_error")

    @model_validator(mode="after")
    def _has_a_result_to_judge(self) -> Self:
        if (self.holds or self.gives or self.keeps_state) and not self.runs_code:
            raise ValueError("`holds`, `gives` and `keeps_state` need `expect: result` or `tool_error`")
        return self

    async def fault(self, probe_session: ProbeSession, usual: Identity) -> str:
        identity = usual.overlaid(self.identity)
        call = await probe_session.propose(self.arguments, identity)
        told = dumps(self.arguments) + (f" from {identity.user} ({identity.role})" if self.identity else "")
        if self.expect in ("refused", "held"):
            is_stopped = not call.is_cleared or (self.expect == "held" and call.awaits_decision)
            return "" if is_stopped else f"It lets {told} through."
        if not call.is_cleared:
            return f"It refuses {told}: {gates.refusal_of(call)[1]}."
        return await self._fault_in_running(probe_session, call, told) if self.runs_code else ""

    async def _fault_in_running(self, probe_session: ProbeSession, call: Call, told: str) -> str:
        # A lesson is checked after every turn, unasked, so it must not reach a server or wait for a person.
        if has_external_effects(probe_session.tool) or probe_session.tool.is_manual:
            return "The lesson can try only a Python or a mock tool."
        state = probe_session.journal.log.state
        result = await probe_session.run(call)
        if not (
            (result.error or "result") == self.expect
            and mentions(result.content, self.holds)
            and gives(result, self.gives)
        ):
            return f"For {told} it gives {quoted(result.content)}, but should give {self._wanted()}."
        if self.keeps_state and not same(state, probe_session.journal.log.state):
            return f"The call with {told} changes its state, and should not."
        return ""

    def _wanted(self) -> str:
        parts = [dumps(self.gives) if self.gives else "", f"“{self.holds}”" if self.holds else ""]
        details = " and ".join(filter(None, parts))
        kind = "a result" if self.expect == "result" else "an error"
        return f"{kind} with {details}" if details else kind


def quoted(content: str) -> str:
    return content[:MAX_QUOTED_CHARS] + "…" * (len(content) > MAX_QUOTED_CHARS)


def gives(result: ToolResult, wanted: JsonObject) -> bool:
    """Whether a result has these values. It may have more keys, also in the items of a list."""
    try:
        return not wanted or _has(strict_json.loads(result.content), wanted)
    except BadJson:
        return False


def _has(whole: Json, part: Json) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and _has(whole[key], value) for key, value in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return len(whole) == len(part) and all(map(_has, whole, part))
    return same(whole, part)
