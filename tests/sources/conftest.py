import asyncio

import pytest

from tests.support.projects import Project
from tools_app.executors import reaper
from tools_app.executors.projects.loader import ProjectLoader
from tools_app.executors.projects.locating import locate
from tools_app.loop.ports import Invocation, ToolFailure
from tools_app.loop.setup import Identity, OfferedTool


class Loaded:
    def __init__(self, loader, listing):
        self.loader, self.skipped = loader, listing.skipped
        self.tools = {each["name"]: each for each in listing.definitions}

    async def outcome(self, name, /, **arguments):
        tool = OfferedTool(name=name, implementation={})
        self.invocation = Invocation(tool, arguments, Identity(), "key-1", {})
        return await self.loader.call(name, self.invocation)

    async def value(self, name, /, **arguments):
        return (await self.outcome(name, **arguments)).value

    async def failure(self, name, /, **arguments):
        with pytest.raises(ToolFailure) as raised:
            await self.outcome(name, **arguments)
        return raised.value


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
async def load(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    loaders = []

    async def load(source, given="tools.py", python=""):
        project.write(source if isinstance(source, dict) else {given: source})
        loaders.append(loader := ProjectLoader(locate(given, project.folder), python))
        return Loaded(loader, await loader.latest())

    yield load
    await asyncio.gather(*(loader.stop() for loader in loaders))
    reaper.shut_down()
