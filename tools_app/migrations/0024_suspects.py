from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0023_no_token_of_guests")]

    operations = [
        migrations.RemoveConstraint("dismissal", "dismissed_once"),
        migrations.RenameModel("Dismissal", "Ruling"),
        migrations.AlterField(
            "ruling",
            "session",
            models.ForeignKey("tools_app.session", models.CASCADE, related_name="rulings", db_index=False),
        ),
        migrations.AddField("ruling", "confirms", models.BooleanField(default=False)),
        migrations.AddConstraint(
            "ruling", models.UniqueConstraint(fields=("session", "seq", "code"), name="ruled_once")
        ),
        migrations.AddField("digest", "suspect_count", models.PositiveIntegerField(default=0)),
    ]
