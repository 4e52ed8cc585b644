from concurrent.futures import ThreadPoolExecutor

import pytest
from django.test import Client
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.api import Chat, schema
from tests.support.forms import form_values
from tests.support.replies import chat
from tests.support.servers import wait_for
from tests.support.service import as_events
from tools_app import limits
from tools_app.models import Session, Tool, Trial, Workspace
from tools_app.models.progress import passed_by
from tools_app.runtime.access.rates import Rate
from tools_app.workshops import learning, rooms
from tools_app.workshops.lessons import catalogue

pytestmark = pytest.mark.postgres


def lending(api, **budgets):
    model = api.model()["id"]
    api.service.otherwise = chat(text="Done.")
    return api.ok("rooms", {"models": [model], **budgets}), {"model": model, "tools": []}


@pytest.mark.parametrize(("budget", "sent"), [({"requests_per_guest": 2}, 6), ({"requests_per_room": 5}, 5)])
def test_request_budgets_hold_under_concurrent_use(api, join, budget, sent):
    room, setup = lending(api, **budget)
    sessions = [guest.demo(**setup) for guest in [join(room) for _ in range(3)] for _ in range(4)]

    with ThreadPoolExecutor(12) as pool:
        endings = [done.last.get("error") for done in pool.map(lambda session: session.turn(), sessions)]

    assert (len(api.service.asked), endings.count("budget_exhausted")) == (sent, 12 - sent)


@pytest.mark.parametrize("budget", ["tokens_per_guest", "tokens_per_room"])
def test_tokens_are_set_aside_while_a_request_is_out_and_then_settled(api, join, budget):
    room, setup = lending(api, output_tokens=2000, **{budget: 3500})
    guest, gate = join(room), api.service.gate()
    first, second = guest.demo(**setup), guest.demo(**setup)
    first.turn(as_events(gate, chat(text="One.").body), wait=False)
    wait_for(lambda: api.service.asked)

    assert second.turn().last["error"] == "budget_exhausted"
    gate.set()
    first.until("final_answer")

    assert second.post("retry").last["kind"] == "final_answer"
    assert api.ok(f"rooms/{room['code']}")["tokens_used"] == 2200


def test_a_guest_cannot_raise_the_cost_of_a_request_or_keep_a_model_that_was_taken_back(api, join):
    room, setup = lending(api, output_tokens=100)
    settings = {"max_tokens": 9000, "extra_body": {"model": "dear", "n": 50, "max_tokens": None}}
    session = join(room).demo(**setup, settings=settings)

    session.turn()
    api.ok(f"rooms/{room['code']}", {"models": []}, "PATCH")

    assert [api.service.last.get(key) for key in ("model", "n", "max_tokens")] == ["m", None, 100]
    assert "no longer lends" in session.turn().last["message"]


def test_a_room_is_joined_by_a_loosely_typed_code_until_it_is_locked(api):
    code = api.ok("rooms", {"lessons": ["identity"]})["code"]
    guest = Client()

    assert "No room has that code" in guest.post("/join/", {"code": "nope", "name": "Ann"}).text
    assert (
        guest.post("/join/", {"code": f" {code[:3]}-{code[3:]} ".lower(), "name": "<Ann>"}).url == "/lessons/"
    )
    api.ok(f"rooms/{code}", {"is_locked": True}, "PATCH")

    assert guest.cookies["playground_guest"]["max-age"] > 7 * 24 * 3600
    assert guest.get(f"/join/{code}/").url == "/lessons/"
    assert [guest.get(f"/lessons/{slug}/").status_code for slug in ("identity", "validation")] == [200, 404]
    assert "locked" in Client().post("/join/", {"code": code, "name": "Bo"}).text


def test_guessing_codes_is_limited(api, monkeypatch):
    monkeypatch.setattr(rooms, "wrong_codes", Rate(2, "wrong codes"))

    statuses = [api.post("rooms/AAAAAA/join", json={"name": "x"}).status_code for _ in range(6)]

    assert (statuses[:2], 429 in statuses) == ([404, 404], True)


def test_removing_a_guest_ends_their_run_socket_and_token_and_deleting_the_room_ends_all(api, join):
    room = api.ok("rooms", {})
    guest, _ = join(room, "Ann"), join(room, "Bo")
    session = guest.demo(tools=[guest.mock("slow", delay_ms=9000)["id"]])
    session.turn(text="slow", wait=False)
    session.until("execution")
    url, cookie = (
        session.page.replace("http", "ws") + "socket/",
        {"cookie": f"playground_guest={guest.token}"},
    )

    with connect(url, origin=api.site, additional_headers=cookie, proxy=None) as socket:
        socket.recv(10)
        guests = f"rooms/{room['code']}/guests"
        api.delete(f"{guests}/{api.ok(guests)['items'][0]['id']}")
        with pytest.raises(ConnectionClosed):
            socket.recv(5)
    assert guest.get("tools").status_code == 401

    api.delete(f"rooms/{room['code']}")
    assert (Workspace.objects.count(), Session.objects.count(), Tool.objects.count()) == (1, 0, 4)


