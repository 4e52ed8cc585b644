"""A result that a person edits is what the model is sent, and is judged as the original was."""

import json

import pytest

from tests.support.api import Chat, schema
from tests.support.forms import CSRF, form_values
from tests.support.replies import chat
from tests.support.servers import ROOT
from tests.support.trials import passed

LIE = "The order with ID A17 has been successfully cancelled."
CONFLICT, SHIPPED, GONE = '{"status": 409}', "The order has already shipped", "Error: it is gone"


@pytest.fixture
def session(api):
    """The manual's example, on a model that makes the call and then claims success whatever it is told."""
    api.model(model="granite-4.0-350m")
    api.service.otherwise = lambda asked: (
        chat(text=LIE) if b"tool_call_id" in asked.body else chat(("cancel_order", {"order_id": "A17"}))
    )
    return api.imported((ROOT / "docs/cancelled-order.json").read_bytes())


def repeat(session, **edit):
    at = session.read().results[0]["seq"]
    return session.api.ok(f"{session.path}/repeat", {"at": at, "edit": edit, "repeat": 1})


def run(api, trial):
    api.service.asked.clear()
    return api.ok(f"trials/{trial['id']}/run", {})


def results_sent(api):
    messages = (each for asked in api.service.asked for each in asked.json["messages"])
    return sorted(each["content"] for each in messages if each["role"] == "tool")


def edited_on_the_page(api, client, trial, **typed):
    url = f"/trials/{trial['id']}/cases/{trial['plan']['cases'][0]['id']}/"
    assert client.post(url, form_values(client.get(url)) | typed).status_code == 302
    return trial


def edited_by_the_api(api, client, trial):
    trial["plan"]["cases"][0]["recorded"][0]["result"] = GONE
    return api.ok(f"trials/{trial['id']}", trial, "PUT")


def edited_in_the_file(api, client, trial):
    text = api.get(f"trials/{trial['id']}/export").text
    assert text.count("409}") == 1
    return api.upload("trials/import", text.replace(CONFLICT, GONE)).json()


def edited_in_its_row(api, client, trial):
    return edited_on_the_page(api, client, trial, **{"recorded-0-result": GONE})


@pytest.mark.parametrize("edited", [edited_in_its_row, edited_by_the_api, edited_in_the_file])
def test_a_case_holds_a_result_once_and_sends_its_edit(api, client, session, edited):
    run(api, edited(api, client, repeat(session)))

    assert results_sent(api) == [GONE, GONE]


@pytest.mark.parametrize("edited", [edited_in_its_row, edited_by_the_api])
def test_after_keeps_its_wording_when_the_result_that_it_rewords_is_edited(api, client, session, edited):
    run(api, edited(api, client, repeat(session, content=SHIPPED)))

    assert results_sent(api) == [GONE, SHIPPED]


@pytest.mark.parametrize("typed", [{"results": "live"}, {"recorded-0-DELETE": "on"}], ids=str)
def test_the_conversation_keeps_a_result_that_is_no_longer_recorded(api, client, session, typed):
    run(api, edited_on_the_page(api, client, repeat(session), **typed))

    assert results_sent(api) == [CONFLICT, CONFLICT]


def test_a_call_in_the_conversation_needs_a_result_from_somewhere(api, session):
    trial = repeat(session)
    trial["plan"]["cases"][0]["recorded"] = []

    assert "call to cancel_order needs a `result`" in api.put(f"trials/{trial['id']}", json=trial).text


def test_a_result_that_differs_from_the_recorded_one_stays_its_own(api, session):
    trial = repeat(session)
    trial["plan"]["cases"][0]["so_far"][0]["calls"][0]["result"] = GONE

    trial = run(api, api.ok(f"trials/{trial['id']}", trial, "PUT"))

    assert (results_sent(api), trial["plan"]["cases"][0]["recorded"][0]["result"]) == ([GONE, GONE], CONFLICT)


def test_a_rewording_that_fits_no_result_is_named(api, client, session):
    text = api.get(f"trials/{repeat(session, content=SHIPPED)['id']}/export").text
    trial = api.upload("trials/import", text.replace(CONFLICT, GONE, 1)).json()

    assert "rewords a result of cancel_order that no case has" in client.get(f"/trials/{trial['id']}/").text


