"""A step as a row of the sequence diagram."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase
from typing import Literal, assert_never

from django.utils.safestring import SafeString

from tools_app.comparison.changes import SetupChange, changes_between, subjects
from tools_app.findings.failures import is_failure
from tools_app.loop import faults
from tools_app.loop.log import Log
from tools_app.loop.rounds import Call, Round
from tools_app.loop.setup import OfferedTool
from tools_app.loop.steps import (
    Authorization,
    Confirmation,
    Context,
    Execution,
    FinalAnswer,
    ModelResponse,
    Pictured,
    Request,
    Retry,
    Step,
    StrayResult,
    ToolCall,
    ToolResult,
    TurnError,
    Unfinished,
    UserMessage,
    Validation,
)
from tools_app.timeline.markup import counted, dollars, signature_html
from tools_app.timeline.traffic import line_of

Tone = Literal["user", "model", "app", "tool", "ok", "bad", "wait"]
Rail = Literal["", "to-model", "from-model", "to-tool", "from-tool", "at-model", "at-app"]


@dataclass(frozen=True)
class RowStyle:
    label: str
    tone: Tone
    rail: Rail
    glyph: str = ""


@dataclass(frozen=True)
class Row:
    step: Step
    log: Log

    @property
    def call(self) -> Call | None:
        return self.log.call_of(self.step)

    @property
    def round(self) -> Round | None:
        return self.log.round_of(self.step.seq)

    @cached_property
    def changes(self) -> list[SetupChange]:
        """How a request's set-up differs from that of the request before it."""
        if not isinstance(self.step, Request) or not self.step.setup:
            return []
        before = self.log.setup_before(self.step.seq)
        return changes_between(before, self.step.setup) if before else []

    @property
    def changed(self) -> str:
        return ", ".join(subjects(self.changes))

    @property
    def request_summary(self) -> str:
        """What a request held, such as "3 messages (2 new), 4 tools, to Demo"."""
        step = self.step
        assert isinstance(step, Request)
        new = f" ({step.new_messages} new)" if step.new_messages != step.messages else ""
        parts = [counted(step.messages, "message") + new]
        if step.setup:
            if step.setup.tools or not step.imported:
                parts.append(counted(len(step.setup.tools), "tool"))
            parts.append(f"to {step.setup.model.name}")
        if step.tool_choice != "auto":
            parts.append(f"tool choice {step.tool_choice}")
        return ", ".join(parts)

    @property
    def response_summary(self) -> str:
        """A response's calls, tokens and cost, such as "1 tool call · 120 in, 18 out · $0.0012"."""
        step = self.step
        assert isinstance(step, ModelResponse)
        calls = round_.calls if (round_ := self.round) else []
        parts = [counted(len(calls), "tool call") if calls else "no tool call"]
        if step.usage:
            parts.append(f"{step.usage.input_tokens:,} in, {step.usage.output_tokens:,} out")
        if step.cost_usd is not None:
            parts.append(dollars(step.cost_usd))
        return " · ".join(parts)

    @property
    def has_own_error_message(self) -> bool:
        """Whether a failed result says something new. That of a refused call only repeats its gate's row."""
        step = self.step
        assert isinstance(step, ToolResult)
        has_run = self.call and self.call.execution
        return bool(has_run or step.injected or step.imported or step.edited or step.recorded)

    @property
    def ran_other_version(self) -> bool:
        """Whether the tool's code that ran is another version than its request offered."""
        ran, tool = getattr(self.step, "version", ""), self.call and self.call.tool_in_force
        return bool(ran and tool and tool.version and ran != tool.version)

    @property
    def began_server_session(self) -> bool:
        """Whether this call began a new MCP session, so that the server no longer has what earlier calls left in it."""
        traffic = self.step.traffic if isinstance(self.step, ToolResult) else []
        return any(line_of(each).title == "notifications/initialized" for each in traffic)

    @property
    def reads_as_error(self) -> bool:
        """Whether an imported or recorded result reports a failure, perhaps only in words.

        The overview counts those too.
        """
        return (
            isinstance(step := self.step, ToolResult)
            and (step.imported or step.recorded)
            and is_failure(self.log, step)
        )

    @property
    def has_pictures(self) -> bool:
        return isinstance(self.step, Pictured) and bool(self.step.pictures)

    @property
    def duration_ms(self) -> float | None:
        return (
            self.step.duration_ms if isinstance(self.step, ModelResponse | Validation | ToolResult) else None
        )

    @property
    def injected(self) -> str:
        fault = self.step.injected if isinstance(self.step, ToolCall | ToolResult) else None
        return faults.LABELS[fault] if fault else ""

    @property
    def vendor_tools(self) -> str:
        assert isinstance(self.step, ModelResponse)
        return ", ".join(dict.fromkeys(each.name for each in self.step.vendor_tools))

    @property
    def style(self) -> RowStyle:
        match self.step:
            case UserMessage():
                return RowStyle("Message", "user", "")
            case Context():
                return RowStyle("Context", "app", "at-app", "+")
            case Request():
                return RowStyle("Request", "app", "to-model")
            case Retry():
                return RowStyle("Retry", "wait", "at-app", "↻")
            case ModelResponse():
                return RowStyle("Response", "model", "at-model")
            case ToolCall():
                return RowStyle("Tool call", "model", "from-model")
            case Validation(ok=ok):
                return _verdict(ok, "Validation passed", "Validation failed")
            case Authorization(ok=True, tool=OfferedTool(confirm=True)):
                return RowStyle("Needs approval", "wait", "at-app", "?")
            case Authorization(ok=ok):
                return _verdict(ok, "Authorized", "Denied")
            case Confirmation(approved=approved):
                return _verdict(approved, "Approved", "Declined")
            case Execution():
                return RowStyle("Run", "app", "to-tool")
            case ToolResult(cached_from=int()) | ToolResult(recorded=True, error=None):
                return RowStyle("Tool result", "tool", "at-app", "↺")
            case ToolResult(made_up=True):
                return RowStyle("Tool result", "wait", "at-app", "~")
            case ToolResult(is_missing=True):
                return RowStyle("No result", "bad", "at-app", "!")
            case ToolResult(error=None):
                return RowStyle("Tool result", "tool", "from-tool")
            case ToolResult(error="tool_error" | "invalid_result", recorded=False):
                return RowStyle("Tool result", "bad", "from-tool")
            case ToolResult():
                return RowStyle("Tool result", "bad", "at-app", "!")
            case StrayResult(call_unseen=True) | StrayResult(is_update=True):
                return RowStyle("Result of an earlier call", "tool", "from-tool")
            case StrayResult():
                return RowStyle("Result for no open call", "bad", "from-tool")
            case FinalAnswer():
                return RowStyle("Final answer", "model", "from-model")
            case Unfinished(is_queued=True):
                return RowStyle("Queued", "wait", "at-model")
            case Unfinished():
                return RowStyle("End of the file", "wait", "at-app", "■")
            case TurnError(error="cancelled"):
                return RowStyle("Stopped", "wait", "at-app", "■")
            case TurnError():
                return RowStyle("No answer", "bad", "at-app", "!")
            case _:
                assert_never(self.step)


def rows_of(log: Log) -> list[Row]:
    return [Row(step, log) for step in log.steps]


def letter_of(call: Call) -> str:
    """The letter that ties a call to its result among those of one reply. A lone call has none."""
    if len(call.round.calls) == 1:
        return ""
    cycle, place = divmod(call.position, len(ascii_uppercase))
    return ascii_uppercase[place] + (str(cycle + 1) if cycle else "")


def offending_paths(call: Call) -> list[str]:
    """Where the model's own arguments broke the schema or a rule."""
    paths = [problem.path for problem in call.first_validation.errors] if call.first_validation else []
    if call.authorization and call.authorization.path and call.validation is call.first_validation:
        paths.append(call.authorization.path)
    return paths


def proposal_html(call: Call) -> SafeString:
    return signature_html(call.step.name, call.step.arguments or {}, offending_paths(call))


def _verdict(passed: bool, if_so: str, if_not: str) -> RowStyle:
    return RowStyle(if_so, "ok", "at-app", "✓") if passed else RowStyle(if_not, "bad", "at-app", "✕")
