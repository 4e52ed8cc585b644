"""Walks every route and socket with someone else's ids, so that a new route is covered as it is added."""

import os
import re

import pytest
from django.urls import URLResolver, get_resolver
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.api import Api
from tests.support.forms import form_values
from tests.support.pictures import encoded, png
from tests.support.replies import chat
from tools_app.models import Batch, ImportJob, Session, Source, StoredPicture
from tools_app.runtime.access import visitors
from tools_app.urls import socket_urlpatterns

pytestmark = pytest.mark.postgres

SECRET = "victims-own-words"
OPEN_TO_STRANGERS = {"healthz", "join/", "join/<str:code>/", "sign-in/", "api/openapi.json"}
# One valid body for each shape, so that a refusal cannot be down to the body alone.
BODIES = [
    {},
    {"text": "x"},
    {"approve": True},
    {"at": 1},
    {"session": None},
    {"is_raised": True},
    {"lesson": "identity"},
    {"name": "x", "api": "manual"},
    {"name": "x", "implementation": {"kind": "mock"}},
]


def routes(patterns, prefix=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern)


@pytest.fixture(params=["host", "guest"])
def target(request, api, join):
    room = api.ok("rooms", {})
    victim = api if request.param == "host" else join(room, "Victim")
    tool = victim.mock("pay", description=SECRET, effect="write")
    script = {"rules": [{"phrases": ["*"], "replies": [{"calls": [{"tool": "pay"}]}]}]}
    model = victim.ok("models", {"name": SECRET, "api": "scripted", "script": script})
    setup = {"model": model["id"], "tools": [tool["id"]]}
    trial = victim.ok("trials", {"name": SECRET, "setups": [setup], "cases": [{"message": SECRET}]})
    session = victim.demo(**setup)
    [call] = session.turn(text=SECRET)["pending"]
    victim.upload("sessions/import?many=true", [{"role": "user", "content": SECRET}])
    pictured = victim.imported([{"role": "user", "content": [{"type": "image", "data": encoded(png())}]}])
    owner = Session.objects.get(id=session.id).workspace_id
    StoredPicture.objects.get().sessions.add(session.id)
    guest_id = api.ok(f"rooms/{room['code']}/join", {"name": SECRET})["id"]
    values = {
        **dict.fromkeys(["session_id", "watched", "followed", "other_id", "member"], session.id),
        **dict.fromkeys(["setup", "case"], 0),
        **{
            "tool_id": tool["id"],
            "link_id": victim.ok("links", {"sessions": [session.id]})["id"],
            "recorder_id": victim.ok("recorders", {"name": SECRET})["id"],
            "source_id": Source.objects.create(
                workspace_id=owner, kind="python", key="python:a", name=SECRET
            ).id,
            "picture_id": pictured.read()["steps"][0]["pictures"][0]["id"],
            "question_id": victim.ok("questions", {"question": SECRET, "model": model["id"], "q": ""})["id"],
            "job_id": ImportJob.objects.get().id,
            "model_id": model["id"],
            "trial_id": trial["id"],
            "part_id": trial["plan"]["cases"][0]["id"],
            "batch_id": Batch.objects.get().id,
        },
        **{"code": room["code"], "guest_id": guest_id, "call": call, "seq": 2, "before": 2},
        **{"token": "wrong", "key": "wrong", "slug": "identity", "finding": "unknown_tool"},
    }

    def snapshot():
        paths = [
            session.path,
            f"tools/{tool['id']}",
            f"models/{model['id']}",
            f"trials/{trial['id']}",
            "links",
            "questions",
            "recorders",
            "sources",
        ]
        return [victim.ok(path) for path in paths], api.ok(f"rooms/{room['code']}")

    before = snapshot()
    yield room, lambda route: "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda found: str(values[found[1]]), route)
    assert snapshot() == before


def attempts(client, route, address):
    url = client.site + address + "?api=gemini&q=" + SECRET[:7]
    yield client.get(url)
    if route.startswith("api/") and "<" in route:
        yield client.delete(url)
        yield from (
            client.request(method, url, json=body) for method in ("POST", "PUT", "PATCH") for body in BODIES
        )
    elif "<" in route or not client.token:
        yield client.post(url, data={"title": "x", "text": "x", "decision": "approve"})


def test_another_guest_gets_nothing_by_any_route(join, target, monkeypatch):
    # There are more routes to try than a guest has changes in a minute.
    monkeypatch.setattr(visitors._changes, "per_minute", 10_000)
    room, address_of = target
    outsider = join(room, "Outsider")
    everything = [route for route in routes(get_resolver().url_patterns) if "join" not in route]
    assert len(everything) > 120

    for route in everything:
        answers = list(attempts(outsider, route, address_of(route)))

        assert not any(SECRET in answer.text for answer in answers), route
        if re.search(r"<(uuid:|\w+:token|\w+:key|(\w+:)?code)", route):
            statuses = {answer.status_code for answer in answers}
            assert statuses <= {403, 404, 405, 422}, route
            assert statuses & {403, 404}, route


def test_a_stranger_is_turned_away_from_every_route(api, target):
    _, address_of = target
    with Api(api.site, api.service) as stranger:
        del stranger.headers["authorization"]
        stranger.cookies.update(
            {"playground_csrf": "a" * 32, "playground_guest": "made-up", "playground_host": "made-up"}
        )
        stranger.headers["x-csrftoken"] = "a" * 32

        for route in set(routes(get_resolver().url_patterns)) - OPEN_TO_STRANGERS - {"api/rooms/<code>/join"}:
            for answer in attempts(stranger, route, address_of(route)):
                is_sent_to_join = answer.headers.get("location", "").startswith("/join/")
                assert is_sent_to_join or answer.status_code in (401, 403, 404, 405), route


