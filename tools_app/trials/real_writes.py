"""The warning that a trial's writes really run. Its page and the command both give it."""

from tools_app.executors.checks import implementation_of, writes_elsewhere
from tools_app.executors.remote import Remote
from tools_app.loop.setup import ToolSpec
from tools_app.models import Trial
from tools_app.trials.planning import tools_of

MOST_NAMED = 20


def warning_about(trial: Trial) -> str:
    """Names the writes that can run and where each goes. Empty unless the trial has `real_writes`."""
    if not (plan := trial.plan).real_writes:
        return ""
    writes = list(
        dict.fromkeys(
            f"{tool.name} to {_destination(tool)}"
            for setup in plan.setups
            for tool in tools_of(setup, trial.workspace)
            if writes_elsewhere(tool) and plan.may_run(tool, setup)
        )
    )
    if len(writes) > MOST_NAMED:
        writes[MOST_NAMED:] = [f"and {len(writes) - MOST_NAMED} more"]
    named = trial.current_mask.text(f": {', '.join(writes)}") if writes else ""
    return f"HTTP, MCP and project writes really run in this trial{named}."


def _destination(tool: ToolSpec) -> str:
    how = implementation_of(tool)
    if how.started_source or not isinstance(how, Remote):
        return how.started_source or how.kind
    scheme, server = how.origin
    return f"{scheme}://{server.rpartition('@')[2]}"
