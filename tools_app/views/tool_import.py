"""Importing tools. The source stays in the page's form, and is read again when the choice is made."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from tools_app.forms.tool_import import FileImportForm, McpImportForm
from tools_app.library import adding
from tools_app.library.sources import actions
from tools_app.loop.setup import ToolSpec
from tools_app.middleware import PageRequest
from tools_app.refusal import Conflict, Refusal
from tools_app.runtime.database import in_writer
from tools_app.timeline.markup import counted
from tools_app.views.common import go_to, onward, use_tools


async def from_file(request: PageRequest) -> HttpResponse:
    form = FileImportForm(request.POST or None, request.FILES or None)
    return await _import(request, form, "tools/import_file.html")


async def from_mcp(request: PageRequest) -> HttpResponse:
    form = McpImportForm(request.POST or None, workspace=request.workspace)
    return await _import(request, form, "tools/import_mcp.html")


async def _import(request: PageRequest, form: FileImportForm | McpImportForm, template: str) -> HttpResponse:
    if not form.is_bound:
        return render(request, template, {"form": form})
    found = await form.read(request.workspace)
    ready = {f"{index} {each.name}": each for index, each in enumerate(found) if each.spec}
    if "then" not in request.POST:
        failed = [each for each in found if each.problem]
        return render(request, "tools/import_preview.html", {"ready": list(ready.items()), "failed": failed})
    kept = set(request.POST.getlist("keep"))
    if not kept:
        raise Refusal("Tick at least one tool.")
    if not kept <= ready.keys():
        raise Conflict("The source has changed since this preview. Preview it again.")
    specs = [each.spec for key, each in ready.items() if key in kept and each.spec]
    if isinstance(form, FileImportForm):
        return await in_writer(_save, request, specs)
    synced = await actions.add_server(
        request.workspace, form.chosen(), [spec.name for spec in specs], takes_new_headers=True
    )
    if request.POST["then"] == "use":
        return await in_writer(use_tools, request, synced.tools, alone=True)
    count = len(synced.tools)
    messages.success(request, f"Added or updated {counted(count, 'tool')} from {synced.source}.")
    return go_to(request, onward(request, reverse("tools")))


@transaction.atomic
def _save(request: PageRequest, specs: list[ToolSpec]) -> HttpResponse:
    tools = adding.add_tools(request.workspace, specs)
    if request.POST["then"] == "use":
        return use_tools(request, tools, alone=True)
    messages.success(request, f"Added {counted(len(tools), 'tool')}.")
    return go_to(request, onward(request, reverse("tools")))
