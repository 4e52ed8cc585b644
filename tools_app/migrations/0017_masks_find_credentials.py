"""Masks now hold credentials, and find more spellings. Raising the marks' version has each session searched again.

Records are handled as plain JSON, so that later code cannot change what this does.
"""

import json
from typing import Any

from django.db import migrations


def outdate_masks(apps: Any, schema_editor: Any) -> None:
    sessions, workspaces = (apps.get_model("tools_app", name).objects for name in ("Session", "Workspace"))
    for key, stored in workspaces.values_list("id", "marks"):
        marks = json.loads(stored)
        marks["version"] = marks.get("version", 0) + 1
        workspaces.filter(id=key).update(marks=json.dumps(marks, ensure_ascii=False, separators=(",", ":")))
    # So that search forgets what is now masked. A session whose mask stays empty keeps its terms.
    sessions.filter(is_listed=True).update(needs_indexing=True)


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0016_recorders_keep_all")]

    operations = [migrations.RunPython(outdate_masks, migrations.RunPython.noop, elidable=True)]
