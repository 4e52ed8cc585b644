import pytest

from tests.support.service import Service


@pytest.fixture
def depot():
    with Service() as running:
        yield running


@pytest.fixture
def imported(api):
    def imported(content):
        response = api.upload("tools/import", content)
        assert response.is_success, response.text
        return response.json()

    return imported
