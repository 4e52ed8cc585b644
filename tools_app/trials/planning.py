"""From a trial's plan to a batch, and from a file or a session to a plan."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from tools_app import limits
from tools_app.analysis.trials.plan_changes import changes
from tools_app.analysis.trials.plans import FixedPlan, FixedSetup, LibrarySetup
from tools_app.executors.base import USE_THE_LIBRARYS
from tools_app.executors.checks import implementation_of, writes_elsewhere
from tools_app.executors.remote import variable_for
from tools_app.formats.tools.candidate import drafted_mock
from tools_app.formats.trial_file import FileModel, FileSetup, TrialFile
from tools_app.library import adding, pinned
from tools_app.loop.setup import MANUAL, OfferedTool, Setup, ToolSpec
from tools_app.models import Attempt, Batch, ChatModel, Session, Tool, Trial, Workspace
from tools_app.models.locking import lock
from tools_app.models.offer import check_offerable
from tools_app.net.outbound import SECRET
from tools_app.providers import DIALECTS
from tools_app.providers.keys import stand_ins
from tools_app.refusal import Conflict, NotFound, Refusal, TooLarge
from tools_app.runtime import trial_setups
from tools_app.schema.editor.advice import setup_warnings


def fixed_setups(trial: Trial) -> Iterator[tuple[FixedSetup, ChatModel]]:
    workspace, names = trial.workspace, set[str]()
    for number, setup in enumerate(trial.plan.setups, 1):
        model = workspace.usable_models.filter(id=setup.model).first() if setup.model else None
        tools = _tools_still_there(setup, workspace)
        name = setup.name or (model.name if model else f"Set-up {number}")
        name = f"{name} ({number})" if name in names else name
        names.add(name)
        if not model or len(tools) < len(set(setup.tools)):
            missing, remedy = ("A tool", "go on without it") if model else ("The model", "choose another")
            raise NotFound(
                f"{missing} of the set-up “{name}” is not in the library. Open the set-up and save it to {remedy}."
            )
        check_offerable(tools)
        fields = {key: getattr(setup, key) for key in ("id", "system", "identity", "settings")}
        offered = [tool.offered() for tool in tools]
        yield FixedSetup(name=name, model=model.spec, model_id=model.id, tools=offered, **fields), model


def warnings_about(setup: LibrarySetup, model: ChatModel, workspace: Workspace) -> list[str]:
    """Why the model's API would refuse the set-up's requests, or get something other than what is set."""
    tools = [tool.spec for tool in _tools_still_there(setup, workspace)]
    warnings = setup_warnings(model.api, tools, setup.settings.strict)
    if dialect := DIALECTS.get(model.api):
        wanted = setup.settings.reasoning_effort
        sent = dialect.effort(Setup(model=model.spec, settings=setup.settings))
        if sent != wanted:
            warnings.append(f"This model has no reasoning effort “{wanted}”, so it is sent “{sent}”.")
    return warnings


def _tools_still_there(setup: LibrarySetup, workspace: Workspace) -> list[Tool]:
    found = workspace.tools.in_bulk(setup.tools)
    return [found[key] for key in dict.fromkeys(setup.tools) if key in found]


def used_by_trials(workspace: Workspace) -> set[UUID | None]:
    """The tools and models that a trial cannot run without."""
    setups = (setup for trial in workspace.trials.all() for setup in trial.plan.setups)
    return {key for setup in setups for key in (setup.model, *setup.tools)}


def without_broken_setups(trial: Trial) -> Trial:
    """An unsaved copy. A file cannot hold a set-up whose tool or model was deleted, or whose model is a person."""

    def keeping(setups: list[LibrarySetup]) -> Trial:
        return Trial(
            workspace=trial.workspace, name=trial.name, plan=trial.plan.model_copy(update={"setups": setups})
        )

    whole = []
    for setup in trial.plan.setups:
        with suppress(Refusal):
            whole += [setup for _, model in fixed_setups(keeping([setup])) if model.api != MANUAL]
    return keeping(whole)


def runnable_plan(trial: Trial) -> FixedPlan:
    if not trial.plan.run_count:
        raise Refusal("A trial needs at least one set-up and one case.")
    if not trial.workspace.is_host and trial.plan.run_count > limits.GUEST_RUNS_PER_TRIAL:
        raise TooLarge(f"A guest's trial makes at most {limits.GUEST_RUNS_PER_TRIAL} runs.")
    plan = _fixed_plan(trial)
    _require_sources(trial.workspace, [tool for setup in plan.setups for tool in setup.tools])
    return plan


def changes_since(batch: Batch, trial: Trial) -> list[str]:
    """What a new run would do otherwise than this one did, or what would keep it from starting."""
    try:
        return list(changes(batch.plan, _fixed_plan(trial)))
    except Refusal as refusal:
        return [refusal.message.removesuffix(".")]


@transaction.atomic
def new_batch(trial: Trial) -> Batch:
    """Its lease has lapsed from the start, so any process may take it up."""
    _require_rest(trial.id)
    trial.workspace.check_storage()
    plan = runnable_plan(trial)
    batch = trial.batches.create(plan=plan, lease_until=timezone.now())
    # Repeats outermost, so that a stopped run has covered the grid evenly.
    Attempt.objects.bulk_create(
        Attempt(batch=batch, setup=setup, case=case)
        for _ in range(plan.repeat)
        for case in range(len(plan.cases))
        for setup in range(len(plan.setups))
    )
    return batch


@transaction.atomic
def reopen(batch: Batch) -> None:
    _require_rest(batch.trial_id)
    stopped = Batch.objects.filter(id=batch.id, status=Batch.Status.STOPPED)
    if not stopped.update(status=Batch.Status.RUNNING, lease_until=timezone.now()):
        raise Conflict("Only a stopped run can be resumed.")
    for place in set(batch.attempts.filter(is_done=False).values_list("setup", flat=True)):
        trial_setups.model_of(batch.trial.workspace, batch.plan.setups[place])
        trial_setups.check_secrets(batch.trial.workspace, batch.plan.setups[place].tools)


def setup_of(session: Session) -> LibrarySetup:
    if foreign := pinned.foreign_remote_tools(session):
        raise Refusal(
            f"{foreign[0].name} came from elsewhere and calls a server. If you trust it, {USE_THE_LIBRARYS} first."
        )
    return LibrarySetup(
        model=session.model_id,
        tools=[tool.id for tool in pinned.library_entries(session)],
        system=session.system,
        identity=session.identity,
        settings=session.settings,
    )


def as_file(trial: Trial) -> TrialFile:
    setups = [
        FileSetup.of(setup, model.key_variable, list(model.shown_headers))
        for setup, model in _fixed_as_named(trial)
    ]
    cases = [case.marked(trial.workspace.marks) for case in trial.plan.cases]
    return TrialFile.of(
        _as_a_name(trial.name) or "Trial", dict(trial.plan) | {"setups": setups, "cases": cases}
    )


@transaction.atomic
def from_file(workspace: Workspace, file: TrialFile, reads_environment: bool = False) -> Trial:
    """Only the command line reads the environment: there, the person chose to run this very file."""
    setups = []
    shared = stand_ins((setup.model.key_env for setup in file.setups), os.environ)
    for setup in file.setups:
        tools = adding.entries_for(
            workspace, [_with_secrets(spec) if reads_environment else spec for spec in setup.tools]
        )
        key_env = shared.get(setup.model.key_env, setup.model.key_env)
        model = _model_for(workspace, setup.model.model_copy(update={"key_env": key_env}), reads_environment)
        setups.append(LibrarySetup(**dict(setup) | {"model": model.id, "tools": [tool.id for tool in tools]}))
    trial = Trial(workspace=workspace, name=file.name)
    trial.revise(**file.plan_fields | {"setups": setups})
    return trial


def _fixed_plan(trial: Trial) -> FixedPlan:
    setups = [_unattended(setup, trial.plan.real_writes) for setup, _ in fixed_setups(trial)]
    return FixedPlan(**dict(trial.plan) | {"setups": setups})


def _require_sources(workspace: Workspace, tools: list[OfferedTool]) -> None:
    """Calls that fail for want of their source would be counted against the model."""
    really_run = {tool.id for tool in tools if implementation_of(tool).started_source}
    followed = workspace.tools.filter(id__in={tool.id for tool in tools}, source__isnull=False)
    for tool in followed.select_related("source").defer("spec"):
        assert tool.source
        if tool.is_gone:
            raise Conflict(
                f"{tool.name} is no longer in {tool.source}. Bring it back, or untick it in the set-up."
            )
        if str(tool.id) in really_run and tool.source.is_unusable:
            raise Conflict(f"The trial cannot call {tool.name}. {tool.source.trouble}")


def _fixed_as_named(trial: Trial) -> Iterator[tuple[FixedSetup, ChatModel]]:
    """Like `fixed_setups`, but an unnamed set-up gets no name, so that its heading still follows its model."""
    for given, (setup, model) in zip(trial.plan.setups, fixed_setups(trial), strict=True):
        yield setup.model_copy(update={"name": given.name}), model


def _as_a_name(text: str) -> str:
    return re.sub(r"[\x00-\x1f]", " ", text)


def _model_for(workspace: Workspace, wanted: FileModel, reads_environment: bool) -> ChatModel:
    if wanted.api != MANUAL:
        return adding.model_for(workspace, wanted, reads_environment)
    models = workspace.chat_models
    return models.filter(api=MANUAL).first() or models.create(
        api=MANUAL, model=MANUAL, name=wanted.name or MANUAL
    )


def _require_rest(trial_id: UUID) -> None:
    lock(Trial.objects.filter(id=trial_id))
    if Batch.objects.filter(trial=trial_id, status=Batch.Status.RUNNING).exists():
        raise Conflict("This trial is running already.")


def _unattended(setup: FixedSetup, real_writes: bool) -> FixedSetup:
    if setup.model.api == MANUAL or any(tool.is_manual for tool in setup.tools):
        raise Refusal(f"{setup.name} has a manual model or tool, and a trial runs with nobody there.")
    tools = [_simulated(tool) if writes_elsewhere(tool) and not real_writes else tool for tool in setup.tools]
    return setup.model_copy(update={"tools": tools})


def _simulated(tool: OfferedTool) -> OfferedTool:
    mock = (
        drafted_mock(tool.name, tool.result_schema)
        if tool.result_schema
        else {"kind": "mock", "default": {"ok": True}}
    )
    return tool.model_copy(update={"implementation": mock, "result_schema": None})


def _with_secrets(tool: ToolSpec) -> ToolSpec:
    headers = dict(tool.implementation.get("headers", {}))
    for name in [name for name, value in headers.items() if value == SECRET]:
        variable = variable_for(tool.name, name)
        if variable not in os.environ:
            raise Refusal(f"Set {variable} to the value of {tool.name}'s header {name}.")
        headers[name] = os.environ[variable]
    return (
        tool.model_copy(update={"implementation": tool.implementation | {"headers": headers}})
        if headers
        else tool
    )
