"""Which of an application's headers are kept for a rerun."""

import pytest

from tests.support.recording import OWN_KEY, PATHS, Recorded, opening
from tests.support.replies import reply
from tools_app.apis import DIALECTS


def test_a_recorder_keeps_version_and_beta_headers_and_no_others(api):
    app = Recorded.on(api, "anthropic")
    versions = {"anthropic-version": "2023-06-01", "anthropic-beta": "one-2026-01-01,two"}
    others = {"x-api-key": OWN_KEY, "x-claude-code-session-id": "0944f027", "user-agent": "mine"}
    app.post(PATHS["anthropic"], opening("anthropic"), reply("anthropic", text="Hi."), **versions, **others)
    [request] = app.only(1).of("request")
    assert (request["headers"], request["path"]) == (versions, "/v1/messages")


@pytest.mark.parametrize("value", ["a\r\nx-api-key: b", "$(date)", 'a"b', "é", " a", "a ", "a" * 3000, ""])
def test_a_value_that_is_no_list_of_versions_is_left_out(value):
    assert DIALECTS["anthropic"].versions_in({"anthropic-beta": value}) == {}
