import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0020_originals")]

    operations = [
        migrations.AddField("progress", "checked", models.TextField(default="{}"), preserve_default=False),
        migrations.AddField("progress", "checked_seq", models.PositiveIntegerField(default=0)),
        migrations.AddField("progress", "goals_version", models.CharField(blank=True, max_length=16)),
        migrations.AddField("progress", "setup_version", models.CharField(blank=True, max_length=16)),
        migrations.AddField("room", "sent_to", models.CharField(blank=True, max_length=100)),
        migrations.AddField("room", "slide", models.TextField(null=True)),
        migrations.AddField("room", "step_on_screen", models.PositiveIntegerField(null=True)),
        migrations.AddField("room", "tokens_refused", models.BigIntegerField(default=0)),
        migrations.AddField("workspace", "code_version", models.PositiveIntegerField(default=0)),
        migrations.AddField("workspace", "followed", models.DateTimeField(null=True)),
        migrations.AddField("workspace", "hand_raised", models.DateTimeField(null=True)),
        migrations.AddField("workspace", "sent_to", models.CharField(blank=True, max_length=100)),
        migrations.AddField("workspace", "tokens_refused", models.BigIntegerField(default=0)),
        migrations.AddField(
            "signin",
            "guest",
            models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sign_ins",
                to="tools_app.workspace",
            ),
        ),
    ]
