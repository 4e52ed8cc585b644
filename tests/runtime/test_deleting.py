"""Sessions that go together, with a trial or a lesson, get the same care as one deleted alone."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from django.db import connection, transaction
from django.test import Client

from tests.support.api import Chat, as_host, schema
from tests.support.replies import chat
from tools_app.loop.values import MASK
from tools_app.models import Session, Term
from tools_app.models.locking import lock

pytestmark = pytest.mark.postgres

CARD = "4000123412341234"


def with_a_trial(api, workspace):
    trial = api.ok("trials", {"setups": [{"model": api.model()["id"]}], "cases": [{"message": "Hi."}]})
    return workspace.sessions.filter(origin="trial"), lambda: api.delete(f"trials/{trial['id']}")


def with_a_lesson(api, workspace):
    api.ok("lessons/diagnose/check", {})

    def restart():
        with closing(connection):
            Client(headers=as_host()).post("/lessons/diagnose/restart/")

    return workspace.sessions.filter(origin="exhibit"), restart


def alone(api, workspace):
    session = api.demo()
    return workspace.sessions.filter(id=session.id), lambda: api.delete(session.path)


def as_a_query(api, workspace):
    api.demo()

    def delete():
        with closing(connection):
            workspace.sessions.all().delete()

    return workspace.sessions.all(), delete


@pytest.mark.parametrize("way", [alone, as_a_query, with_a_trial, with_a_lesson])
def test_a_session_can_be_deleted_while_it_is_being_indexed(api, workspace, way):
    api.service.otherwise = chat(text="Done.")
    sessions, delete = way(api, workspace)
    session = sessions.first()

    with ThreadPoolExecutor() as pool:
        with transaction.atomic():
            lock(Session.objects.filter(id=session.id))
            Term.objects.create(workspace=workspace, session=session, text="late", started=session.created)
            deleting = pool.submit(delete)
            wait([deleting], timeout=0.5)
        deleting.result()

    assert not Session.objects.filter(id=session.id).exists()


def test_a_fork_stays_masked_when_the_trial_that_it_came_from_is_deleted(api):
    pay = api.mock("pay", parameters=schema(card={}))
    api.service.answers += [chat(("pay", {"card": CARD})), chat(text="Paid.")]
    setup = {"model": api.model()["id"], "tools": [pay["id"]]}
    trial = api.ok("trials", {"setups": [setup], "cases": [{"message": f"Pay with {CARD}."}], "repeat": 1})
    [attempt] = api.ok(f"trials/{trial['id']}/attempts")["items"]
    fork = Chat(api, attempt["session"]).fork({"seq": 1}, chat(text="No."))
    api.ok(f"tools/{pay['id']}", pay | {"sensitive": ["card"]}, "PUT")

    api.delete(f"trials/{trial['id']}")

    exported = fork.export("json")
    assert (MASK in exported, CARD in exported) == (True, False)
