"""Makes a new database in one step. A database that has had some of the first twelve migrations gets the rest."""

import functools
import secrets
import uuid
from typing import Any

import django.db.models.deletion
import django.utils.crypto
import django.utils.timezone
from django.db import migrations, models


def sort_terms_by_bytes(apps: Any, schema_editor: Any) -> None:
    """Search walks the terms that share a start, which are neighbours only when sorted as SQLite sorts them."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute('ALTER TABLE tools_app_term ALTER COLUMN "text" TYPE varchar(110) COLLATE "C"')


class Migration(migrations.Migration):
    replaces = [
        ("tools_app", "0001_initial"),
        ("tools_app", "0002_marks_and_sign_ins"),
        ("tools_app", "0003_marks_of_saved_tools"),
        ("tools_app", "0004_model_headers"),
        ("tools_app", "0005_trial_ids"),
        ("tools_app", "0006_terms_in_byte_order"),
        ("tools_app", "0007_digests"),
        ("tools_app", "0008_shared_toolsets"),
        ("tools_app", "0009_review_of_many"),
        ("tools_app", "0010_recorders"),
        ("tools_app", "0011_sources_and_pictures"),
        ("tools_app", "0012_playback_and_revisions"),
    ]

    initial = True

    dependencies = []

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
                ("marks", models.TextField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_host", True)), fields=("is_host",), name="one_host"
                    )
                ]
            },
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
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chat_models",
                        to="tools_app.workspace",
                    ),
                ),
                ("sealed_headers", models.TextField(blank=True)),
            ],
            options={"ordering": ["created", "id"]},
        ),
        migrations.CreateModel(
            name="ImportJob",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("tag", models.CharField(blank=True, max_length=500)),
                ("report", models.TextField()),
                ("is_finished", models.BooleanField(default=False)),
                ("updated", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="import_jobs",
                        to="tools_app.workspace",
                    ),
                ),
            ],
            options={"ordering": ["-updated"]},
        ),
        migrations.CreateModel(
            name="Recorder",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "salt",
                    models.CharField(
                        default=functools.partial(secrets.token_hex, *(16,), **{}), max_length=32
                    ),
                ),
                ("fault", models.CharField(blank=True, max_length=20)),
                ("keep", models.PositiveIntegerField(default=1000)),
                ("lesson", models.CharField(blank=True, max_length=100)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("succeeded", models.DateTimeField(null=True)),
                ("failed", models.DateTimeField(null=True)),
                ("trouble", models.TextField(blank=True)),
                ("needs_pruning", models.BooleanField(default=False)),
                ("lease_until", models.DateTimeField(null=True)),
                ("unplaced", models.JSONField(default=dict)),
                ("scopes", models.JSONField(default=list)),
                (
                    "model",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="recorders",
                        to="tools_app.chatmodel",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="recorders",
                        to="tools_app.workspace",
                    ),
                ),
            ],
            options={"ordering": ["-created"]},
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("python", "Python"), ("configured", "MCP"), ("url", "MCP")], max_length=10
                    ),
                ),
                ("key", models.CharField(max_length=1000)),
                ("name", models.CharField(max_length=500)),
                ("server", models.TextField(null=True)),
                ("sealed_headers", models.TextField(blank=True)),
                ("state", models.TextField()),
                ("restarts", models.PositiveIntegerField(default=0)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("updated", models.DateTimeField(auto_now=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sources",
                        to="tools_app.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["created", "name"],
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "key"), name="source_known_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="TallySum",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("facets", models.TextField()),
                ("counts", models.TextField()),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tally_sums",
                        to="tools_app.workspace",
                    ),
                ),
            ],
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
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tools",
                        to="tools_app.workspace",
                    ),
                ),
                ("as_listed", models.JSONField(default=dict)),
                ("is_gone", models.BooleanField(default=False)),
                ("name_in_source", models.CharField(blank=True, max_length=500)),
                ("source_key", models.CharField(blank=True, max_length=1000)),
                (
                    "source",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tools",
                        to="tools_app.source",
                    ),
                ),
            ],
            options={"ordering": ["created", "id"]},
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("wording", models.TextField()),
                ("replaced", models.DateTimeField(auto_now_add=True)),
                (
                    "tool",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="tools_app.tool",
                    ),
                ),
            ],
            options={"ordering": ["-id"]},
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
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trials",
                        to="tools_app.workspace",
                    ),
                ),
            ],
            options={"ordering": ["-created"]},
        ),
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
                (
                    "trial",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batches",
                        to="tools_app.trial",
                    ),
                ),
            ],
            options={"ordering": ["-created"]},
        ),
        migrations.CreateModel(
            name="SharedToolset",
            fields=[
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                ("toolset", models.TextField()),
                (
                    "trial",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="toolsets",
                        to="tools_app.trial",
                    ),
                ),
            ],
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
                            ("recording", "Recording"),
                            ("trial", "Trial"),
                            ("lesson", "Lesson"),
                            ("exhibit", "Exhibit"),
                            ("arriving", "Arriving"),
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
                ("pinned", models.TextField(null=True)),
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
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sessions",
                        to="tools_app.workspace",
                    ),
                ),
                ("visited", models.DateTimeField(null=True)),
                ("indexed_mask", models.CharField(blank=True, max_length=30)),
                (
                    "shared_toolset",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tools_app.sharedtoolset",
                    ),
                ),
                (
                    "caller",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="sub_runs",
                        to="tools_app.session",
                    ),
                ),
                ("caller_seq", models.PositiveIntegerField(default=0)),
                ("fingerprint", models.CharField(blank=True, max_length=80)),
                ("tallied_rules", models.PositiveIntegerField(default=0)),
                (
                    "verdict",
                    models.CharField(blank=True, choices=[("good", "Good"), ("bad", "Bad")], max_length=4),
                ),
                ("rewrites", models.PositiveIntegerField(default=0)),
                (
                    "recorder",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="sessions",
                        to="tools_app.recorder",
                    ),
                ),
            ],
            options={
                "ordering": ["-updated"],
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_listed", True)),
                        fields=["workspace", "-updated"],
                        name="recent_sessions",
                    ),
                    models.Index(
                        condition=models.Q(("is_listed", True)),
                        fields=["workspace", "-created"],
                        name="sessions_by_date",
                    ),
                    models.Index(
                        condition=models.Q(("last_seq", 0)),
                        fields=["workspace", "-updated"],
                        name="unused_sessions",
                    ),
                    models.Index(
                        condition=models.Q(("needs_indexing", True)),
                        fields=["workspace", "-updated"],
                        name="unindexed_sessions",
                    ),
                    models.Index(
                        condition=models.Q(("is_listed", True)),
                        fields=["tallied_rules", "workspace"],
                        name="untallied_sessions",
                    ),
                    models.Index(
                        condition=models.Q(("fingerprint", ""), _negated=True),
                        fields=["workspace", "fingerprint"],
                        name="sessions_by_fingerprint",
                    ),
                    models.Index(
                        condition=models.Q(("recorder__isnull", False)),
                        fields=["recorder", "-created"],
                        name="recorded_sessions",
                    ),
                ],
            },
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
            name="Digest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first_seq", models.PositiveIntegerField()),
                ("last_seq", models.PositiveIntegerField()),
                ("rules_version", models.PositiveIntegerField()),
                ("mask_stamp", models.CharField(blank=True, max_length=30)),
                ("finding_count", models.PositiveIntegerField()),
                ("findings", models.TextField()),
                ("outline", models.BinaryField()),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="digests",
                        to="tools_app.session",
                    ),
                ),
                ("calls", models.TextField()),
                ("notes", models.TextField()),
            ],
            options={
                "ordering": ["first_seq"],
                "constraints": [
                    models.UniqueConstraint(fields=("session", "first_seq"), name="digested_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Dismissal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("code", models.CharField(max_length=100)),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="dismissals",
                        to="tools_app.session",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("session", "seq", "code"), name="dismissed_once")
                ]
            },
        ),
        migrations.CreateModel(
            name="KeptSpan",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("trace", models.BigIntegerField(db_index=True)),
                ("seq", models.PositiveIntegerField(default=0)),
                ("is_anchor", models.BooleanField(default=False)),
                ("packed", models.BinaryField(null=True)),
                ("arrived", models.DateTimeField()),
                (
                    "session",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="spans",
                        to="tools_app.session",
                    ),
                ),
                (
                    "recorder",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="spans",
                        to="tools_app.recorder",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("session", None)), fields=["arrived"], name="stray_spans"
                    )
                ]
            },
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
                ("tool", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="tools_app.tool")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("session", "tool"), name="offered_once")]
            },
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
            options={
                "ordering": ["opened"],
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "lesson"), name="one_progress_per_lesson")
                ],
            },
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
                            django.utils.crypto.get_random_string,
                            *(6, "ABCDEFGHJKMNPQRSTUVWXYZ23456789"),
                            **{},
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
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rooms",
                        to="tools_app.workspace",
                    ),
                ),
            ],
            options={"ordering": ["-created"]},
        ),
        migrations.CreateModel(
            name="SharedList",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "token",
                    models.CharField(
                        default=functools.partial(secrets.token_urlsafe, *(24,), **{}),
                        max_length=50,
                        unique=True,
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("sessions", models.ManyToManyField(related_name="shared_lists", to="tools_app.session")),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shared_lists",
                        to="tools_app.workspace",
                    ),
                ),
            ],
            options={"ordering": ["-created"]},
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
        migrations.CreateModel(
            name="StoredPicture",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("data", models.BinaryField()),
                ("sessions", models.ManyToManyField(related_name="pictures", to="tools_app.session")),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pictures",
                        to="tools_app.workspace",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "digest"), name="picture_stored_once")
                ]
            },
        ),
        migrations.CreateModel(
            name="StoredPlayback",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="stored_playback",
                        serialize=False,
                        to="tools_app.session",
                    ),
                ),
                ("playback", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="StoredSign",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.BigIntegerField(db_index=True)),
                ("seq", models.PositiveIntegerField(default=0)),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="signs",
                        to="tools_app.session",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("counts", models.TextField()),
                ("problems", models.TextField()),
                (
                    "session",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="tally",
                        to="tools_app.session",
                    ),
                ),
                (
                    "sum",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tallies",
                        to="tools_app.tallysum",
                    ),
                ),
            ],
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
                ("seq", models.PositiveIntegerField(default=0)),
            ],
            options={
                "indexes": [models.Index(fields=["workspace", "text", "-started"], name="sessions_by_term")],
                "constraints": [models.UniqueConstraint(fields=("session", "text"), name="term_once")],
            },
        ),
        migrations.CreateModel(
            name="TypedReply",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("reply", models.TextField()),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="typed_replies",
                        to="tools_app.session",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("session", "seq"), name="replied_once")]
            },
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
            options={
                "ordering": ["-at"],
                "indexes": [models.Index(fields=["workspace", "-at"], name="recent_writes")],
                "constraints": [models.UniqueConstraint(fields=("session", "seq"), name="write_once")],
            },
        ),
        migrations.AddField(
            model_name="workspace",
            name="room",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="guests",
                to="tools_app.room",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="tools",
            field=models.ManyToManyField(
                related_name="sessions", through="tools_app.Offer", to="tools_app.tool"
            ),
        ),
        migrations.RunPython(sort_terms_by_bytes, migrations.RunPython.noop),
    ]
