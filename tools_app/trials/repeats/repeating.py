"""A run as a trial: the set-up that it had, beside one with a change."""

from uuid import UUID

from django.core.exceptions import ValidationError

from tools_app import limits
from tools_app.comparison.changes import changes_between, subjects
from tools_app.loop.forking import branch, with_result_edited
from tools_app.loop.log import Log
from tools_app.loop.playback import Recorded
from tools_app.loop.setup import MANUAL, Setup
from tools_app.loop.steps import ToolResult, UserMessage
from tools_app.loop.values import parse
from tools_app.models import ChatModel, Question, Trial, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.models.fields import one_line
from tools_app.questions.judge import judging_model
from tools_app.refusal import Refusal
from tools_app.reruns.forks import is_an_applications, log_until, tools_as_they_are
from tools_app.reruns.originals import Bodies
from tools_app.reruns.rerun import Rerun, model_like, round_at, server_of, setup_at
from tools_app.runtime.playbacks import playback_of
from tools_app.schema.strict_json import JsonObject
from tools_app.trials.plans.cases import Case, Rewording
from tools_app.trials.plans.checks import Judged
from tools_app.trials.plans.plan import LibrarySetup
from tools_app.trials.repeats.first_runs import FirstRun
from tools_app.trials.repeats.run_cases import case_from, end_of_turn, problems_between, with_live_results

USUAL_REPEAT = 10


def repeat(rerun: Rerun, times: int, finding: str) -> Trial:
    """Makes a trial of a rerun's original set-up and its changed one, and does not run it.

    Its checks come from the problems after the step, or from those with the code `finding`. If that is the id of a
    question, its model is to answer no.
    """
    workspace, session, at, changes = rerun.workspace, rerun.session, rerun.at, rerun.changes
    # An application may send several messages in one request.
    last_seq = end_of_turn(session, max(at, rerun.round.request.seq if rerun.round else at))
    log = log_until(session, last_seq, workspace)
    # A call is asked for again, from its own request.
    call = None if isinstance(log[at], ToolResult) else log.call_of(log[at])
    round_ = call.round if call else round_at(log, at)
    setup, served_by = setup_at(session, round_, is_own=True), server_of(session, round_)
    first = FirstRun.of(session, log, setup, at)
    kept, reworded = _start(first.log, log, at, rerun.edit_at_start(log))
    original, edited = first.log, rerun.with_later_edit(log)[1]
    if edited and edited.result:
        original, reworded = _with_result(first.log, edited.result)
    problems = [*first.problems, *problems_between(session, min(at, kept.last_seq + 1), last_seq)]
    problems = [each for each in problems if each.code == finding] or problems

    own = first.served_by or (served_by if first.setup.model == setup.model else None)
    own = own or model_for_a_trial(first.setup, workspace)
    if not (model := rerun.model or served_by or model_for_a_trial(setup, workspace)):
        raise Refusal(
            f"No model here matches {setup.model.name}, which this run used. Choose one.", field="model"
        )
    if changes.links is None and (inherited := playback_of(session)):
        links = {tool.name: UUID(tool.id) for tool in setup.tools if tool.id and tool.name in inherited.live}
        changes = changes.model_copy(update={"links": links})
    before = first.setup.model_copy(
        update={"model": setup.model, "tools": changes.linked(first.setup.tools, workspace)}
    )
    tools = changes.linked(tools_as_they_are(session) if rerun.current_tools else setup.tools, workspace)
    after = changes.applied_to(setup.model_copy(update={"tools": tools}))

    case = case_from(session, original, kept, setup, problems)
    if judged := _judged_by(workspace, finding):
        case = case.model_copy(update={"checks": [judged]})
    if is_an_applications(session, log):
        case = case.sending(Bodies(session).original_for(kept, setup))
    live = list(changes.links or ())
    if rerun.results == "live":
        case, live = with_live_results(
            case, [*before.tools, *after.tools], Recorded.of(edited) if edited else None
        )
    rewordings = list({(each.tool, each.was): each for each in [*first.rewordings, *reworded]}.values())
    setups = [
        before_setup(before, own or model).model_copy(update={"live": live}),
        after_setup(after, model, workspace).model_copy(update={"live": live, "rewordings": rewordings}),
    ]
    changed = (
        subjects(changes_between(before, after))
        + ["a result"] * bool(rewordings)
        + ["model"] * ((model, model.alias) != (own or model, (own or model).alias))
    )
    trial = Trial(workspace=workspace, name=_name(case, changed))
    trial.revise(setups=setups, cases=[case], repeat=times)
    return trial


