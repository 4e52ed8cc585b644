"""Sets of tools that a trial's runs share.

Any other log holds its own set-ups, and so is complete by itself. But the thousands of runs of a trial offer the same
few sets, so each is stored once and deleted with the trial. A fork or an export of a run gets its own copy.
"""

import uuid
from functools import lru_cache

from django.db import models

from tools_app.loop.setup import Toolset
from tools_app.models.fields import ValueField
from tools_app.models.step_codec import StepCodec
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


def codec_for(toolset_id: uuid.UUID | None) -> StepCodec:
    """Returns a new codec for the log of a session that has this shared set, or none."""
    return StepCodec(toolset_with_id(toolset_id).tools if toolset_id else ())
