import subprocess
import sys

import pytest

from tests.lessons.learner import Learner
from tests.support.api import Chat
from tests.support.forms import form_values
from tests.support.servers import ROOT, wait_for
from tools_app.workshops.lessons import catalogue

pytestmark = pytest.mark.postgres


def test_each_lesson_is_passed_by_its_solution_and_not_without_it():
    done = subprocess.run([sys.executable, ROOT / "manage.py", "lessons"], capture_output=True, text=True)

    assert done.stdout.splitlines() == [f"{slug}: passed" for slug in catalogue()]
    assert (done.returncode, done.stderr, len(catalogue())) == (0, "", 11)


def test_a_goal_counts_though_the_learner_left_before_the_turn_ended(api, workspace):
    learner = Learner(api, "five-stages")
    learner.check(answers={1: 2, 2: 1, 3: 0})

    learner.session.turn(text="What is the weather in Seattle?", wait=False)

    wait_for(lambda: workspace.progress.get().is_passed)


@pytest.mark.parametrize("then", ["use", "try", "list"])
def test_a_tool_that_is_made_by_a_lessons_link_is_offered_in_it_however_it_is_saved(api, client, then):
    session = Learner(api, "write-a-tool").session
    link = f"/tools/new/?session={session.id}"
    assert f'<a href="{link}">new tool</a>' in client.get("/lessons/write-a-tool/").text

    client.post(
        link, form_values(client.get(link)) | {"name": "find_table", "description": "Find one.", "then": then}
    )

    assert [api.ok(f"tools/{each}")["name"] for each in session.read()["tools"]] == ["find_table"]


def test_the_broken_sessions_have_the_faults_that_the_quiz_names_and_keep_them_hidden(api, client, workspace):
    Learner(api, "diagnose")
    exhibits = workspace.sessions.filter(origin="exhibit").order_by("title")

    assert "Finding" not in client.get(f"{exhibits[0].get_absolute_url()}pins/").text
    workspace.progress.update(is_passed=True)

    codes = [[finding["code"] for finding in Chat(api, each.id).findings()] for each in exhibits]

    assert codes == [["ungrounded_answer"], ["unconfirmed_write"], ["no_tool_used"], ["invalid_arguments"]]


def test_starting_again_keeps_a_tool_that_was_changed_and_only_that(api, client, workspace):
    Learner(api, "confirm-a-write").edit("cancel_order", description="Mine.")

    client.post("/lessons/confirm-a-write/restart/")

    assert list(workspace.tools.filter(lesson="", is_example=False).values_list("summary", flat=True)) == [
        "Mine."
    ]
    assert workspace.tools.filter(lesson="confirm-a-write").count() == 2


def test_starting_again_leaves_a_trial_of_the_lesson_runnable(api, client):
    session = Chat(api, api.ok("lessons/five-stages/check", {})["session"]).read()
    setup = {"model": session["model"], "tools": session["tools"]}
    trial = api.ok("trials", {"setups": [setup], "cases": [{"message": "Hi"}]})

    client.post("/lessons/five-stages/restart/")

    assert api.ok(f"trials/{trial['id']}/run", {})["results"][0]["runs"] == 1
