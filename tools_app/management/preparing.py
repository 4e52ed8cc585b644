"""Makes the database ready for a server, or says why this server must not use it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.loader import MigrationLoader

from tools_app.library.examples import ensure_host_workspace
from tools_app.models import disk

if TYPE_CHECKING:
    import psycopg

# A server that has just been killed takes a moment to go.
LOCK_WAIT_S = 1


@contextmanager
def prepared_database() -> Iterator[None]:
    """Migrates the database, and keeps other servers off it until the block, or the process, ends.

    Two that did not hear of each other's work would split conversations, and close each other's turns.
    """
    try:
        lock = _lock_folder() if connection.vendor == "sqlite" else _lock_postgresql()
        _migrate()
    except (OperationalError, sqlite3.OperationalError) as error:
        raise CommandError(f"The database cannot be used: {error}") from None
    with closing(lock):
        yield


def _lock_folder() -> sqlite3.Connection:
    """Locks an empty database beside ours. SQLite does that on every system, and writes nothing for it."""
    lock = sqlite3.connect(settings.PLAYGROUND_HOME / "server.lock", LOCK_WAIT_S, isolation_level=None)
    try:
        lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise CommandError(
            f"Another Tool Playground is serving the data in {settings.PLAYGROUND_HOME}. "
            "Open it by the link that `tool-playground link` prints, or stop it. "
            "To run a second, set PLAYGROUND_HOME to another folder."
        ) from None
    return lock


def _lock_postgresql() -> "psycopg.Connection":
    """Takes a lock on a connection of its own. Servers that tell each other their news through Redis share it."""
    import psycopg  # Slow to import, and most servers use SQLite.

    with connection.wrap_database_errors:
        lock = psycopg.connect(**connection.get_connection_params(), autocommit=True)
    # Or a machine that lost its power would hold the lock for two hours.
    lock.execute(
        "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
    )
    lock.execute(f"SET lock_timeout = '{LOCK_WAIT_S}s'")
    take = "pg_advisory_lock_shared" if settings.REDIS_URL else "pg_advisory_lock"
    try:
        lock.execute(f"SELECT {take}(hashtext('tool-playground server'))")
    except psycopg.errors.LockNotAvailable:
        raise CommandError(
            "Another Tool Playground is serving this database. Stop it, or give both the same REDIS_URL."
        ) from None
    return lock


@disk.may_use_reserve
def _migrate() -> None:
    if connection.vendor == "postgresql":
        # Servers that start together take turns.
        connection.cursor().execute("SELECT pg_advisory_lock(hashtext('tool-playground'))")
    _refuse_newer_database()
    call_command("migrate", verbosity=0, skip_checks=True)
    ensure_host_workspace()
    if connection.vendor == "postgresql":
        connection.cursor().execute("SELECT pg_advisory_unlock_all()")


def _refuse_newer_database() -> None:
    loader = MigrationLoader(connection)
    known = {key for own, each in loader.disk_migrations.items() for key in (own, *each.replaces)}
    if unknown := [name for app, name in loader.applied_migrations.keys() - known if app == "tools_app"]:
        raise CommandError(
            f"A newer version of Tool Playground has upgraded this database (to {max(unknown)}), so this one "
            "cannot use it. Install the newer version, or restore a backup from before the upgrade."
        )
