"""A new SQLite database is made straight from the models. It must be the one that the migrations make."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.support.servers import ROOT, ProcessServer

SQLITE = {"DATABASE_URL": ""}


def layout(home):
    """A migration adds a column at the end of its table, so the order of columns is left out."""
    with closing(sqlite3.connect(home / "playground.sqlite3")) as database:
        statements = database.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
        parts = {
            name: sorted(re.split(r', (?="|CONSTRAINT)', sql.partition("(")[2][:-1]))
            for name, sql in statements
        }
        return parts, sorted(database.execute("SELECT app, name FROM django_migrations"))


def test_it_has_the_same_columns_constraints_and_indexes_and_needs_no_migration(tmp_path):
    served, migrated = tmp_path / "served", tmp_path / "migrated"
    with ProcessServer(served, env=SQLITE):
        pass
    env = os.environ | SQLITE | {"PLAYGROUND_HOME": str(migrated)}
    subprocess.run([sys.executable, ROOT / "manage.py", "migrate", "-v0"], env=env, check=True)

    assert layout(served) == layout(migrated)
