import pytest
from django.utils import timezone

from tests.support.runs import as_lines, weather
from tools_app.models import Term

pytestmark = pytest.mark.postgres


@pytest.fixture
def same_moment(api, workspace):
    api.upload("sessions/import?many=true&tag=batch", as_lines(*(weather(f"Town {n}") for n in range(4))))
    api.ok("sessions?tag=batch")
    workspace.sessions.update(created=(now := timezone.now()), updated=now)
    Term.objects.update(started=now)


@pytest.mark.parametrize("query", ["", "tag=batch", "since=2001-01-01", "q=tow"])
def test_sessions_of_one_moment_are_each_gone_through(client, same_moment, query):
    listed = [
        f"/sessions/{each.id}/review/" for each in client.get(f"/sessions/?{query}").context["page"].items
    ]

    def neighbours(way):
        return [client.get(f"{each}{way}/?{query}").url.partition("?")[0] for each in listed]

    assert len(listed) == 4
    assert neighbours("next") == [*listed[1:], "/sessions/"]
    assert neighbours("previous") == ["/sessions/", *listed[:-1]]


def test_a_seen_neighbour_that_is_deleted_or_someone_elses_is_passed_over(client, same_moment, outsider):
    first, second, third, fourth = client.get("/sessions/").context["page"].items
    gone = second.id
    second.delete()
    fourth.workspace = outsider
    fourth.save()

    for seen in (gone, fourth.id):
        assert str(third.id) in client.get(f"/sessions/{first.id}/review/next/?seen={seen}").url
