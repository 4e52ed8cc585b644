from asgiref.sync import async_to_sync
from django.conf import settings
from django.contrib import messages
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from tools_app.forms.base import SourceForm
from tools_app.middleware import PageRequest, public
from tools_app.models.secrets import host_token
from tools_app.runtime.access.visitors import GUEST_COOKIE, bearer
from tools_app.runtime.database import in_pool
from tools_app.transfer import workspace_file, workspace_import
from tools_app.trials.files.converting import with_broken_setups
from tools_app.views.common import go_to
from tools_app.views.downloads import chosen_mask, question_about


@public
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok", content_type="text/plain")


@require_safe
@never_cache
def show_settings(request: PageRequest) -> HttpResponse:
    if not request.workspace.is_host:
        token = request.COOKIES.get(GUEST_COOKIE) or bearer(request.headers["Authorization"])
        return render(request, "settings.html", {"token": token})
    context = {
        "token": host_token(),
        "home": settings.PLAYGROUND_HOME,
        "database_name": connection.vendor == "postgresql" and connection.settings_dict["NAME"],
    }
    return render(request, "settings.html", context)


@require_safe
def download_workspace(request: PageRequest) -> HttpResponse:
    workspace, mask = request.workspace, chosen_mask(request)
    tools, models = workspace.tools.all(), workspace.chat_models.all()
    question = question_about(request, mask, tools, models, incomplete=with_broken_setups(workspace))
    return question or async_to_sync(workspace_file.download)(workspace, mask.as_written).as_download()


async def import_workspace(request: PageRequest) -> HttpResponse:
    form = SourceForm(request.POST or None, request.FILES or None)
    if not form.is_bound:
        return render(request, "workspace_import.html", {"form": form})
    outcome = await workspace_import.add(request.workspace, await in_pool(form.source))
    if outcome.clashes:
        page = render_to_string("workspace_imported.html", {"outcome": outcome}, request)
        # The form itself swaps nothing.
        return HttpResponse(
            page, headers={"HX-Retarget": "#main", "HX-Reselect": "#main", "HX-Reswap": "outerHTML"}
        )
    messages.success(request, str(outcome))
    return go_to(request, reverse("sessions"))
