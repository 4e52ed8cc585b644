"""Sessions that start with steps from elsewhere: forks and imports."""

from django.db import transaction

from tools_app import limits
from tools_app.formats.sessions.saved import SavedSession
from tools_app.formats.tools.candidate import legal_name
from tools_app.loop.forking import branch
from tools_app.loop.log import Log
from tools_app.loop.setup import Setup, Toolset, ToolSpec
from tools_app.loop.stages import status_of
from tools_app.loop.steps import UserMessage
from tools_app.models import ChatModel, Note, Session, StepRecord, Tool, Workspace
from tools_app.models.fields import one_line
from tools_app.refusal import NotFound
from tools_app.runtime import library, runs
from tools_app.runtime.database import in_database
from tools_app.runtime.journal import DatabaseJournal, summary_of
from tools_app.runtime.runs import Run
from tools_app.runtime.sessions import default_model
from tools_app.schema.strict_json import JsonObject


async def fork(
    parent: Session, at: int, edit: JsonObject, model: ChatModel | None = None, current_tools: bool = False
) -> Run:
    runs.check_room_for(parent.workspace_id)
    session = await in_database(_fork, parent, at, edit, model, current_tools)
    return await runs.start(await DatabaseJournal.open(session.id))


@transaction.atomic
def restore(workspace: Workspace, saved: SavedSession) -> Session:
    """Its model is always the scripted one: a file cannot choose whose key is spent."""
    log = Log(saved.steps)
    session = Session(
        workspace=workspace, origin=Session.Origin.IMPORT, model=default_model(workspace, free=True)
    )
    if saved.setup:
        _adopt(session, saved.setup)
    _save_with_log(session, log, saved.wires)
    first = log.steps[0] if log.steps else None
    session.label(saved.title or (first.text if isinstance(first, UserMessage) else ""), saved.tags)
    Note.objects.bulk_create(Note(session=session, seq=seq, text=text) for seq, text in saved.notes.items())
    return session


@transaction.atomic
def library_entries(session: Session) -> list[Tool]:
    """The library's tools for a session. A pinned one that the library lacks is added to it."""
    pinned, workspace = session.pinned.tools, session.workspace
    known = {
        str(tool.id): tool for tool in workspace.tools.filter(id__in=[each.id for each in pinned if each.id])
    }
    tools = [
        known.get(each.id or "") or library.add_tools(workspace, [_nameable(each.spec)])[0] for each in pinned
    ]
    return list({tool.name: tool for tool in tools or session.offered_tools()}.values())


def unpin(session: Session) -> None:
    session.offer(library_entries(session))


def _nameable(tool: ToolSpec) -> ToolSpec:
    return tool.model_copy(update={"name": legal_name(tool.name)})


@transaction.atomic
def _fork(
    parent: Session, at: int, edit: JsonObject, model: ChatModel | None, current_tools: bool
) -> Session:
    if not 1 <= at <= parent.last_seq:
        raise NotFound(f"This session has no step {at}.")
    original, workspace = parent.log(), parent.workspace
    round_ = original.round_of(at + isinstance(original[at], UserMessage))
    tools = parent.pinned.tools or parent.library_tools()
    log = branch(original, at, edit, tools if current_tools else None)
    session = Session(
        workspace=workspace,
        origin=Session.Origin.FORK,
        parent=parent,
        title=one_line("Fork: " + str(parent).removeprefix("Fork: "), limits.NAME_CHARS),
        model=model or parent.model,
        **{name: getattr(parent, name) for name in ("system", "identity", "settings", "pauses", "mask")},
    )
    if round_:
        _adopt(session, round_.setup)
        then = round_.setup.model
        if (
            not model
            and parent.origin != Session.Origin.IMPORT
            and not (parent.model and parent.model.spec == then)
        ):
            named = workspace.chat_models.filter(
                name=then.name, api=then.api, model=then.model, base_url=then.base_url
            )
            session.model = named.first() or parent.model
    pinned = tools if current_tools or not round_ else session.pinned.tools
    session.pinned = Toolset()
    _save_with_log(session, log, parent.steps.filter(seq__lte=log.last_seq).packed_wires())
    session.offer(parent.offered_tools() if pinned else [])
    if pinned != session.library_tools():
        session.pinned = Toolset(tools=pinned)
        session.save(update_fields=["pinned"])
    return session


def _adopt(session: Session, setup: Setup) -> None:
    session.system, session.identity, session.settings = (
        setup.system.replace("\0", ""),
        setup.identity,
        setup.settings,
    )
    session.pinned = Toolset(tools=setup.tools)


def _save_with_log(session: Session, log: Log, wires: dict[int, bytes]) -> None:
    # It is saved at rest. Whoever wants it to run resumes it.
    log.is_paused = status_of(log) == "running"
    turns = log.turns()
    for name, value in summary_of(session, log).items():
        setattr(session, name, value)
    session.turns, session.totals, session.inherited_seq = len(turns), log.totals(), log.last_seq
    session.mask = session.mask.widened(log)
    session.save()
    StepRecord.objects.bulk_create(
        StepRecord.of(session, step, number, wires.get(step.seq))
        for number, turn in enumerate(turns, 1)
        for step in turn
    )
