"""What has passed through a recorder is saved, or it is said how much was not."""

import asyncio
import os
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import psutil
import pytest
from django.db import OperationalError
from django.utils import timezone

from tests.support.recording import Recorded, model_span, texts
from tests.support.replies import chat
from tests.support.runs import said, trace_of, user
from tests.support.servers import wait_for
from tools_app import limits
from tools_app.models import Recorder, Session, lease
from tools_app.recording import backlog, locking, patience, save_queues, signs, write_batch
from tools_app.recording.signs import Signs

pytestmark = pytest.mark.postgres

only_on_sqlite = pytest.mark.skipif(bool(os.environ["DATABASE_URL"]), reason="It acts on SQLite's file.")


@pytest.fixture
def app(api):
    return Recorded.on(api)


def failing(monkeypatch, owner, name):
    """Makes a function fail as a locked database does, for as long as the returned event is set."""
    real, is_failing = getattr(owner, name), threading.Event()

    def unless_failing(*args):
        if is_failing.is_set():
            raise OperationalError("database is locked")
        return real(*args)

    monkeypatch.setattr(owner, name, unless_failing)
    monkeypatch.setattr(patience, "LONGEST_PAUSE_S", 0.05)
    is_failing.set()
    return is_failing


@pytest.fixture
def outage(monkeypatch):
    """Each batch fails at the end of its transaction."""
    is_failing = failing(monkeypatch, Signs, "save")
    yield is_failing
    is_failing.clear()


def until_waiting(app, count):
    wait_for(lambda: f"can be saved: {count}." in app.trouble())


@pytest.mark.parametrize("place", [(Signs, "save"), (signs, "_read")], ids=["writing", "reading"])
def test_requests_wait_for_the_database_and_the_page_says_so(app, monkeypatch, place):
    is_failing, messages = failing(monkeypatch, *place), [user("Hi")]
    messages += app.ask_for_a_call(messages)
    app.chat(messages)
    app.chat([user("Another")])
    until_waiting(app, 3)
    assert "can be saved: 3." in app.api.get(app.api.site + app.page).text

    is_failing.clear()

    requests = [each.of("request") for each in app.sessions(requests=3)]
    assert sorted([step["answerer"] for step in each] for each in requests) == [["server"], ["server"] * 2]
    assert {"trouble": None, "unrecorded": 0}.items() <= app.api.ok(app.path).items()


def test_an_exporter_is_told_to_keep_its_spans_meanwhile(app, outage):
    app.chat([user("Hi")])
    until_waiting(app, 1)

    assert app.post("/v1/traces", trace_of(model_span("a", 0, [user("Hi")], said("Yes.")))).status_code == 503


def test_a_request_that_is_under_way_has_a_whole_lease_after_the_wait(app, service, outage):
    answer = chat(text="Done.")
    answer.chunks.insert(1, gate := service.gate())
    with ThreadPoolExecutor(1) as thread:
        thread.submit(app.chat, [user("Hi")], answer)
        until_waiting(app, 1)
        back_at = timezone.now()
        outage.clear()
        until = wait_for(Session.objects.first).lease_until
        gate.set()

    assert until > back_at + lease.TERM


def test_a_backlog_is_saved_in_order_in_bounded_batches(app, outage, monkeypatch):
    monkeypatch.setattr(backlog, "BATCH_REQUESTS", 2)
    sizes, save = [], write_batch.WriteBatch.save

    async def noting_size(batch):
        before = sum(each.committed_seq for each in batch._journals.values())
        sizes.append(sum(each.log.last_seq for each in batch._journals.values()) - before)
        await save(batch)

    monkeypatch.setattr(write_batch.WriteBatch, "save", noting_size)
    messages = []
    for number in range(7):
        app.chat(messages := [*messages, user(str(number))])
        messages.append(said("Done."))
    outage.clear()

    session = app.only(requests=7)
    assert texts(session) == list("0123456")
    assert max(sizes) <= 2 * len(session["steps"]) / 7 + 2


