"""Which of an application's headers are kept for a rerun."""

import pytest

from tests.support.recording import OWN_KEY, PATHS, Recorded, opening
from tests.support.replies import reply
from tools_app.apis import DIALECTS
from tools_app.loop.history import Envelope
from tools_app.loop.setup import ModelSpec


def test_a_recorder_keeps_version_and_beta_headers_and_no_others(api):
    app = Recorded.on(api, "anthropic")
    versions = {"anthropic-version": "2023-06-01", "anthropic-beta": "one-2026-01-01,two"}
    others = {"x-api-key": OWN_KEY, "x-claude-code-session-id": "0944f027", "user-agent": "mine"}
    path = f"{PATHS['anthropic']}?beta=true"
    app.post(f"{path}&key=k", opening("anthropic"), reply("anthropic", text="Hi."), **versions, **others)
    [request] = app.only(1).of("request")
    assert (request["headers"], request["path"]) == (versions, path)
    app.listed()[0].fork(request)
    assert api.service.asked[-1].path == path


@pytest.mark.parametrize("value", ["a\r\nx-api-key: b", "$(date)", 'a"b', "é", " a", "a ", "a" * 3000, ""])
def test_a_value_that_is_no_list_of_versions_is_left_out(value):
    assert DIALECTS["anthropic"].versions_in({"anthropic-beta": value}) == {}


@pytest.mark.parametrize(
    "path",
    [
        "/openai/files",
        "/openai/deployments/../chat/completions",
        "/openai/deployments/%2e%2e/chat/completions",
        "/openai/deployments/a#/chat/completions",
        "/chat/completions?key=k",
    ],
)
def test_a_path_from_a_file_leads_to_no_other_endpoint(path):
    model = ModelSpec(name="", api="openai-chat", base_url="https://one.test/openai/v1")
    url, _ = DIALECTS[model.api].address(model, Envelope(path, {}, 0), {})
    assert url == "https://one.test/openai/v1/chat/completions"
