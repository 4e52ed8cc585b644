"""Editing a trial's cases and set-ups, and making a case from a turn."""

from dataclasses import dataclass
from typing import Any, Literal
from uuid import UUID, uuid4

from asgiref.sync import async_to_sync
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from tools_app import limits
from tools_app.forms.case import CaseForm, ManyCasesForm
from tools_app.forms.editor import version_of, was_drawn_from_another
from tools_app.forms.trial import TrialSetupForm
from tools_app.loop.log import Log
from tools_app.loop.playback import Playback
from tools_app.loop.steps import UserMessage
from tools_app.middleware import PageRequest
from tools_app.models import Attempt, Trial
from tools_app.models.fields import one_line
from tools_app.refusal import Conflict, NotFound, Refusal, TooLarge
from tools_app.reruns.rerun import Rerun
from tools_app.runtime.access.viewer import own_session
from tools_app.trials.plans.cases import Case, with_failure_noted
from tools_app.trials.plans.checks import Turn
from tools_app.trials.plans.masked_cases import masked
from tools_app.trials.plans.plan import LibrarySetup
from tools_app.trials.plans.suggested_checks import checks_met_by
from tools_app.trials.repeats.run_cases import with_pictures
from tools_app.views.common import go_to, ids, number
from tools_app.views.trials import trial_like_session

Part = Literal["cases", "setups"]

EARLIER_TURNS = 20

_NOUNS = {"cases": "case", "setups": "set-up"}
_ROUTES = {"cases": "case", "setups": "trial-setup"}


@dataclass
class _Place:
    """Where in a trial an editor saves: at an id, or at the end."""

    trial: Trial
    part: Part
    id: UUID | None = None

    @classmethod
    def asked_for(cls, request: PageRequest, trial_id: UUID, part: Part, part_id: UUID | None) -> "_Place":
        place = cls(get_object_or_404(request.workspace.trials, id=trial_id), part, part_id)
        if place.is_gone and request.method != "POST":
            raise NotFound(f"This {_NOUNS[part]} has been deleted.")
        return place

    @property
    def items(self) -> list[Any]:
        return list(getattr(self.trial.plan, self.part))

    @property
    def item(self) -> Any:
        item = next((item for item in self.items if item.id == self.id), None)
        return item.marked(self.trial.workspace.marks) if isinstance(item, Case) else item

    @property
    def is_gone(self) -> bool:
        return bool(self.id and not self.item)

    def saved(self, form: CaseForm | TrialSetupForm) -> HttpResponse | None:
        if not form.is_valid():
            return None
        try:
            with self.trial.editing():
                if self.is_gone:
                    self.id = None
                    raise Conflict(
                        "This was deleted elsewhere after you opened it. Save again to add it back."
                    )
                new = form.item.model_copy(update={"id": self.id or uuid4()})
                items = {item.id: item for item in [*self.items, new]}
                self.trial.revise(**{self.part: list(items.values())})
        except Refusal as refusal:
            form.add_error(None, refusal.message)
            return None
        return redirect(self.trial)

    def context(self) -> dict[str, Any]:
        route, trial = _ROUTES[self.part], self.trial
        return {
            "trial": trial,
            "action": reverse(route, args=[trial.id, self.id])
            if self.id
            else reverse(f"new-{route}", args=[trial.id]),
            "delete_url": reverse(f"delete-{route}", args=[trial.id, self.id]) if self.item else "",
        }


def edit_case(request: PageRequest, trial_id: UUID, part_id: UUID | None = None) -> HttpResponse:
    place = _Place.asked_for(request, trial_id, "cases", part_id)
    attempt = Attempt.objects.filter(batch__trial=place.trial, id=number(request, "unrecorded") or 0).first()
    unrecorded = attempt.shown_report.unrecorded if attempt else []
    form = CaseForm(request.POST or None, request.workspace, place.item, bool(place.item), unrecorded)
    live = sorted({name for setup in place.trial.plan.setups for name in setup.live})
    return place.saved(form) or _case_page(
        request, form, place.context() | {"unrecorded": unrecorded, "live": live}
    )


def add_many_cases(request: PageRequest, trial_id: UUID) -> HttpResponse:
    trial = get_object_or_404(request.workspace.trials, id=trial_id)
    form = ManyCasesForm(request.POST or None, request.FILES or None, request.workspace, trial.plan)
    if not form.is_bound:
        return render(
            request, "trials/many_cases.html", _suggestions(request, trial) | {"trial": trial, "form": form}
        )
    found = form.cases()
    added, ignored = trial.add_cases(found.cases), found.ignored_columns
    messages.success(
        request,
        f"Added {added:,} case{pluralize(added)}."
        + (f" Left out as duplicates: {len(found.cases) - added:,}." if added < len(found.cases) else "")
        + (f" Columns that were not used: {one_line(', '.join(ignored), 300)}." if ignored else ""),
    )
    return go_to(request, trial.get_absolute_url())


