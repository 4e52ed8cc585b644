"""Forks with new wording, and with the results that the original had."""

import pytest

from tests.support.api import schema
from tests.support.pictures import encoded, png
from tests.support.replies import chat
from tests.support.reruns import CENTS, DECLINED, ORDER, failed_refund, transcript
from tests.support.runs import said, used, user
from tools_app.loop.setup import ModelSpec
from tools_app.models import ChatModel
from tools_app.reruns.rerun import model_like

A1, B2, FIRST_REQUEST = {"id": "A1"}, {"id": "B2"}, {"seq": 2}


@pytest.fixture
def rerun(api):
    model = api.model()["id"]

    def rerun(session, step, *answers, **fields):
        return session.fork(step, *answers, **{"model": model} | fields)

    return rerun


def new_results(fork):
    return [each for each in fork.read().results if not each["imported"]]


def test_new_wording_is_sent_and_the_earlier_requests_keep_theirs(api, rerun):
    session = api.imported(failed_refund())
    changes = {
        "system": "Be exact.",
        "descriptions": {"get_order": "In cents."},
        "settings": {"max_tokens": 50},
    }

    fork = rerun(session, session.read().last, **changes)

    sent, [first, *_, last] = api.service.last, fork.read().of("request")
    assert (sent["messages"][0]["content"], sent["temperature"], last["setup"]["settings"]["max_tokens"]) == (
        "Be exact.",
        0.7,
        50,
    )
    assert [tool["function"]["description"] for tool in sent["tools"]] == ["In cents.", "Refund an order."]
    assert (first["setup"]["system"], first["setup"]["tools"][0]["description"]) == (
        "Help with orders.",
        "Get.",
    )