def test_no_socket_speaks_to_an_outsider(api, join, target):
    room, address_of = target
    cookie = f"playground_guest={join(room).token}"

    for route in filter(None, routes(socket_urlpatterns)):
        # Every guest has this one, which tells them only of themselves.
        for headers in [{}] if route == "guest/socket/" else [{}, {"cookie": cookie}]:
            url = api.site.replace("http", "ws") + address_of(route)
            with (
                connect(url, origin=api.site, additional_headers=headers, proxy=None) as socket,
                pytest.raises(ConnectionClosed),
            ):
                socket.recv(10)


def test_a_guest_cannot_name_the_hosts_rows_in_a_body(api, join):
    tool, model, guest = api.mock("pay"), api.model(), join(api.ok("rooms", {}))
    own = guest.demo()
    own.turn()

    assert guest.post("sessions", json={"tools": [tool["id"]]}).status_code == 404
    assert guest.post("sessions", json={"model": model["id"]}).status_code == 404
    assert guest.post(f"{own.path}/fork", json={"at": 1, "model": model["id"]}).status_code == 404
    assert (
        guest.post(
            "trials", json={"setups": [{"model": model["id"]}], "cases": [{"message": "x"}]}
        ).status_code
        == 404
    )
    assert (
        guest.post("models", json={"name": "x", "api": "gemini", "model": "m", "key_env": "PATH"}).status_code
        == 422
    )
    assert os.environ["PLAYGROUND_TOKEN"] not in guest.get(f"{api.site}/settings/").text


def test_what_a_guest_makes_reaches_no_private_address(api, join):
    guest = join(api.ok("rooms", {}))
    tool = guest.tool("peek", implementation={"kind": "http", "url": api.service.url})

    told = [
        guest.demo(tools=[tool["id"]]).turn(text="peek").values[0]["message"],
        guest.demo(model=guest.model()["id"]).turn().last["message"],
        guest.ok(f"models/{guest.model()['id']}/test", {})["detail"],
        guest.post("tools/mcp", json={"url": api.service.url}).json()["message"],
    ]

    assert ["private address" in each for each in told] == [True] * 4
    assert api.service.asked == []


def test_a_lent_tool_has_the_hosts_reach_and_secret_until_it_is_changed_or_copied(api, join):
    how = {"kind": "http", "url": api.service.url, "headers": {"X-Key": "the-hosts-secret"}}
    guest = join(api.ok("rooms", {"tools": [api.tool("peek", implementation=how)["id"]]}))
    [tool] = guest.ok("tools")["items"]
    assert guest.demo().turn(text="peek").errors == [None]
    copy_id = guest.post(f"{api.site}/tools/{tool['id']}/duplicate/").headers["location"].split("/")[2]

    guest.ok(f"tools/{tool['id']}", tool | {"description": "Mine now."}, "PUT")

    assert [guest.demo(tools=[each]).turn(text="peek").errors for each in (tool["id"], copy_id)] == [
        ["tool_error"]
    ] * 2
    assert [asked.headers["x-key"] for asked in api.service.asked] == ["the-hosts-secret"]


def test_a_fork_of_the_screen_is_masked_and_carries_neither_model_nor_secret(api, join):
    room = api.ok("rooms", {})
    how = {"kind": "http", "url": api.service.url, "headers": {"X-Key": "the-hosts-secret"}}
    session = api.chat(api.tool("pay", implementation=how, sensitive=["card"]))
    session.turn(chat(("pay", {"card": "4111222233"})))
    guest, asked = join(room), len(api.service.asked)
    api.ok(f"rooms/{room['code']}/screen", {"session": session.id}, "PUT")

    panel = form_values(guest.get(f"{api.site}/follow/{session.id}/steps/4/rerun/"))
    fields = panel | {
        "fork-raw_arguments": "{}",
        "fork-results": "live",
        "fork-model": guest.ok("models")["items"][0]["id"],
    }
    path = (
        guest.post(f"{api.site}/follow/{session.id}/steps/4/fork/", data=fields)
        .headers["location"]
        .strip("/")
    )
    guest.ok(f"{path}/stop", {})

    assert (
        "4111222233"
        not in guest.get(path).text
        + guest.get(f"{path}/steps/3/wire").text
        + guest.get(f"{api.site}/follow/").text
    )
    assert (guest.ok(path)["model"], len(api.service.asked)) == (guest.ok("models")["items"][0]["id"], asked)


def test_the_host_can_change_a_lent_secret_and_take_it_back(api, join):
    how = {"kind": "http", "url": api.service.url, "headers": {"X-Key": "the-first-secret"}}
    tool = api.tool("peek", implementation=how)
    session = join(api.ok("rooms", {"tools": [tool["id"]]})).demo()

    changed = how | {"headers": {"X-Key": "the-second-secret"}}
    api.ok(f"tools/{tool['id']}", tool | {"implementation": changed}, "PUT")
    session.turn(text="peek")
    api.delete(f"tools/{tool['id']}")

    assert session.turn(text="peek").errors == ["tool_error"]
    assert [asked.headers["x-key"] for asked in api.service.asked] == ["the-second-secret"]


def test_lent_tools_of_one_name_each_use_their_own_secret(api, join):
    hows = [
        {"kind": "http", "url": f"{api.service.url}/{key}", "headers": {"X-Key": key}}
        for key in ("test", "live")
    ]
    guest = join(api.ok("rooms", {"tools": [api.tool("peek", implementation=how)["id"] for how in hows]}))

    for tool in guest.ok("tools")["items"]:
        guest.demo(tools=[tool["id"]]).turn(text="peek")

    assert {asked.path: asked.headers["x-key"] for asked in api.service.asked} == {
        "/test": "test",
        "/live": "live",
    }
