"""Sessions are masked by their workspace's marks, so each workspace gets those that its tools have.

Records are handled as plain JSON, so that later code cannot change what this does.
"""

import json
from collections import defaultdict
from typing import Any

from django.db import migrations
from django.db.models import Q


def collect_marks(apps: Any, schema_editor: Any) -> None:
    sessions, terms, tools, workspaces = (
        apps.get_model("tools_app", name).objects for name in ("Session", "Term", "Tool", "Workspace")
    )
    marks: dict[object, list[dict[str, str]]] = defaultdict(list)
    for tool in tools.iterator():
        spec = json.loads(tool.spec)
        for path in dict.fromkeys(spec.get("sensitive", [])):
            marks[tool.workspace_id].append(
                {"tool_id": str(tool.id), "tool_name": spec["name"], "path": path}
            )
    for workspace, entries in marks.items():
        version = len({mark["tool_id"] for mark in entries})
        workspaces.filter(id=workspace).update(marks=_text({"version": version, "entries": entries}))
        facets = [f"tool:{mark['tool_name']}" for mark in entries]
        callers = terms.filter(workspace=workspace, text__in=facets).values("session")
        sessions.filter(Q(id__in=callers) | Q(parent__isnull=False), workspace=workspace).update(
            needs_indexing=True, indexed_seq=0
        )
    # A fork may outlive its parent, and could then not look its parent's values up again.
    for key, stored in sessions.filter(origin="fork").values_list("id", "mask"):
        values = json.loads(stored).get("values", [])
        mask = {"values": values, "inherited": values, "marks_version": 0, "shown_in": []}
        sessions.filter(id=key).update(mask=_text(mask))


def _text(record: object) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0002_marks_and_sign_ins")]

    operations = [migrations.RunPython(collect_marks, migrations.RunPython.noop, elidable=True)]
