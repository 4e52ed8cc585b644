import json

import pytest

from tests.support.recording import Recorded
from tests.support.replies import as_whole
from tools_app.apis import VENDORS
from tools_app.formats import runs
from tools_app.formats.sessions.transcript import refuse
from tools_app.formats.text.records import Record


class Logged(Recorded):
    """An application that also writes each request and its response to a log."""

    def __init__(self, *args, **fields):
        super().__init__(*args, **fields)
        self.log, self.sends_headers = [], False

    def post(self, path, body, *answers, **headers):
        sent, answer = json.dumps(body), super().post(path, body, *answers, **headers)
        self.sends_headers |= bool(headers)
        for vendor in VENDORS.values():
            if vendor.route.fullmatch(path.partition("?")[0]):
                self.log.append({"request": json.loads(sent), "response": as_whole(vendor, answer)})
        return answer


@pytest.fixture
def app(api):
    """Whatever a test has recorded must come back from its export, and be matched alike in a log of its requests."""
    yield (app := Logged.on(api))
    recorded = []
    for session in app.listed():
        steps = (read := session.read())["steps"]
        assert api.imported(session.export("json")).read()["steps"][: len(steps)] == steps
        recorded.append([each.get("history", "") for each in read.of("request")])
    if app.log and not app.sends_headers:
        found = runs.read([Record("", line) for line in app.log], refuse)
        assert sorted([each.history for each in run.exchanges] for run in found) == sorted(recorded)
