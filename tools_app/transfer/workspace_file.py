"""A whole workspace as one file, for a guest to take home. It holds no key, and its sessions are masked."""

import asyncio
from typing import Any

from django.db import transaction
from pydantic import Field

from tools_app import limits
from tools_app.executors.checks import check_tool
from tools_app.formats import text
from tools_app.formats.model_file import FileModel
from tools_app.formats.sessions import saved
from tools_app.formats.tools.export import whole
from tools_app.formats.versions import WORKSPACE
from tools_app.library import adding
from tools_app.loop.setup import MANUAL, ToolSpec
from tools_app.loop.values import Value, parse
from tools_app.models import Session, Workspace
from tools_app.models.room import passed_by
from tools_app.refusal import Refusal, TooLarge
from tools_app.review.staging import Staging
from tools_app.runtime import bulk
from tools_app.runtime.database import in_pool
from tools_app.schema.strict_json import JsonObject, dumps
from tools_app.transfer.exports import File, as_saved, trial_as_file
from tools_app.transfer.merging import Merger, SavedLesson
from tools_app.trials.files import converting, trial_file
from tools_app.workshops import learning


class _WorkspaceFile(Value):
    format: str
    version: int
    tools: list[ToolSpec] = []
    models: list[FileModel] = []
    sessions: list[JsonObject] = []
    trials: list[str] = []
    lessons_passed: list[str] = []
    lessons: list[SavedLesson] = Field(default=[], max_length=1000)


async def download(workspace: Workspace) -> File:
    are_large = await in_pool(workspace.sessions.filter(is_listed=True).are_large)
    return await bulk.run(are_large, write, workspace)


def write(workspace: Workspace) -> File:
    tools = list(workspace.tools.all())
    begun = list(workspace.progress.filter(session__isnull=False))
    in_lessons = workspace.sessions.filter(id__in=[each.session_id for each in begun])
    sessions: list[Session] = list((workspace.sessions.filter(is_listed=True) | in_lessons).reverse())
    content: dict[str, Any] = {
        "tools": [whole(tool.spec) for tool in tools],
        "models": [
            model.spec.model_dump(exclude_none=True)
            for model in workspace.chat_models.filter(lesson="").exclude(api=MANUAL)
        ],
        "sessions": [saved.write(as_saved(each, with_links=True)) for each in sessions],
        "trials": [
            trial_as_file(converting.without_broken_setups(each), follows_sources=False).content
            for each in workspace.trials.all()
        ],
        "lessons_passed": sorted(passed_by(workspace)),
        "lessons": [SavedLesson.of(each, sessions, tools).model_dump(mode="json") for each in begun],
    }
    file = File(dumps(WORKSPACE.header | content), "application/json", "playground-workspace.json")
    if len(file.content.encode()) > limits.OWN_FILE_BYTES:
        raise TooLarge("This workspace is too large for one file. Back up its database instead.")
    return file


async def add(workspace: Workspace, source: bytes | str) -> dict[str, int]:
    """Adds a downloaded workspace to this one, all of it or none, and returns the counts of what was added.

    What is there already is not added again.
    """
    return await bulk.run_async(len(source) > limits.LARGE_FILE_BYTES, _add, workspace, source)


async def _add(workspace: Workspace, source: bytes | str) -> dict[str, int]:
    data = await asyncio.to_thread(text.read, source)
    if not WORKSPACE.marks(data):
        raise Refusal(
            "This is not a downloaded workspace. Tools, sessions and trials each have their own Import."
        )
    WORKSPACE.check(data)
    file = parse(_WorkspaceFile, data)
    for lesson in file.lessons:
        lesson.check(len(file.sessions), len(file.tools))
    for tool in file.tools:
        await check_tool(tool)
    sessions = [await saved.read(each) for each in file.sessions]
    trials = [await trial_file.read(each) for each in file.trials]

    def ids() -> dict[str, set[object]]:
        # A lesson's own tools and script are in no list, so they are not counted.
        listed = {
            "tools": workspace.tools.filter(lesson=""),
            "models": workspace.chat_models.filter(lesson=""),
            "sessions": workspace.sessions.exclude(origin=Session.Origin.ARRIVING),
            "trials": workspace.trials.all(),
        }
        return {name: set(rows.values_list("id")) for name, rows in listed.items()}

    def store() -> dict[str, int]:
        with Staging() as staging:
            merger = Merger(workspace, staging, sessions)
            merger.write_sessions()
            with transaction.atomic():
                merger.lock()
                before = ids()
                merger.add(file.tools, file.lessons)
                for model in file.models:
                    adding.model_for(workspace, model)
                merger.add_trials(trials)
                learning.credit(workspace, file.lessons_passed)
                return {name: len(now - before[name]) for name, now in ids().items()}

    return await in_pool(store)
