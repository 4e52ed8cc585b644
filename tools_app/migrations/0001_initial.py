import functools
import uuid

import django.db.models.deletion
import django.utils.crypto
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("plan", models.TextField()),
                (
                    "status",
                    models.CharField(
                        choices=[("running", "Running"), ("stopped", "Stopped"), ("done", "Done")],
                        default="running",
                        max_length=10,
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("driver", models.UUIDField(null=True)),
                ("lease_until", models.DateTimeField(db_index=True, null=True)),
            ],
            options={"ordering": ["-created"]},
        ),
        migrations.CreateModel(
            name="ChatModel",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("name", models.CharField(max_length=100)),
                ("api", models.CharField(max_length=30)),
                ("base_url", models.CharField(blank=True, max_length=2000)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("sealed_key", models.TextField(blank=True)),
                ("key_env", models.CharField(blank=True, max_length=200)),
                ("script", models.TextField()),
                ("lesson", models.CharField(blank=True, max_length=100)),
                ("is_example", models.BooleanField(default=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
            options={"ordering": ["created", "id"]},
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("name", models.CharField(max_length=100)),
                ("plan", models.TextField()),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
            options={"ordering": ["-created"]},
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("workbench", "Workbench"),
                            ("api", "Api"),
                            ("try", "Try"),
                            ("fork", "Fork"),
                            ("import", "Import"),
                            ("trial", "Trial"),
                            ("lesson", "Lesson"),
                            ("exhibit", "Exhibit"),
                        ],
                        default="workbench",
                        max_length=20,
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=100)),
                ("lesson", models.CharField(blank=True, max_length=100)),
                ("tags", models.CharField(blank=True, max_length=500)),
                ("inherited_seq", models.PositiveIntegerField(default=0)),
                ("share_token", models.CharField(max_length=50, null=True, unique=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("updated", models.DateTimeField(default=django.utils.timezone.now)),
                ("pinned", models.TextField()),
                ("system", models.TextField(blank=True)),
                ("identity", models.TextField()),
                ("settings", models.TextField()),
                ("pauses", models.TextField()),
                ("fault", models.CharField(blank=True, max_length=20)),
                ("pace", models.CharField(blank=True, max_length=10)),
                ("is_paused", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[("idle", "Idle"), ("running", "Running"), ("waiting", "Waiting for you")],
                        default="idle",
                        max_length=10,
                    ),
                ),
                ("last_seq", models.PositiveIntegerField(default=0)),
                ("turns", models.PositiveIntegerField(default=0)),
                ("totals", models.TextField()),
                ("mask", models.TextField()),
                ("stored_bytes", models.BigIntegerField(default=0)),
                ("is_listed", models.BooleanField(default=False)),
                ("indexed_seq", models.PositiveIntegerField(default=0)),
                ("needs_indexing", models.BooleanField(default=False)),
                ("writer", models.UUIDField(default=uuid.uuid4)),
                ("lease_until", models.DateTimeField(db_index=True, null=True)),
                (
                    "model",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="sessions",
                        to="tools_app.chatmodel",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="forks",
                        to="tools_app.session",
                    ),
                ),
            ],
            options={"ordering": ["-updated"]},
        ),
        migrations.CreateModel(
            name="Offer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="tools_app.session"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("setup", models.PositiveIntegerField()),
                ("case", models.PositiveIntegerField()),
                ("is_done", models.BooleanField(default=False)),
                ("report", models.TextField()),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempts",
                        to="tools_app.batch",
                    ),
                ),
                (
                    "session",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="attempt",
                        to="tools_app.session",
                    ),
                ),
            ],
            options={"ordering": ["id"]},
        ),
        migrations.CreateModel(
            name="Tool",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("spec", models.TextField()),
                ("sealed_headers", models.TextField(blank=True)),
                ("lesson", models.CharField(blank=True, max_length=100)),
                ("is_example", models.BooleanField(default=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("updated", models.DateTimeField(auto_now=True)),
                ("name", models.CharField(editable=False, max_length=64)),
                ("summary", models.CharField(editable=False, max_length=300)),
                ("kind", models.CharField(editable=False, max_length=20)),
                ("effect", models.CharField(editable=False, max_length=10)),
                (
                    "lender",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="tools_app.tool",
                    ),
                ),
            ],
            options={"ordering": ["created", "id"]},
        ),
        migrations.AddField(
            model_name="session",
            name="tools",
            field=models.ManyToManyField(
                related_name="sessions", through="tools_app.Offer", to="tools_app.tool"
            ),
        ),
        migrations.CreateModel(
            name="Room",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "code",
                    models.CharField(
                        default=functools.partial(
                            django.utils.crypto.get_random_string, 6, "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
                        ),
                        max_length=6,
                        unique=True,
                    ),
                ),
                ("is_locked", models.BooleanField(default=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("lessons", models.JSONField(default=list)),
                ("requests_per_guest", models.PositiveIntegerField(default=200)),
                ("tokens_per_guest", models.PositiveIntegerField(default=500000)),
                ("requests_per_room", models.PositiveIntegerField(default=5000)),
                ("tokens_per_room", models.PositiveIntegerField(default=10000000)),
                ("output_tokens", models.PositiveIntegerField(default=2048)),
                ("requests_used", models.PositiveIntegerField(default=0)),
                ("tokens_used", models.BigIntegerField(default=0)),
                (
                    "lent_models",
                    models.ManyToManyField(blank=True, related_name="rooms", to="tools_app.chatmodel"),
                ),
                (
                    "on_screen",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="screens",
                        to="tools_app.session",
                    ),
                ),
                ("tools", models.ManyToManyField(blank=True, related_name="rooms", to="tools_app.tool")),
            ],
            options={"ordering": ["-created"]},
        ),
        migrations.AddField(
            model_name="offer",
            name="tool",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="tools_app.tool"),
        ),
        migrations.AddField(
            model_name="batch",
            name="trial",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="batches", to="tools_app.trial"
            ),
        ),
        migrations.CreateModel(
            name="Workspace",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("is_host", models.BooleanField(default=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("name", models.CharField(blank=True, max_length=50)),
                ("token_digest", models.CharField(blank=True, db_index=True, max_length=64)),
                ("requests_used", models.PositiveIntegerField(default=0)),
                ("tokens_used", models.BigIntegerField(default=0)),
                (
                    "room",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="guests",
                        to="tools_app.room",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="trial",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="trials", to="tools_app.workspace"
            ),
        ),
        migrations.AddField(
            model_name="tool",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="tools", to="tools_app.workspace"
            ),
        ),
        migrations.CreateModel(
            name="Term",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.CharField(max_length=110)),
                ("started", models.DateTimeField()),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="terms",
                        to="tools_app.session",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="terms",
                        to="tools_app.workspace",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="session",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="sessions", to="tools_app.workspace"
            ),
        ),
        migrations.AddField(
            model_name="room",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="rooms", to="tools_app.workspace"
            ),
        ),
        migrations.CreateModel(
            name="Progress",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("lesson", models.CharField(max_length=100)),
                ("answers", models.JSONField(default=dict)),
                ("wrong_answers", models.PositiveIntegerField(default=0)),
                ("goals_met", models.PositiveIntegerField(default=0)),
                ("is_passed", models.BooleanField(default=False)),
                ("opened", models.DateTimeField()),
                ("advanced", models.DateTimeField()),
                ("turns_then", models.PositiveIntegerField(default=0)),
                (
                    "session",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="tools_app.session",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="progress",
                        to="tools_app.workspace",
                    ),
                ),
            ],
            options={"ordering": ["opened"]},
        ),
        migrations.AddField(
            model_name="chatmodel",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="chat_models",
                to="tools_app.workspace",
            ),
        ),
        migrations.CreateModel(
            name="Write",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("at", models.DateTimeField()),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="writes",
                        to="tools_app.session",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="writes",
                        to="tools_app.workspace",
                    ),
                ),
            ],
            options={"ordering": ["-at"]},
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("text", models.TextField()),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="tools_app.session",
                    ),
                ),
            ],
            options={
                "ordering": ["seq"],
                "constraints": [models.UniqueConstraint(fields=("session", "seq"), name="one_note_per_step")],
            },
        ),
        migrations.CreateModel(
            name="StepRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("turn", models.PositiveIntegerField()),
                ("kind", models.CharField(max_length=30)),
                ("body", models.TextField()),
                ("wire", models.BinaryField(null=True)),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="tools_app.session",
                    ),
                ),
            ],
            options={
                "ordering": ["seq"],
                "indexes": [models.Index(fields=["session", "turn"], name="steps_by_turn")],
                "constraints": [models.UniqueConstraint(fields=("session", "seq"), name="one_step_per_seq")],
            },
        ),
        migrations.AddConstraint(
            model_name="offer",
            constraint=models.UniqueConstraint(fields=("session", "tool"), name="offered_once"),
        ),
        migrations.AddConstraint(
            model_name="workspace",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_host", True)), fields=("is_host",), name="one_host"
            ),
        ),
        migrations.AddIndex(
            model_name="term",
            index=models.Index(fields=["workspace", "text", "-started"], name="sessions_by_term"),
        ),
        migrations.AddConstraint(
            model_name="term",
            constraint=models.UniqueConstraint(fields=("session", "text"), name="term_once"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("is_listed", True)),
                fields=["workspace", "-updated"],
                name="recent_sessions",
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("is_listed", True)),
                fields=["workspace", "-created"],
                name="sessions_by_date",
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("last_seq", 0)), fields=["workspace", "-updated"], name="unused_sessions"
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("needs_indexing", True)),
                fields=["workspace", "-updated"],
                name="unindexed_sessions",
            ),
        ),
        migrations.AddConstraint(
            model_name="progress",
            constraint=models.UniqueConstraint(
                fields=("workspace", "lesson"), name="one_progress_per_lesson"
            ),
        ),
        migrations.AddIndex(
            model_name="write", index=models.Index(fields=["workspace", "-at"], name="recent_writes")
        ),
        migrations.AddConstraint(
            model_name="write",
            constraint=models.UniqueConstraint(fields=("session", "seq"), name="write_once"),
        ),
    ]
