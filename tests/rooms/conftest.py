from contextlib import ExitStack

import pytest

from tests.support.api import Api


@pytest.fixture(autouse=True)
def _shared(settings):
    settings.PLAYGROUND_SHARED = True


@pytest.fixture
def join(api):
    with ExitStack() as clients:

        def join(room, name="Guest"):
            token = api.ok(f"rooms/{room['code']}/join", {"name": name})["token"]
            guest = clients.enter_context(Api(api.site, api.service, token))
            guest.cookies.update({"playground_guest": token, "playground_csrf": "a" * 32})
            guest.headers["x-csrftoken"] = "a" * 32
            return guest

        yield join
