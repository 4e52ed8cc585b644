from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import schema
from tests.support.replies import chat

pytestmark = pytest.mark.postgres

TOLD = "The user edited the arguments before approving, so that {}."


@pytest.fixture
def refund(api):
    rules = [{"field": "cents", "op": "<=", "value": 5000}]
    return api.tool("refund", schema("cents", cents={"type": "integer"}), effect="write", rules=rules)


def test_a_write_runs_once_however_many_approve_it_at_once(api, refund):
    session = api.chat(refund)
    waiting = session.turn(chat(("refund", {"cents": 5})))
    assert (waiting["status"], waiting.of("execution")) == ("waiting", [])
    url = f"{session.path}/calls/{waiting['pending'][0]}/decision"

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda _: api.post(url, json={"approve": True}).status_code, range(8)))

    assert sorted(statuses) == [200] + [409] * 7
    assert session.read().values == [{"cents": 5, "runs": 1}]


def test_a_declined_call_does_not_run_and_the_turn_goes_on(api, refund):
    session = api.chat(refund)

    done = session.decide(session.turn(chat(("refund", {"cents": 5})))["pending"][0], approve=False)

    assert done.kinds == ["confirmation", "tool_result", "request", "model_response", "final_answer"]
    assert done.errors == ["declined"]


@pytest.mark.parametrize(
    ("edit", "error"),
    [
        ({"cents": 7}, None),
        ({"cents": 9000}, "denied"),
        ({"cents": "7"}, "invalid_arguments"),
        ({}, "invalid_arguments"),
    ],
)
def test_edited_arguments_pass_the_gates_again(api, refund, edit, error):
    session = api.chat(refund)

    done = session.decide(session.turn(chat(("refund", {"cents": 5})))["pending"][0], arguments=edit)

    assert done.errors == [error]
    assert bool(done.of("execution")) == (error is None)
    assert error or done.values == [{"user_edit": TOLD.format("cents is 7"), "cents": 7, "runs": 1}]


@pytest.mark.parametrize(
    ("body", "edit", "sent"),
    [
        ("return 'Paid.'", {"cents": 7, "note": "a"}, TOLD.format("cents is 7") + "\n\nPaid."),
        ("return [1]", {"cents": 5}, '{"user_edit":"' + TOLD.format("note is left out") + '","result":[1]}'),
        (
            "raise ValueError('shut')",
            {"cents": 5, "note": "b"},
            TOLD.format('note is \\"b\\"') + " ValueError",
        ),
    ],
)
def test_the_model_learns_of_an_edit_whatever_comes_of_it(api, body, edit, sent):
    session = api.chat(api.tool("pay", source=f"def pay(**_):\n    {body}", effect="write"))

    session.decide(session.turn(chat(("pay", {"cents": 5, "note": "a"})))["pending"][0], arguments=edit)

    assert sent in session.sent_results()[0]


def test_a_rerun_gives_an_edited_calls_result_to_the_call_that_the_model_made(api, refund):
    session, call = api.chat(refund), chat(("refund", {"cents": 5}))
    waiting = session.turn(call)
    done = session.decide(waiting["pending"][0], arguments={"cents": 7})

    assert session.fork(waiting["steps"][0], call, results="recorded").read().values == done.values


def test_a_free_call_beside_a_write_runs_once_and_both_results_are_sent(api, refund):
    session = api.chat(refund, api.tool("look"))
    waiting = session.turn(chat(("refund", {"cents": 5}), ("look", {})))
    assert waiting.values == [{"runs": 1}]

    session.decide(waiting["pending"][0])

    assert session.sent_results() == ['{"cents":5,"runs":2}', '{"runs":1}']


def test_writes_run_in_call_order_whichever_is_approved_first(api, refund):
    session = api.chat(refund)
    first, second = session.turn(chat(("refund", {"cents": 1}), ("refund", {"cents": 2})))["pending"]

    held = session.decide(second)
    assert (held["status"], held["pending"], held.of("execution")) == ("waiting", [first], [])
    session.decide(first)

    assert session.read().values == [{"cents": 1, "runs": 1}, {"cents": 2, "runs": 2}]


def test_a_decision_made_while_a_read_is_running_is_kept(api, refund):
    session = api.chat(refund, api.mock("slow", 1, delay_ms=400))
    session.turn(chat(("slow", {}), ("refund", {"cents": 1})), wait=False)
    session.until("execution")

    session.decide(session.read()["pending"][0])

    assert session.read().values == [1, {"cents": 1, "runs": 1}]


def test_no_message_is_taken_while_a_call_waits_and_stop_releases_it(api, refund):
    session = api.chat(refund)
    call = session.turn(chat(("refund", {"cents": 5})))["pending"][0]
    assert api.post(f"{session.path}/messages", json={"text": "Well?"}).status_code == 409

    stopped = session.post("stop")

    assert (stopped["status"], stopped.errors) == ("idle", ["cancelled"])
    assert api.post(f"{session.path}/calls/{call}/decision", json={"approve": True}).status_code == 409
    assert api.post(f"{session.path}/calls/nothing/decision", json={"approve": True}).status_code == 404
