import asyncio
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.replies import chat
from tests.support.servers import wait_for
from tools_app.loop.steps import UserMessage
from tools_app.models import Session
from tools_app.runtime.journal import DatabaseJournal, Overtaken


def crash_and_restart(product):
    """With the leases run out, as they would be after some seconds."""
    product.crash()
    with closing(sqlite3.connect(product.home / "playground.sqlite3")) as database, database:
        database.execute(
            "UPDATE tools_app_session SET lease_until = '2000-01-01' WHERE lease_until IS NOT NULL"
        )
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


def test_a_clean_shutdown_closes_running_turns_itself(product, product_api):
    session = product_api.chat(product_api.mock("slow", delay_ms=9000))
    session.turn(chat(("slow", {})), wait=False)
    session.until("execution")

    product.stop()
    product.start()

    assert (session.read()["status"], session.read().errors) == ("idle", ["interrupted"])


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
    assert [step.text for step in session.steps.parsed()] == ["first"]