def _judged_by(workspace: Workspace, finding: str) -> Judged | None:
    try:
        question = workspace.questions.get(id=finding)
    except (Question.DoesNotExist, ValidationError):
        return None
    return Judged(question=question.text, model=judging_model(workspace, question.model_id).id)


def _name(case: Case, changed: list[str]) -> str:
    """Names the trial by its message and what was changed.

    One failure is repeated with one fix after another, so its message alone would not tell them apart.
    """
    message = one_line(case.mask.text(case.message), limits.NAME_CHARS // 2)
    change = f"changed: {', '.join(changed)}" if changed else "unchanged"
    return one_line(f"{message} · {change}", limits.NAME_CHARS)


def _start(original: Log, shown: Log, at: int, edit: JsonObject) -> tuple[Log, list[Rewording]]:
    """The steps before the first request that is repeated, and the result that only the changed set-up words anew.

    The edit is of `shown`, in which a fork may have reworded that result already.
    """
    step, call = original[at], original.call_of(original[at])
    if edit and not isinstance(step, UserMessage | ToolResult):
        raise Refusal(
            "Repeat asks the model again, so it cannot start from a call or a reply that you wrote. "
            "Undo that edit, or run it once.",
            field="edit",
        )
    if not call:
        return branch(original, at, edit), []
    if not isinstance(step, ToolResult):
        return Log(original.steps[: call.round.request.seq - 1]), []
    if not all(each.result for each in call.round.calls):
        raise Refusal("Another call of this reply has no result yet. Start at its request.")
    steps = original.steps[: max(each.result.seq for each in call.round.calls if each.result)]
    if not edit:
        return Log(original.steps[: call.round.request.seq - 1] if step.is_unanswered else steps), []
    edited = with_result_edited(shown, at, edit)[at]
    assert isinstance(edited, ToolResult)
    return _with_result(Log(steps), edited)


def _with_result(original: Log, edited: ToolResult) -> tuple[Log, list[Rewording]]:
    """Puts an edited result in the log, for both set-ups, if the call had none. Otherwise it is a rewording."""
    call, steps = original.calls[edited.call], original.steps
    if call.result and not call.result.is_unanswered:
        return original, [Rewording.of(call.step.name, call.result, edited)]
    return Log([*steps[: edited.seq - 1], edited, *steps[edited.seq :]]), []


def model_for_a_trial(setup: Setup, workspace: Workspace) -> ChatModel | None:
    return model_like(setup.model, usable_models(workspace).exclude(api=MANUAL))


def before_setup(setup: Setup, model: ChatModel | None) -> LibrarySetup:
    """Returns the baseline set-up. Its tools are pinned, so it stays what it was when the library's are mended."""
    return _as_setup(setup, model, name="Before", baseline=True, pinned=setup.tools)


def after_setup(setup: Setup, model: ChatModel | None, workspace: Workspace) -> LibrarySetup:
    """Returns the changed set-up.

    It follows each of the library's tools that differs from its own in no more than the description.
    """
    entries = workspace.tools.filter(id__in=[tool.id for tool in setup.tools if tool.id], is_gone=False)
    library = {str(entry.id): entry.offered() for entry in entries}
    followed = [
        (tool, entry)
        for tool in setup.tools
        if (entry := library.get(tool.id or ""))
        and entry.model_copy(update={"description": tool.description}) == tool
    ]
    return _as_setup(
        setup,
        model,
        name="After",
        tools=[tool.id for tool, _ in followed],
        pinned=setup.tools if len(followed) < len(setup.tools) else [],
        descriptions={tool.name: tool.description for tool, entry in followed if tool != entry},
    )


def _as_setup(setup: Setup, model: ChatModel | None, **fields: object) -> LibrarySetup:
    shared = {
        "system": setup.system.replace("\0", ""),
        "identity": setup.identity,
        "settings": setup.settings,
    }
    return parse(
        LibrarySetup, shared | {"model": model and model.id, "alias": model and model.alias} | fields
    )
