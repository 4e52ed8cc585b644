"""Search walks the terms that share a start, which are neighbours only when sorted by their bytes, as in SQLite."""

from typing import Any

from django.db import migrations


def sort_by_bytes(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute('ALTER TABLE tools_app_term ALTER COLUMN "text" TYPE varchar(110) COLLATE "C"')


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0005_trial_ids")]

    operations = [migrations.RunPython(sort_by_bytes, migrations.RunPython.noop)]
