"""Sets of tools that a trial's runs share, and how a step is stored without them.

Any other log holds its own set-ups, and so is complete by itself. But the thousands of runs of a trial offer the same
few sets, so each is stored once and deleted with the trial. A fork or an export of a run gets its own copy.
"""

import uuid
from functools import lru_cache

from django.db import models

from tools_app.loop.setup import Toolset
from tools_app.loop.steps import STEP, Request, Step
from tools_app.models.fields import ValueField
from tools_app.refusal import NotFound


class SharedToolset(models.Model):
    """One set of tools that runs of a trial offer. It never changes: its id is a hash of its trial's id and tools."""

    id = models.UUIDField(primary_key=True, editable=False)
    trial = models.ForeignKey("Trial", models.CASCADE, related_name="toolsets")
    toolset: ValueField[Toolset] = ValueField(Toolset)

    def __str__(self) -> str:
        return ", ".join(tool.name for tool in self.toolset.tools)


def share(toolset: Toolset, trial_id: uuid.UUID) -> uuid.UUID:
    key = uuid.uuid5(trial_id, toolset.model_dump_json())
    SharedToolset.objects.get_or_create(id=key, defaults={"trial_id": trial_id, "toolset": toolset})
    return key


@lru_cache(maxsize=32)
def toolset_with_id(key: uuid.UUID) -> Toolset:
    if not (found := SharedToolset.objects.filter(id=key).first()):
        raise NotFound("This run's trial has been deleted.")
    return found.toolset


def body_of(step: Step, shared: Toolset | None) -> str:
    """Returns a step as JSON to store. A request that offers exactly the shared tools is stored without any."""
    offered = Toolset(tools=step.setup.tools) if shared and isinstance(step, Request) and step.setup else None
    # Compared as text, since == overlooks the order of keys, and takes 1 for true.
    if offered and shared and offered.model_dump_json() == shared.model_dump_json():
        return step.model_dump_json(exclude={"setup": {"tools"}})
    return step.model_dump_json()


def step_from(body: str, toolset_id: uuid.UUID | None) -> Step:
    step = STEP.validate_json(body)
    if toolset_id and isinstance(step, Request) and step.setup and "tools" not in step.setup.model_fields_set:
        setup = step.setup.model_copy(update={"tools": toolset_with_id(toolset_id).tools})
        return step.model_copy(update={"setup": setup})
    return step
