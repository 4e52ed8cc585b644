from typing import Any

from django.db import migrations, models

OLD_DEFAULT = 1000


def drop_the_default_limit(apps: Any, schema_editor: Any) -> None:
    apps.get_model("tools_app", "Recorder").objects.filter(keep=OLD_DEFAULT).update(keep=None)


def restore_the_default_limit(apps: Any, schema_editor: Any) -> None:
    apps.get_model("tools_app", "Recorder").objects.filter(keep=None).update(keep=OLD_DEFAULT)


class Migration(migrations.Migration):
    dependencies = [
        ("tools_app", "0015_signs_of_imports"),
    ]

    operations = [
        migrations.AddField(
            model_name="recorder",
            name="unrecorded",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="recorder",
            name="keep",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.RunPython(drop_the_default_limit, restore_the_default_limit),
    ]
