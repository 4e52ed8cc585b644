"""What a trial is made of. These are stored, so a bound may be loosened but never tightened."""

from typing import Annotated, ClassVar, Generic, Literal, Self, TypeVar
from uuid import UUID

from pydantic import AfterValidator, Field, model_validator

from tools_app import limits
from tools_app.analysis.trials.checks import Calls, Check, InOrder, NeverCalls, Outcome
from tools_app.loop.marks import Marks
from tools_app.loop.masking import Mask
from tools_app.loop.setup import Identity, Settings, Setup
from tools_app.loop.values import Value

NO_TOOL = "no tool"


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("a message cannot be empty")
    return text


Message = Annotated[
    str, Field(max_length=limits.MESSAGE_CHARS, coerce_numbers_to_str=True), AfterValidator(_not_blank)
]


class Part(Value):
    """A set-up or a case. It gets its id when its trial is saved, and keeps it through edits and runs."""

    # The fields by which one that comes with no id is recognised, closest first. None is all of them.
    TRAITS: ClassVar[tuple[set[str] | None, ...]] = (None,)

    id: UUID | None = None

    def likeness(self, traits: set[str] | None = None) -> str:
        """Empty when those fields say nothing."""
        if traits and not any(getattr(self, name) for name in traits):
            return ""
        return self.model_dump_json(include=traits, exclude={"id", "sensitive"})


class Case(Part):
    TRAITS = (None, {"message", "earlier"}, {"checks"})

    message: Message
    # Sent first, in the same session. Only the last turn is checked.
    earlier: list[Message] = Field(default=[], max_length=20)
    checks: list[Check] = Field(default=[], max_length=limits.CHECKS_PER_CASE)
    confirmations: Literal["decline", "approve"] = "decline"
    # The values in it that were masked in the session which it was saved from, and so stay masked.
    sensitive: list[str] = []

    @property
    def mask(self) -> Mask:
        return Mask(values=self.sensitive, inherited=self.sensitive)

    @property
    def expected_tool(self) -> str | None:
        """The tool that should be chosen first, if the checks say."""
        firsts = [
            *(check.tools[0] for check in self.checks if isinstance(check, InOrder)),
            *(check.tool for check in self.checks if isinstance(check, Calls)),
            *(NO_TOOL for check in self.checks if isinstance(check, NeverCalls) and not check.tool),
        ]
        return next(iter(firsts), None)

    def marked(self, marks: Marks) -> Self:
        """With the values that its checks expect for parameters which are sensitive today."""
        calls = (check for check in self.checks if isinstance(check, Calls))
        found = [value for call in calls for value in marks.values_in(call.tool, call.arguments)]
        return self.model_copy(update={"sensitive": list(dict.fromkeys([*self.sensitive, *found]))})

    def asks_the_same_as(self, other: "Case") -> bool:
        """Otherwise their pass rates measure different things."""
        return self.likeness() == other.likeness()


class LibrarySetup(Part):
    """It names rows of the library, so each run takes them as they are then."""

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
    system: str = Field(default="", max_length=limits.MESSAGE_CHARS, pattern=r"^[^\x00]*$")
    identity: Identity = Identity()
    settings: Settings = Settings()


class FixedSetup(Setup, Part):
    """As one run found it."""

    TRAITS = (None, {"name"})

    name: str
    model_id: UUID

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

    async def check(self) -> None:
        for check in {
            check.model_dump_json(): check for case in self.cases for check in case.checks
        }.values():
            await check.check()


class Plan(BasePlan[LibrarySetup]):
    pass


class FixedPlan(BasePlan[FixedSetup]):
    @property
    def unoffered_tools(self) -> list[str]:
        """Named by a check and offered by no set-up. That is usually a slip, though a model can invent a tool."""
        named = {
            name
            for case in self.cases
            for check in case.checks
            for name in (check.tools if isinstance(check, InOrder) else [getattr(check, "tool", "")])
        }
        return sorted(named - {tool.name for setup in self.setups for tool in setup.tools} - {""})


class Report(Value):
    """How one run of one case went."""

    checks: list[Outcome] = []
    # Why it could not be judged.
    failure: str = ""
    chosen_tool: str = NO_TOOL
    ms: float = 0
    tokens: int = 0
    cost_usd: float | None = None

    def masked(self, mask: Mask) -> Self:
        checks = [
            each.model_copy(update={"actual": mask.text(each.actual), "expected": mask.text(each.expected)})
            for each in self.checks
        ]
        return self.model_copy(update={"checks": checks, "failure": mask.text(self.failure)})

    @property
    def passed(self) -> bool:
        return not self.failure and all(check.passed for check in self.checks)
