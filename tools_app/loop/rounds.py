"""Rounds, their calls and their totals, as a log gathers them from its steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add

from tools_app.loop.judging import without_defaults
from tools_app.loop.setup import MANUAL, OfferedTool, Setup
from tools_app.loop.steps import (
    Authorization,
    Confirmation,
    Execution,
    ModelResponse,
    Request,
    ToolCall,
    ToolResult,
    Validation,
)
from tools_app.loop.trail import Trail
from tools_app.loop.values import Value
from tools_app.schema.strict_json import JsonObject


class Totals(Value):
    """The tokens and the cost of a number of rounds."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    unpriced_responses: int = 0

    def plus(self, rounds: Sequence["Round"]) -> "Totals":
        responses = [round_.response for round_ in rounds if round_.response and not round_.request.given]
        if not responses:
            return self
        usages = [response.usage for response in responses if response.usage]
        costs = [response.cost_usd for response in responses if response.cost_usd is not None]
        return Totals(
            input_tokens=self.input_tokens + sum(usage.input_tokens for usage in usages),
            output_tokens=self.output_tokens + sum(usage.output_tokens for usage in usages),
            cost_usd=reduce(add, costs, self.cost_usd or 0.0) if costs else self.cost_usd,
            unpriced_responses=self.unpriced_responses + len(responses) - len(costs),
        )


@dataclass(eq=False)
class Round:
    """One request, its response, and the calls in it."""

    request: Request
    setup: Setup
    response: ModelResponse | None = None
    calls: list["Call"] = field(default_factory=list)

    @property
    def is_for_a_person(self) -> bool:
        return self.setup.model.api == MANUAL or self.request.answerer == "person"

    @cached_property
    def sensitive_keys(self) -> set[str]:
        return {path.rpartition(".")[2] for tool in self.setup.tools for path in tool.sensitive}


@dataclass(eq=False)
class Call:
    """One tool call, with the steps that it has gone through so far."""

    step: ToolCall
    round: Round
    position: int
    tool: OfferedTool | None
    # The verdicts on the arguments as they now stand; an edit clears them.
    validation: Validation | None = None
    authorization: Authorization | None = None
    first_validation: Validation | None = None
    confirmation: Confirmation | None = None
    # The last approval that changed the arguments.
    edit: Confirmation | None = None
    # The last authorization that judged it by a later version of its tool.
    revision: Authorization | None = None
    execution: Execution | None = None
    result: ToolResult | None = None
    # Only while it runs, and only in that process.
    trail: Trail | None = None

    @property
    def id(self) -> str:
        return self.step.call

    @property
    def proposed_arguments(self) -> JsonObject | None:
        return self.edit.arguments if self.edit else self.step.arguments

    @property
    def tool_in_force(self) -> OfferedTool | None:
        """The version of the tool that it runs as. `tool` is the one that its request offered."""
        return self.revision.tool if self.revision else self.tool

    @property
    def arguments(self) -> JsonObject:
        """The arguments that the tool receives: validated, with defaults filled in unless the tool omits them."""
        validated = (self.validation and self.validation.arguments) or {}
        if self.tool_in_force and self.tool_in_force.implementation.get("omit_defaults"):
            validated = without_defaults(validated, self.proposed_arguments)
        return validated

    @property
    def is_cleared(self) -> bool:
        """Whether the call has passed validation and authorization."""
        if not (self.tool and self.validation and self.validation.ok):
            return False
        return self.authorization.ok if self.authorization else not self.tool.is_guarded

    @property
    def is_external(self) -> bool:
        """Whether another application answers the call. In a fork, our loop may have taken it over."""
        return self.result.imported if self.result else self.round.request.imported and not self.execution

    @property
    def is_write(self) -> bool:
        return bool(self.tool_in_force and self.tool_in_force.effect == "write")

    @property
    def awaits_decision(self) -> bool:
        asks = bool(self.tool_in_force and self.tool_in_force.confirm)
        return asks and self.is_cleared and not self.confirmation and not self.result

    @property
    def asked_at(self) -> int:
        """The step after which a person was last asked about it."""
        return (self.revision or self.step).seq

    @property
    def awaits_result(self) -> bool:
        return bool(
            self.tool_in_force and self.tool_in_force.is_manual and self.execution and not self.result
        )

    @property
    def awaits_person(self) -> bool:
        return self.awaits_decision or self.awaits_result
