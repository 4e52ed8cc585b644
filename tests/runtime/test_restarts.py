import asyncio
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import psutil
import psycopg
import pytest
from django.utils import timezone

from tests.support.replies import chat
from tests.support.servers import is_alive, wait_for
from tools_app.loop.steps import UserMessage
from tools_app.models import Session
from tools_app.runtime.journal import DatabaseJournal, Overtaken

pytestmark = pytest.mark.postgres


def crash_and_restart(product):
    """With the leases run out, as they would be after some seconds."""
    product.crash()
    url = os.environ["DATABASE_URL"]
    with closing(
        psycopg.connect(url) if url else sqlite3.connect(product.home / "playground.sqlite3")
    ) as database:
        database.execute(
            "UPDATE tools_app_session SET lease_until = '2000-01-01' WHERE lease_until IS NOT NULL"
        )
        database.commit()
    product.start()


def test_a_crash_interrupts_what_ran_and_keeps_what_waited(product, product_api):
    api = product_api
    slow_write, slow_read = (
        api.mock("pay", delay_ms=9000, effect="write", confirm=False),
        api.mock("look", delay_ms=9000),
    )
    refund = api.tool("refund", effect="write")
    writing, waiting, both = api.chat(slow_write), api.chat(refund), api.chat(slow_read, refund)
    before = waiting.turn(chat(("refund", {})))
    for session, calls in [(writing, ["pay"]), (both, ["look", "refund"])]:
        session.turn(chat(*[(name, {}) for name in calls]), wait=False)
        session.until("execution")

    crash_and_restart(product)

    wait_for(lambda: (writing.read()["status"], both.read()["status"]) == ("idle", "waiting"))
    assert writing.turn().last["text"] == "Done."
    assert (writing.read().errors, len(writing.read().of("execution"))) == (["interrupted"], 1)
    assert "unknown" in writing.sent_results()[0]
    assert waiting.read()["steps"] == before["steps"]
    assert waiting.decide(before["pending"][0]).values == [{"runs": 1}]
    both.decide(both.read()["pending"][0])
    assert both.read().errors == ["interrupted", None]


def test_sigterm_closes_running_turns_and_leaves_no_process(product, product_api):
    session = product_api.chat(product_api.tool("spin", source="def spin():\n    while True: pass"))
    session.turn(chat(("spin", {})), wait=False)
    session.until("execution")
    children = psutil.Process(product.process.pid).children(recursive=True)

    product.stop()

    assert product.process.returncode == 0
    wait_for(lambda: not any(map(is_alive, children)), 3)
    product.start()
    assert (session.read()["status"], session.read().errors) == ("idle", ["interrupted"])


def test_a_client_that_waits_through_sigterm_is_told_why(product, product_api):
    session = product_api.chat(product_api.mock("slow", delay_ms=9000))
    product_api.service.answers.append(chat(("slow", {})))
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(product_api.post, f"{session.path}/messages", json={"text": "Go on."})
        session.until("execution")

        product.stop()

    assert (waiting.result().status_code, waiting.result().json()["error"]) == (503, "shutting_down")
    product.start()
    assert session.read().errors == ["interrupted"]


def test_a_spinning_sandbox_does_not_outlive_a_killed_server(product, product_api):
    spin = product_api.tool("spin", source="def spin():\n    while True: pass", timeout_s=30)
    product_api.chat(spin).turn(chat(("spin", {})), wait=False)
    family = psutil.Process(product.process.pid).children
    wait_for(lambda: any("monty" in each.name() and each.cpu_times().user > 0.2 for each in family()))
    children = family(recursive=True)

    product.crash()

    wait_for(lambda: not any(map(is_alive, children)), 5)


@pytest.mark.skipif(bool(os.environ["DATABASE_URL"]), reason="it fills SQLite's file")
def test_a_full_disk_is_named_and_damages_nothing(product, product_api):
    session, server = (
        product_api.chat(product_api.tool("pay", effect="write")),
        psutil.Process(product.process.pid),
    )
    before = session.turn(chat(("pay", {})))
    no_limit = server.rlimit(psutil.RLIMIT_FSIZE)
    server.rlimit(psutil.RLIMIT_FSIZE, (1, no_limit[1]))

    refused = [
        product_api.post(f"{session.path}/calls/{before['pending'][0]}/decision", json={"approve": True}),
        product_api.post("tools", json={"name": "more", "implementation": {"kind": "mock"}}),
    ]

    assert [(each.status_code, "disk is full" in each.json()["message"]) for each in refused] == [
        (503, True)
    ] * 2
    assert session.read()["steps"] == before["steps"]
    assert product_api.get(session.page).status_code == 200
    server.rlimit(psutil.RLIMIT_FSIZE, no_limit)
    assert session.decide(before["pending"][0]).values == [{"runs": 1}]
    with closing(sqlite3.connect(product.home / "playground.sqlite3")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_live_run_has_its_lease_renewed(api):
    session = api.chat(api.mock("slow", delay_ms=9000))
    session.turn(chat(("slow", {})), wait=False)
    session.until("execution")

    Session.objects.update(lease_until=timezone.now() - timedelta(hours=1))

    wait_for(lambda: Session.objects.get().lease_until > timezone.now())
    assert session.read()["status"] == "running"


def test_only_one_of_two_writers_can_add_the_next_step(workspace):
    session = workspace.sessions.create()

    async def race():
        first, second = [await DatabaseJournal.open(session.id) for _ in range(2)]
        for journal, text in [(first, "first"), (second, "second")]:
            journal.add(UserMessage(text=text))
            await journal.commit()

    with pytest.raises(Overtaken):
        asyncio.run(race())
    assert [step.text for step in Session.objects.get().log().steps] == ["first"]
