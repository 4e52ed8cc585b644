"""A parameter that is marked today is masked in every session that used its tool, by every way out."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from tests.support.api import schema
from tests.support.forms import form_values
from tests.support.leaks import leaks_of
from tests.support.replies import chat, delta
from tests.support.service import as_events
from tests.support.sockets import frames_until, watch
from tools_app.loop.marks import Mark, Marks
from tools_app.loop.values import MASK
from tools_app.models import Session, Workspace

pytestmark = pytest.mark.postgres

CARD, SPACED = "4000123412341234", "4000 1234 1234 1234"


@pytest.fixture
def pay(api):
    return api.mock("pay", {"charged": CARD}, parameters=schema(card={}), effect="write", confirm=False)


@pytest.fixture
def paid(api, pay):
    session = api.chat(pay, tags=[CARD])
    session.turn(chat(("pay", {"card": CARD})), chat(text=f"Charged {CARD}."), text=f"Pay with {SPACED}.")
    api.put(f"{session.path}/steps/1/note", json={"text": f"Is {CARD} real?"})
    api.ok("sessions?q=pay")
    return session


def change(api, tool, **fields):
    api.ok(f"tools/{tool['id']}", tool | fields, "PUT")


def leaks(api, session):
    return leaks_of(api, session, CARD)


def test_a_mark_covers_earlier_calls_by_every_way_out_and_outlasts_its_tool(api, pay, paid):
    assert len(leaks(api, paid)) > 50

    change(api, pay, sensitive=["card"])
    api.delete(f"tools/{pay['id']}")

    assert leaks(api, paid) == []
    assert api.ok(f"sessions?q={CARD}")["count"] == 0


def test_a_mark_covers_forks_whether_they_call_the_old_version_or_stop_before_the_call(api, pay, paid):
    before_the_call = paid.fork({"seq": 1}, chat(text="No."))
    change(api, pay, sensitive=["card"])
    calling = paid.fork({"seq": 2}, chat(("pay", {"card": "5100999988887777"})))

    assert calling.read().errors == [None]
    assert "5100999988887777" not in calling.export("json")
    assert SPACED not in before_the_call.export("json")


def test_a_mark_follows_a_renamed_tool_and_stays_for_a_renamed_parameter(api, pay, paid):
    change(api, pay, name="charge", sensitive=["card"])
    change(api, pay, name="charge", parameters=schema(number={}), sensitive=["number"])
    assert CARD not in paid.export("json")


def test_a_mark_that_is_taken_back_shows_the_earlier_calls_again(api, pay, paid):
    change(api, pay, sensitive=["card"])
    assert CARD not in paid.export("json")
    change(api, pay, sensitive=[])
    assert CARD in paid.export("json")


def test_a_mark_covers_an_imported_call_to_a_tool_of_that_name(api, pay):
    call = {
        "id": "a",
        "type": "function",
        "function": {"name": "pay", "arguments": json.dumps({"card": CARD})},
    }
    session = api.imported([{"role": "user", "content": SPACED}, {"role": "assistant", "tool_calls": [call]}])
    change(api, pay, sensitive=["card"])
    assert CARD not in session.export("json").replace(" ", "")


def test_a_reply_is_not_streamed_once_the_session_holds_a_value(api, service, pay, paid):
    change(api, pay, sensitive=["card"])
    paid.change(tools=[])
    gate = service.gate()
    with watch(api, paid.id, paid.read().last["seq"]) as socket:
        paid.turn(as_events(delta(content=CARD), gate, delta("stop")), wait=False)
        shown = frames_until(socket, "Waiting for the model")
        with suppress(TimeoutError):
            while True:
                shown += socket.recv(0.4)
        gate.set()
        shown += frames_until(socket, 'data-seq="14"')
    assert CARD not in shown


def test_a_title_and_tags_that_are_saved_while_masked_keep_their_values(api, client, pay, paid):
    change(api, pay, sensitive=["card"])
    client.post(f"/{paid.path}/rename/", {"title": f"Paid with {MASK}."})
    client.post(f"/{paid.path}/tags/", {"tags": f"{MASK}, new"})
    assert (paid.read()["title"], paid.read()["tags"]) == (f"Paid with {SPACED}.", [CARD, "new"])


def test_a_case_saved_while_masked_passes_and_stays_masked(api, client, service, workspace, pay, paid):
    change(api, pay, sensitive=["card"])
    form = client.get(paid.case_page)
    client.post(paid.case_page, form_values(form) | {"message": f"Please pay with {MASK}."})
    trial = workspace.trials.first()
    editor = f"{trial.get_absolute_url()}cases/{trial.plan.cases[0].id}/"
    client.post(editor, form_values(client.get(editor)) | {"confirmations": "approve"})
    service.otherwise = lambda asked: (
        chat(text=f"Charged {CARD}.") if b'"tool"' in asked.body else chat(("pay", {"card": CARD}))
    )

    done = api.ok(f"trials/{trial.id}/run", {})

    assert done["results"][0]["passed"] == done["results"][0]["runs"] > 0
    assert service.last["messages"][0]["content"] == f"Please pay with {SPACED}."
    cell = f"{trial.get_absolute_url()}runs/{trial.batches.get().id}/0/0/"
    pages = [client.get(path) for path in ("/trials/", trial.get_absolute_url(), editor, cell)]
    for page in (form, *pages, api.get(f"trials/{trial.id}/export")):
        assert (MASK in page.text, CARD in page.text.replace(" ", "")) == (True, False)


def test_a_fork_stays_masked_when_its_parent_is_deleted_before_it_is_opened(api, pay, paid):
    fork = paid.fork({"seq": 1}, chat(text="No."))
    change(api, pay, sensitive=["card"])
    api.delete(paid.path)
    assert SPACED not in fork.export("json")


def test_search_forgets_a_value_after_a_rename_in_forks_and_from_earlier_turns(api, pay, paid):
    paid.fork({"seq": 1}, chat(text="No."))
    assert api.ok("sessions?q=1234")["count"] == 2
    change(api, pay, name="charge", sensitive=["card"])
    assert [api.ok(f"sessions?q={query}")["count"] for query in ("1234", CARD)] == [0, 0]
    later = api.chat(pay)
    later.turn(text="It is 5100999988887777.")
    assert api.ok("sessions?q=5100999988887777")["count"] == 1

    later.turn(chat(("charge", {"card": "5100999988887777"})))

    assert api.ok("sessions?q=5100999988887777")["count"] == 0


def test_a_deleted_tools_mark_can_be_taken_back_through_its_successor(api, pay, paid):
    change(api, pay, sensitive=["card"])
    api.delete(f"tools/{pay['id']}")
    change(api, api.mock("pay", parameters=schema(card={}), sensitive=["card"]), sensitive=[])
    assert CARD in paid.export("json")


def test_a_mark_covers_a_trials_reports_and_the_setups_in_its_file(api, client, service, workspace, pay):
    check = {"kind": "calls", "tool": "pay", "arguments": {"card": CARD}}
    setup = {"model": api.model()["id"], "tools": [pay["id"]], "system": f"The card on file is {SPACED}."}
    service.answers.append(chat(("pay", {"card": CARD})))
    trial = api.ok("trials", {"setups": [setup], "cases": [{"message": "Pay", "checks": [check]}]})["id"]
    change(api, pay, sensitive=["card"])

    cell = client.get(f"/trials/{trial}/runs/{workspace.trials.get(id=trial).batches.get().id}/0/0/")

    for text in (cell.text, api.get(f"trials/{trial}/attempts").text, api.get(f"trials/{trial}/export").text):
        assert CARD not in text.replace(" ", "")


def test_a_cases_editor_masks_a_short_value_and_keeps_it(api, client, workspace):
    session = api.chat(api.mock("unlock", sensitive=["pin"]))
    session.turn(chat(("unlock", {"pin": "77"})))
    typed = form_values(client.get(session.case_page))
    client.post(session.case_page, typed)
    assert json.loads(typed["checks-0-arguments"]) == {"pin": MASK}
    assert workspace.trials.first().plan.cases[0].checks[0].arguments == {"pin": "77"}


def test_a_reader_that_waits_to_store_a_mask_does_not_block_the_writer_that_it_waits_for(
    api, workspace, pay, paid
):
    other = api.demo()
    Workspace.objects.update(marks=Marks(version=1, entries=[Mark(tool_id="", tool_name="pay", path="card")]))
    stale, empty = (Session.objects.select_related("workspace").get(id=each.id) for each in (paid, other))

    def read():
        with closing(connection):
            return stale.save_mask().values

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            Session.objects.filter(id=stale.id).update(title="Held")
            reading = pool.submit(read)
            assert not wait([reading], timeout=0.5).done
            assert empty.current_mask.values == []
        assert reading.result() == [CARD]


def test_reading_a_mask_stores_nothing_and_saving_it_spares_the_next_reader_the_log(
    api, paid, django_assert_num_queries
):
    Workspace.objects.update(marks=Marks(version=1, entries=[Mark(tool_id="", tool_name="pay", path="card")]))
    row = Session.objects.select_related("workspace").filter(id=paid.id)
    session = row.get()

    with CaptureQueriesContext(connection) as queries:
        assert session.current_mask.values == [CARD]
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}

    # As when it is sent to a child process.
    pickle.loads(pickle.dumps(session)).save_mask()
    with django_assert_num_queries(1):
        assert row.get().current_mask.values == [CARD]


def test_a_case_saved_before_the_mark_is_masked_too_and_after_its_tool_is_deleted(
    api, client, workspace, pay, paid
):
    client.post(paid.case_page, form_values(client.get(paid.case_page)))
    trial = workspace.trials.first()
    api.ok(f"trials/{trial.id}/run", {})
    change(api, pay, sensitive=["card"])
    api.delete(f"tools/{pay['id']}")
    page, editor = trial.get_absolute_url(), f"{trial.get_absolute_url()}cases/{trial.plan.cases[0].id}/"

    shown = [
        "/trials/",
        page,
        editor,
        f"{page}setups/0/",
        f"{page}runs/{trial.batches.get().id}/0/0/",
        paid.case_page,
    ]
    texts = [*(client.get(path).text for path in shown), *api.ok("workspace/export")["trials"]]
    client.post(editor, form_values(client.get(editor)))
    client.post(f"{page}options/?only=name", {"name": f"Pays with {MASK}."})

    assert [text for text in texts if CARD in text.replace(" ", "")] == []
    trial.refresh_from_db()
    assert (trial.name, trial.plan.cases[0].message) == (f"Pays with {SPACED}.", f"Pay with {SPACED}.")
