import pytest

from tests.support.recording import Recorded


@pytest.fixture
def app(api):
    """Whatever a test has recorded must also come back from its export."""
    yield (app := Recorded.on(api))
    for session in app.listed():
        steps = session.read()["steps"]
        assert api.imported(session.export("json")).read()["steps"][: len(steps)] == steps
