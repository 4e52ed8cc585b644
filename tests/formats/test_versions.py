"""The version number in our own files."""

import json

import pytest

from tools_app.formats.versions import TRIAL
from tools_app.refusal import Refusal


@pytest.mark.parametrize("version", ["1", 1.0, "1.0"])
def test_each_file_imports_with_its_version_spelled_otherwise(api, version):
    session = api.chat()
    session.turn()
    files = {
        "sessions/import": json.loads(session.export("json")),
        "workspace/import": api.ok("workspace/export"),
        "tools/import": {"format": "tool-playground/tools", "tools": [{"name": "look"}]},
        "trials/import": TRIAL.header | {"cases": [{"message": "Hi"}]},
    }

    for route, file in files.items():
        answer = api.upload(route, json.dumps(file | {"version": version}))
        assert answer.is_success, answer.text


@pytest.mark.parametrize(
    ("version", "told"),
    [
        (None, "lost its version"),
        ("2", "newer"),
        ("one", 'is "one", and must'),
        (0, "is 0,"),
        (True, "is true,"),
    ],
)
def test_a_version_that_cannot_be_read_is_named(version, told):
    with pytest.raises(Refusal, match=told):
        TRIAL.check(TRIAL.header | {"version": version})
