"""A session from a file."""

from tools_app import limits
from tools_app.formats import sessions as session_files
from tools_app.formats.sessions.saved import SavedSession
from tools_app.loop.log import Log
from tools_app.loop.steps import Step, UserMessage
from tools_app.models import Note, Session, Workspace
from tools_app.review.copying import Arrivals, adopt, publish, within_limits, without_native
from tools_app.runtime import bulk
from tools_app.runtime.database import in_reader, in_slices
from tools_app.runtime.sessions import default_model

NOTES_PER_SLICE = 200


async def add(workspace: Workspace, source: bytes | str) -> Session:
    return await bulk.run_async(len(source) > limits.LARGE_FILE_BYTES, _add, workspace, source)


async def _add(workspace: Workspace, source: bytes | str) -> Session:
    return await in_reader(restore, workspace, await session_files.read(source))


def restore(workspace: Workspace, saved: SavedSession) -> Session:
    with Arrivals() as arrivals:
        session = write(arrivals, workspace, saved)
        publish([session], Session.Origin.IMPORT)
    return session


def write(arrivals: Arrivals, workspace: Workspace, saved: SavedSession) -> Session:
    """Its model is always the scripted one: a file cannot choose whose key is spent."""
    log = Log(saved.steps if workspace.is_host else map(_for_guest, saved.steps))
    session = Session(workspace=workspace, model=default_model(workspace, free=True))
    if saved.setup:
        adopt(session, saved.setup)
    session.stored_bytes = sum(map(len, saved.notes.values()))
    arrivals.write(session, log, saved.wires)
    first = log.steps[0] if log.steps else None
    session.label(saved.title or (first.text if isinstance(first, UserMessage) else ""), saved.tags)
    notes = [Note(session=session, seq=seq, text=text) for seq, text in saved.notes.items()]
    for batch in in_slices(notes, lambda _: 1, NOTES_PER_SLICE):
        Note.objects.bulk_create(batch)
    return session


def _for_guest(step: Step) -> Step:
    # A provider's own record can name images and documents, whose cost no budget could foresee.
    return within_limits(without_native(step))
