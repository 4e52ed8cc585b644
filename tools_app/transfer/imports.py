"""A session from a file."""

from collections.abc import Sequence

from tools_app import limits
from tools_app.formats import sessions as session_files
from tools_app.formats.sessions import files
from tools_app.formats.sessions.saved import SavedSession
from tools_app.library.sessions import default_model
from tools_app.loop.steps import UserMessage
from tools_app.models import Note, Session, Workspace
from tools_app.review import labels
from tools_app.review.staging import Staging, publish
from tools_app.runtime import bulk
from tools_app.runtime.database import in_pool, in_slices
from tools_app.transfer import reviews
from tools_app.transfer.conversation import Conversation
from tools_app.transfer.sub_runs import SubRunLinks

NOTES_PER_SLICE = 200


async def add(workspace: Workspace, source: bytes | str) -> Session:
    """Imports a file as a new session each time, with the runs of its sub-agents beside it."""
    return await bulk.run_async(is_large([source]), _add, workspace, source)


def is_large(sources: Sequence[bytes | str]) -> bool:
    return sum(map(len, sources)) > limits.LARGE_FILE_BYTES or any(map(files.is_packed, sources))


def most_unpacked_bytes(workspace: Workspace) -> int:
    return limits.UNPACKED_BODY_BYTES if workspace.is_host else limits.SESSION_FILE_BYTES


async def _add(workspace: Workspace, source: bytes | str) -> Session:
    content = files.unpacked(source, most_unpacked_bytes(workspace))
    return await in_pool(_restore, workspace, await session_files.read_with_sub_runs(content))


def _restore(workspace: Workspace, runs: list[SavedSession]) -> Session:
    links = SubRunLinks(workspace)
    with Staging() as staging:
        sessions = [links.add(each, write(staging, Conversation(workspace, each))) for each in runs]
        links.save()
        publish(sessions, Session.Origin.IMPORT)
    return sessions[0]


def write(staging: Staging, conversation: Conversation) -> Session:
    """Writes a file's session, hidden until it is published.

    Its model is always the scripted one: a file cannot choose whose key is spent.
    """
    workspace, saved, log = conversation.workspace, conversation.saved, conversation.log
    session = Session(workspace=workspace, model=default_model(workspace, free=True))
    session.source_key, session.verdict = conversation.source_key, saved.verdict
    if saved.setup:
        session.adopt(saved.setup)
    session.stored_bytes = sum(map(len, saved.notes.values()))
    staging.write(session, log, saved.wires)
    vars(session).update(conversation.dates)
    Session.objects.filter(id=session.id).update(**conversation.dates)
    conversation.sign(session)
    first = log.steps[0] if log.steps else None
    labels.label(session, saved.title or (first.text if isinstance(first, UserMessage) else ""), saved.tags)
    notes = [Note(session=session, seq=seq, text=text) for seq, text in saved.notes.items()]
    for batch in in_slices(notes, lambda _: 1, NOTES_PER_SLICE):
        Note.objects.bulk_create(batch)
    reviews.add_rulings(session, saved)
    return session
