"""The log that a fork starts with: the original up to a step, with one thing changed.

A fork is a session that goes on from a step of another. The pages and the manual call it a rerun.
"""

from itertools import takewhile

from tools_app import limits
from tools_app.loop import results
from tools_app.loop.conversation import ProposedCall
from tools_app.loop.log import Log
from tools_app.loop.memory_journal import MemoryJournal
from tools_app.loop.pictures import kept_by_an_edit
from tools_app.loop.rounds import Call, Round
from tools_app.loop.setup import OfferedTool
from tools_app.loop.steps import (
    CallStep,
    Context,
    FinalAnswer,
    ModelResponse,
    Step,
    ToolCall,
    ToolResult,
    Unfinished,
    UserMessage,
)
from tools_app.loop.values import parse
from tools_app.loop.writer import tool_call
from tools_app.refusal import Refusal, TooLarge
from tools_app.schema.strict_json import JsonObject, dumps

EDITABLE = {
    "user_message": ("text",),
    "model_response": ("text",),
    "final_answer": ("text",),
    "tool_call": ("name", "raw_arguments", "arguments"),
    "tool_result": ("content", "error", "failed"),
}


def branch(
    log: Log,
    at: int,
    edit: JsonObject,
    current_tools: list[OfferedTool] | None = None,
    keeps_result: bool = False,
) -> Log:
    """The log of a fork of `log` at step `at`, with `edit` applied to that step.

    With `current_tools`, open calls run on those tools. A fork at a result then runs its call again, unless
    `keeps_result` is set or the result is edited.
    """
    step = log[at]
    _check_editable(step, edit)
    round_ = log.round_of(at)
    if isinstance(step, Context):
        steps = log.steps[:at]
    elif isinstance(step, UserMessage):
        message = _edited(step, edit)
        pictures = kept_by_an_edit(step.pictures, step.text, edit.get("text", step.text))
        steps = [*log.steps[: at - 1], message.model_copy(update={"pictures": pictures})]
        # An application may send more with it in the same request.
        steps += takewhile(lambda each: isinstance(each, UserMessage | Context), log.after(at))
    elif isinstance(step, CallStep):
        steps = _from_call(log, step, edit, current_tools, keeps_result or current_tools is None)
    elif edit and round_ and round_.response:
        steps = _with_reply_text(log, round_, edit)
    else:
        steps = _before_request(log, step, round_)
    journal = MemoryJournal()
    for each in steps:
        journal.add(each)
    return journal.log


def with_result_edited(log: Log, seq: int, edit: JsonObject) -> Log:
    """The whole log with one result edited, to be played back to a fork that starts before it."""
    step = log[seq]
    assert isinstance(step, ToolResult)
    _check_editable(step, edit)
    return Log([*log.steps[: seq - 1], _edited_result(log.calls[step.call], step, edit), *log.steps[seq:]])


def _check_editable(step: Step, edit: JsonObject) -> None:
    for field in edit.keys() - set(EDITABLE.get(step.kind, ())):
        allowed = " and ".join(EDITABLE.get(step.kind, ())) or "nothing"
        raise Refusal(f"A {step.kind} step lets you edit {allowed}, not {field}.", field="edit")


def _before_request(log: Log, step: Step, round_: Round | None) -> list[Step]:
    """The steps before the request that led to this one. If it ended a turn after results, they are kept."""
    in_turn = round_ and round_.request.seq > log.turn_until(step.seq).steps[0].seq
    follows_results = round_ and round_.calls and step.seq > round_.calls[-1].step.seq
    if round_ and in_turn and not follows_results and not isinstance(step, Unfinished):
        return log.steps[: round_.request.seq - 1]
    return log.steps[: step.seq - 1]


def _with_reply_text(log: Log, round_: Round, edit: JsonObject) -> list[Step]:
    assert round_.response
    response = _edited(round_.response, edit)
    assert isinstance(response, ModelResponse)
    rest: list[Step] = [call.step for call in round_.calls] or [FinalAnswer(text=response.text, edited=True)]
    # The provider's own record would send the old text back.
    return [*log.steps[: response.seq - 1], response.model_copy(update={"native": None}), *rest]


def _from_call(
    log: Log, step: CallStep, edit: JsonObject, current_tools: list[OfferedTool] | None, keeps_result: bool
) -> list[Step]:
    call = log.calls[step.call]
    round_, last_call = call.round, call.round.calls[-1].step.seq
    steps = log.steps[:last_call]
    later = log.steps[last_call : step.seq]
    if isinstance(step, ToolCall):
        steps[step.seq - 1] = _edited_call(log, step, edit)
    elif isinstance(step, ToolResult) and edit:
        later[-1] = _edited_result(call, step, edit)
    elif not (isinstance(step, ToolResult) and keeps_result) or step.error == "not_recorded" or step.made_up:
        later.pop()
    # A call that has no result by now starts over, so consent given in the original is never carried across.
    finished = {each.call for each in later if isinstance(each, ToolResult)}
    if (
        current_tools is not None
        and len(finished) < len(round_.calls)
        and current_tools != round_.setup.tools
    ):
        seq, setup = round_.request.seq, round_.setup.model_copy(update={"tools": current_tools})
        steps[seq - 1] = round_.request.model_copy(update={"setup": setup, "setup_seq": seq, "edited": True})
    return steps + [each for each in later if isinstance(each, CallStep) and each.call in finished]


def _edited(step: Step, edit: JsonObject) -> Step:
    if not edit:
        return step
    changed = parse(type(step), dict(step) | edit | {"edited": True}, "edit")
    # A run's own text can be longer than one that is typed.
    if len(edit.get("text", "")) > (most := limits.MESSAGE_CHARS + len(getattr(step, "text", ""))):
        raise TooLarge(f"The text is longer than the limit of {most:,} characters.")
    if "text" in edit and not edit["text"].strip():
        raise Refusal("The text is empty.", field="edit")
    return changed


def _edited_call(log: Log, step: ToolCall, edit: JsonObject) -> Step:
    if edit.keys() >= {"arguments", "raw_arguments"}:
        raise Refusal("Give arguments or raw_arguments, not both.", field="edit")
    if "arguments" in edit:
        edit = {"raw_arguments": dumps(edit["arguments"])} | edit | {"arguments": None}
    changed = _edited(step, edit)
    assert isinstance(changed, ToolCall)
    read = tool_call(log, ProposedCall(arguments=changed.raw_arguments))
    return (
        changed.model_copy(update={"arguments": read.arguments, "injected": None, "replaced": ""})
        if edit
        else step
    )


def _edited_result(call: Call, step: ToolResult, edit: JsonObject) -> Step:
    if not isinstance(edit.get("content", ""), str):
        edit = edit | {"content": dumps(edit["content"])}
    changed = _edited(step, edit)
    assert isinstance(changed, ToolResult)
    bounded = results.success(call, changed.content)
    cleared = {"injected": None, "cached_from": None, "recorded": False, "made_up": False, "rejected": ""}
    pictures = kept_by_an_edit(step.pictures, step.content, bounded.content)
    return changed.model_copy(
        update={"content": bounded.content, "original_bytes": bounded.original_bytes, "pictures": pictures}
        | cleared
    )
