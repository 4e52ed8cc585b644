import pytest


@pytest.fixture
def imported(api):
    def imported(content):
        response = api.upload("tools/import", content)
        assert response.is_success, response.text
        return response.json()

    return imported
