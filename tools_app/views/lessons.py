"""The list of lessons, and a lesson beside the workbench."""

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from tools_app.middleware import PageRequest
from tools_app.models import Recorder
from tools_app.recording import recorders
from tools_app.refusal import Forbidden
from tools_app.runtime.database import in_pool, in_writer
from tools_app.transfer.exports import File
from tools_app.views.common import go_to
from tools_app.views.recorders import latest_page
from tools_app.views.workbench import workbench
from tools_app.workshops import checking, learning, lessons
from tools_app.workshops.lessons import Lesson


@require_safe
@never_cache
def index(request: PageRequest) -> HttpResponse:
    progress = {each.lesson: each for each in request.workspace.progress.all()}
    offered = learning.offered_to(request.workspace).values()
    context = {"lessons": [(each, progress.get(each.slug)) for each in offered], "is_new": not progress}
    return render(request, "lessons/index.html", context)


@require_safe
@never_cache
async def follow_folder(request: PageRequest) -> HttpResponse:
    """Shows the author the mistakes in their lessons' files, and tells a page whose lessons have been saved again."""
    if not request.workspace.is_host:
        raise Forbidden("Only the host can do that.")
    context = {
        "mistakes": await lessons.mistakes(),
        "has_changed": request.GET.get("version") != lessons.version_of(request.GET.get("lesson", "")),
    }
    return render(request, "lessons/mistakes.html", context)


@require_safe
@never_cache
async def show(request: PageRequest, slug: str) -> HttpResponse:
    progress = await learning.visit(request.workspace, lesson := learning.lesson_for(request.workspace, slug))
    if not lesson.program:
        return await in_pool(workbench, request, session_id=progress.session_id)
    recorder = await in_writer(learning.recorder_for, request.workspace, lesson)
    context = {"lesson": lesson, "program": _program(request, lesson, recorder)}
    return await in_pool(latest_page, request, recorder, "lessons/program.html", **context)


@require_safe
@never_cache
def download_program(request: PageRequest, slug: str) -> HttpResponse:
    if not (lesson := learning.lesson_for(request.workspace, slug)).program:
        raise Http404
    program = _program(request, lesson, learning.recorder_for(request.workspace, lesson))
    return File(program, "text/x-python", "loop.py").as_download()


def _program(request: PageRequest, lesson: Lesson, recorder: Recorder) -> str:
    return lesson.program_for(recorders.url_of(recorder, request))


@require_POST
async def check(request: PageRequest, slug: str) -> HttpResponse:
    lesson, offered = (
        learning.lesson_for(request.workspace, slug),
        list(learning.offered_to(request.workspace)),
    )
    progress = await learning.begin(request.workspace, lesson)
    # A page from before the lesson was edited may have its questions in other places.
    is_outdated = request.POST.get("version", lesson.goals_version) != lesson.goals_version
    answers = {
        number: option
        for number, goal in lesson.questions.items()
        for option, (value, _) in enumerate(goal.choices)
        if value in (request.POST.dict().values() if is_outdated else request.POST.getlist(f"goal-{number}"))
    }
    progress = await checking.check(progress, lesson, answers)
    states = progress.checked.goals
    context = {
        "lesson": lesson,
        "goals": list(zip(lesson.goals, states, strict=True)),
        "has_earlier_setup": learning.has_earlier_setup(progress, lesson),
        "is_done": all(state.is_met for state in states),
        # On a phone the goals are folded away once a run is shown.
        "lack": next((state.remark for state in states if lesson.program and not state.is_met), ""),
        "next_slug": next(iter(offered[offered.index(slug) + 1 :]), None),
    }
    response = render(request, "lessons/goals.html", context)
    if is_outdated:
        # Morphing would keep each button ticked or not, whichever option it now stands for.
        response["HX-Reswap"] = "innerHTML"
    return response


@require_POST
async def restart(request: PageRequest, slug: str) -> HttpResponse:
    await learning.restart(request.workspace, learning.lesson_for(request.workspace, slug))
    return go_to(request, reverse("lesson", args=[slug]))
