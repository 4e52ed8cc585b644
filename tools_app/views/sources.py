"""Tools → Sources: each source's state, last error and last change."""

from dataclasses import dataclass
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from tools_app.forms.editor import version_of
from tools_app.library.sources import actions
from tools_app.middleware import PageRequest
from tools_app.models import Source, Tool
from tools_app.refusal import Conflict, NotFound, Refusal
from tools_app.runtime.database import in_writer
from tools_app.views.common import back_to, current_session, go_to, onward, use_tools

TOOLS_NAMED = 40


@dataclass
class SourceCard:
    source: Source

    def __post_init__(self) -> None:
        tools = list(self.source.tools.all())
        self.tools = [tool for tool in tools if not tool.is_gone]
        self.named = [*self.tools[:TOOLS_NAMED], *(tool for tool in tools if tool.is_gone)]
        self.more = len(self.tools[TOOLS_NAMED:])
        self.edited_here: list[Tool] = [tool for tool in tools if tool.differs_from_its_source]
        held = {tool.name_in_source for tool in tools}
        self.left_out = [name for name in self.source.state.listed or () if name not in held]
        self.skipped = list(self.source.state.skipped.items())
        self.output = self.source.loader.output.strip() if self.source.loader else ""

    @property
    def tone(self) -> str:
        """The CSS class of its status."""
        return {"ready": "ok", "failed": "bad"}.get(self.source.status, "wait")


@require_safe
@never_cache
def index(request: PageRequest) -> HttpResponse:
    """The page of sources. It polls with the version that it shows, and gets a 204 while that is current."""
    sources = sorted(request.workspace.sources.all(), key=lambda source: source.status == "stopped")
    # With the minute, since the page says how long ago things happened.
    facts = [(each.id, each.updated, each.status, each.loader and each.loader.output) for each in sources]
    version = version_of([facts, timezone.now().minute])
    if request.GET.get("version") == version:
        return HttpResponse(status=204)
    template = "sources/cards.html" if "version" in request.GET else "sources/index.html"
    return render(request, template, {"cards": list(map(SourceCard, sources)), "version": version})


@require_POST
async def sync(request: PageRequest, source_id: UUID) -> HttpResponse:
    source = await in_writer(_source, request, source_id)
    restart, before = "restart" in request.POST, source.state.changed_at
    try:
        synced = await actions.sync(source, restart, request.POST.getlist("add"))
    except (Conflict, NotFound):
        raise
    except Refusal:
        pass  # Its card shows the error.
    else:
        news = "Nothing changed." if synced.source.state.changed_at == before else "Its last change is below."
        messages.success(request, f"{'Restarted' if restart else 'Synced'} {source}. {news}")
    return go_to(request, onward(request, reverse("sources")))


@require_POST
async def remove(request: PageRequest, source_id: UUID) -> HttpResponse:
    source = await in_writer(_source, request, source_id)
    await actions.remove(source)
    messages.success(request, f"Removed {source} and its tools. Past sessions keep their record.")
    return go_to(request, onward(request, reverse("sources")))


@require_POST
def use(request: PageRequest, source_id: UUID) -> HttpResponse:
    tools = list(_source(request, source_id).tools.filter(is_gone=False).defer("spec"))
    if not tools:
        raise Refusal("This source has no tools in the library.")
    return use_tools(request, tools, alone=True)


@require_POST
def add_instructions(request: PageRequest, source_id: UUID) -> HttpResponse:
    source, session = _source(request, source_id), current_session(request)
    actions.add_instructions(source, session)
    return back_to(request, session)


def _source(request: PageRequest, source_id: UUID) -> Source:
    return get_object_or_404(request.workspace.sources, id=source_id)
