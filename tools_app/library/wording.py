"""Where a tool's words are written, and how they have changed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from tools_app.comparison.changes import SetupChange
from tools_app.loop.setup import OfferedTool
from tools_app.models import Tool, Workspace
from tools_app.models.revision import Wording
from tools_app.schema.strict_json import dumps


def with_places(
    changes: Iterable[SetupChange], tools: Iterable[OfferedTool], workspace: Workspace
) -> list[SetupChange]:
    """Adds to each change in a tool where that tool is defined.

    The place comes from the library, since the code may have moved after the run. A tool from a file is known only by
    its name.
    """
    changes, ids = list(changes), {tool.name: tool.id for tool in tools}
    names = {each.subject for each in changes if each.part} & ids.keys()
    followed = workspace.tools.filter(source__isnull=False, is_gone=False).select_related("source")
    known = {name: key for name in names if (key := ids[name])}
    namesakes = defaultdict(list)
    for tool in followed.filter(name__in=names - known.keys()):
        namesakes[tool.name].append(tool)
    places = {
        name: f"a tool of this name is in {place_of(alike[0])}"
        for name, alike in namesakes.items()
        if not alike[1:]
    }
    by_id = {str(tool.id): place_of(tool) for tool in followed.filter(id__in=known.values())}
    places |= {name: by_id.get(key, "") for name, key in known.items()}
    return [replace(each, place=places.get(each.subject, "")) if each.part else each for each in changes]


def place_of(tool: Tool) -> str:
    """Returns where a source's tool is defined: a file and a line, or the name of an MCP server."""
    return str(tool.spec.implementation.get("place") or tool.source) if tool.source else ""


def history_of(tool: Tool) -> Iterator[tuple[datetime, list[SetupChange]]]:
    """Yields the time of each revision of a tool's wording, and what it changed, the latest first."""
    after, place = Wording.of(tool.spec).parts, place_of(tool)
    for revision in tool.revisions.all():
        before = revision.wording.parts
        changed = [part for part in after if dumps(before.get(part, "")) != dumps(after[part])]
        yield (
            revision.replaced,
            [SetupChange(tool.name, before.get(part, ""), after[part], part, place) for part in changed],
        )
        after = before
