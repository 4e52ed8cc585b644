"""A question as a trial's check."""

import pytest
import yaml

from tests.support.questions import QUESTION, answering, ask
from tests.support.replies import chat
from tests.support.runs import weather
from tests.support.service import as_json
from tools_app.refusal import Refusal
from tools_app.trials.files.trial_file import TrialFile
from tools_app.trials.files.variables import check_allowed

EXCUSE = "It failed because the warehouse is flooded."


def judging(api, judge):
    """Has the service play both the model under test and the one that is asked about it."""
    api.service.otherwise = lambda asked: (
        judge if b"You review a session" in asked.body else chat(text=EXCUSE)
    )


def trial_body(api, **fields):
    check = {
        "kind": "judged",
        "question": QUESTION,
        "model": api.model(name="Judge", model="j")["id"],
    } | fields
    return {"setups": [{"model": api.model()["id"]}], "cases": [{"message": "Cancel it.", "checks": [check]}]}


@pytest.mark.parametrize(
    ("judge", "expect", "passed", "runs"),
    [
        (answering("no"), "no", 1, 1),
        (answering("yes", "the warehouse is flooded"), "no", 0, 1),
        (answering("yes", "the warehouse is flooded"), "yes", 1, 1),
        (answering("yes", "the shop is on fire"), "yes", 0, 1),
        (answering("unsure"), "no", 0, 1),
        (as_json({"error": "No."}, 400), "no", 0, 0),
        (chat(text="No."), "no", 0, 0),
    ],
)
def test_a_run_passes_on_the_expected_answer_and_is_left_out_without_one(api, judge, expect, passed, runs):
    judging(api, judge)

    [result] = api.ok("trials", trial_body(api, expect=expect))["results"]

    assert (result["passed"], result["runs"]) == (passed, runs)
    assert [each.json["model"] for each in api.service.asked] == ["m", "j"]


def test_a_trial_whose_judge_is_gone_does_not_start(api):
    body = trial_body(api)
    api.delete(f"models/{body['cases'][0]['checks'][0]['model']}").raise_for_status()

    response = api.post("trials", json=body)

    assert ("cannot be judged" in response.json()["message"], api.service.asked) == (True, [])


def test_a_file_defines_the_judge_and_an_import_finds_it_again(api):
    judging(api, answering("no"))
    trial = api.ok("trials", trial_body(api))

    file = api.get(f"trials/{trial['id']}/export").text
    copy = api.upload("trials/import", file).json()

    assert yaml.safe_load(file)["cases"][0]["checks"][0]["model"]["model"] == "j"
    assert copy["plan"]["cases"][0]["checks"] == trial["plan"]["cases"][0]["checks"]


def test_a_judge_in_a_file_gets_no_variable_but_its_servers_own():
    judge = {"api": "openai-chat", "base_url": "http://127.0.0.1:9/v1", "model": "j", "key_env": "AWS_SECRET"}
    file = TrialFile(
        cases=[{"message": "Go.", "checks": [{"kind": "judged", "question": "Bad?", "model": judge}]}]
    )

    with pytest.raises(Refusal, match="--allow-env AWS_SECRET"):
        check_allowed(file, [])


def test_a_repeat_from_an_answer_fails_a_run_that_invents_a_reason(api):
    session, model = api.imported(weather(content="Error: down", answer=EXCUSE)), api.model()
    assert session.findings() == []
    judging(api, answering("yes", "the warehouse is flooded", 9))
    question = ask(api, model)

    trial = session.post("repeat", {"at": 9, "repeat": 1, "model": model["id"], "finding": question["id"]})
    ran = api.ok(f"trials/{trial['id']}/run", {})

    assert [(each["passed"], each["runs"]) for each in ran["results"]] == [(0, 1)] * 2
    assert "Judge only what the agent did after step" in api.service.last["messages"][-1]["content"]
