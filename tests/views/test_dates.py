from datetime import UTC, datetime

import pytest

from tools_app.models import Term

pytestmark = pytest.mark.postgres

# Still 1 July in Los Angeles, which is on summer time.
BEGAN = datetime(2026, 7, 2, 6, 30, tzinfo=UTC)


@pytest.fixture(autouse=True)
def session(api, workspace):
    session = api.chat(title="Late")
    session.turn(text="Zebra")
    api.ok("sessions?q=zebra")
    workspace.sessions.update(created=BEGAN, updated=BEGAN)
    Term.objects.update(started=BEGAN)
    return session


@pytest.mark.parametrize("words", ["", "zebra"])
@pytest.mark.parametrize(
    ("zone", "day", "shown"),
    [
        ("America/Los_Angeles", 1, "1 Jul 2026, 23:30"),
        ("Asia/Calcutta", 2, "2 Jul 2026, 12:00"),
        *((unknown, 2, "2 Jul 2026, 06:30") for unknown in ("Mars/Olympus", "America", "../x", "")),
    ],
)
def test_a_day_is_the_viewers(client, zone, day, shown, words):
    client.cookies["playground_zone"] = zone

    def on(day):
        return client.get(
            "/sessions/", {"q": words, "since": f"2026-07-0{day}", "until": f"2026-07-0{day}"}
        ).text

    assert (shown in on(day), "Late" in on(3 - day)) == (True, False)


def test_all_that_match_are_those_of_the_viewers_day(client, workspace):
    client.cookies["playground_zone"] = "America/Los_Angeles"

    client.post("/sessions/selection/", {"query": "until=2026-07-01", "matching": 1, "action": "delete"})

    assert not workspace.sessions.exists()


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
def test_the_calendars_ends_can_be_typed(client, zone):
    client.cookies["playground_zone"] = zone

    assert "Late" in client.get("/sessions/?since=0001-01-01&until=9999-12-31").text


def test_the_api_goes_by_utc(api):
    assert [api.ok(f"sessions?until=2026-07-0{day}")["count"] for day in (1, 2)] == [0, 1]
