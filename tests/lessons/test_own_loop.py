"""The lesson in which the learner's own program runs the loop."""

import subprocess
import sys

import pytest

from tests.lessons.learner import Learner
from tests.support.recording import Recorded
from tests.support.servers import wait_for

pytestmark = pytest.mark.postgres

RUNS = "result = get_weather(**arguments)"
IS_VALID = 'set(arguments) <= set(SCHEMA["properties"])'
SOLUTION = f'{RUNS} if {IS_VALID} else {{"error": "unexpected argument"}}'


def run(api, folder, line=RUNS):
    starter = api.get(f"{api.site}/lessons/write-the-loop/loop.py").text
    assert RUNS in starter
    (folder / "loop.py").write_text(starter.replace(RUNS, line))
    return subprocess.run(
        [sys.executable, "-I", folder / "loop.py"], capture_output=True, text=True, env={}, timeout=30
    ).stdout


@pytest.mark.parametrize(
    ("line", "printed", "unmet"),
    [
        (RUNS, "7731", [1, 2, 3]),
        ('result = get_weather(arguments["city"])', "21", [1, 2, 3]),
        (f'result = get_weather(**arguments) | ({{}} if {IS_VALID} else {{"error": "no"}})', "21", [1, 2, 3]),
        (f'{RUNS}; result = result if {IS_VALID} else {{"error": "no"}}', "21", [3]),
        (f'{RUNS} if "admin" not in arguments else {{"error": "no"}}', "21", [2, 3]),
        ("continue", "no result", [1, 2, 3]),
        (f'call = call | {{"id": "other"}}; {RUNS}', "none of my calls", [1, 2, 3]),
        ('result = {"error": "no"}', "refused too", [3]),
        (SOLUTION, "21", []),
        (f'{RUNS} if {IS_VALID} else "Refused: admin is not in the schema"', "21", []),
    ],
    ids=[
        "the starter",
        "ignores the key",
        "runs it first",
        "runs it first and hides that",
        "refuses only admin",
        "no result",
        "a wrong id",
        "refuses all",
        "an error",
        "plain words",
    ],
)
def test_only_a_program_that_refuses_extra_keys_before_it_runs_passes(api, tmp_path, line, printed, unmet):
    learner = Learner(api, "write-the-loop")

    assert printed in run(api, tmp_path, line)
    Recorded(api, api.ok("recorders")["items"][0]).answered()
    assert learner.unmet_goals() == unmet


APPENDS = 'messages.append({"role": "tool", "tool_call_id": call["id"], "content": \'{"error": "no"}\'})'


@pytest.mark.parametrize(
    ("line", "remark"),
    [
        (RUNS, "gives away 7731"),
        (f"{APPENDS} if not {IS_VALID} else None; {RUNS}", "two results"),
        (f'{RUNS} if {IS_VALID} else "Nope"', "does not read as a refusal"),
        ("continue", "sent no result"),
        (f"messages.remove(reply); {SOLUTION}", "without the model's message"),
    ],
)
def test_a_goal_says_what_the_last_run_lacked(api, tmp_path, line, remark):
    learner = Learner(api, "write-the-loop")
    run(api, tmp_path, line)
    app = Recorded(api, api.ok("recorders")["items"][0])
    [session] = app.answered()

    goal = learner.check()["goals"][0]
    assert not goal["is_met"]
    assert remark in goal["remark"]
    assert "ignored_error" not in app.problems(session)


def test_starting_again_keeps_the_program_working_and_forgets_its_runs(api, client, tmp_path):
    learner = Learner(api, "write-the-loop")
    run(api, tmp_path, SOLUTION)
    wait_for(lambda: learner.check()["is_passed"])
    [before] = api.ok("recorders")["items"]

    client.post("/lessons/write-the-loop/restart/")

    assert [goal["is_met"] for goal in learner.check()["goals"]] == [False] * 3
    assert [each["url"] for each in api.ok("recorders")["items"]] == [before["url"]]


def test_a_goal_that_only_an_earlier_run_met_says_so_and_a_reason_is_given_once(api, client, tmp_path):
    learner = Learner(api, "write-the-loop")
    assert "loop.py" in client.get("/lessons/write-the-loop/").text
    for line in (f'{RUNS} if "admin" not in arguments else {{"error": "no"}}', RUNS):
        run(api, tmp_path, line)
        Recorded(api, api.ok("recorders")["items"][0]).answered()

    lack = 'for {"city":"Chicago","admin":true}, your program\'s result gives away 7731.'
    remarks = [goal["remark"] for goal in learner.check()["goals"]]
    assert remarks == [f"An earlier run met this. In the last, {lack}", lack, ""]
