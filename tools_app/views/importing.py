"""Importing sessions, and how far that has come."""

import asyncio
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from tools_app.forms.session_import import SessionImportForm
from tools_app.middleware import PageRequest
from tools_app.models import ImportJob
from tools_app.runtime.database import in_pool
from tools_app.transfer import import_jobs
from tools_app.views.common import go_to

# A small import ends within this, and shows no progress at all.
WAITED_S = 1


async def import_file(request: PageRequest) -> HttpResponse:
    form = SessionImportForm(request.POST or None, request.FILES or None)
    if not form.is_bound:
        return render(request, "sessions/import.html", {"form": form})
    job_id, task = await import_jobs.start(
        request.workspace, await in_pool(form.uploads), form.cleaned_data["tag"]
    )
    await asyncio.wait([task], timeout=WAITED_S if "HX-Request" in request.headers else None)
    job = await in_pool(import_jobs.find, request.workspace, job_id)
    await in_pool(import_jobs.mark_seen, job)
    job.check_outcome()
    return await in_pool(_progress, request, job)


@require_safe
def show_job(request: PageRequest, job_id: UUID) -> HttpResponse:
    job = import_jobs.find(request.workspace, job_id)
    import_jobs.mark_seen(job)
    if "HX-Request" in request.headers:
        return _progress(request, job)
    return render(request, "sessions/import.html", {"form": SessionImportForm(), "job": job})


def _progress(request: PageRequest, job: ImportJob) -> HttpResponse:
    report = job.report
    is_plain_form = "HX-Request" not in request.headers
    has_more_to_say = report.problem_count or report.clash_count or report.untagged or report.stopped
    if report.only and not has_more_to_say and (report.added or report.extended or is_plain_form):
        return go_to(request, reverse("session", args=[report.only]))
    if is_plain_form:
        return go_to(request, job.get_absolute_url())
    return render(request, "sessions/import_job.html", {"job": job})
