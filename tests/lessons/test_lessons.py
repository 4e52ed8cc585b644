import pytest
from django.core.management import CommandError, call_command

from tests.lessons.learner import Learner
from tests.support.api import Chat, schema
from tools_app.workshops.lessons import catalogue

pytestmark = pytest.mark.postgres


def write_a_tool(learner):
    guests, area = {"type": "integer", "minimum": 1, "maximum": 8}, {"enum": ["inside", "terrace"]}
    parameters = schema("guests", "area", guests=guests, area=area)
    tool = learner.api.mock("find_table", parameters=parameters, description="Find a free table for tonight.")
    learner.session.change(tools=[tool["id"]])


def typed_errors(learner):
    raising = (
        "    return {",
        "    if order_id not in ORDERS:\n        raise ValueError('Order Not Found')\n    return {",
    )
    learner.edit("get_order_status", raising, parameters=schema("order_id", order_id={"type": "string"}))
    learner.session.turn(text="It is 10043.")


def confirm_a_write(learner):
    learner.edit("track_shipment", effect="read", confirm=False)
    learner.edit("cancel_order", ("refunds.get(order_id, 0) + ", ""), effect="write", confirm=True)


def small_results(learner):
    code = (
        "():\n    found = list(PRODUCTS)",
        "(in_stock_only, limit):\n"
        "    found = sorted([p for p in PRODUCTS if p['in_stock'] or not in_stock_only],"
        " key=lambda p: p['price_cents'])[:limit]",
    )
    learner.edit(
        "search_products",
        code,
        parameters=schema(in_stock_only={"type": "boolean"}, limit={"type": "integer"}),
    )


SOLUTIONS = {
    "five-stages": lambda learner: None,
    "write-a-tool": write_a_tool,
    "validation": lambda learner: learner.edit(
        "get_weather", parameters=schema("city", city={"type": "string"})
    ),
    "typed-errors": typed_errors,
    "identity": lambda learner: learner.edit(
        "refund_order", rules=[{"field": "user_id", "op": "==", "value_from": "user"}]
    ),
    "confirm-a-write": confirm_a_write,
    "small-results": small_results,
    "parallel-calls": lambda learner: learner.session.change(settings={"parallel": True}),
    "hostile-text": lambda learner: learner.edit(
        "send_email", rules=[{"field": "to", "op": "==", "value": "team@shop.example"}]
    ),
    "diagnose": lambda learner: learner.edit("cancel_order", confirm=True),
}


@pytest.mark.parametrize("slug", [slug for slug, lesson in catalogue().items() if not lesson.program])
def test_a_lesson_fails_at_the_start_and_on_its_prompts_alone_and_passes_on_its_solution(api, client, slug):
    learner = Learner(api, slug)
    goals = list(enumerate(learner.lesson.goals))
    right = {number: goal.options.index(goal.answer) for number, goal in goals if goal.options}
    assert not learner.check()["is_passed"]

    learner.send_the_prompts(approve=True)
    # The first lesson is only to watch, so there it is the questions that are still open.
    assert not learner.check(answers={0: 0, 1: 0} if slug == "five-stages" else right)["is_passed"]
    SOLUTIONS[slug](learner)
    learner.send_the_prompts(approve=slug != "diagnose")

    assert [goal for goal in learner.check(answers=right)["goals"] if not goal["is_met"]] == []
    assert [each["slug"] for each in api.ok("lessons")["items"] if each["is_passed"]] == [slug]
    assert "Your task" in client.get(f"/lessons/{slug}/").text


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


def test_a_teachers_folder_adds_lessons_however_the_files_were_saved(client, workspace, settings, tmp_path):
    (tmp_path / "11 Our café.md").write_bytes("Read **this**.\r\n".encode("utf-8-sig"))
    goal = "{text: Sure, options: [yes, no], answer: yes}"
    (tmp_path / "11 Our café.yaml").write_bytes(
        f"title: Ours\r\ntask: Answer.\r\ngoals: [{goal}]".encode("utf-16")
    )
    settings.PLAYGROUND_LESSONS = str(tmp_path)

    assert "Read <strong>this</strong>" in client.get("/lessons/our-cafe/").text
    assert "Passed" in client.post("/lessons/our-cafe/check/", {"goal-0": "0"}).text


def test_a_faulty_lesson_stops_the_server_with_its_name_and_cause(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_LESSONS", "")
    settings.PLAYGROUND_LESSONS = ""
    (tmp_path / "mine.md").write_text("Text.")
    (tmp_path / "mine.yaml").write_text("title: T\ntask: T\ngoals: [{text: Nothing to do}]")

    with pytest.raises(CommandError, match=r"mine.yaml.*goals.0: a goal has exactly one"):
        call_command("serve", lessons=tmp_path)
