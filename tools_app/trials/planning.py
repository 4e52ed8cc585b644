"""From a trial's plan to a batch, and from a session to a set-up."""

from collections.abc import Iterator
from uuid import UUID

from django.db import transaction

from tools_app import limits
from tools_app.apis import DIALECTS
from tools_app.executors.base import USE_THE_LIBRARYS
from tools_app.executors.checks import implementation_of
from tools_app.library import pinned
from tools_app.loop.setup import MANUAL, OfferedTool, Setup
from tools_app.models import Attempt, Batch, ChatModel, Session, Tool, Trial, Workspace, lease
from tools_app.models.chat_model import usable_models
from tools_app.models.locking import lock
from tools_app.models.offer import check_offerable
from tools_app.refusal import Conflict, NotFound, Refusal, TooLarge
from tools_app.runtime import trial_setups
from tools_app.schema.editor.advice import setup_warnings
from tools_app.trials import judges
from tools_app.trials.plans.changes import changes
from tools_app.trials.plans.plan import FixedPlan, FixedSetup, LibrarySetup, Plan, Variant


def fixed_setups(trial: Trial) -> Iterator[tuple[FixedSetup, ChatModel]]:
    workspace, names = trial.workspace, set[str]()
    for number, setup in enumerate(trial.plan.setups, 1):
        model = usable_models(workspace).filter(id=setup.model).first() if setup.model else None
        model = model and model.under(setup.alias, workspace.id)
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
        fields = {
            key: getattr(setup, key) for key in ("system", "identity", "settings", *Variant.model_fields)
        }
        offered = setup.offered([tool.offered() for tool in tools])
        if len(offered) > limits.TOOLS_PER_SESSION:
            raise TooLarge(f"The set-up “{name}” offers more than {limits.TOOLS_PER_SESSION} tools.")
        yield FixedSetup(name=name, model=model.spec, model_id=model.id, tools=offered, **fields), model


def warnings_about(setup: LibrarySetup, model: ChatModel, workspace: Workspace) -> list[str]:
    """Why the model's API would refuse the set-up's requests, or get something other than what is set."""
    warnings = setup_warnings(model.api, tools_of(setup, workspace), setup.settings.strict)
    if dialect := DIALECTS.get(model.api):
        wanted = setup.settings.reasoning_effort
        sent = dialect.effort(Setup(model=model.spec, settings=setup.settings))
        if sent != wanted:
            warnings.append(f"This model has no reasoning effort “{wanted}”, so it is sent “{sent}”.")
    return warnings


def tools_of(setup: LibrarySetup, workspace: Workspace) -> list[OfferedTool]:
    return setup.offered([tool.offered() for tool in _tools_still_there(setup, workspace)])


def _tools_still_there(setup: LibrarySetup, workspace: Workspace) -> list[Tool]:
    found = workspace.tools.in_bulk(setup.tools)
    return [found[key] for key in dict.fromkeys(setup.tools) if key in found]


def used_by_trials(workspace: Workspace) -> set[UUID | None]:
    """The tools and models that a trial cannot run without."""
    plans = [trial.plan for trial in workspace.trials.all()]
    of_setups = {key for plan in plans for setup in plan.setups for key in (setup.model, *setup.tools)}
    return of_setups | {key for plan in plans for key in plan.judges if isinstance(key, UUID)}


def runnable_plan(trial: Trial) -> FixedPlan:
    if not trial.plan.run_count:
        raise Refusal("A trial needs at least one set-up and one case.")
    if not trial.workspace.is_host and trial.plan.run_count > limits.GUEST_RUNS_PER_TRIAL:
        raise TooLarge(f"A guest's trial makes at most {limits.GUEST_RUNS_PER_TRIAL} runs.")
    plan = _fixed_plan(trial)
    judges.check_usable(trial.plan, trial.workspace)
    _require_sources(trial.workspace, plan, {key for setup in trial.plan.setups for key in setup.tools})
    return plan


def changes_since(batch: Batch, trial: Trial) -> list[str]:
    """What a new run would do otherwise than this one did, or what would keep it from starting."""
    try:
        return list(changes(batch.plan, _fixed_plan(trial)))
    except Refusal as refusal:
        return [refusal.message.removesuffix(".")]


@transaction.atomic
def new_batch(trial: Trial) -> Batch:
    """Saves a run of the trial with all its attempts, for any process to take up."""
    _require_not_running(trial.id)
    trial.workspace.check_storage()
    plan = runnable_plan(trial)
    batch = trial.batches.create(plan=plan)
    lease.hand_over(trial.batches.filter(id=batch.id))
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
    if batch.is_imported:
        raise Conflict("This run came in a file, so it cannot go on here. Run the trial again.")
    _require_not_running(batch.trial_id)
    stopped = Batch.objects.filter(id=batch.id, status=Batch.Status.STOPPED)
    if not lease.hand_over(stopped, status=Batch.Status.RUNNING):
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
        alias=session.alias,
        tools=[tool.id for tool in pinned.library_entries(session)],
        system=session.system,
        identity=session.identity,
        settings=session.settings,
    )


def _fixed_plan(trial: Trial) -> FixedPlan:
    setups = [_unattended(setup, trial.plan) for setup, _ in fixed_setups(trial)]
    return FixedPlan(**dict(trial.plan) | {"setups": setups})


def _require_sources(workspace: Workspace, plan: FixedPlan, selected: set[UUID]) -> None:
    """Refuses a plan with a tool that is gone from its source, or that would run in an unusable one.

    Calls that fail for want of their source would be counted against the model.
    """
    really_run = {
        tool.id
        for setup in plan.setups
        for tool in setup.tools
        if plan.may_run(tool, setup) and implementation_of(tool).started_source
    }
    followed = workspace.tools.filter(id__in=[*selected, *filter(None, really_run)], source__isnull=False)
    for tool in followed.select_related("source").defer("spec"):
        assert tool.source
        if tool.is_gone:
            raise Conflict(
                f"{tool.name} is no longer in {tool.source}. Bring it back, or untick it in the set-up."
            )
        if str(tool.id) in really_run and tool.source.is_unusable:
            raise Conflict(f"The trial cannot call {tool.name}. {tool.source.trouble}")


def _require_not_running(trial_id: UUID) -> None:
    lock(Trial.objects.filter(id=trial_id))
    if Batch.objects.filter(trial=trial_id, status=Batch.Status.RUNNING).exists():
        raise Conflict("This trial is running already.")


def _unattended(setup: FixedSetup, plan: Plan) -> FixedSetup:
    if setup.model.api == MANUAL or any(tool.is_manual and plan.may_run(tool, setup) for tool in setup.tools):
        raise Refusal(f"{setup.name} has a manual model or tool, and a trial runs with nobody there.")
    return setup.simulating(plan.simulates)
