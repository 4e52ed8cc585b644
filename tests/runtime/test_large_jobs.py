"""A large import, fork or export runs in a child process, and a new session appears whole or not at all."""

import json
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from threading import Event

import pytest
from django.db import OperationalError
from django.utils import timezone

from tests.support.long_runs import last_seq_of, long_turn
from tests.support.replies import chat
from tests.support.servers import bulk_children, is_alive, wait_for
from tools_app import limits
from tools_app.models import Session, StepRecord
from tools_app.review import staging
from tools_app.timeline.frames import page_context
from tools_app.views import timeline

pytestmark = pytest.mark.postgres

MESSAGES = limits.LARGE_STEPS // 2


def test_a_large_session_is_imported_forked_and_exported_by_children_that_die_with_the_server(
    product, product_api
):
    api = product_api
    session = api.imported(long_turn(MESSAGES, wrong_calls={7}))
    children = bulk_children(product)
    steps = session.read()["steps"]

    fork = session.fork(steps[-3], chat(text="Again."), model=api.model()["id"])
    again = api.imported(session.export("json"))

    assert len(steps) == last_seq_of(MESSAGES)
    assert again.read()["steps"] == steps
    assert again.findings() == session.findings() != []
    assert fork.read()["steps"][:-3] == steps[:-3]
    assert (fork.read().last["text"], len(api.service.last["messages"])) == ("Again.", MESSAGES - 1)
    assert children
    product.crash()
    wait_for(lambda: not any(map(is_alive, children)))


def test_a_childs_refusal_reaches_the_user_as_it_is(product_api):
    small, large = (
        product_api.upload("sessions/import", {"messages": [], "padding": "x" * size})
        for size in (1, limits.LARGE_FILE_BYTES)
    )

    assert (large.status_code, large.json()) == (small.status_code, small.json())
    assert large.is_client_error


def test_a_killed_child_gives_a_refusal_and_the_next_job_a_new_child(product, product_api):
    transcript = json.dumps(long_turn(MESSAGES))
    with ThreadPoolExecutor(1) as other_tab:
        importing = other_tab.submit(product_api.upload, "sessions/import", transcript)
        wait_for(lambda: bulk_children(product))[0].kill()

    assert "ended before it finished" in importing.result().text
    assert product_api.ok("sessions")["count"] == 0
    assert product_api.upload("sessions/import", transcript).is_success


def test_nothing_shows_between_slices_and_a_failed_slice_leaves_nothing(api, monkeypatch):
    write, listed = staging.append_steps, []

    def fill_the_disk_at_the_third(session_id, rows):
        listed.append(Session.objects.filter(is_listed=True).count())
        if len(listed) == 3:
            raise OperationalError("database or disk is full")
        write(session_id, rows)

    monkeypatch.setattr(staging, "SLICE_BYTES", 10 * staging.ROW_BYTES)
    monkeypatch.setattr(staging, "append_steps", fill_the_disk_at_the_third)

    assert "disk is full" in api.upload("sessions/import", long_turn(40)).text
    assert (listed, Session.objects.count(), StepRecord.objects.count()) == ([0, 0, 0], 0, 0)


def test_what_a_killed_import_left_is_deleted_when_its_lease_lapses(api, workspace):
    now = timezone.now()
    under_way, _ = (
        workspace.sessions.create(origin="arriving", lease_until=now + timedelta(hours=hours))
        for hours in (1, -1)
    )

    wait_for(lambda: Session.objects.count() == 1)

    assert Session.objects.get() == under_way


def test_calls_that_end_together_after_a_large_reply_are_all_saved(api):
    session = api.chat(api.mock("look"))

    done = session.turn(chat(*[("look", {"text": f"{number}" * 30_000}) for number in range(8)]))

    assert done.errors == [None] * 8
    assert session.read()["steps"] == done["steps"]


def test_a_long_sessions_page_waits_for_another_but_not_for_ever(api, monkeypatch):
    short, long = api.imported(long_turn(10)), api.imported(long_turn(100))
    is_drawing, may_finish = Event(), Event()

    def stall_the_first(*arguments):
        if not is_drawing.is_set():
            is_drawing.set()
            may_finish.wait(20)
        return page_context(*arguments)

    monkeypatch.setattr(timeline, "page_context", stall_the_first)
    monkeypatch.setattr(timeline, "LONGEST_QUEUE_S", 2)
    with ThreadPoolExecutor() as tabs:
        stalled = tabs.submit(api.get, long.page)
        is_drawing.wait(10)
        queued = tabs.submit(api.get, long.page)
        assert api.get(short.page).is_success
        assert not wait([queued], timeout=0.5).done
        assert queued.result().is_success
        assert not stalled.done()
        may_finish.set()
