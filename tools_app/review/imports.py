"""A session from a file."""

from django.db import transaction

from tools_app.formats.sessions.saved import SavedSession
from tools_app.loop.log import Log
from tools_app.loop.steps import Step, UserMessage
from tools_app.models import Note, Session, Workspace
from tools_app.review.copying import adopt, save_with_log, within_limits, without_native
from tools_app.runtime.sessions import default_model


@transaction.atomic
def restore(workspace: Workspace, saved: SavedSession) -> Session:
    """Its model is always the scripted one: a file cannot choose whose key is spent."""
    log = Log(saved.steps if workspace.is_host else map(_for_guest, saved.steps))
    session = Session(
        workspace=workspace, origin=Session.Origin.IMPORT, model=default_model(workspace, free=True)
    )
    if saved.setup:
        adopt(session, saved.setup)
    session.stored_bytes = sum(map(len, saved.notes.values()))
    save_with_log(session, log, saved.wires)
    first = log.steps[0] if log.steps else None
    session.label(saved.title or (first.text if isinstance(first, UserMessage) else ""), saved.tags)
    Note.objects.bulk_create(Note(session=session, seq=seq, text=text) for seq, text in saved.notes.items())
    return session


def _for_guest(step: Step) -> Step:
    # A provider's own record can name images and documents, whose cost no budget could foresee.
    return within_limits(without_native(step))
