"""A new database and an upgraded one must end up alike."""

import re

import pytest
from django.core.management import call_command

from tests.released.make import FIRST
from tests.support.servers import ROOT, manage, restored

pytestmark = pytest.mark.postgres


def migrated(home, dump=""):
    """A migration adds a column at the end of its table, so the order of columns is left out."""
    with restored(home, dump) as database:
        manage(home, "migrate", "-v0")
        statements = database.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
        parts = {
            name: sorted(re.split(r', (?="|CONSTRAINT)', sql.partition("(")[2][:-1]))
            for name, sql in statements
        }
        return parts, sorted(database.execute("SELECT app, name FROM django_migrations"))


def test_the_squashed_migration_makes_the_same_columns_constraints_and_indexes_as_an_upgrade(tmp_path):
    dump = (ROOT / "tests/released" / FIRST / "database.sql").read_text("utf-8")
    assert migrated(tmp_path / "new") == migrated(tmp_path / "upgraded", dump)


def test_the_models_need_no_further_migration(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)


def test_no_migration_names_our_code():
    """Or that code could no longer move, and a change to it would change what the migration does."""
    paths = list((ROOT / "tools_app/migrations").glob("0*.py"))
    assert paths
    for path in paths:
        assert not re.search(r"(import|from) tools_app|tools_app\.\w+\.", path.read_text("utf-8")), path.name
