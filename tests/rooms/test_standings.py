"""What the host is told of a class, and how they set its pace."""

import csv
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.forms import form_values
from tests.support.replies import chat
from tests.support.service import as_json
from tools_app.models import Progress, Workspace

pytestmark = pytest.mark.postgres

RIGHT = {1: 2, 2: 1, 3: 0}


@pytest.fixture
def room(api):
    return api.ok("rooms", {"lessons": ["identity", "five-stages"]})


def guests_of(api, room):
    return {row["name"]: row for row in api.ok(f"rooms/{room['code']}/guests")["items"]}


def test_the_record_has_each_lessons_state_and_first_answers_outlast_a_new_start(api, join, room):
    ann, bo, _ = (join(room, name) for name in ("Ann", "=Bo", "Cy"))
    session = ann.ok("lessons/five-stages/check", {"answers": {1: 0}})["session"]
    ann.ok(f"sessions/{session}/messages", {"text": "What is the weather in Seattle?"})
    ann.ok("lessons/five-stages/check", {"answers": RIGHT})
    bo.ok("lessons/five-stages/check", {"answers": {1: 1}})
    bo.post(f"{api.site}/lessons/five-stages/restart/")
    bo.ok("lessons/five-stages/check", {"answers": {1: 2}})

    record = api.get(f"rooms/{room['code']}/guests?format=csv").content.decode("utf-8-sig")
    result = api.ok(f"rooms/{room['code']}/lessons")["items"][0]

    assert list(csv.reader(record.splitlines())) == [
        ["name", "five-stages", "identity"],
        ["'=Bo", "started", "new"],
        ["Ann", "passed", "new"],
        ["Cy", "new", "new"],
    ]
    assert guests_of(api, room)["=Bo"]["lessons"]["five-stages"] == {"state": "started", "failing_goal": 1}
    assert [result[key] for key in ("guests", "passed", "started", "most_failed_goal")] == [3, 1, 1, 1]
    assert [goal["unmet"] for goal in result["goals"]] == [1, 0, 1, 1]
    assert [option["first"] for option in result["goals"][1]["options"]] == [1, 1, 0]


def test_someone_who_follows_the_host_is_not_stuck_and_that_time_does_not_count(api, join, room):
    guest, now = join(room, "Ann"), timezone.now()
    guest.ok("lessons/identity/check", {})
    Progress.objects.update(opened=now - timedelta(minutes=20), advanced=now - timedelta(minutes=20))

    def seen():
        return [guests_of(api, room)["Ann"][key] for key in ("is_following", "stuck")]

    assert seen() == [False, "20 minutes with no progress"]
    guest.post(f"{api.site}/guest/following/")
    assert seen() == [True, ""]
    for minutes, stuck in [(2, ""), (9, "9 minutes with no progress")]:
        Workspace.objects.update(followed=now - timedelta(minutes=minutes))
        assert seen() == [False, stuck]


def test_a_hand_keeps_its_place_when_it_is_raised_again(api, join, room):
    guest = join(room, "Ann")
    hand = f"rooms/{room['code']}/guests/{guests_of(api, room)['Ann']['id']}/hand"

    guest.put(hand, json={"is_raised": True})
    since = guests_of(api, room)["Ann"]["hand_raised"]
    guest.put(hand, json={"is_raised": True})

    assert since
    assert guests_of(api, room)["Ann"]["hand_raised"] == since
    api.put(hand, json={"is_raised": False})
    assert guests_of(api, room)["Ann"]["hand_raised"] is None


def test_a_latecomer_is_sent_where_the_others_were_and_only_once(api, join, room):
    send = f"rooms/{room['code']}/send"
    assert api.post(send, json={"lesson": "validation"}).status_code == 404
    assert api.ok(send, {"lesson": "identity"})["sent_to"] == "identity"

    guest = join(room)

    assert Workspace.objects.get(is_host=False).sent_to == "identity"
    guest.get(f"{api.site}/lessons/identity/")
    assert Workspace.objects.get(is_host=False).sent_to == ""


def test_the_screen_takes_only_a_step_and_a_question_that_exist(api, room):
    screen, session = f"rooms/{room['code']}/screen", api.demo()
    session.turn(text="Hello")
    slide = {"lesson": "identity", "question": 2, "shows_answer": False, "text": "What would be safer still?"}

    shown = api.ok(screen, {"session": session.id, "step": 2, "slide": slide}, "PUT")

    assert (shown["step_on_screen"], shown["slide"]) == (2, slide)
    for wrong in ({"step": 99}, {"slide": slide | {"question": 0}}, {"slide": {"lesson": "validation"}}):
        assert api.put(screen, json=wrong).status_code == 404
    shown = api.ok(screen, {"session": api.demo().id}, "PUT")
    assert (shown["step_on_screen"], shown["slide"]) == (None, slide)


def test_a_budget_is_marked_while_it_is_too_small_for_what_was_asked(api, join):
    model = api.model()["id"]
    room = api.ok("rooms", {"models": [model], "tokens_per_guest": 3000})
    session = join(room, "Ann").chat(model=model)
    assert not guests_of(api, room)["Ann"]["is_budget_used_up"]

    assert session.turn(text="word " * 400).last["error"] == "budget_exhausted"

    assert guests_of(api, room)["Ann"]["is_budget_used_up"]
    api.ok(f"rooms/{room['code']}", {"tokens_per_guest": 30_000}, "PATCH")
    assert not guests_of(api, room)["Ann"]["is_budget_used_up"]


@pytest.mark.parametrize(("status", "asked"), [(500, 3), (429, 3), (400, 1)])
def test_our_retries_do_not_use_up_a_guests_requests(api, join, status, asked):
    model = api.model()["id"]
    room = api.ok("rooms", {"models": [model], "requests_per_guest": 1})
    failure = as_json({}, status, retry_after="0")

    join(room, "Ann").chat(model=model).turn(failure, failure, chat(text="At last."))

    assert (len(api.service.asked), guests_of(api, room)["Ann"]["requests_used"]) == (asked, 1)


def test_an_edit_of_a_lesson_neither_swaps_the_question_on_the_screen_nor_takes_it_from_the_room(
    api, client, settings, tmp_path
):
    def write(*questions):
        goals = ", ".join(f"{{text: {text}, options: [a, b], answer: a}}" for text in questions)
        (tmp_path / "quiz.yaml").write_text(f"title: T\ntask: T\ngoals: [{goals}]")

    settings.PLAYGROUND_LESSONS = str(tmp_path)
    (tmp_path / "quiz.md").write_text("Text.")
    write("Chosen")
    room = f"rooms/{api.ok('rooms', {})['code']}"
    api.ok(f"{room}/screen", {"slide": {"lesson": "quiz", "question": 0}}, "PUT")

    write("Surprise", "Chosen")
    assert "<h2>Chosen</h2>" in client.get(f"/{room}/screen/").text
    write("Surprise")
    assert "Surprise" not in client.get(f"/{room}/screen/").text

    (tmp_path / "quiz.yaml").unlink()
    assert client.post(f"/{room}/edit/", form_values(client.get(f"/{room}/edit/"))).status_code == 302
    assert "quiz" in api.ok(room, {"lessons": api.ok(room)["lessons"]}, "PATCH")["lessons"]
    assert "quiz" in api.get(f"{room}/guests?format=csv").text
