"""The workspace as a whole: its file, and its lessons."""

from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel

from tools_app.api.auth import ApiRequest
from tools_app.api.common import FILE_BODY, OptionalPaging, PageOut, listing
from tools_app.loop.values import Value
from tools_app.models.progress import GoalState, passed_by
from tools_app.runtime.database import in_writer
from tools_app.transfer import workspace_file, workspace_import
from tools_app.workshops import checking, learning

router = Router()


class WorkspaceImported(BaseModel):
    """How many of each were added. A field with a default is left out when it has nothing to say."""

    tools: int
    models: int
    sessions: int
    trials: int
    recorders: int = 0
    trial_runs: int = 0
    extended: int = 0
    clashes: list[str] = []
    notes: list[str] = []


class LessonSummary(BaseModel):
    slug: str
    title: str
    is_passed: bool


class CheckIn(Value):
    # The option chosen for each question, both counted from 0.
    answers: dict[int, int] = {}


class LessonOut(BaseModel):
    session: UUID | None
    is_passed: bool
    goals: list[GoalState]


@router.get("/workspace/export")
async def export_workspace(request: ApiRequest, as_written: bool = False) -> HttpResponse:
    """The workspace's file. With `as_written`, its tools and scripts keep their sensitive values."""
    return (await workspace_file.download(request.auth, as_written)).as_download()


@router.post("/workspace/import", response=WorkspaceImported, exclude_defaults=True, openapi_extra=FILE_BODY)
async def import_workspace(request: ApiRequest) -> WorkspaceImported:
    done = await workspace_import.add(request.auth, request.body)
    return WorkspaceImported(**done.added, extended=done.extended, clashes=done.clashes, notes=done.notes)


@router.get("/lessons", response=PageOut[LessonSummary])
async def list_lessons(request: ApiRequest, paging: Query[OptionalPaging]) -> object:
    passed = await in_writer(passed_by, request.auth)
    lessons = learning.offered_to(request.auth).values()
    return listing(
        paging,
        [LessonSummary(slug=each.slug, title=each.title, is_passed=each.slug in passed) for each in lessons],
    )


@router.post("/lessons/{slug}/check", response=LessonOut)
async def check_lesson(request: ApiRequest, slug: str, body: CheckIn = CheckIn()) -> LessonOut:  # noqa: B008
    """Checks a lesson's goals, with any answers to its questions. It starts the lesson if need be."""
    lesson = learning.lesson_for(request.auth, slug)
    progress = await checking.check(await learning.visit(request.auth, lesson), lesson, body.answers)
    return LessonOut(session=progress.session_id, is_passed=progress.is_passed, goals=progress.checked.goals)