@pytest.mark.parametrize(
    ("changes", "status", "told"),
    [
        ({"descriptions": {"nothing": "x"}}, 422, "No tool named nothing"),
        ({"results": "cached"}, 422, "results"),
        ({"system": "a\0b"}, 422, "system"),
        ({"descriptions": {"get_order": "x" * 20_001}}, 413, "descriptions"),
        ({"links": {"get_order": "00000000-0000-0000-0000-000000000000"}}, 404, "not in the library"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused_and_leaves_no_session(api, changes, status, told):
    session = api.imported(failed_refund())

    answer = api.post(f"{session.path}/fork", json={"at": 2} | changes)

    assert (answer.status_code, told in answer.text, api.ok("sessions")["count"]) == (status, True, 1)


@pytest.mark.parametrize("arguments", ['{ "id": "A1" }', '{"limit": 10.0, "id": "A1"}'])
def test_an_equal_call_gets_the_result_as_it_was_written(api, rerun, arguments):
    fork = rerun(
        api.imported(failed_refund()), FIRST_REQUEST, chat(("get_order", arguments), ("refund_order", A1))
    )

    assert fork.sent_results() == [CENTS, DECLINED]
    assert (fork.read().errors, fork.read().of("execution")) == ([None, "tool_error"], [])


@pytest.mark.parametrize("arguments", [B2, {"id": "a1"}, {"id": "A1", "limit": 3}])
def test_any_other_call_is_told_that_it_was_not_recorded(api, rerun, arguments):
    fork = rerun(api.imported(failed_refund()), FIRST_REQUEST, chat(("get_order", arguments)))

    assert (fork.read().errors, fork.read().of("execution")) == (["not_recorded"], [])


def test_a_recorded_write_runs_nothing_and_needs_no_approval_but_a_denial_stands(api):
    session = api.chat(api.tool("pay", effect="write", roles=["agent"]))
    session.decide(session.turn(chat(("pay", {"sum": 1})))["pending"][0])

    again = session.fork(
        FIRST_REQUEST, chat(("pay", {"sum": 1}), ("pay", {"sum": 2})), results="recorded"
    ).read()
    denied = session.fork(
        FIRST_REQUEST, chat(("pay", {"sum": 1})), results="recorded", identity={"role": "guest"}
    )

    assert (again.values[0], again.errors, again.of("execution")) == (
        {"sum": 1, "runs": 1},
        [None, "not_recorded"],
        [],
    )
    assert denied.read().errors == ["denied"]
    assert sorted(entry["decision"] for entry in api.ok("audit")["items"]) == [
        "approved",
        "denied",
        "played back",
        "played back",
    ]
    assert session.fork(FIRST_REQUEST, chat(("pay", {"sum": 1}))).read()["status"] == "waiting"


def test_equal_calls_get_their_results_in_order_from_where_the_fork_starts(api, rerun):
    polls = [step for state in ("queued", "running", "done") for step in used("get_order", A1, state)]
    session = api.imported(transcript(user("Wait for A1."), *polls, said("Done.")))
    poll, requests = chat(("get_order", A1)), session.read().of("request")

    def seen(step, count):
        return [each["content"] for each in new_results(rerun(session, step, *[poll] * count))]

    assert seen(requests[0], 4) == ["queued", "running", "done", "done"]
    assert seen(requests[1], 1) == ["running"]
    assert seen(requests[3], 1) == ["done"]


def test_an_invalid_call_gets_what_the_application_gave_it_and_otherwise_our_refusal(api, rerun):
    session = api.imported(transcript(user("Go."), *used("get_order", {"id": 7}, CENTS), said("Done.")))

    fork = rerun(session, FIRST_REQUEST, chat(("get_order", {"id": 7}), ("get_order", {"id": 8})))

    assert (fork.sent_results()[0], fork.read().errors) == (CENTS, [None, "invalid_arguments"])


def test_a_result_that_the_file_lacks_is_not_played_back(api, rerun):
    session = api.imported(transcript(user("Go."), used("get_order", A1, "")[0]))

    assert rerun(session, FIRST_REQUEST, chat(("get_order", A1))).read().errors == ["not_recorded"]


def test_a_typed_result_is_kept_beside_those_of_the_original_even_when_that_is_deleted(api, rerun):
    session = api.imported(failed_refund())
    fork = rerun(session, FIRST_REQUEST, chat(("get_order", B2)))
    api.delete(session.path)

    typed = fork.fork(
        fork.read().results[0],
        chat(("get_order", B2), ("get_order", A1)),
        edit={"content": "Lost.", "error": None},
    )

    assert typed.sent_results() == ["Lost.", "Lost.", CENTS]


def test_a_linked_tool_runs_only_what_was_not_recorded_and_stays_linked(api, rerun):
    real = api.mock("find", "From the shop.", parameters=ORDER, description="Another text.")
    fork = rerun(api.imported(failed_refund()), FIRST_REQUEST, chat(("get_order", B2)))

    linked = fork.fork(
        fork.read().results[0], chat(("get_order", A1), ("refund_order", B2)), links={"get_order": real["id"]}
    )

    assert (linked.sent_results()[:2], linked.read().errors[2]) == (["From the shop.", CENTS], "not_recorded")
    assert api.service.last["tools"][0]["function"]["description"] == "Get."
    assert (
        linked.fork(linked.read().last, chat(("get_order", {"id": "C3"}))).sent_results()[-1]
        == "From the shop."
    )


def test_python_code_is_linked_only_under_its_own_name(api):
    session, links = api.imported(failed_refund()), {"get_order": api.tool("find")["id"]}

    assert "cannot run as get_order" in api.post(f"{session.path}/fork", json={"at": 2, "links": links}).text


def test_a_recorded_picture_is_sent_again(api, rerun):
    picture = encoded(png())
    shot = {"role": "tool", "tool_call_id": "a", "content": [{"type": "image", "data": picture}]}
    call = {
        "role": "assistant",
        "tool_calls": [{"id": "a", "function": {"name": "get_order", "arguments": '{"id":"A1"}'}}],
    }
    session = api.imported(transcript(user("Show A1."), call, shot, said("Seen.")))
    fork = rerun(session, FIRST_REQUEST)
    api.delete(session.path)

    fork.turn(chat(("get_order", A1)))

    assert picture in api.service.asked[-1].body.decode()
    for content, is_sent in [("Look: [image]", True), ("Nothing to see.", False)]:
        fork.fork(fork.read().results[0], edit={"content": content})
        assert (picture in api.service.asked[-1].body.decode()) == is_sent


def test_a_fault_can_be_injected_into_a_recorded_result(api, rerun):
    fork = rerun(api.imported(failed_refund()), FIRST_REQUEST)
    fork.change(fault="timeout")

    assert fork.turn(chat(("get_order", A1), ("get_order", A1))).errors[-2:] == ["timeout", None]


def test_a_sensitive_value_in_a_result_that_is_yet_to_be_played_stays_masked(api):
    card = "4000123412341234"
    session = api.chat(api.tool("pay", schema("card", card={"type": "string"}), sensitive=["card"]))
    session.turn(chat(("pay", {"card": card})))

    fork = session.fork(FIRST_REQUEST, chat(("pay", {"card": card})), results="recorded")

    assert (card in fork.sent_results()[0], card in fork.export("json")) == (True, False)


@pytest.mark.parametrize(
    ("used_then", "chosen"),
    [
        (("gpt-4o", "openai-chat", "", "gpt-4o"), "Plain"),
        (("gpt-4o", "openai-responses", "", "gpt-4o"), "Responses"),
        (("gpt-4o", "openai-chat", "http://b", "gpt-4o"), "Other server"),
        (("gpt-4o-2024-08-06", "openai-chat", "", "gpt-4o-2024-08-06"), "Plain"),
        (("claude-x-20250514", "anthropic", "", "claude-x-20250514"), "Routed"),
        (("Routed", "openai-chat", "", "gpt-4o"), "Routed"),
        (("gpt-4o-mini", "openai-chat", "", "gpt-4o-mini"), None),
        (("an unnamed model", "openai-chat", "", ""), None),
        (("Someone's script", "scripted", "", "scripted"), None),
    ],
)
def test_the_model_that_matches_a_run_is_found_and_none_is_guessed(used_then, chosen):
    fields = ("name", "api", "base_url", "model")
    configured = [
        ("Demo", "scripted", "", "scripted"),
        ("Plain", "openai-chat", "http://a", "gpt-4o"),
        ("Other server", "openai-chat", "http://b", "gpt-4o"),
        ("Responses", "openai-responses", "http://a", "gpt-4o"),
        ("Routed", "openai-chat", "http://c", "anthropic/claude-x"),
    ]
    models = [ChatModel(**dict(zip(fields, each, strict=True))) for each in configured]

    found = model_like(ModelSpec(**dict(zip(fields, used_then, strict=True))), models)

    assert (found and found.name) == chosen
