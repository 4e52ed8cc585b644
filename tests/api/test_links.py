import pytest
from django.test import Client

from tests.support.api import schema
from tests.support.replies import chat
from tools_app.models import Session

pytestmark = pytest.mark.postgres


def test_every_link_is_listed_and_can_be_revoked_by_its_id(api, outsider):
    first, second, unshared = (api.demo(title=title) for title in "ABC")
    theirs = Session.objects.create(workspace=outsider, share_token="theirs")
    first.turn()
    singles = [api.ok(f"{session.path}/share", {})["url"] for session in (first, second)]
    several = api.ok("links", {"sessions": [first.id]})["url"]

    links = api.ok("links")["items"]

    assert [(link["url"], link["sessions"]) for link in links] == [
        (url, 1) for url in (several, *singles[::-1])
    ]
    assert api.ok("links?limit=1&offset=2") == {"items": links[2:], "count": 3}
    assert [api.delete(f"links/{key}").status_code for key in (theirs.id, unshared.id)] == [404, 404]
    for number, link in enumerate(links, 1):
        assert [api.delete(f"links/{link['id']}").status_code for _ in range(2)] == [204, 404]
        assert [Client().get(each["url"]).status_code for each in links] == [404] * number + [200] * (
            3 - number
        )


def test_the_list_of_links_masks_its_titles(api, client):
    session = api.chat(api.mock("pay", parameters=schema(card={}), sensitive=["card"]))
    session.turn(chat(("pay", {"card": "4000123412341234"})), text="Pay with 4000123412341234")
    api.ok(f"{session.path}/share", {})

    assert "Pay with ••••" in client.get("/sessions/links/").text
