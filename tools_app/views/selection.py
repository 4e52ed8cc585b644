"""Acting on the ticked sessions, and the read-only links to lists of them."""

from uuid import UUID

from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from tools_app import limits
from tools_app.forms.search import SearchForm
from tools_app.middleware import PageRequest
from tools_app.models import SharedList
from tools_app.refusal import Conflict, NotFound, Refusal
from tools_app.review import selection
from tools_app.review.search import Search
from tools_app.runtime import bulk
from tools_app.runtime.access.links import public_url
from tools_app.runtime.database import in_pool
from tools_app.transfer import exports
from tools_app.trials.repeats import gathering
from tools_app.views.common import go_to, ids, page_of
from tools_app.views.sessions import PAGE_SIZE, listable

TITLES_SHOWN = 3
TRIALS_OFFERED = 20


@require_POST
async def act(request: PageRequest) -> HttpResponse:
    workspace, search = request.workspace, SearchForm(QueryDict(request.POST.get("query", ""))).search()
    chosen = await in_pool(_chosen, request, search)
    counted = f"{len(chosen):,} session{pluralize(len(chosen))}"
    match request.POST.get("action"):
        case "export":
            return await exports.export_many(chosen)
        case "share":
            await in_pool(selection.share, workspace, chosen)
            messages.success(request, f"The first link below shares {counted}.")
            return go_to(request, reverse("shared-lists"))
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


@require_safe
def shared_lists(request: PageRequest) -> HttpResponse:
    lists = request.workspace.shared_lists.annotate(size=Count("sessions")).order_by("-created")
    page = page_of(request, lists, PAGE_SIZE)
    rows = [
        (each, public_url(request, each.get_absolute_url()), listable(each.sessions.all())[:TITLES_SHOWN])
        for each in page.items
    ]
    return render(request, "sessions/shared_lists.html", {"page": page, "rows": rows})


@require_POST
async def revoke(request: PageRequest, list_id: UUID) -> HttpResponse:
    await selection.revoke(await in_pool(get_object_or_404, request.workspace.shared_lists, id=list_id))
    messages.success(request, "The link no longer works.")
    return go_to(request, reverse("shared-lists"))


@require_safe
@never_cache
def show_shared(request: PageRequest, token: str) -> HttpResponse:
    shared = get_object_or_404(SharedList, token=token)
    page = page_of(
        request, listable(shared.sessions.order_by("-created")).select_related("workspace"), PAGE_SIZE
    )
    for session in page.items:
        session.save_mask()
    return render(request, "sessions/shared_list.html", {"shared": shared, "page": page})
