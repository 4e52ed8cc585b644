"""An imported session is found by its signs, and no longer by one hash of all of it."""

from typing import Any

from django.db import migrations, models


def mark_unsigned(apps: Any, schema_editor: Any) -> None:
    """Gives each imported session the sign 0, which the next import replaces with those of its log."""
    imported = apps.get_model("tools_app", "Session").objects.exclude(source_key="")
    sign = apps.get_model("tools_app", "StoredSign")
    sign.objects.bulk_create(
        (sign(session_id=key, digest=0) for key in imported.values_list("id", flat=True)), batch_size=500
    )
    imported.update(source_key="")


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0014_demo_refunds")]

    operations = [
        migrations.AddField("importjob", "is_seen", models.BooleanField(default=False)),
        migrations.RemoveIndex("session", "sessions_by_fingerprint"),
        migrations.RenameField("session", "fingerprint", "source_key"),
        migrations.RunPython(mark_unsigned, migrations.RunPython.noop),
    ]
