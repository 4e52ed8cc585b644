"""Editing a trial's cases and set-ups, and making a case from a turn."""

from typing import Any, Literal
from uuid import UUID

from asgiref.sync import async_to_sync
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from tools_app import limits
from tools_app.analysis.checks import Turn, checks_met_by
from tools_app.analysis.plans import Case, LibrarySetup
from tools_app.forms.editor import version_of, was_drawn_from_another
from tools_app.forms.trial import CaseForm, TrialSetupForm
from tools_app.loop.log import Log
from tools_app.loop.steps import UserMessage
from tools_app.middleware import PageRequest
from tools_app.models import Trial
from tools_app.models.fields import one_line
from tools_app.refusal import Conflict, Refusal
from tools_app.timeline.viewer import admit
from tools_app.views.common import go_to, ids
from tools_app.views.trials import trial_like_session

Part = Literal["cases", "setups"]

EARLIER_TURNS = 20


def edit_case(request: PageRequest, trial_id: UUID, index: int | None = None) -> HttpResponse:
    trial = _trial(request, trial_id, "cases", index)
    form = CaseForm(
        request.POST or None, None if index is None else trial.plan.cases[index], index is not None
    )
    return _saved(trial, "cases", index, form) or _case_page(request, form, {"trial": trial, "index": index})


def edit_setup(request: PageRequest, trial_id: UUID, index: int | None = None) -> HttpResponse:
    """A new set-up starts as a copy of the last, since the point is to change one thing."""
    trial = _trial(request, trial_id, "setups", index)
    like = (trial.plan.setups or [LibrarySetup()])[-1].model_copy(update={"name": ""})
    form = TrialSetupForm(
        request.POST or None,
        request.workspace,
        like if index is None else trial.plan.setups[index],
        index is not None,
    )
    context = {"trial": trial, "form": form, "index": index}
    return _saved(trial, "setups", index, form) or render(request, "trials/setup.html", context)


@require_POST
def remove(request: PageRequest, trial_id: UUID, part: Part, index: int) -> HttpResponse:
    trial = _trial(request, trial_id, part, index)
    items = getattr(trial.plan, part)
    if was_drawn_from_another(request.POST, version_of(items[index])):
        raise Conflict("The trial was changed elsewhere, so nothing was deleted. Open it again.")
    trial.revise(**{part: items[:index] + items[index + 1 :]})
    return go_to(request, trial.get_absolute_url())


def case_from_turn(request: PageRequest, session_id: UUID, seq: int | None = None) -> HttpResponse:
    session, viewer = admit(request.workspace, request.COOKIES, session_id)
    if not (turn := session.turn_of(seq or session.last_seq)):
        raise Http404
    log = viewer.mask(session.mask).log(session.window(max(turn - EARLIER_TURNS, 1), turn))
    form = CaseForm(request.POST or None, _case_like(log))
    if form.is_valid():
        with transaction.atomic():
            chosen = ids(list(filter(None, request.POST.getlist("trial"))))
            name = one_line(form.item.message, limits.NAME_CHARS)
            trial = (
                _trial(request, chosen[0], "cases")
                if chosen
                else trial_like_session(request, name, session_id)
            )
            if response := _saved(trial, "cases", None, form):
                return response
    return _case_page(request, form, {"trials": request.workspace.trials.defer("plan"), "session": session})


def _case_like(log: Log) -> Case:
    *earlier, message = [
        step.text for step in log.steps if isinstance(step, UserMessage) and step.text.strip()
    ] or ["…"]
    turn = Turn(log)
    was_approved = any(call.confirmation and call.confirmation.approved for call in turn.calls)
    return Case(
        message=message[: limits.MESSAGE_CHARS],
        earlier=[text[: limits.MESSAGE_CHARS] for text in earlier],
        checks=async_to_sync(checks_met_by)(turn),
        confirmations="approve" if was_approved else "decline",
    )


def _trial(request: PageRequest, trial_id: UUID, part: Part, index: int | None = None) -> Trial:
    trial = get_object_or_404(request.workspace.trials, id=trial_id)
    if index is not None and index >= len(getattr(trial.plan, part)):
        raise Http404
    return trial


def _saved(
    trial: Trial, part: Part, index: int | None, form: CaseForm | TrialSetupForm
) -> HttpResponse | None:
    if not form.is_valid():
        return None
    items = getattr(trial.plan, part)
    index = len(items) if index is None else index
    try:
        trial.revise(**{part: [*items[:index], form.item, *items[index + 1 :]]})
    except Refusal as refusal:
        form.add_error(None, refusal.message)
        return None
    return redirect(trial)


def _case_page(request: PageRequest, form: CaseForm, context: dict[str, Any]) -> HttpResponse:
    names = request.workspace.tools.order_by("name").values_list("name", flat=True).distinct()
    return render(request, "trials/case.html", context | {"form": form, "tool_names": names})
