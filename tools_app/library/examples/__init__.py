"""What a new workspace starts with. Once added, these are ordinary rows that can be edited or deleted."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml
from django.db import transaction

from tools_app.apis import SCRIPTED
from tools_app.apis.scripted.script import Script
from tools_app.loop.setup import ToolSpec
from tools_app.models import ChatModel, Trial, Workspace

SYSTEM_PROMPT = "Use a tool whenever the answer depends on live data."
TRIAL_NAME = "The example tools, by role"


@transaction.atomic
def ensure_host_workspace() -> Workspace:
    workspace, is_new = Workspace.objects.get_or_create(is_host=True)
    if is_new:
        add_examples(workspace)
    return workspace


def add_examples(workspace: Workspace) -> None:
    for tool in example_tools():
        workspace.tools.create(spec=ToolSpec.model_validate(tool), is_example=True)
    add_demo_model(workspace)
    Trial(workspace=workspace, name=TRIAL_NAME).revise(**trial_fields(workspace))


def trial_fields(workspace: Workspace) -> dict[str, Any]:
    """The example trial's plan on the workspace's examples. Empty if the demo model has been deleted."""
    if not (model := workspace.chat_models.filter(is_example=True).first()):
        return {}
    names = [tool["name"] for tool in example_tools()]
    ids = dict(workspace.tools.filter(is_example=True).values_list("name", "id"))
    setups = [
        {
            "name": name,
            "model": model.id,
            "tools": [ids[name] for name in names if name in ids],
            "system": SYSTEM_PROMPT,
            "identity": {"role": role},
        }
        for name, role in [("As an agent", "agent"), ("As a manager", "support_manager")]
    ]
    return {**_read("trial.yaml"), "setups": setups}


def add_demo_model(workspace: Workspace) -> ChatModel:
    script = Script.model_validate(_read("script.yaml"))
    return workspace.chat_models.create(
        name="Demo (scripted)", api=SCRIPTED, model=SCRIPTED, script=script, is_example=True
    )


def example_tools() -> Any:
    return _read("tools.yaml")


@cache
def _read(name: str) -> Any:
    return yaml.safe_load((Path(__file__).parent / name).read_text(encoding="utf-8"))
