"""A whole workspace as one file, for a guest to take home. It holds no key, secret header or sensitive value."""

import asyncio
from typing import Any

from django.db import transaction
from pydantic import Field

from tools_app import limits
from tools_app.executors.checks import check_tool
from tools_app.formats import text, trial_file
from tools_app.formats.sessions import saved
from tools_app.formats.tools.export import whole
from tools_app.formats.trial_file import FileModel
from tools_app.formats.versions import WORKSPACE
from tools_app.loop.setup import MANUAL, ToolSpec
from tools_app.loop.values import Value, parse
from tools_app.models import Workspace
from tools_app.refusal import Refusal
from tools_app.runtime import copies, learning, library
from tools_app.runtime.database import in_database
from tools_app.runtime.trials import planning
from tools_app.schema.strict_json import JsonObject, dumps
from tools_app.timeline.exports import File, as_saved, trial_as_file


class _File(Value):
    format: str
    version: int
    tools: list[ToolSpec] = Field(default=[], max_length=limits.TOOLS_PER_IMPORT)
    models: list[FileModel] = Field(default=[], max_length=1000)
    sessions: list[JsonObject] = []
    trials: list[str] = []
    lessons_passed: list[str] = []


def write(workspace: Workspace) -> File:
    content: dict[str, Any] = {
        "tools": [whole(tool.spec) for tool in workspace.tools.all()],
        "models": [
            model.spec.model_dump(exclude_none=True)
            for model in workspace.chat_models.filter(lesson="").exclude(api=MANUAL)
        ],
        "sessions": [
            saved.write(as_saved(each)) for each in workspace.sessions.filter(is_listed=True).reverse()
        ],
        "trials": [
            trial_as_file(planning.without_broken_setups(each)).content for each in workspace.trials.all()
        ],
        "lessons_passed": sorted(learning.passed_by(workspace)),
    }
    return File(dumps(WORKSPACE.header | content), "application/json", "playground-workspace.json")


async def add(workspace: Workspace, source: bytes | str) -> dict[str, int]:
    """All of it or none. A tool or a model that is there already is not added again."""
    data = await asyncio.to_thread(text.read, source)
    if not WORKSPACE.marks(data):
        raise Refusal(
            "This is not a downloaded workspace. Tools, sessions and trials each have their own Import."
        )
    WORKSPACE.check(data)
    file = parse(_File, data)
    for tool in file.tools:
        await check_tool(tool)
    sessions = [await saved.read(each) for each in file.sessions]
    trials = [await trial_file.read(each) for each in file.trials]

    @transaction.atomic
    def store() -> None:
        library.entries_for(workspace, file.tools)
        for model in file.models:
            library.model_for(workspace, model)
        for session in sessions:
            copies.restore(workspace, session)
        for trial in trials:
            planning.from_file(workspace, trial)
        learning.credit(workspace, file.lessons_passed)

    await in_database(store)
    return {name: len(getattr(file, name)) for name in ("tools", "models", "sessions", "trials")}
