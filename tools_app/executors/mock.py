"""A table of canned results: when these arguments, this result."""

import asyncio

from pydantic import Field

from tools_app import limits
from tools_app.executors.base import Implementation
from tools_app.executors.exporting import VariableFor, literal
from tools_app.loop.ports import Invocation, Outcome, ToolFailure
from tools_app.loop.setup import ToolSpec
from tools_app.loop.values import Value
from tools_app.schema.strict_json import Json, JsonObject, contains

NOTHING_FOUND = "nothing was found for these arguments"


class MockCase(Value):
    when: JsonObject = {}
    result: Json = None
    error: str = ""


class Mock(Implementation):
    has_external_effects = False
    form = "tools_app.forms.implementations.MockForm"
    helper = ("tools_app.schema.strict_json", "contains")

    cases: list[MockCase] = []
    default: Json = None
    delay_ms: int = Field(default=0, ge=0, le=limits.TOOL_SECONDS * 1000)

    async def run(self, invocation: Invocation) -> Outcome:
        await asyncio.sleep(self.delay_ms / 1000)
        for case in self.cases:
            if contains(invocation.arguments, case.when):
                if case.error:
                    raise ToolFailure(case.error)
                return Outcome(case.result)
        # A default of null is a result; no default at all is not.
        if "default" not in self.model_fields_set:
            raise ToolFailure(NOTHING_FOUND)
        return Outcome(self.default)

    def exported(self, tool: ToolSpec, variable_for: VariableFor) -> str:
        lines: list[str] = []
        for case in self.cases:
            outcome = (
                f"raise ValueError({case.error!r})" if case.error else f"return {literal(case.result, 4)}"
            )
            if not case.when:
                return "\n".join([*lines, outcome])
            lines.append(f"if contains(arguments, {case.when!r}):\n    {outcome}")
        has_default = "default" in self.model_fields_set
        ending = f"return {literal(self.default)}" if has_default else f"raise ValueError({NOTHING_FOUND!r})"
        return "\n".join([*lines, ending])