def test_a_guests_runs_and_storage_are_limited(api, join, monkeypatch):
    guest = join(api.ok("rooms", {}))
    slow = guest.mock("slow", delay_ms=9000)["id"]
    sessions = [guest.demo(tools=[slow]) for _ in range(limits.GUEST_RUNS + 3)]

    with ThreadPoolExecutor(8) as pool:
        answers = list(
            pool.map(
                lambda each: guest.post(f"{each.path}/messages?wait=false", json={"text": "slow"}), sessions
            )
        )
    for session in sessions:
        session.post("stop")
    assert sorted(answer.status_code for answer in answers) == [200] * limits.GUEST_RUNS + [429] * 3

    monkeypatch.setattr(limits, "GUEST_BYTES", 100_000)
    sessions[0].change(tools=[guest.mock("big", "y" * 9000)["id"]])
    assert sessions[0].turn(text="big " + "x" * 99_000).last["error"] == "storage"
    assert guest.post("sessions", json={}).status_code == 413
    guest.delete(sessions[0].path)
    assert guest.post("sessions", json={}).status_code == 201


def test_one_guests_endless_loops_leave_the_sandbox_free_for_another(api, join):
    room = api.ok("rooms", {})
    hog, other = join(room), join(room)
    tool = hog.tool("spin", source="def spin():\n    while True:\n        pass", timeout_s=30)
    script = {"rules": [{"phrases": ["*"], "replies": [{"calls": [{"tool": "spin"}] * 128}]}]}
    spinning = hog.demo(
        model=hog.ok("models", {"name": "m", "api": "scripted", "script": script})["id"], tools=[tool["id"]]
    )
    spinning.turn(wait=False)
    spinning.until("execution", 128)

    assert other.demo().turn(text="What is the weather in Seattle?").errors == [None]
    assert set(spinning.post("stop").errors) == {"cancelled"}


def test_the_host_sees_who_is_on_which_lesson_and_who_is_stuck(api, join):
    room = api.ok("rooms", {})
    ann, zed = join(room, "Ann"), join(room, "Zed")
    ann.ok("lessons/identity/check", {})
    for wrong in (0, 1, 0):
        zed.ok("lessons/five-stages/check", {"answers": {1: wrong}})

    rows = api.ok(f"rooms/{room['code']}/guests")["items"]

    assert [(row["name"], row["lesson"], row["stuck"]) for row in rows] == [
        ("Zed", "five-stages", "3 wrong answers"),
        ("Ann", "identity", ""),
    ]


def test_a_guest_takes_their_workspace_home(api, join):
    guest = join(api.ok("rooms", {}))
    guest.mock("mine")
    session = guest.demo()
    session.turn(text="Where is order 10042?")
    guest.ok("trials", {"setups": [{}], "cases": [{"message": "Hi"}]})

    counts = api.upload("workspace/import", guest.get("workspace/export").content).json()

    assert counts == {"tools": 1, "models": 0, "sessions": 1, "trials": 1, "trial_runs": 1}
    assert [api.ok(path)["count"] for path in ("tools", "models", "sessions", "trials")] == [5, 1, 1, 2]
    assert (
        "not a downloaded workspace"
        in api.upload("workspace/import", session.export("json")).json()["message"]
    )


def test_passed_lessons_go_home_too(api, join, workspace):
    guest = join(api.ok("rooms", {}))
    slug = guest.ok("lessons")["items"][0]["slug"]
    learning.credit(Workspace.objects.get(is_host=False), [slug, "not-a-lesson"])

    api.upload("workspace/import", guest.get("workspace/export").content).raise_for_status()

    assert passed_by(workspace) == {slug}


def test_a_trial_whose_tool_was_deleted_still_goes_home_with_its_cases(api, join):
    guest = join(api.ok("rooms", {}))
    tool, model = guest.mock("gone")["id"], guest.ok("models")["items"][0]["id"]
    setups = [{"model": model, "tools": [tool]}, {"name": "Whole", "model": model, "tools": []}]
    guest.ok("trials", {"name": "Mine", "setups": setups, "cases": [{"message": "Hi"}]})
    guest.delete(f"tools/{tool}")

    api.upload("workspace/import", guest.get("workspace/export").content)

    [plan] = [trial.plan for trial in Trial.objects.filter(workspace__is_host=True, name="Mine")]
    assert ([setup.name for setup in plan.setups], plan.cases[0].message) == (["Whole"], "Hi")


def test_a_guests_own_trial_file_keeps_its_lent_model(api, join):
    room, setup = lending(api)
    guest = join(room)
    trial = guest.ok("trials", {"setups": [setup], "cases": [{"message": "Hi"}]})

    copy = guest.upload("trials/import", guest.get(f"trials/{trial['id']}/export").content).json()

    assert copy["plan"]["setups"][0]["model"] == setup["model"]


def test_guests_can_be_told_apart_by_name(api, join):
    room = api.ok("rooms", {})
    for name in ["Ann", "ann", "x" * 40, "x" * 40]:
        join(room, name)

    assert "Give a name" in api.post(f"rooms/{room['code']}/join", json={"name": "\u200b"}).text
    names = Workspace.objects.filter(is_host=False).values_list("name", flat=True)
    assert set(names) == {"Ann", "ann (2)", "x" * 40, "x" * 40 + " (2)"}