def edit_setup(request: PageRequest, trial_id: UUID, part_id: UUID | None = None) -> HttpResponse:
    """The editor of a trial's set-up.

    A new one starts as a copy of the last, since the point is to change one thing.
    """
    place = _Place.asked_for(request, trial_id, "setups", part_id)
    like = (place.items or [LibrarySetup()])[-1].model_copy(
        update={"id": None, "name": "", "baseline": False}
    )
    plays_back = any(case.recorded is not None for case in place.trial.plan.cases)
    form = TrialSetupForm(
        request.POST or None,
        request.workspace,
        place.item or like,
        bool(place.item),
        plays_back,
        place.trial.current_mask,
    )
    return place.saved(form) or render(request, "trials/setup.html", place.context() | {"form": form})


@require_safe
def efforts(request: PageRequest) -> HttpResponse:
    """A set-up's list of reasoning efforts, for the model that has just been chosen in its form."""
    form = TrialSetupForm(request.GET, request.workspace, LibrarySetup(), is_saved=False)
    return HttpResponse(form["reasoning_effort"].as_widget())


@require_POST
def remove(request: PageRequest, trial_id: UUID, part: Part, part_id: UUID) -> HttpResponse:
    """Delete a case or a set-up from a trial. It is no error if that is gone already."""
    place = _Place.asked_for(request, trial_id, part, part_id)
    with place.trial.editing():
        if was_drawn_from_another(request.POST, version_of(place.item)):
            raise Conflict("The trial was changed elsewhere, so nothing was deleted. Open it again.")
        place.trial.revise(**{part: [item for item in place.items if item.id != place.id]})
    return go_to(request, place.trial.get_absolute_url())


def case_from_turn(request: PageRequest, session_id: UUID, seq: int) -> HttpResponse:
    session = own_session(request.workspace, session_id)
    if not (turn := session.turn_of(seq)):
        raise Http404
    # The case needs the real values to pass. Its form masks them.
    log = session.shown(max(turn - EARLIER_TURNS, 1), turn, reveals=True)
    case, last_request = _case_like(log), log.rounds[-1].request.seq if log.rounds else seq
    if Rerun(request.workspace, session, last_request).results == "recorded":
        case = with_pictures(
            case.model_copy(update={"recorded": Playback.of(log, Log()).results}).with_calls(
                with_failure_noted
            ),
            session,
        )
    form = CaseForm(
        request.POST or None,
        request.workspace,
        case.model_copy(update={"sensitive": session.current_mask.values}),
    )
    if form.is_valid():
        with transaction.atomic():
            chosen = ids(list(filter(None, request.POST.getlist("trial"))))
            name = one_line(masked(form.item).message, limits.NAME_CHARS)
            trial = (
                get_object_or_404(request.workspace.trials, id=chosen[0])
                if chosen
                else trial_like_session(request, name, session_id)
            )
            if response := _Place(trial, "cases").saved(form):
                return response
    offered = {tool.name for tool in session.tools_in_force()}
    lacking = sorted({call.step.name for call in Turn(log).calls if call.tool} - offered)
    return _case_page(
        request, form, {"trials": request.workspace.trials.all(), "session": session, "lacking": lacking}
    )


def _case_like(log: Log) -> Case:
    *earlier, message = [
        step.text for step in log.steps if isinstance(step, UserMessage) and step.text.strip()
    ] or ["…"]
    if max(map(len, [*earlier, message])) > (limits.MESSAGE_CHARS if earlier else limits.RUN_PROMPT_CHARS):
        raise TooLarge(
            "A message is too long to be sent again. To make a case of this turn, rerun it with Repeat."
        )
    turn = Turn(log)
    was_approved = any(call.confirmation and call.confirmation.approved for call in turn.calls)
    return Case(
        message=message,
        earlier=earlier,
        checks=async_to_sync(checks_met_by)(turn),
        confirmations="approve" if was_approved else "decline",
    )


def _case_page(request: PageRequest, form: CaseForm, context: dict[str, Any]) -> HttpResponse:
    return render(
        request, "trials/case.html", context | _suggestions(request, context.get("trial")) | {"form": form}
    )


def _suggestions(request: PageRequest, trial: Trial | None) -> dict[str, Any]:
    pinned = (tool.name for setup in (trial.plan.setups if trial else []) for tool in setup.pinned)
    names = {*pinned, *request.workspace.tools.values_list("name", flat=True)}
    return {"tool_names": sorted(names)}
