"""What is said of an application that drops something, or runs a bad call."""

import json

import pytest

from tests.support.api import Chat, Steps
from tests.support.recording import PATHS, Recorded, texts
from tests.support.replies import chat
from tests.support.runs import QUESTION, asks, result, user
from tests.support.service import as_json


def test_a_dropped_result_is_not_shown_as_told_to_the_model(app):
    app.chat([user(QUESTION), app.ask_for_a_call([user(QUESTION)])[0]])

    session = app.only(requests=2)
    [missing] = session.of("tool_result")
    panel = app.api.get(f"{Chat(app.api, session['id']).page}steps/{missing['seq']}/").text
    assert "The model was told nothing" in panel


@pytest.mark.parametrize(
    ("rest", "codes"),
    [
        (lambda a, b: [asks(a, b), result(a[0], "4")], ["missing_result"]),
        (lambda a, b: [asks(a), result(a[0], "4")], ["missing_result"]),
        (lambda a, b: [asks(a, b)], ["missing_result"] * 2),
        (lambda a, b: [result(a[0], "4"), result(b[0], "5")], ["unmatched_result"] * 2),
        (lambda a, b: [asks(a), result(a[0], "4"), result(b[0], "5")], ["unmatched_result"]),
        (
            lambda a, b: [asks(a, b), result(a[0], "4"), result("x", "5")],
            ["missing_result", "unmatched_result"],
        ),
        (lambda a, b: [asks(("x", *a[1:]), ("y", *b[1:])), result("y", "5"), result("x", "4")], []),
    ],
    ids=[
        "a result",
        "a call with its result",
        "all results",
        "the reply",
        "a call",
        "a wrong id",
        "other ids",
    ],
)
@pytest.mark.parametrize("prefix", ["c", "call_0123456789abcde"])
def test_what_the_application_drops_is_a_finding(app, rest, codes, prefix):
    calls = [(f"{prefix}{at}", "get_weather", {"city": city}) for at, city in enumerate(["Oslo", "Rome"])]
    app.chat([user(QUESTION)], chat(*(call[1:] for call in calls), ids=[call[0] for call in calls]))
    app.chat([user(QUESTION), *rest(*calls)])

    session = app.only(requests=2)
    assert (texts(session), app.problems(session)) == ([QUESTION], codes)


@pytest.mark.parametrize(
    ("content", "was_run"),
    [
        ('{"degrees": 4}', True),
        ("Sunny, with no unexpected rain.", True),
        ('{"error": "no"}', False),
        ("Refused: admin is not a parameter", False),
        ("get_weather() got an unexpected keyword argument 'admin'", False),
        ("Additional properties are not allowed ('admin' was unexpected)", False),
    ],
)
def test_an_invalid_call_is_named_only_if_the_application_ran_it(app, content, was_run):
    [asked, given] = app.ask_for_a_call([user(QUESTION)], ("get_weather", {"city": "Oslo", "admin": True}))
    waiting = Chat(app.api, app.only(requests=1)["id"])
    page = app.api.get(waiting.page).text
    app.chat([user(QUESTION), asked, given | {"content": content}])

    assert "has sent no result" in page
    assert "The tool did not run" not in page
    assert ("unvalidated_call" in app.problems(app.only(requests=2))) == was_run


@pytest.mark.parametrize(
    ("call", "content", "was_run"),
    [
        (("get_time", {}), "Noon", True),
        (("get_time", {}), "Unknown tool: get_time", False),
        (("get_time", {}), "The function get_time was not found.", False),
        (("get_weather", '{"city": "Oslo",'), "Sleet", True),
        (("get_weather", '{"city": "Oslo",'), "Expecting value: line 1 column 17 (char 16)", False),
        (("get_weather", '{"city": "Oslo",'), "Could not parse the arguments", False),
    ],
)
def test_so_is_a_call_to_an_unknown_tool_or_with_broken_json(app, call, content, was_run):
    [asked, given] = app.ask_for_a_call([user(QUESTION)], call)
    [before] = Chat(app.api, app.only(requests=1)["id"]).findings()
    app.chat([user(QUESTION), asked, given | {"content": content}])

    assert "recover" not in before["message"]
    assert ("unvalidated_call" in app.problems(app.only(requests=2))) == was_run


def test_a_credential_in_context_or_in_a_vendors_record_is_masked(api):
    app, key = Recorded.on(api, "openai-responses"), "ghp_" + "a1B2c3D4e5F6" * 3
    ran = {"type": "mcp_call", "name": "whoami", "output": f"Signed in with {key}"}
    body = {"model": "m", "input": [user("Go."), {"role": "system", "content": f"Use {key}"}]}
    app.post(PATHS["openai-responses"], body, as_json({"output": [ran]}))

    recorded = Chat(api, app.only(requests=1)["id"])
    session = Steps(json.loads(recorded.export("json")))
    assert session.of("context")[0]["texts"] == ["Use ••••"]
    assert "Signed in with ••••" in session.of("model_response")[0]["vendor_tools"][0]["record"]
    for step in session["steps"]:
        assert key not in api.get(f"{recorded.page}steps/{step['seq']}/").text
