import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0019_other_requests")]

    operations = [
        migrations.CreateModel(
            "StoredOriginal",
            [
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="stored_original",
                        serialize=False,
                        to="tools_app.session",
                    ),
                ),
                ("original", models.TextField()),
            ],
        ),
        migrations.AddField("session", "alias", models.TextField(null=True)),
    ]