def test_a_full_backlog_slows_the_application_down(app, service, outage, monkeypatch):
    monkeypatch.setattr(limits, "UNSAVED_BYTES", 1)
    app.chat([user("First")])
    until_waiting(app, 1)
    with ThreadPoolExecutor(1) as thread:
        second = thread.submit(app.chat, [user("Second")])
        with pytest.raises(TimeoutError):
            second.result(0.3)
        outage.clear()

    assert second.result().is_success
    assert [texts(each) for each in app.sessions(requests=2)] == [["First"], ["Second"]]


def test_a_request_that_only_waits_for_its_reply_takes_no_room(app, service, monkeypatch):
    monkeypatch.setattr(limits, "UNSAVED_BYTES", 1)
    answer = chat(text="Done.")
    answer.chunks.insert(1, gate := service.gate())
    with ThreadPoolExecutor(1) as thread:
        thread.submit(app.chat, [user("Slow")], answer)
        wait_for(app.listed)
        assert app.chat([user("Quick")]).elapsed < timedelta(seconds=5)
        gate.set()


def test_after_a_long_stall_requests_pass_and_are_counted(app, outage, monkeypatch):
    monkeypatch.setattr(limits, "UNSAVED_BYTES", 1)
    monkeypatch.setattr(limits, "SAVING_STALL_SECONDS", 0.1)

    assert all(app.chat([user(str(number))]).is_success for number in range(4))
    outage.clear()

    wait_for(lambda: app.api.ok(app.path)["unrecorded"] == 3)
    assert texts(app.only(requests=1)) == ["0"]
    assert "not recorded: 3" in app.api.get(app.api.site + app.page).text


def test_a_request_that_cannot_be_read_is_counted(app):
    app.post("/v1/chat/completions", b"{oops")

    wait_for(lambda: app.api.ok(app.path)["unrecorded"] == 1)


def test_deleting_a_recorder_saves_its_backlog_first(app, monkeypatch):
    monkeypatch.setattr(save_queues, "GATHER_S", 0.5)
    for number in range(3):
        app.chat([user(str(number))])

    app.api.delete(app.path)

    assert [each.status for each in Session.objects.all()] == ["idle"] * 3


def test_a_long_batch_keeps_its_lease(app, settings, monkeypatch):
    monkeypatch.setattr(locking, "RENEWAL_S", 0.01)
    settings.REDIS_URL = "redis://127.0.0.1:1"
    row = Recorder.objects.values_list("lease_until", flat=True)

    async def hold():
        async with locking.write_lock(app.id, patience.once):
            first = await locking.in_writer(row.get)
            await asyncio.sleep(0.1)
            return await locking.in_writer(row.get) > first

    assert asyncio.run(hold())
    assert row.get() is None


def restart(product):
    """`capfd` gets the console only of a server that the test itself has started."""
    product.stop()
    product.start()


@only_on_sqlite
def test_a_stop_waits_for_the_backlog_and_says_so(capfd, product, product_api):
    app = Recorded.on(product_api)
    restart(product)
    with closing(sqlite3.connect(product.home / "playground.sqlite3", timeout=10)) as database:
        database.execute("BEGIN IMMEDIATE")
        for number in range(5):
            app.chat([user(str(number))])
        product.process.terminate()
        wait_for(lambda: "before stopping: 5 to go" in capfd.readouterr().err, seconds=10)

    assert product.process.wait(20) == 0
    restart(product)
    assert len(app.sessions(requests=5)) == 5


@only_on_sqlite
def test_a_forced_stop_says_how_much_was_not_saved(capfd, product, product_api):
    restart(product)
    app, server = Recorded.on(product_api), psutil.Process(product.process.pid)
    server.rlimit(psutil.RLIMIT_FSIZE, (2048, 2048))
    for number in range(3):
        app.chat([user(str(number))])
    wait_for(lambda: "can be saved: 3" in app.trouble())

    server.send_signal(signal.SIGINT)
    wait_for(lambda: "3 to go" in capfd.readouterr().err)
    server.send_signal(signal.SIGINT)

    assert product.process.wait(20) == 1
    assert "could not be saved: 3" in capfd.readouterr().err
