"""From a trial to its file, and from a file to a trial."""

import os
import re
from contextlib import suppress
from uuid import UUID

from django.db import transaction

from tools_app.apis.keys import header_variable
from tools_app.formats.model_file import FileModel
from tools_app.library import adding
from tools_app.loop.setup import MANUAL, OfferedTool, ToolSpec
from tools_app.models import ChatModel, Tool, Trial, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.models.offer import check_offerable
from tools_app.refusal import Refusal
from tools_app.trials.files import by_source
from tools_app.trials.files.trial_file import FileSetup, FromSource, TrialFile
from tools_app.trials.files.variables import header_variables
from tools_app.trials.planning import fixed_setups
from tools_app.trials.plans.plan import LibrarySetup


def as_file(trial: Trial, follows_sources: bool = False) -> TrialFile:
    """Returns a trial in the form of its file.

    With `follows_sources`, a source's tool is only named, so that each run reads it from the code.
    """
    setups, undescribed = [], [each.model_copy(update={"descriptions": {}}) for each in trial.plan.setups]
    for given, (fixed, model) in zip(
        trial.plan.setups, fixed_setups(_with_setups(trial, undescribed)), strict=True
    ):
        # An unnamed set-up gets no name, so that its heading still follows its model.
        named = fixed.model_copy(update={"name": given.name})
        setup = FileSetup.of(named, _defined(model))
        # One that its tool has by now is left out, or later changes to a source would not count.
        descriptions = {
            name: text
            for name, text in given.descriptions.items()
            if (tool := fixed.tool(name)) and text != tool.description
        }
        tools = _naming_sources(setup, given, trial.workspace) if follows_sources else setup.tools
        setups.append(setup.model_copy(update={"descriptions": descriptions, "tools": tools}))
    cases = [case.marked(trial.workspace.marks) for case in trial.plan.cases]
    name = re.sub(r"[\x00-\x1f]", " ", trial.name) or "Trial"
    file = TrialFile.of(name, dict(trial.plan) | {"setups": setups, "cases": cases})
    # One that has been deleted stays an id, so that the check is kept and asks for another.
    judges = usable_models(trial.workspace).in_bulk(each for each in file.judges if isinstance(each, UUID))
    return file.with_judges(
        lambda each: _defined(judges[each]) if isinstance(each, UUID) and each in judges else each
    )


def without_broken_setups(trial: Trial) -> Trial:
    """Returns an unsaved copy of a trial without the set-ups that a file cannot hold.

    Those are the ones whose tool or model was deleted, or whose model is a person.
    """
    whole = []
    for setup in trial.plan.setups:
        with suppress(Refusal):
            whole += [setup for _, model in fixed_setups(_with_setups(trial, [setup])) if model.api != MANUAL]
    return _with_setups(trial, whole)


def with_broken_setups(workspace: Workspace) -> list[Trial]:
    return [each for each in workspace.trials.all() if without_broken_setups(each).plan != each.plan]


@transaction.atomic
def from_file(workspace: Workspace, file: TrialFile, reads_environment: bool = False) -> Trial:
    """Saves a trial from its file, and adds the tools and models that the library lacks.

    Only the command reads the environment, and only after `variables.check_allowed`.
    """
    file = file.with_judges(
        lambda each: (
            each if isinstance(each, UUID) else adding.model_for(workspace, each, reads_environment).id
        )
    )
    setups = []
    for setup in file.setups:
        model = adding.model_for(workspace, setup.model, reads_environment)
        tools = _tools_for(workspace, file, setup, reads_environment)
        setups.append(LibrarySetup(**dict(setup) | tools | {"model": model.id}))
    trial = Trial(workspace=workspace, name=file.name)
    trial.revise(**file.plan_fields | {"setups": setups})
    return trial


def _defined(model: ChatModel) -> FileModel:
    header_env = {name: header_variable(model.base_url, name) for name in model.shown_headers}
    return FileModel(
        **model.spec.model_dump(exclude_none=True), key_env=model.key_variable, header_env=header_env
    )


def _with_setups(trial: Trial, setups: list[LibrarySetup]) -> Trial:
    return Trial(
        workspace=trial.workspace, name=trial.name, plan=trial.plan.model_copy(update={"setups": setups})
    )


def _naming_sources(
    setup: FileSetup, given: LibrarySetup, workspace: Workspace
) -> list[ToolSpec | FromSource]:
    followed = {tool.name: tool for tool in by_source.nameable(workspace, given.tools)}
    return [
        by_source.naming(followed[tool.name]) if tool.name in followed else tool
        for tool in setup.defined_tools
    ]


def _tools_for(
    workspace: Workspace, file: TrialFile, setup: FileSetup, is_for_the_command: bool
) -> dict[str, object]:
    """Returns the `tools` and `pinned` fields for a file's set-up, and adds the tools that the library lacks.

    The command takes a source's tool with the file's policy. A page's trial follows the library's.
    """
    specs = [
        _with_secrets(each) if is_for_the_command and file.may_run(each, setup) else each
        for each in setup.defined_tools
    ]
    defined = iter(adding.entries_for(workspace, specs))
    entries: list[tuple[Tool, OfferedTool | None]] = []
    for each in setup.tools:
        if isinstance(each, ToolSpec):
            entries.append((next(defined), None))
            continue
        for tool in by_source.entries_for(workspace, each):
            entries.append((tool, _under_policy(each, tool) if is_for_the_command else None))
    check_offerable([tool for tool, _ in entries])
    pinned = {spec.name: OfferedTool(**dict(spec)) for spec in setup.pinned}
    if any(version for _, version in entries):
        # All of them, so that they keep their order.
        pinned |= {tool.name: version or tool.offered() for tool, version in entries}
        entries = []
    for name in setup.descriptions.keys() - pinned.keys() - {tool.name for tool, _ in entries}:
        raise Refusal(f"The file has a description for {name[:80]}, which its set-up does not offer.")
    return {"tools": [tool.id for tool, _ in entries], "pinned": list(pinned.values())}


def _under_policy(named: FromSource, tool: Tool) -> OfferedTool:
    """Returns a source's tool with a file's policy. It gets an entry of its own, or the stricter of two would hold."""
    version = named.with_policy(tool.offered())
    [entry] = adding.entries_for(tool.workspace, [version.spec])
    return version.model_copy(update={"id": str(entry.id)})


def _with_secrets(tool: ToolSpec) -> ToolSpec:
    headers = dict(tool.implementation.get("headers", {}))
    for name, variable in header_variables(tool).items():
        if variable not in os.environ:
            raise Refusal(f"Set {variable} to the value of {tool.name}'s header {name}.")
        headers[name] = os.environ[variable]
    return (
        tool.model_copy(update={"implementation": tool.implementation | {"headers": headers}})
        if headers
        else tool
    )
