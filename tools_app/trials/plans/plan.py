"""A trial's set-ups, its plan and its reports. These are stored, so a bound may be loosened but never tightened."""

from collections.abc import Callable
from typing import Annotated, Generic, Self, TypeVar
from uuid import UUID

from pydantic import Field, model_validator

from tools_app import limits
from tools_app.executors.checks import writes_elsewhere
from tools_app.formats.model_file import FileModel
from tools_app.loop.masking import Mask
from tools_app.loop.playback import Playback
from tools_app.loop.setup import (
    Alias,
    Descriptions,
    Identity,
    OfferedTool,
    RunPrompt,
    Settings,
    Setup,
    ToolSpec,
    described,
)
from tools_app.loop.values import MASK, Value, omitted_if_empty
from tools_app.trials.plans.cases import NO_TOOL, Case, Rewording
from tools_app.trials.plans.checks import CheckResult, InOrder, Judged
from tools_app.trials.plans.parts import Part

HOLDS_MASKS = (
    f"A case or a set-up holds {MASK} in place of a sensitive value, and the model is sent that. "
    "Type a test value over it."
)

ToolNames = Annotated[list[str], Field(max_length=limits.TOOLS_PER_SESSION)]


class Variant(Part):
    """What a set-up has in a trial and not in a session."""

    # It shows how things stood before a fix, so the verdict does not rest on its rate.
    baseline: bool = omitted_if_empty(False)
    # The tools that really run when a case has recorded results and none is for the call.
    live: ToolNames = omitted_if_empty([])
    rewordings: list[Rewording] = omitted_if_empty([])
    alias: Alias | None = omitted_if_empty(None)


class LibrarySetup(Variant):
    """A set-up as a trial stores it. It names rows of the library, so each run takes them as they are then."""

    TRAITS = (
        None,
        {"name"},
        {"model", "tools", "system", "identity", "settings"},
        {"name", "model"},
        {"name", "tools", "system", "identity", "settings"},
    )

    name: str = Field(default="", max_length=limits.NAME_CHARS)
    model: UUID | None = None
    tools: list[UUID] = Field(default=[], max_length=limits.TOOLS_PER_SESSION)
    system: RunPrompt = ""
    identity: Identity = Identity()
    settings: Settings = Settings()
    # Tools as a run had them. Each is offered unless one of `tools` has its name, and so takes its place.
    pinned: Annotated[list[OfferedTool], Field(max_length=limits.TOOLS_PER_SESSION)] = omitted_if_empty([])
    # In place of the tools' own.
    descriptions: Descriptions = omitted_if_empty({})

    def offered(self, library_tools: list[OfferedTool]) -> list[OfferedTool]:
        by_name = {tool.name: tool for tool in [*self.pinned, *library_tools]}
        return described(by_name.values(), self.descriptions)


class FixedSetup(Setup, Variant):
    """A set-up as one run found it, with its model and its tools by content."""

    TRAITS = (None, {"name"})

    name: str
    model_id: UUID

    def playback_for(self, case: Case) -> Playback | None:
        recorded = case.reworded(self.rewordings).recorded
        # Beside real results, a made-up success would pass for one.
        simulated = {tool.name for tool in self.tools if tool.simulated}
        live = [name for name in self.live if name not in simulated]
        return None if recorded is None else Playback(results=recorded, live=live)

    @property
    def for_requests(self) -> Setup:
        return Setup(**{name: getattr(self, name) for name in Setup.model_fields})


S = TypeVar("S", bound=Value)


