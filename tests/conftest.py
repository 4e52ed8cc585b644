import os
from contextlib import suppress

import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.db import OperationalError, connection
from django.db.backends.base.operations import BaseDatabaseOperations
from django.db.models.signals import post_migrate
from django.test import Client
from hypothesis import HealthCheck, settings

from tests.support import backends
from tests.support.api import Api, as_host
from tests.support.servers import ProcessServer, ThreadServer, wait_for, with_tables
from tests.support.service import Service
from tools_app.library.examples import ensure_host_workspace
from tools_app.models import Workspace
from tools_app.schema import validation

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# After each test that empties the database, these would fill two tables that the product never reads.
post_migrate.disconnect(create_contenttypes)
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks tests by the fixtures that they use, so that a new test lands in the right target by itself."""
    for test in items:
        uses = set(test.fixturenames)
        if uses & {"browser", "product", "postgres_and_redis"}:
            test.add_marker("slow")
        if uses & {"django_db_setup", "product"}:
            test.add_marker("database")


@pytest.fixture(scope="session", autouse=True)
def _end_child_processes():
    yield
    validation.shut_down()


@pytest.fixture
def workspace(transactional_db):
    return ensure_host_workspace()


@pytest.fixture
def client():
    """Django's test client, as the host. A plain `Client()` is a stranger."""
    return Client(headers=as_host())


@pytest.fixture
def outsider(workspace):
    """Someone else's workspace."""
    return Workspace.objects.create()


@pytest.fixture(scope="session")
def _patient_flush():
    """Empties PostgreSQL's tables after a test by DELETE, which takes a tenth of the time of Django's TRUNCATE.

    That could deadlock with the server's chores, so it lets go of its locks long before PostgreSQL looks for a
    deadlock, and starts again.
    """
    flush = BaseDatabaseOperations.execute_sql_flush

    def has_flushed(operations):
        tables = connection.introspection.django_table_names()
        lock = f"LOCK {', '.join(tables)} IN EXCLUSIVE MODE"
        with suppress(OperationalError):
            flush(
                operations,
                ["SET LOCAL lock_timeout = '20ms'", lock, *(f"DELETE FROM {each}" for each in tables)],
            )
            return True

    def flush_between_chores(operations, _):
        wait_for(lambda: has_flushed(operations))

    with pytest.MonkeyPatch.context() as patch:
        if connection.vendor == "postgresql":
            patch.setattr(BaseDatabaseOperations, "execute_sql_flush", flush_between_chores)
        yield


@pytest.fixture(scope="session")
def thread_server(django_db_setup, django_db_blocker, _patient_flush):
    with django_db_blocker.unblock(), ThreadServer() as server:
        yield server


@pytest.fixture
def service():
    """Plays the model, or a web service."""
    with Service() as running:
        yield running


@pytest.fixture
def api(thread_server, workspace, service):
    """The product, served from this process so that a test can also reach its database."""
    with Api(thread_server.url, service) as client:
        yield client
        for session in workspace.sessions.filter(status="running"):
            client.post(f"sessions/{session.id}/stop")


@pytest.fixture(autouse=True)
def _own_database(request, monkeypatch):
    """On PostgreSQL, a server that a test starts gets a new database, as it gets a new folder."""
    if os.environ["DATABASE_URL"] and "tmp_path" in request.fixturenames:
        monkeypatch.setenv("DATABASE_URL", backends.new_database(os.environ["DATABASE_URL"]))


@pytest.fixture
def product(tmp_path):
    """The product as a user starts it, in a process that can be killed."""
    with ProcessServer(with_tables(tmp_path / "home")) as server:
        yield server


@pytest.fixture
def product_api(product, service):
    with Api(product.url, service) as client:
        yield client


@pytest.fixture(scope="session")
def postgres_and_redis():
    if not backends.are_installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(backends.ADVICE)
    with backends.Postgres() as postgres, backends.Redis() as redis:
        yield postgres, redis
