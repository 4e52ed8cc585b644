"""A session's set-up as its page shows it. Each field has a version, so a stale page cannot overwrite a change.

A tab that is out of date saves only the fields that were edited in it.
"""

import hashlib
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from tools_app.models import Session
from tools_app.models.source import changes_of_sources
from tools_app.runtime.database import in_writer
from tools_app.runtime.live import relay
from tools_app.schema.typed_text import lines


def values_of(session: Session, tool_ids: Sequence[UUID] | None = None) -> dict[str, Any]:
    return {
        "model": session.model_id,
        "tools": session.offered_ids() if tool_ids is None else tool_ids,
        "system": lines(session.system),
        **dict(session.identity),
        **dict(session.settings),
        **dict(session.pauses),
        "fault": session.fault,
    }


def version_of(value: Any) -> str:
    """Returns a field's version: a hash of its value. Unlike a counter, it cannot be left unchanged by mistake."""
    comparable = sorted(value) if isinstance(value, list) else value
    return hashlib.sha256(ascii(comparable).encode()).hexdigest()[:12]


def whole_version(session: Session, values: dict[str, Any] | None = None) -> str:
    pinned = [tool.name for tool in session.pinned.tools]
    sources = changes_of_sources.rows(session.workspace_id)
    return version_of(
        (*map(version_of, (values or values_of(session)).values()), *pinned, *map(tuple, sources))
    )


async def changed(session: Session) -> None:
    """Tells the session's other pages that its set-up has changed, and lists it if it is a workbench's.

    A session that someone has prepared is listed even before its first message.
    """
    if not session.is_listed and session.origin == Session.Origin.WORKBENCH:
        await in_writer(Session.objects.filter(id=session.id).update, is_listed=True)
    relay.announce_setup(session.id)
