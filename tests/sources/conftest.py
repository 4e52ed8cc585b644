import pytest

from tests.support.projects import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
