"""Asking a model about sessions, and reading its answers."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Case, When
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from tools_app.forms.question import QuestionForm, real_models
from tools_app.forms.search import SearchForm
from tools_app.middleware import PageRequest
from tools_app.models import Answer, ChatModel, Question
from tools_app.net.addresses import is_local
from tools_app.questions import agreement, asking, forecast
from tools_app.review import selection
from tools_app.runtime import budgets
from tools_app.runtime.database import in_pool
from tools_app.views.common import go_to, ids, page_of

PAGE_SIZE = 50


@require_safe
def index(request: PageRequest) -> HttpResponse:
    page = page_of(request, request.workspace.questions.all(), PAGE_SIZE)
    return render(request, "questions/index.html", {"page": page})


@require_safe
def new(request: PageRequest) -> HttpResponse:
    """The form for a question about the sessions that the address names, or else that its filters find."""
    search, ticked = SearchForm(request.GET).search(), ids(request.GET.getlist("session"))
    chosen = (
        selection.existing(request.workspace, ticked)
        if ticked
        else asking.sessions_found(search, request.workspace)
    )
    form = QuestionForm(None, request.workspace, chosen)
    context = {"form": form, "search": search} | _forecast(request, form.initial["model"], chosen)
    return render(request, "questions/new.html", context)


@require_POST
def show_forecast(request: PageRequest) -> HttpResponse:
    model = get_object_or_404(real_models(request.workspace), id=ids([request.POST.get("model", "")])[0])
    chosen = selection.existing(request.workspace, ids(request.POST.get("sessions", "").split()))
    return render(request, "questions/forecast.html", _forecast(request, model, chosen))


@require_POST
async def ask(request: PageRequest) -> HttpResponse:
    data = await in_pool(lambda: QuestionForm(request.POST, request.workspace, []).checked_data())
    chosen = ids(data["sessions"].split())
    question = await asking.start(request.workspace, data["question"], data["model"].id, chosen, data["key"])
    return go_to(request, question.get_absolute_url())


@require_safe
def show(request: PageRequest, question_id: UUID) -> HttpResponse:
    if "HX-Request" in request.headers and not request.workspace.questions.filter(id=question_id).exists():
        messages.success(request, "That question has been deleted.")
        return go_to(request, reverse("questions"))
    question = get_object_or_404(request.workspace.questions, id=question_id)
    shown, counts = request.GET.get("answer", ""), question.counts()
    rank = Case(*(When(value=value, then=at) for at, value in enumerate(Answer.GIVEN)))
    answers = question.given_answers(shown if shown in Answer.GIVEN else None).order_by(rank, "id")
    context = {
        "question": question,
        "counts": counts,
        "total": sum(counts.values()),
        "done": sum(counts[value] for value in Answer.GIVEN),
        "tabs": [(value, counts[value]) for value in Answer.GIVEN],
        "shown": shown if shown in Answer.GIVEN else "",
        "page": page_of(request, answers, PAGE_SIZE),
        "agreement": agreement.of(question),
    }
    return render(request, "questions/show.html", context)


@require_POST
async def stop(request: PageRequest, question_id: UUID) -> HttpResponse:
    await asking.stop(question := await _own(request, question_id))
    return go_to(request, question.get_absolute_url())


@require_POST
async def resume(request: PageRequest, question_id: UUID) -> HttpResponse:
    await asking.resume(question := await _own(request, question_id))
    return go_to(request, question.get_absolute_url())


@require_POST
async def delete(request: PageRequest, question_id: UUID) -> HttpResponse:
    await asking.delete(await _own(request, question_id))
    messages.success(request, "Deleted the question and its answers.")
    return go_to(request, reverse("questions"))


async def _own(request: PageRequest, question_id: UUID) -> Question:
    return await in_pool(get_object_or_404, request.workspace.questions, id=question_id)


def _forecast(request: PageRequest, model: ChatModel | None, chosen: list[UUID]) -> dict[str, Any]:
    asking.check_count(len(chosen))
    if not model:
        return {}
    room = request.workspace.room if model.workspace_id != request.workspace.id else None
    return {
        "model": model,
        "forecast": forecast.of(model, chosen),
        "is_local": is_local(model.base_url),
        "left": room and budgets.left_for(request.workspace, room),
    }
