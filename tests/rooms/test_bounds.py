"""What pages, the API and stored rooms must agree on."""

from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.support.api import Chat
from tests.support.forms import form_values
from tests.support.replies import chat
from tests.support.runs import as_lines, weather
from tools_app import limits
from tools_app.models import Room, StepRecord

pytestmark = pytest.mark.postgres


@pytest.fixture
def host(workspace, client):
    return client


@pytest.mark.parametrize("budget", Room.BUDGETS)
def test_the_form_and_the_api_refuse_the_same_budgets(api, host, budget):
    typed, (least, most) = form_values(host.get("/rooms/new/")), Room.BUDGETS[budget]
    for value in (least - 1, least, most, most + 1):
        by_form = host.post("/rooms/new/", typed | {budget: value}).status_code == 302
        assert by_form == api.post("rooms", json={budget: value}).is_success == (least <= value <= most)


def test_a_room_and_a_session_that_were_saved_with_more_output_tokens_still_open(api, join):
    model = api.model()["id"]
    room = api.ok("rooms", {"models": [model], "tokens_per_guest": 10**9, "tokens_per_room": 10**9})
    Room.objects.update(output_tokens=20_000_000)
    session = join(room).demo(model=model)
    [request] = session.turn(chat(text="Done.")).of("request")
    assert request["setup"]["settings"]["max_tokens"] == limits.LENT_OUTPUT_TOKENS
    stored = StepRecord.objects.get(session=session.id, seq=request["seq"])
    stored.body = stored.body.replace(f'"max_tokens":{limits.LENT_OUTPUT_TOKENS}', '"max_tokens":20000000')
    stored.save()

    assert api.ok("rooms")["items"][0]["output_tokens"] == 20_000_000
    assert session.read().of("request")[0]["setup"]["settings"]["max_tokens"] == 20_000_000


def test_a_budget_that_refuses_the_first_message_is_warned_of_and_explained(api, join):
    model = api.model()["id"]
    room = api.ok("rooms", {"models": [model], "tokens_per_guest": 4000})

    refusal = join(room).demo(model=model).turn(text="hi").last

    assert "4,000 tokens are too few for even one request" in room["warning"]
    assert "4,000 of your 4,000 tokens are left" in refusal["message"]
    assert api.ok("rooms", {"models": [model]})["warning"] is None


def test_a_join_page_that_is_sent_twice_makes_one_guest(api):
    code = api.ok("rooms", {})["code"]
    page = httpx2.get(f"{api.site}/join/{code}/", trust_env=False)
    # Read once here, since the response works its cookies out lazily and without a lock.
    typed, cookies = form_values(page) | {"name": "Ada"}, dict(page.cookies)

    def send(_):
        return httpx2.post(page.url, data=typed, cookies=cookies, trust_env=False).cookies["playground_guest"]

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(send, range(3)))) == 1
    assert api.ok(f"rooms/{code}/guests")["count"] == 1


def test_the_apis_share_link_works_for_others(api, settings):
    settings.PLAYGROUND_LAN_URL = "http://192.168.1.5:8765"
    assert api.ok(f"{api.demo().path}/share", {})["url"].startswith("http://192.168.1.5:8765/shared/")


def test_an_unsolved_lessons_findings_are_withheld_from_the_api_and_exports(api, workspace):
    api.ok("lessons/diagnose/check", {})
    exhibit = Chat(api, workspace.sessions.filter(origin="exhibit").earliest("title").id)
    assert api.ok(f"{exhibit.path}/findings") == {"items": [], "count": 0, "withheld": True}
    assert "<b>Fix</b>" not in exhibit.export("html")

    workspace.progress.update(is_passed=True)

    assert exhibit.findings()
    assert "<b>Fix</b>" in exhibit.export("html")


def test_a_guests_import_of_many_stops_at_their_limit_and_keeps_what_fitted(api, join, monkeypatch):
    monkeypatch.setitem(limits.GUEST_ROWS, "sessions", 2)
    guest = join(api.ok("rooms", {}))

    done = guest.upload("sessions/import?many=true", as_lines(*map(weather, ("Oslo", "Rome", "Bern")))).json()

    assert "A guest can keep 2 sessions" in done["problems"][0]["message"]
    assert [each.ok("findings")["sessions"] for each in (guest, api)] == [2, 0]
