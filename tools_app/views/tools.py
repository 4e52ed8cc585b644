"""The tool library: list, edit, duplicate, delete."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from tools_app.formats.tools.export import SHAPES, export
from tools_app.forms.policy import PolicyForm
from tools_app.forms.tool import ToolForm
from tools_app.library.wording import history_of
from tools_app.middleware import PageRequest
from tools_app.models import Tool
from tools_app.models.fields import one_line
from tools_app.refusal import Conflict, Refusal
from tools_app.schema.strict_json import pretty
from tools_app.transfer.exports import File
from tools_app.trials import planning
from tools_app.views.common import after_saving, go_to, ids, named_session, onward, row_to_edit, use_tools
from tools_app.views.downloads import chosen_mask, question_about
from tools_app.views.tool_editor import advice_on
from tools_app.workshops import learning

PAGE_SIZE = 50


@require_safe
def index(request: PageRequest) -> HttpResponse:
    query = one_line(request.GET.get("q", ""), 200)
    tools = _matching(request, query)
    page = Paginator(tools.defer("spec").order_by("name", "created"), PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    source = request.workspace.sources.filter(id__in=ids(request.GET.getlist("source"))).first()
    context = {"page": page, "query": query, "shapes": SHAPES, "source": source}
    return render(
        request, "tools/index.html", context | {"in_trials": planning.used_by_trials(request.workspace)}
    )


@never_cache
def edit(request: PageRequest, tool_id: UUID | None = None) -> HttpResponse:
    saved = row_to_edit(request, request.workspace.tools.all(), tool_id) if tool_id else None
    tool = saved or Tool(workspace=request.workspace)
    form = (PolicyForm if tool.is_defined_in_code else ToolForm)(request.POST or None, tool)
    form.warn_if_deleted()
    if form.is_bound and form.save():
        if request.POST.get("then") == "use":
            return use_tools(request, [tool])
        # A lesson's goals look only at the tools that it offers.
        if not saved and (session := named_session(request)) and session.lesson:
            session.also_offer([tool])
        if request.POST.get("then") == "try":
            return redirect(onward(request, reverse("try-tool", args=[tool.id])))
        return after_saving(request, tool.name, reverse("tools"))
    session = named_session(request)
    context = {
        "form": form,
        "tool": saved,
        "session": session,
        "lesson": learning.lesson_of(request.workspace, session),
    }
    if tool.is_defined_in_code:
        context |= advice_on(tool.spec)
    return render(request, form.page, context, status=422 if form.is_bound else 200)


@require_safe
def history(request: PageRequest, tool_id: UUID) -> HttpResponse:
    tool = get_object_or_404(request.workspace.tools, id=tool_id)
    return render(request, "tools/history.html", {"history": history_of(tool)})


@require_POST
def duplicate(request: PageRequest, tool_id: UUID) -> HttpResponse:
    copy = get_object_or_404(request.workspace.tools, id=tool_id).duplicate()
    messages.success(
        request, f"This is a copy of {copy.name}. It can keep the name, to compare two versions."
    )
    return go_to(request, onward(request, copy.get_absolute_url()))


@require_POST
def delete(request: PageRequest, tool_id: UUID) -> HttpResponse:
    tool = get_object_or_404(request.workspace.tools, id=tool_id)
    tool.delete()
    messages.success(request, f"Deleted {tool.name}. Past sessions keep their record of it.")
    return go_to(request, onward(request, reverse("tools")))


@require_POST
def act_on_picked(request: PageRequest) -> HttpResponse:
    picked = request.workspace.tools.filter(id__in=ids(request.POST.getlist("tool")))
    if "matching" in request.POST:
        picked = _matching(request, one_line(request.POST.get("matching", ""), 200))
    if not picked.exists():
        raise Refusal("Tick at least one tool.")
    if shape := request.POST.get("format"):
        return _exported(request, list(picked), shape)
    if (effect := request.POST.get("effect")) in ("read", "write"):
        count = _set_effect(picked, effect)
        messages.success(request, f"Set {count:,} tool{pluralize(count)} to {effect}.")
        return HttpResponse(status=204, headers={"HX-Refresh": "true"})
    if request.POST.get("action") != "delete":
        return use_tools(request, list(picked.defer("spec")), alone=True)
    count = picked.count()
    if request.POST.get("count", str(count)) != str(count):
        raise Conflict(
            "The library has changed since this page was drawn, so nothing was deleted. Reload it."
        )
    messages.success(request, f"Deleted {count:,} tool{pluralize(count)}. Past sessions keep their record.")
    picked.delete()
    return go_to(request, onward(request, reverse("tools")))


def _exported(request: PageRequest, tools: list[Tool], shape: str) -> HttpResponse:
    mask = chosen_mask(request)
    exported = export([mask.tool(tool.spec) for tool in tools], shape)
    # A vendor's definitions have no code or mock cases, so there is seldom anything to ask.
    is_changed = exported != export([tool.spec for tool in tools], shape)
    question = question_about(request, mask, tools if is_changed else [])
    return question or File(pretty(exported), "application/json", f"tools-{shape}.json").as_download()


@transaction.atomic
def _set_effect(tools: QuerySet[Tool], effect: str) -> int:
    """Make the tools reads or writes, and count them. One that has the effect already keeps its confirmation."""
    for tool in tools.exclude(effect=effect).select_for_update(of=["self"]):
        tool.define(
            tool.spec.model_copy(update={"effect": effect, "confirm": effect == "write", "cache_s": 0})
        )
        tool.save(follows_marks=False)
    return tools.count()


def _matching(request: PageRequest, query: str) -> QuerySet[Tool]:
    has_words = Q(name__icontains=query) | Q(summary__icontains=query) | Q(source__name__icontains=query)
    tools = request.workspace.tools.filter(has_words, lesson="")
    sources = ids((request.POST or request.GET).getlist("source"))
    return tools.filter(source__in=sources) if sources else tools
