"""Trials: the list, a trial with its grid, and a cell's runs."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from tools_app.forms.base import SourceForm
from tools_app.forms.trial import OptionsForm, unusual_settings
from tools_app.middleware import PageRequest
from tools_app.models import Batch, Trial
from tools_app.models.chat_model import usable_models
from tools_app.refusal import Refusal
from tools_app.reruns.rerun import model_meant_by
from tools_app.runtime.database import in_writer
from tools_app.transfer.exports import trial_as_file
from tools_app.trials import batches, differences, planning
from tools_app.trials.caveats import caveats_of
from tools_app.trials.files import converting, trial_file
from tools_app.trials.results.before_and_after import against_the_baseline
from tools_app.trials.results.verdict import TrialVerdict
from tools_app.trials.watching import SeenAttempts, seconds_between_looks
from tools_app.views.common import current_session, go_to, ids, number, numbers, page_of
from tools_app.views.downloads import chosen_mask, question_about

PAGE_SIZE = 50
RUNS_LISTED = 10
NEW_REPEAT = 5


def trial_like_session(request: PageRequest, name: str, session_id: UUID | None = None) -> Trial:
    session = (
        get_object_or_404(request.workspace.sessions, id=session_id)
        if session_id
        else current_session(request)
    )
    trial = Trial(workspace=request.workspace, name=name)
    setup = planning.setup_of(session).model_copy(update={"model": model_meant_by(session)})
    trial.revise(setups=[setup], repeat=NEW_REPEAT)
    return trial


@require_safe
def index(request: PageRequest) -> HttpResponse:
    return render(
        request, "trials/index.html", {"page": page_of(request, request.workspace.trials.all(), PAGE_SIZE)}
    )


@require_POST
def create(request: PageRequest) -> HttpResponse:
    return redirect("new-case", trial_like_session(request, "New trial").id)


async def import_file(request: PageRequest) -> HttpResponse:
    form = SourceForm(request.POST or None, request.FILES or None)
    if not form.is_bound:
        return render(request, "trials/import.html", {"form": form})
    trial = await in_writer(converting.from_file, request.workspace, await trial_file.read(form.source()))
    return go_to(request, trial.get_absolute_url())


@require_safe
@never_cache
def show(request: PageRequest, trial_id: UUID) -> HttpResponse:
    trial = get_object_or_404(request.workspace.trials, id=trial_id)
    context = _results(request, trial)
    if "HX-Request" in request.headers:
        return render(request, "trials/results.html", context)
    models = usable_models(request.workspace).in_bulk()
    setups = []
    for setup in trial.plan.setups:
        model = models.get(setup.model)
        warnings = planning.warnings_about(setup, model, request.workspace) if model else []
        tools = planning.tools_of(setup, request.workspace)
        settings = list(map(trial.current_mask.text, unusual_settings(setup)))
        live = [tool.name for tool in tools if tool.name in setup.live and trial.plan.may_run(tool, setup)]
        setups.append((setup, model.name if model else "no model", len(tools), settings, live, warnings))
    return render(request, "trials/show.html", context | {"form": OptionsForm(None, trial), "setups": setups})


@require_safe
@never_cache
def progress(request: PageRequest, trial_id: UUID) -> HttpResponse:
    """The totals of a running trial, and the rows that have changed. Once it has ended, all of its results."""
    if not (trial := request.workspace.trials.filter(id=trial_id).first()):
        return _in_place_of_results(render(request, "trials/deleted.html", status=404))
    context = _results(request, trial)
    # A new mark can change what any row may show.
    if "seen" not in context or number(request, "marks") != trial.workspace.marks.version:
        return _in_place_of_results(render(request, "trials/results.html", context))
    seen = SeenAttempts(number(request, "last") or 0, numbers(request.GET.getlist("unfinished")))
    rows = map(context["grid"].row, sorted(seen.cases_changed_in(context["batch"])))
    return render(request, "trials/progress_made.html", context | {"rows": rows})


@require_POST
def change_options(request: PageRequest, trial_id: UUID) -> HttpResponse:
    trial = _with_options(request, trial_id)
    saved = request.GET.getlist("only")
    response = render(request, "trials/options_changed.html", {"trial": trial, "saved": saved})
    response["HX-Trigger"] = "options-changed"
    return response


@require_POST
async def run(request: PageRequest, trial_id: UUID) -> HttpResponse:
    batch = await batches.start(await in_writer(_with_options, request, trial_id))
    return go_to(request, batch.get_absolute_url())


@require_POST
async def stop(request: PageRequest, trial_id: UUID) -> HttpResponse:
    await batches.stop(await in_writer(get_object_or_404, request.workspace.trials, id=trial_id))
    return HttpResponse(status=204)


@require_POST
async def resume(request: PageRequest, trial_id: UUID, batch_id: UUID) -> HttpResponse:
    batch = await in_writer(_batch, request, trial_id, batch_id)
    await batches.resume(batch)
    return go_to(request, batch.get_absolute_url())


@require_safe
def cell(request: PageRequest, trial_id: UUID, batch_id: UUID, setup: int, case: int) -> HttpResponse:
    batch = _batch(request, trial_id, batch_id)
    if setup >= len(batch.plan.setups) or case >= len(batch.plan.cases):
        raise Http404
    attempts = batch.attempts.filter(setup=setup, case=case, is_done=True)
    failures_first = sorted(attempts, key=lambda attempt: attempt.report.passed)
    context = {
        "batch": batch,
        "setup": batch.plan.setups[setup],
        "case": batch.trial.shown(batch.plan.cases[case]),
    }
    return render(
        request, "trials/cell.html", context | {"page": page_of(request, failures_first, PAGE_SIZE)}
    )


@require_safe
def export(request: PageRequest, trial_id: UUID) -> HttpResponse:
    trial, mask = get_object_or_404(request.workspace.trials, id=trial_id), chosen_mask(request)
    tools = request.workspace.tools.filter(id__in={key for setup in trial.plan.setups for key in setup.tools})
    models = request.workspace.chat_models.filter(id__in={setup.model for setup in trial.plan.setups})
    return question_about(request, mask, tools, models) or trial_as_file(trial, mask).as_download()


@require_POST
async def delete(request: PageRequest, trial_id: UUID) -> HttpResponse:
    trial = await in_writer(get_object_or_404, request.workspace.trials, id=trial_id)
    name = await in_writer(str, trial)
    await batches.delete(trial)
    messages.success(request, f"Deleted “{name}” and its runs.")
    return go_to(request, reverse("trials"))


def _in_place_of_results(response: HttpResponse) -> HttpResponse:
    response["HX-Retarget"], response["HX-Reswap"] = "#results", "outerMorph"
    return response


def _batch(request: PageRequest, trial_id: UUID, batch_id: UUID) -> Batch:
    return get_object_or_404(Batch, id=batch_id, trial=trial_id, trial__workspace=request.workspace)


def _with_options(request: PageRequest, trial_id: UUID) -> Trial:
    trial = get_object_or_404(request.workspace.trials, id=trial_id)
    OptionsForm(request.POST, trial, request.GET.getlist("only")).save()
    return trial


def _results(request: PageRequest, trial: Trial) -> dict[str, Any]:
    wanted = ids(request.GET.getlist("run"))
    batch = get_object_or_404(trial.batches, id=wanted[0]) if wanted else trial.batches.first()
    if not batch:
        return {"trial": trial, "url": trial.get_absolute_url(), "caveats": caveats_of(trial)} | _preview(
            trial
        )
    # Read before the grid, so that an attempt which ends between the two is sent again, and not left out.
    watching = {"seen": SeenAttempts.now(batch)} if batch.status == Batch.Status.RUNNING else {}
    grid, runs = batch.grid(), list(trial.batches.defer("plan")[:RUNS_LISTED])
    last_run = "the last finished run" if batch.follows_a_stopped_run else "the last run"
    return {
        "trial": trial,
        "url": batch.get_absolute_url(),
        "batch": batch,
        "grid": grid,
        **watching,
        "seconds_between_looks": seconds_between_looks(grid),
        "runs": runs,
        "since": f"since {last_run}",
        "edits": list(grid.edits_since_last_run()),
        "outdated_by": planning.changes_since(batch, trial),
        "verdict": TrialVerdict(grid) if batch.status == Batch.Status.DONE else None,
        # Generators, so that a look at the progress does not pay for them.
        "caveats": caveats_of(trial),
        "unoffered_tools": grid.plan.unoffered_tools,
        "moved": list(against_the_baseline(grid)) if batch.status != Batch.Status.RUNNING else [],
        "against": f"against {grid.plan.setups[grid.reference].name}",
        "differences": differences.between_setups(grid.plan.setups, trial),
        "reworded": differences.since_last_run(grid, trial),
    }


def _preview(trial: Trial) -> dict[str, Any]:
    """The context for a trial that has never been run: how its set-ups differ, or why it cannot run."""
    try:
        plan = planning.runnable_plan(trial)
    except Refusal as refusal:
        return {"obstacle": refusal.message}
    return {
        "unoffered_tools": plan.unoffered_tools,
        "differences": differences.between_setups(plan.setups, trial),
    }
