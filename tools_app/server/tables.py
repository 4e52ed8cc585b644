"""Brings the database up to date when the server starts."""

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder


def prepare() -> None:
    # On PostgreSQL, a migration also sets a collation that the models do not state.
    if connection.vendor == "sqlite" and not connection.introspection.table_names():
        _create_from_models()
    else:
        call_command("migrate", verbosity=0, skip_checks=True)


def _create_from_models() -> None:
    """A first start would spend half of its time on migrations that alter empty tables."""
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            editor.create_model(model)
        for app, name in MigrationLoader(None).graph.nodes:
            recorder.record_applied(app, name)
