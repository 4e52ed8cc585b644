"""The examples of a workspace that nobody has used, which give way to an imported workspace's versions of them."""

from collections.abc import Collection

from tools_app.executors.checks import has_external_effects
from tools_app.library import examples
from tools_app.loop.setup import ToolSpec
from tools_app.loop.values import parse
from tools_app.models import Room, Session, Tool, Trial, Workspace
from tools_app.trials.plans.pairing import with_ids
from tools_app.trials.plans.plan import Plan


class UnusedExamples:
    """The example tools and trial that are as they came. There are none once anything could depend on them."""

    def __init__(self, workspace: Workspace) -> None:
        self._tools: list[Tool] = []
        self._trial: Trial | None = None
        used = workspace.sessions.filter(last_seq__gt=0).exclude(origin=Session.Origin.ARRIVING)
        if not workspace.is_host or used.exists() or Room.objects.exists():
            return
        trials = list(workspace.trials.all()[:2])
        if all(map(_is_the_example, trials)):
            stock = list(map(ToolSpec.model_validate, examples.example_tools()))
            self._tools = [tool for tool in workspace.tools.filter(is_example=True) if tool.spec in stock]
            self._trial = trials[0] if trials else None

    def give_way_to_tools(self, specs: list[ToolSpec]) -> list[str]:
        """Gives each example the first of the file's tools of its name, unless the file has the example too.

        Returns the names of those that changed.
        """
        changed = []
        for tool in self._tools:
            versions = [spec for spec in specs if spec.name == tool.name]
            # Every new session offers the examples, so a tool that acts outside must not become one.
            if versions and tool.spec not in versions and not has_external_effects(versions[0]):
                tool.define(versions[0])
                tool.save()
                changed.append(tool.name)
        return changed

    def give_way_to_trials(self, trials: Collection[Trial]) -> None:
        """Deletes the example trial if the file's trials, as they are here now, hold only another of its name."""
        if (
            self._trial
            and self._trial not in trials
            and any(each.name == self._trial.name for each in trials)
        ):
            self._trial.delete()


def _is_the_example(trial: Trial) -> bool:
    if trial.name != examples.TRIAL_NAME or not (fields := examples.trial_fields(trial.workspace)):
        return False
    return with_ids(parse(Plan, fields), like=trial.plan) == trial.plan
