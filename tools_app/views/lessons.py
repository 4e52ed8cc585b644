"""The list of lessons, and a lesson beside the workbench."""

import json

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from tools_app.middleware import PageRequest
from tools_app.models import Recorder
from tools_app.recording import recorders
from tools_app.runtime.database import in_pool, in_writer
from tools_app.transfer.exports import File
from tools_app.views.common import go_to
from tools_app.views.recorders import latest_page
from tools_app.views.workbench import workbench
from tools_app.workshops import learning, rooms
from tools_app.workshops.lessons import URL_PLACEHOLDER, Lesson


@require_safe
def index(request: PageRequest) -> HttpResponse:
    lessons = learning.offered_to(request.workspace).values()
    progress = {each.lesson: each for each in request.workspace.progress.all()}
    return render(
        request, "lessons/index.html", {"lessons": [(each, progress.get(each.slug)) for each in lessons]}
    )


@require_safe
@never_cache
async def show(request: PageRequest, slug: str) -> HttpResponse:
    progress = await learning.begin(request.workspace, lesson := learning.lesson_for(request.workspace, slug))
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
    return lesson.program.replace(URL_PLACEHOLDER, json.dumps(recorders.url_of(recorder, request))[1:-1])


@require_POST
async def check(request: PageRequest, slug: str) -> HttpResponse:
    lesson, offered = (
        learning.lesson_for(request.workspace, slug),
        list(learning.offered_to(request.workspace)),
    )
    progress = await learning.begin(request.workspace, lesson, is_visit=False)
    answers = {
        number: option
        for number, goal in enumerate(lesson.goals)
        for option in range(len(goal.options))
        if request.POST.get(f"goal-{number}") == str(option)
    }
    states = await learning.check(progress, lesson, answers)
    chosen = [progress.answers.get(str(number)) for number in range(len(states))]
    context = {
        "goals": list(zip(lesson.goals, states, chosen, strict=True)),
        "is_done": all(state.is_met for state in states),
        # On a phone the goals are folded away once a run is shown.
        "lack": next((state.remark for state in states if lesson.program and not state.is_met), ""),
        "next_slug": next(iter(offered[offered.index(slug) + 1 :]), None),
    }
    return render(request, "lessons/goals.html", context)


@require_POST
async def restart(request: PageRequest, slug: str) -> HttpResponse:
    lesson = learning.lesson_for(request.workspace, slug)
    own = request.workspace.sessions.filter(lesson=slug)
    # Read first: starting again deletes the exhibits, and a room would forget that it showed one.
    showing = await in_writer(lambda: list(request.workspace.rooms.filter(on_screen__in=own)))
    progress = await learning.begin(request.workspace, lesson, afresh=True)
    for room in showing:
        await rooms.put_on_screen(room, progress.session)
    return go_to(request, reverse("lesson", args=[slug]))