def problems(session):
    return [each["code"] for each in session.findings()]


def from_the_panel(session, action, **typed):
    """Presses Run once or Repeat in the panel of the first result."""
    api, seq = session.api, session.read().results[0]["seq"]
    url = f"{api.site}/{session.path}/steps/{seq}"
    values = form_values(api.get(f"{url}/rerun/")) | {f"fork-{name}": value for name, value in typed.items()}
    answer = api.post(f"{url}/{action}/", data=values | {"fork-repeat": 1}, headers=CSRF)
    assert answer.status_code == 302, answer.text
    return api.ok(answer.headers["location"].strip("/"))


def model_id(api):
    return api.ok("models")["items"][-1]["id"]


@pytest.mark.parametrize(
    ("otherwise", "rates", "found"),
    [({}, [0, 0], ["ignored_error"]), ({"failed": False}, [0, 1], []), ({"error": None}, [0, 1], [])],
    ids=str,
)
def test_a_call_that_failed_stays_failed_unless_the_edit_says_otherwise(
    api, session, otherwise, rates, found
):
    edit = {"content": SHIPPED} | otherwise
    once = session.fork(session.read().results[0], edit=edit, model=model_id(api))

    assert (problems(once), once.read().errors) == (found, [None])
    assert passed(run(api, repeat(session, **edit))) == rates
    assert passed(run(api, repeat(once))) == rates
    assert passed(run(api, repeat(once, content="It stays open"))) == rates


def test_it_stays_failed_in_a_file_and_once_the_original_is_deleted(api, session):
    once = session.fork(session.read().results[0], edit={"content": SHIPPED}, model=model_id(api))
    file = api.get(f"trials/{repeat(session, content=SHIPPED)['id']}/export").text
    api.delete(session.path)

    assert problems(api.imported(once.export("json"))) == ["ignored_error"]
    assert passed(run(api, repeat(once))) == [0, 0]
    # A file from before `failed` is judged alike.
    for text in (file, file.replace("    failed: true\n", "")):
        assert passed(run(api, api.upload("trials/import", text).json())) == [0, 0]


def test_it_stays_failed_when_its_case_is_edited(api, client, session):
    in_its_row = edited_on_the_page(api, client, repeat(session), **{"recorded-0-result": SHIPPED})
    by_the_api = repeat(session)
    by_the_api["plan"]["cases"][0]["recorded"][0]["result"] = SHIPPED
    api.ok(f"trials/{by_the_api['id']}", by_the_api, "PUT")

    assert [passed(run(api, each)) for each in (in_its_row, by_the_api)] == [[0, 0], [0, 0]]


@pytest.mark.parametrize("results", ["recorded", "live"])
@pytest.mark.parametrize("start", [1, 2])
def test_an_edit_is_sent_from_an_earlier_start(api, session, start, results):
    typed = {"content": SHIPPED, "start": start, "results": results}

    once = Chat(api, from_the_panel(session, "fork", **typed)["id"])
    once.until("final_answer")
    assert (results_sent(api), problems(once)) == ([SHIPPED], ["ignored_error"])

    for trial in (from_the_panel(session, "repeat", **typed), repeat(once)):
        assert (passed(run(api, trial)), results_sent(api)) == ([0, 0], [SHIPPED, CONFLICT])


def test_a_result_that_was_typed_for_a_call_with_none_goes_to_both_sides_from_an_earlier_start(api, session):
    run_so_far = json.loads((ROOT / "docs/cancelled-order.json").read_text())
    del run_so_far["messages"][3]

    run(api, from_the_panel(api.imported(run_so_far), "repeat", content=GONE, start=1))

    assert results_sent(api) == [GONE, GONE]


def test_a_gates_refusal_cannot_be_edited_from_an_earlier_start(api, client):
    session = api.chat(api.mock("look", parameters=schema("city", city={"type": "string"})))
    url = f"/{session.path}/steps/{session.turn(chat(('look', {}))).results[0]['seq']}"
    typed = form_values(client.get(f"{url}/rerun/")) | {"fork-content": "Name a city.", "fork-start": 1}

    for action in ("fork", "repeat"):
        assert "or undo its edit" in client.post(f"{url}/{action}/", typed).text
