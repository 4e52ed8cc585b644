"""Importing sessions, and how far that has come."""

import asyncio
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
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
    job, task = await import_jobs.start(
        request.workspace, await in_pool(form.uploads), form.cleaned_data["tag"]
    )
    await asyncio.wait([task], timeout=WAITED_S if "HX-Request" in request.headers else None)
    await in_pool(job.refresh_from_db)
    job.check_outcome()
    return await in_pool(_progress, request, job)


@require_safe
def show_job(request: PageRequest, job_id: UUID) -> HttpResponse:
    job = get_object_or_404(request.workspace.import_jobs, id=job_id)
    if "HX-Request" in request.headers:
        return _progress(request, job)
    return render(request, "sessions/import.html", {"form": SessionImportForm(), "job": job})


def _progress(request: PageRequest, job: ImportJob) -> HttpResponse:
    report = job.report
    is_plain_form = "HX-Request" not in request.headers
    if report.only and not report.problem_count and (report.added or is_plain_form):
        return go_to(request, reverse("session", args=[report.only]))
    if is_plain_form:
        return go_to(request, job.get_absolute_url())
    return render(request, "sessions/import_job.html", {"job": job})
