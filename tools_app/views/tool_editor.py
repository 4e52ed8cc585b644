"""What the tool editor asks while a person types. Nothing here is saved."""

from typing import Any

from asgiref.sync import async_to_sync
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from tools_app.executors import mismatches
from tools_app.executors.checks import LEGAL_NAME, implementation_of
from tools_app.forms.parameters import ParametersForm
from tools_app.forms.tool import ToolForm
from tools_app.loop.setup import ToolSpec
from tools_app.middleware import PageRequest
from tools_app.models import Tool
from tools_app.refusal import Refusal
from tools_app.schema.editor import advice
from tools_app.schema.typed_text import lines


@require_POST
def sync_parameters(request: PageRequest) -> HttpResponse:
    """Update a tool's parameter rows from its JSON Schema, or the schema from the rows, whichever was edited."""
    typed = ParametersForm(request.POST)
    synced = ParametersForm(schema=typed.cleaned_data["schema"]) if typed.is_valid() else None
    return render(request, "tools/parameters_synced.html", {"typed": typed, "parameters": synced})


@require_POST
def check_source(request: PageRequest) -> HttpResponse:
    name, source = request.POST.get("name", "").strip(), lines(request.POST.get("python-source"))
    problem = (
        ""
        if LEGAL_NAME.fullmatch(name)
        else "Give the tool a name first; its function must have the same one."
    )
    try:
        if not problem:
            tool = ToolSpec(name=name, implementation={"kind": "python", "source": source})
            async_to_sync(implementation_of(tool).check)(tool)
    except Refusal as refusal:
        problem = refusal.message
    return render(request, "tools/source_checked.html", {"problem": problem})


@require_POST
def advise(request: PageRequest) -> HttpResponse:
    form = ToolForm(request.POST, Tool(workspace=request.workspace))
    return render(request, "tools/advice.html", advice_on(form.draft(), form.parameters.is_valid()))


def advice_on(tool: ToolSpec, has_schema: bool = True) -> dict[str, Any]:
    faults = async_to_sync(mismatches.find)(tool) if has_schema else []
    found = advice.advise(tool.name, tool.description, tool.parameters, tool.effect, tool.confirm)
    strict = advice.strict_mode_faults(tool.parameters) if has_schema else {}
    return {"mismatches": faults, "advice": faults + found, "strict": strict}