class BasePlan(Value, Generic[S]):
    repeat: int = Field(default=1, ge=1, le=limits.RUNS_PER_TRIAL)
    concurrency: int = Field(default=4, ge=1, le=limits.TRIAL_CONCURRENCY)
    # Whether the writes of HTTP, MCP and a project's tools really run.
    real_writes: bool = False
    setups: list[S] = Field(default=[], max_length=limits.SETUPS_PER_TRIAL)
    cases: list[Case] = Field(default=[], max_length=limits.CASES_PER_TRIAL)

    @property
    def run_count(self) -> int:
        return len(self.setups) * len(self.cases) * self.repeat

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if self.run_count > limits.RUNS_PER_TRIAL:
            raise ValueError(
                f"this makes {self.run_count:,} runs, and the limit is {limits.RUNS_PER_TRIAL:,}"
            )
        return self

    @property
    def holds_masks(self) -> bool:
        return MASK in self.model_dump_json(
            include={"cases": True, "setups": {"__all__": {"system", "descriptions", "rewordings"}}}
        )

    @property
    def has_live_cases(self) -> bool:
        """Whether some case has no recorded results, so that its calls go to the tools."""
        return not self.cases or any(case.recorded is None for case in self.cases)

    @property
    def judged_checks(self) -> list[Judged]:
        return [check for case in self.cases for check in case.checks if isinstance(check, Judged)]

    @property
    def judges(self) -> list[UUID | FileModel]:
        return [check.model for check in self.judged_checks]

    def with_judges(self, changed: Callable[[UUID | FileModel], UUID | FileModel]) -> Self:
        """Returns the plan with the model of each `judged` check replaced."""
        cases = [
            case.model_copy(
                update={
                    "checks": [
                        each.model_copy(update={"model": changed(each.model)})
                        if isinstance(each, Judged)
                        else each
                        for each in case.checks
                    ]
                }
            )
            for case in self.cases
        ]
        return self.model_copy(update={"cases": cases})

    def simulates(self, tool: ToolSpec) -> bool:
        return writes_elsewhere(tool) and not self.real_writes

    def may_run(self, tool: ToolSpec, setup: Variant) -> bool:
        """Whether a tool may really run in a set-up. Otherwise its calls only get recorded or made-up results."""
        return not self.simulates(tool) and (tool.name in setup.live or self.has_live_cases)

    async def check(self) -> None:
        for check in {
            check.model_dump_json(): check for case in self.cases for check in case.checks
        }.values():
            await check.check()


class Plan(BasePlan[LibrarySetup]):
    @property
    def request_range(self) -> tuple[int, int]:
        """The fewest and the most requests that a run sends, if none has to be sent again."""
        turns = self.repeat * sum(1 + len(case.earlier) for case in self.cases)
        judged = self.repeat * len(self.judged_checks) * len(self.setups)
        rounds = sum(setup.settings.max_rounds for setup in self.setups)
        return turns * len(self.setups) + judged, turns * rounds + judged


class FixedPlan(BasePlan[FixedSetup]):
    """A trial's plan as one run found it."""

    @property
    def unoffered_tools(self) -> list[str]:
        """The tools that a check names and no set-up offers.

        That is usually a slip, though a model can invent a tool.
        """
        named = {
            name
            for case in self.cases
            for check in case.checks
            for name in (check.tools if isinstance(check, InOrder) else [getattr(check, "tool", "")])
        }
        return sorted(named - {tool.name for setup in self.setups for tool in setup.tools} - {""})


class Report(Value):
    """How one run of one case went."""

    checks: list[CheckResult] = []
    # Why it got no reply to judge.
    failure: str = ""
    chosen_tool: str = NO_TOOL
    ms: float = 0
    tokens: int = 0
    cost_usd: float | None = None
    # Its calls that had no recorded result: each tool's name, a space, and the arguments.
    unrecorded: list[str] = omitted_if_empty([])
    # It had failed before the model read the error for any of those, so no result could have saved it.
    failed_regardless: bool = omitted_if_empty(False)

    def masked(self, mask: Mask) -> Self:
        checks = [
            each.model_copy(update={"actual": mask.text(each.actual), "expected": mask.text(each.expected)})
            for each in self.checks
        ]
        texts = {"failure": mask.text(self.failure), "unrecorded": list(map(mask.text, self.unrecorded))}
        return self.model_copy(update={"checks": checks, **texts})

    @property
    def passed(self) -> bool:
        return not self.failure and all(check.passed for check in self.checks)

    @property
    def lacked_a_result(self) -> bool:
        """Whether it failed after a call that was not recorded, which is the case's gap and not the model's fault."""
        return bool(self.unrecorded) and not (self.passed or self.failure or self.failed_regardless)

    @property
    def is_judged(self) -> bool:
        return not (self.failure or self.lacked_a_result)
