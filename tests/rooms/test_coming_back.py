"""Personal codes, and signing out."""

import pytest
from django.test import Client
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.api import Api
from tools_app import limits
from tools_app.models import Workspace
from tools_app.runtime.access.rates import Rate
from tools_app.workshops import rooms

pytestmark = pytest.mark.postgres


@pytest.fixture
def room(api):
    return f"rooms/{api.ok('rooms', {})['code']}"


def opens(api, token):
    return api.get("tools", headers={"authorization": f"Bearer {token}"}).status_code == 200


def test_a_code_opens_the_same_workspace_in_a_locked_room_until_it_is_renewed(api, room):
    ann = api.ok(f"{room}/join", {"name": "Ann"})
    api.ok(room, {"is_locked": True}, "PATCH")

    again = api.ok(f"{room}/join", {"personal_code": f" {ann['personal_code'].replace('-', ' ').lower()}"})

    assert (again["id"], opens(api, ann["token"]), opens(api, again["token"])) == (ann["id"], True, True)
    renewed = api.ok(f"{room}/guests/{ann['id']}/renew", {})
    assert (opens(api, ann["token"]), opens(api, again["token"])) == (False, False)
    assert api.post(f"{room}/join", json={"personal_code": ann["personal_code"]}).status_code == 404
    assert api.ok(f"{room}/join", renewed)["id"] == ann["id"]


def test_guessing_and_devices_are_limited(api, room, monkeypatch):
    monkeypatch.setattr(rooms, "wrong_codes", Rate(2, "wrong codes"))
    monkeypatch.setattr(limits, "GUEST_SIGN_INS", 2)
    ann = api.ok(f"{room}/join", {"name": "Ann"})
    later = [api.ok(f"{room}/join", {"personal_code": ann["personal_code"]}) for _ in range(2)]

    statuses = [api.post(f"{room}/join", json={"personal_code": "AAAA-AAAA"}).status_code for _ in range(6)]

    assert [opens(api, each["token"]) for each in (ann, *later)] == [False, True, True]
    assert (statuses[0], 429 in statuses) == (404, True)


def test_signing_out_ends_that_devices_token_and_sockets_and_no_others(api, room):
    ann = api.ok(f"{room}/join", {"name": "Ann"})
    phone = api.ok(f"{room}/join", {"personal_code": ann["personal_code"]})["token"]
    cookie = {"cookie": f"playground_guest={ann['token']}; playground_csrf={'a' * 32}"}
    with Api(api.site, api.service, ann["token"]) as guest:
        address = guest.demo().page.replace("http", "ws") + "socket/"
        with connect(address, origin=api.site, additional_headers=cookie, proxy=None) as socket:
            socket.recv(10)

            guest.post(f"{api.site}/sign-out/", headers=cookie | {"x-csrftoken": "a" * 32})

            with pytest.raises(ConnectionClosed, match="4404"):
                socket.recv(10)
    assert (opens(api, ann["token"]), opens(api, phone)) == (False, True)


def test_the_host_who_signs_other_browsers_out_leaves_the_guests_in(api, client, room):
    token = api.ok(f"{room}/join", {"name": "Ann"})["token"]
    password = dict.fromkeys(["new_password1", "new_password2"], "a long phrase")

    assert client.post("/settings/password/", password | {"sign_out_others": "on"}).status_code == 302

    assert opens(api, token)


def test_a_name_that_is_taken_is_first_pointed_to_the_personal_code(api, room):
    api.ok(f"{room}/join", {"name": "Ann"})
    form = {"code": room.removeprefix("rooms/"), "name": "ann"}

    page = Client().post("/join/", form).text

    assert ("go on with your personal code" in page, 'name="taken_name" value="ann"' in page) == (True, True)
    assert Workspace.objects.filter(is_host=False).count() == 1
    assert Client().post("/join/", form | {"taken_name": "ann"}).url == "/lessons/"
