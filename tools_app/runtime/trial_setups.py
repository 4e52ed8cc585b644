"""The set-ups that a trial's run started with, and keeps. Only keys and secret headers are read as it goes."""

from collections.abc import Iterable
from functools import lru_cache
from uuid import UUID

from tools_app.apis import SCRIPTED
from tools_app.executors.checks import implementation_of
from tools_app.executors.remote import Remote
from tools_app.loop.original import Original
from tools_app.loop.playback import Playback
from tools_app.loop.setup import OfferedTool
from tools_app.models import Attempt, Batch, ChatModel, Session, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.net.outbound import SECRET
from tools_app.refusal import Conflict
from tools_app.trials.plans.plan import FixedPlan, FixedSetup


def setup_being_run(session: Session) -> FixedSetup | None:
    """Returns the set-up that a running trial has fixed for this session.

    None once the trial has let the session go, so that a person can carry it on with any model.
    """
    running = Batch.objects.filter(
        status=Batch.Status.RUNNING, attempts__session=session.id, attempts__is_done=False
    )
    found = running.values_list("id", "attempts__setup").first()
    return _plan_of(found[0]).setups[found[1]] if found else None


def playback_of(session: Session) -> Playback | None:
    """Returns the recorded results that the calls of a trial's session get, if its case has any.

    They still hold when a person carries the run on, so that nothing begins to run which did not before.
    """
    if not (
        found := Attempt.objects.filter(session=session.id).values_list("batch", "setup", "case").first()
    ):
        return None
    plan = _plan_of(found[0])
    return plan.setups[found[1]].playback_for(plan.cases[found[2]])


def original_of(session: Session) -> Original | None:
    found = Attempt.objects.filter(session=session.id).values_list("batch", "case").first()
    return _plan_of(found[0]).cases[found[1]].original if found else None


def model_of(workspace: Workspace, setup: FixedSetup) -> ChatModel:
    """Returns the library's model that gives a set-up its provider and key, or refuses if that has changed.

    The script or the model's name comes from the set-up.
    """
    then = setup.model
    entry = usable_models(workspace).select_related("workspace").filter(id=setup.model_id).first()
    if then.api == SCRIPTED:
        return (
            entry if entry and entry.is_scripted else ChatModel(name=then.name, api=SCRIPTED, model=SCRIPTED)
        )
    if not entry:
        raise _cannot_go_on(f"The model {then.name} was deleted or is no longer lent")
    entry = entry.under(setup.alias, workspace.id)
    if (entry.api, entry.base_url) != (then.api, then.base_url):
        raise _cannot_go_on(f"The model {then.name} was pointed at another server or API")
    if entry.workspace_id != workspace.id and entry.model != then.model:
        raise _cannot_go_on(f"The host changed the model {then.name}")
    return entry


def check_secrets(workspace: Workspace, tools: Iterable[OfferedTool]) -> None:
    """Refuses if a tool has lost a secret header, or its server, since the run began.

    A call that fails for want of a secret that the run began with says nothing about the model.
    """
    for tool in tools:
        then = implementation_of(tool)
        if not tool.simulated and isinstance(then, Remote) and SECRET in then.headers.values():
            entry = workspace.tools.filter(id=tool.id).first() if tool.id else None
            now = implementation_of(entry.spec) if entry else None
            if not (
                isinstance(now, Remote)
                and now.origin == then.origin
                and _secret_names(then) <= _secret_names(now)
            ):
                raise _cannot_go_on(f"The tool {tool.name} was deleted, moved or lost a secret header")


def _secret_names(remote: Remote) -> set[str]:
    return {name.lower() for name, value in remote.headers.items() if value == SECRET}


def _cannot_go_on(event: str) -> Conflict:
    return Conflict(f"{event} after this run began, so the run cannot go on with it. Run the trial again.")


# A batch's plan never changes, and every request of a run asks for it.
@lru_cache(maxsize=16)
def _plan_of(batch_id: UUID) -> FixedPlan:
    return Batch.objects.only("plan").get(id=batch_id).plan
