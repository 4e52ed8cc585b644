"""What has become of a tool since a request offered it."""

import uuid

from tools_app.executors.checks import has_external_effects
from tools_app.loop.ports import ToolFailure
from tools_app.loop.setup import OfferedTool
from tools_app.models import Session, Tool
from tools_app.models.offer import as_offered
from tools_app.models.prepared import Prepared

# The part of a policy that says whether a call may run.
_PERMISSIONS = ("effect", "confirm", "roles", "rules")

_still_offered = Prepared(
    lambda session, key: Tool.objects.filter(offer__session=session, id=key, is_gone=False).values_list(
        "id", "spec"
    ),
    uuid.UUID,
    uuid.UUID,
)


def tool_today(session: Session, tool: OfferedTool) -> OfferedTool:
    """Returns the tool as the session has it now. Raises a ToolFailure if the session no longer has it."""
    if not tool.id:
        return tool  # It came in a file, so the library has no say.
    if session.pinned.tools:
        return _under_todays_policy(session, tool)
    for today in as_offered(_still_offered.rows(session.id, uuid.UUID(tool.id))):
        return today
    _entry_of(session, tool)
    raise ToolFailure(f"{tool.name} is no longer offered in this session")


def _under_todays_policy(session: Session, copy: OfferedTool) -> OfferedTool:
    """Returns a pinned copy, which keeps its own definition and code, with the permissions of the library's tool."""
    spec = _entry_of(session, copy).spec
    if session.origin == Session.Origin.TRIAL:
        # A trial measures the set-up that it fixed, which may be the very policy that a fix has replaced.
        if copy.simulated or not has_external_effects(copy):
            return copy
        if copy.effect == "read" and spec.effect == "write":
            raise ToolFailure(f"{copy.name} has become a write, and the trial took it for a read")
    return copy.model_copy(update={name: getattr(spec, name) for name in _PERMISSIONS})


def _entry_of(session: Session, tool: OfferedTool) -> Tool:
    assert tool.id
    entry = Tool.objects.filter(workspace=session.workspace_id, id=tool.id).only("spec", "is_gone").first()
    if not entry:
        raise ToolFailure(f"{tool.name} has been deleted from the library")
    if entry.is_gone:
        raise ToolFailure(f"{tool.name} is no longer in its source")
    return entry
