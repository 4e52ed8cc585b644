from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="SignIn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key_digest", models.CharField(max_length=64, unique=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.AddField("session", "visited", models.DateTimeField(null=True)),
        migrations.AddField("term", "seq", models.PositiveIntegerField(default=0)),
        migrations.AddField(
            "workspace",
            "marks",
            models.TextField(default='{"version":0,"entries":[]}'),
            preserve_default=False,
        ),
    ]