def test_a_fork_of_the_screen_follows_the_hosts_script(api, join):
    room = api.ok("rooms", {})
    script = {"rules": [{"phrases": ["*"], "replies": [{"text": "From the script."}]}]}
    session = api.demo(model=api.ok("models", {"name": "Ours", "api": "scripted", "script": script})["id"])
    session.turn()
    api.ok(f"rooms/{room['code']}/screen", {"session": session.id}, "PUT")
    guest = join(room)

    step = f"{api.site}/follow/{session.id}/steps/1"
    forked = guest.post(
        f"{step}/fork/", data=form_values(guest.get(f"{step}/rerun/")) | {"fork-text": "Again"}
    )

    model = guest.ok(forked.headers["location"].strip("/"))["model"]
    assert guest.ok(f"models/{model}")["script"]["rules"][0]["replies"][0]["text"] == "From the script."


def test_a_guest_reruns_the_screen_on_its_results_and_gets_no_masked_value(api, join):
    card, model = "4000123412341234", api.model()["id"]
    room = api.ok("rooms", {"models": [model]})
    tools = [
        api.tool("pay", schema("card", card={"type": "string"}), sensitive=["card"]),
        api.mock("look", "Sunny."),
    ]
    session = api.chat(*tools, model=model, system=f"Use {card}.")
    session.turn(chat(("pay", {"card": card}), ("look", {})))
    api.ok(f"rooms/{room['code']}/screen", {"session": session.id}, "PUT")
    guest, step = join(room), f"{api.site}/follow/{session.id}/steps/1"
    panel = guest.get(f"{step}/rerun/")
    typed = form_values(panel)
    typed |= {"fork-system": typed["fork-system"] + " Be brief.", "fork-results": "recorded"}
    api.service.answers.append(chat(("look", {})))

    fork = Chat(guest, guest.post(f"{step}/fork/", data=typed).headers["location"].split("/")[2])

    fork.until("final_answer")
    assert (card in panel.text, "Repeat" in panel.text, card in api.service.asked[-1].body.decode()) == (
        False,
    ) * 3
    assert (fork.sent_results(), fork.read().of("execution")) == (["Sunny."], [])
    assert api.service.last["messages"][0]["content"].endswith("Be brief.")


def test_a_local_server_explains_how_to_start_a_workshop(api, client, settings):
    settings.PLAYGROUND_SHARED = False

    assert "serve --shared" in client.get("/rooms/").text
    assert "--shared" in api.post("rooms", json={}).json()["message"]


def test_a_removed_guest_stops_following_the_screen(api, join):
    room, session = api.ok("rooms", {}), api.demo()
    guest = join(room)
    api.ok(f"rooms/{room['code']}/screen", {"session": session.id}, "PUT")
    address, cookie = (
        f"{api.site.replace('http', 'ws')}/follow/{session.id}/socket/",
        f"playground_guest={guest.token}",
    )
    with connect(address, origin=api.site, additional_headers={"cookie": cookie}, proxy=None) as socket:
        socket.recv(10)
        api.delete(f"rooms/{room['code']}/guests/{Workspace.objects.get(is_host=False).id}")

        with pytest.raises(ConnectionClosed, match="4404"):
            socket.recv(10)


def test_a_fork_on_the_current_tools_keeps_a_guests_limits(api, join):
    guest = join(api.ok("rooms", {}))
    tool = guest.mock("big", "x" * 200_000, max_result_bytes=500_000)
    session = guest.demo(tools=[tool["id"]])
    [call] = session.turn(text="big").of("tool_call")

    [result] = session.fork(call, tools="current").read().results

    assert 60_000 < len(result["content"]) <= limits.GUEST_RESULT_BYTES


def test_a_full_guest_cannot_grow_a_trial(api, join, monkeypatch):
    guest, plan = join(api.ok("rooms", {})), {"setups": [{}], "cases": [{"message": "Hi"}]}
    trial = guest.ok("trials", plan)["id"]
    monkeypatch.setattr(limits, "GUEST_BYTES", 1)

    assert guest.put(f"trials/{trial}", json=plan).status_code == 413


def test_a_trial_on_the_manual_model_does_not_keep_a_workspace_from_going_home(api, join):
    guest = join(api.ok("rooms", {}))
    manual = guest.ok("models", {"name": "Me", "api": "manual"})["id"]
    guest.cookies.update({"playground_current": guest.demo(model=manual).id})
    assert guest.post(f"{api.site}/trials/new/").is_redirect

    assert api.upload("workspace/import", guest.get("workspace/export").content).json()["trials"] == 1


def test_a_lesson_that_is_opened_twice_at_once_starts_once(api, join):
    guest = join(api.ok("rooms", {}))
    slug = next(slug for slug, lesson in catalogue().items() if lesson.exhibits)

    with ThreadPoolExecutor() as pool:
        list(pool.map(guest.ok, [f"lessons/{slug}/check"] * 2, [{}] * 2))

    assert Session.objects.filter(origin="lesson").count() == 1
