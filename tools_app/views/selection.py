"""Acting on the ticked sessions."""

from urllib.parse import parse_qsl
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from tools_app import limits
from tools_app.forms.search import SearchForm
from tools_app.middleware import PageRequest
from tools_app.refusal import Conflict, NotFound, Refusal
from tools_app.review import selection, sharing
from tools_app.review.search import Search
from tools_app.runtime import bulk
from tools_app.runtime.database import in_pool
from tools_app.transfer import exports
from tools_app.trials.repeats import gathering
from tools_app.views.common import go_to, ids

TITLES_SHOWN = 3
TRIALS_OFFERED = 20


@require_POST
async def act(request: PageRequest) -> HttpResponse:
    workspace, search = request.workspace, SearchForm(QueryDict(request.POST.get("query", ""))).search()
    if request.POST.get("action") == "ask":
        # With none ticked, or all on every page, it is about the whole list.
        ticked = [] if "matching" in request.POST else request.POST.getlist("session")
        return go_to(
            request,
            reverse(
                "new-question", query=[*parse_qsl(search.query), *(("session", each) for each in ticked)]
            ),
        )
    chosen = await in_pool(_chosen, request, search)
    counted = f"{len(chosen):,} session{pluralize(len(chosen))}"
    match request.POST.get("action"):
        case "export":
            return await exports.export_many(chosen)
        case "share":
            await in_pool(sharing.share, workspace, chosen)
            messages.success(request, f"The first link below shares {counted}.")
            return go_to(request, reverse("links"))
        case "trial":
            return go_to(request, await in_pool(_as_cases, request, chosen))
        case "tag":
            full = await in_pool(selection.add_tag, chosen, request.POST.get("tag", ""))
            messages.success(
                request, f"Tagged {counted}" + (f", but for {full:,} with too many tags." if full else ".")
            )
        case "delete":
            await selection.delete(workspace, chosen)
            messages.success(request, f"Deleted {counted}.")
        case _:
            raise Refusal("Choose what to do with the ticked sessions.")
    return go_to(request, search.url_at(reverse("sessions")))


@require_safe
def choose_trial(request: PageRequest) -> HttpResponse:
    """The menu of trials to add cases to. It is loaded only when opened, since masking their names takes time."""
    return render(
        request, "sessions/trial_choice.html", {"trials": request.workspace.trials.all()[:TRIALS_OFFERED]}
    )


def _as_cases(request: PageRequest, chosen: list[UUID]) -> str:
    named = ids(list(filter(None, request.POST.getlist("trial"))))
    trial = request.workspace.trials.filter(id=named[0]).first() if named else None
    if named and not trial:
        raise NotFound("That trial has been deleted. Choose another.")
    are_large = request.workspace.sessions.filter(id__in=chosen[: limits.CASES_PER_TRIAL]).are_large()
    made = bulk.call(are_large, gathering.gather, request.workspace, chosen, trial)
    same = len(chosen) - made.added - len(made.left_out)
    messages.success(
        request,
        f"Added {made.added:,} case{pluralize(made.added)}."
        + (f" Left out as duplicates: {same:,}." if same else "")
        + (
            f" {len(made.left_out):,} could not be used. {' '.join(made.left_out[:TITLES_SHOWN])}"
            if made.left_out
            else ""
        )
        + (
            f" {made.set_up_otherwise:,} had another system prompt or other tools than the first set-up."
            if made.set_up_otherwise
            else ""
        ),
    )
    return made.trial.get_absolute_url()


@require_safe
def count_matching(request: PageRequest) -> HttpResponse:
    """The box that ticks every matching session. It is loaded apart from the list, which must not wait for a count."""
    count = SearchForm(request.GET).search().run(request.workspace).countable.count()
    return render(request, "sessions/every_page.html", {"count": count})


def _chosen(request: PageRequest, search: Search) -> list[UUID]:
    if "matching" not in request.POST:
        named = ids(request.POST.getlist("session"))
        if not (existing := selection.existing(request.workspace, named)):
            raise Refusal("Those sessions no longer exist." if named else "Tick at least one session.")
        return existing
    matching = list(search.run(request.workspace).sessions.values_list("id", flat=True))
    if str(len(matching)) != request.POST["matching"]:
        raise Conflict("The list has changed since this page was drawn, so nothing was done. Reload it.")
    return matching
