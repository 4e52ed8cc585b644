"""Sessions are masked by their workspace's marks, so each workspace gets those that its tools have."""

from typing import Any

from django.db import migrations
from django.db.models import Q

from tools_app.loop.marks import Marks
from tools_app.loop.masking import Mask


def collect_marks(apps: Any, schema_editor: Any) -> None:
    sessions, terms, tools, workspaces = (
        apps.get_model("tools_app", name).objects for name in ("Session", "Term", "Tool", "Workspace")
    )
    marks: dict[object, Marks] = {}
    for tool in tools.iterator():
        if tool.spec.sensitive:
            marks[tool.workspace_id] = marks.get(tool.workspace_id, Marks()).following(
                {str(tool.id): tool.spec}
            )
    for workspace, found in marks.items():
        workspaces.filter(id=workspace).update(marks=found)
        facets = [f"tool:{mark.tool_name}" for mark in found.entries]
        callers = terms.filter(workspace=workspace, text__in=facets).values("session")
        sessions.filter(Q(id__in=callers) | Q(parent__isnull=False), workspace=workspace).update(
            needs_indexing=True, indexed_seq=0
        )
    # A fork may outlive its parent, and could then not look its parent's values up again.
    for key, mask in sessions.filter(origin="fork").values_list("id", "mask"):
        sessions.filter(id=key).update(mask=Mask(values=mask.values, inherited=mask.values))


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0002_marks_and_sign_ins")]

    operations = [migrations.RunPython(collect_marks, migrations.RunPython.noop)]
