"""Schemathesis makes requests from the OpenAPI document, both fitting ones and wrong ones."""

import os

import httpx2
import pytest
import schemathesis
from hypothesis import Phase, given, settings

from tests.support.replies import chat
from tools_app.api import api as ninja_api
from tools_app.net import outbound

pytestmark = pytest.mark.postgres

EXAMPLES = int(os.environ.get("GENERATED_REQUESTS", 8))
DOCUMENT = ninja_api.get_openapi_schema(path_prefix="/api/")
SCHEMA = schemathesis.openapi.from_dict(DOCUMENT)
OPERATIONS = [(method, path) for path, methods in DOCUMENT["paths"].items() for method in methods]


@pytest.fixture
def ids(api, settings, monkeypatch):
    """Real ones, or nearly every request would end at a 404."""
    settings.PLAYGROUND_SHARED = True
    tool = api.tool("pay", effect="write")
    session = api.chat(tool)
    [call] = session.turn(chat(("pay", {})))["pending"]
    plan = {"setups": [{"model": session.read()["model"]}], "cases": [{"message": "Pay."}], "repeat": 1}
    trial = api.ok("trials", plan)["id"]
    # A generated URL can name any host.
    nowhere = httpx2.MockTransport(lambda _: httpx2.Response(400))
    monkeypatch.setattr(outbound, "_transport", lambda _: nowhere)
    return {
        "session_id": session.id,
        "call": call,
        "tool_id": tool["id"],
        "model_id": session.read()["model"],
        "trial_id": trial,
        "code": api.ok("rooms", {})["code"],
    }


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_no_request_gives_a_server_error(api, ids, method, path):
    operation = SCHEMA[path][method]
    known = {name: value for name, value in ids.items() if f"{{{name}}}" in path}

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(
        operation.as_strategy() | operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE)
    )
    def send(case):
        case.path_parameters = (case.path_parameters or {}) | known
        response = case.call(api.site, headers={"authorization": api.headers["authorization"]}, timeout=120)
        assert response.status_code < 500, case.as_curl_command()

    send()
    api.post(f"trials/{ids['trial_id']}/stop")
