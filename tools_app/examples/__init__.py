"""What a new workspace starts with. Once added, these are ordinary rows that can be edited or deleted."""

from pathlib import Path
from typing import Any

import yaml
from django.db import transaction

from tools_app.loop.setup import ToolSpec
from tools_app.models import Workspace
from tools_app.providers import SCRIPTED
from tools_app.providers.scripted.script import Script

SYSTEM_PROMPT = "Use a tool whenever the answer depends on live data."


@transaction.atomic
def ensure_host_workspace() -> Workspace:
    workspace, is_new = Workspace.objects.get_or_create(is_host=True)
    if is_new:
        add_examples(workspace)
    return workspace


def add_examples(workspace: Workspace) -> None:
    for tool in _read("tools.yaml"):
        workspace.tools.create(spec=ToolSpec.model_validate(tool), is_example=True)
    script = Script.model_validate(_read("script.yaml"))
    workspace.chat_models.create(
        name="Demo (scripted)", api=SCRIPTED, model=SCRIPTED, script=script, is_example=True
    )


def _read(name: str) -> Any:
    return yaml.safe_load((Path(__file__).parent / name).read_text(encoding="utf-8"))
