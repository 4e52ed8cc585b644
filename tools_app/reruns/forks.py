"""Forks: sessions that go on from a step of another. The pages and the manual call a fork a rerun."""

from dataclasses import dataclass
from uuid import UUID

from django.db import transaction

from tools_app import limits
from tools_app.apis import SCRIPTED
from tools_app.formats.model_file import FileModel
from tools_app.library import adding
from tools_app.library.sessions import default_model
from tools_app.loop import wire
from tools_app.loop.credentials import credentials_in
from tools_app.loop.forking import branch
from tools_app.loop.log import Log
from tools_app.loop.masking import Mask
from tools_app.loop.original import Original
from tools_app.loop.playback import Playback, Recorded
from tools_app.loop.rounds import Round
from tools_app.loop.setup import OfferedTool, Setup, Toolset
from tools_app.loop.steps import Request, Step, UserMessage
from tools_app.loop.values import parse
from tools_app.models import ChatModel, Session, StoredOriginal, StoredPlayback, Workspace, picture
from tools_app.models.chat_model import usable_models
from tools_app.models.fields import one_line
from tools_app.refusal import NotFound
from tools_app.reruns.originals import Bodies
from tools_app.reruns.rerun import Rerun, maker_of, reach_of, round_at, setup_at
from tools_app.review.staging import Staging, publish, within_limits, without_native
from tools_app.runtime import bulk, runs
from tools_app.runtime.journal import DatabaseJournal
from tools_app.runtime.playbacks import original_of, playback_of
from tools_app.runtime.runs import Run


async def fork(rerun: Rerun) -> Run:
    """Copies the session up to the rerun's step, and starts the loop in the copy."""
    runs.check_room_for(rerun.workspace)
    session = await bulk.run(rerun.session.is_large, _fork, rerun)
    return await runs.start(await DatabaseJournal.open(session.id))


@dataclass(frozen=True)
class Start:
    """What a fork begins with. Nothing of it is saved yet."""

    # The session's log as far as the request that followed the step, and the fork's own.
    log: Log
    kept: Log
    round: Round | None
    # With the rerun's changes, but for its model.
    setup: Setup
    # Whether the fork's workspace may have the session's wire bodies.
    has_exact_bodies: bool
    original: Original | None

    @classmethod
    def of(cls, rerun: Rerun) -> "Start":
        parent, at, changes, is_own = rerun.session, rerun.at, rerun.changes, rerun.is_own
        log = log_until(parent, reach_of(parent, at), rerun.workspace)
        round_ = round_at(log, at)
        setup = setup_at(parent, round_, is_own)
        takes_current = is_own and (rerun.current_tools or not round_)
        tools = changes.linked(tools_as_they_are(parent) if takes_current else setup.tools, rerun.workspace)
        changed = changes.applied_to(setup.model_copy(update={"tools": tools}))

        call, is_relinked = log.call_of(log[at]), takes_current or bool(changes.links)
        keeps_result = not takes_current and not (call and call.step.name in (changes.links or {}))
        kept = branch(log, at, rerun.edit_at_start(log), tools if is_relinked else None, keeps_result)
        has_exact_bodies, original = is_own or not _holds_secrets(parent), None
        if has_exact_bodies and is_an_applications(parent, log):
            kept = (bodies := Bodies(parent)).with_native_reply(kept)
            original = bodies.original_for(kept, setup)
        return cls(log, kept, round_, changed, has_exact_bodies, original)


def is_an_applications(session: Session, log: Log) -> bool:
    """Whether some of a session's log, as far as it is given, is the run of someone's application or a rerun of it."""
    if log.rounds:
        return any(each.request.is_an_applications for each in log.rounds)
    return session.origin in (Session.Origin.IMPORT, Session.Origin.RECORDING) or bool(original_of(session))


def _holds_secrets(session: Session) -> bool:
    return bool(session.current_mask.values) or any(
        credentials_in(wire.text_in(packed)) for packed in session.steps.packed_wires().values()
    )


def _fork(rerun: Rerun) -> Session:
    workspace, parent, start = rerun.workspace, rerun.session, Start.of(rerun)
    model = rerun.model or rerun.served_by or _model_in_force(workspace, parent, start.round)
    session = Session(
        workspace=workspace,
        title=one_line(_title_after(parent), limits.NAME_CHARS),
        model=model,
    )
    session.alias = model and model.alias  # type: ignore[assignment]
    if rerun.is_own:
        session.pauses = parent.pauses
        session.mask = Mask(values=parent.current_mask.values, inherited=parent.current_mask.values)
    session.adopt(start.setup)
    _save(session, parent, start, _playback(rerun, start.kept, start.setup.tools))
    return session


def log_until(session: Session, last_seq: int, workspace: Workspace) -> Log:
    """Returns a session's log from the start to the round of `last_seq`, as this workspace may copy it."""
    last_seq = min(last_seq, session.last_seq)
    log = (
        session.stored_log.rounds(1, last_seq)
        if session.workspace_id == workspace.id
        else _handed_over(session.shown_rounds(1, last_seq), workspace)
    )
    if log.last_seq < last_seq:
        raise NotFound("This session has been deleted.")
    return log


def _playback(rerun: Rerun, kept: Log, tools: list[OfferedTool]) -> Playback | None:
    """Returns what the fork's calls get in place of running. With live results, that is at most an edited one."""
    if rerun.results == "live" and not rerun.edited_result:
        return None
    parent, links = rerun.session, rerun.changes.links
    original, edited = rerun.with_later_edit(log_until(parent, parent.last_seq, rerun.workspace))
    if rerun.results == "live" and edited:
        return Playback(results=list(filter(None, [Recorded.of(edited)])), live=[tool.name for tool in tools])
    inherited = (rerun.is_own and playback_of(parent)) or Playback()
    return Playback(
        results=Playback.of(original, kept, inherited.results).results,
        live=inherited.live if links is None else list(links),
    )


def _save(session: Session, parent: Session, start: Start, playback: Playback | None) -> None:
    log, is_own = start.kept, parent.workspace_id == session.workspace_id
    if not is_own:
        log = Log(picture.with_data(parent.id, log.steps))
    if not session.workspace.is_host:
        log = Log(map(within_limits, log.steps))
    wires = parent.steps.filter(seq__lte=log.last_seq).packed_wires() if start.has_exact_bodies else {}
    if playback:
        session.stored_bytes = len(playback.model_dump_json()) + sum(
            each.size for each in set(playback.pictures)
        )
    session.stored_bytes += len(start.original.model_dump_json()) if start.original else 0
    with Staging() as staging:
        staging.write(session, log, wires)
        with transaction.atomic():
            _offer_or_pin(session, session.pinned.tools)
            if playback:
                StoredPlayback.objects.create(session=session, playback=playback)
                picture.share(playback.pictures, parent, session)
            if start.original:
                StoredOriginal.objects.create(session=session, original=start.original)
            # The parent may have been deleted by now.
            if (
                is_own
                and Session.objects.filter(id=parent.id).select_for_update(no_key=True).values("id").first()
            ):
                session.parent = parent
                session.save(update_fields=["parent"])
            publish([session], Session.Origin.FORK)


def tools_as_they_are(session: Session) -> list[OfferedTool]:
    pinned = session.pinned.tools
    rows = {
        str(key): row.offered()
        for key, row in session.workspace.tools.in_bulk([each.id for each in pinned if each.id]).items()
    }
    return [rows.get(tool.id or "", tool) for tool in pinned] or session.library_tools()


def _title_after(parent: Session) -> str:
    # Stored reruns can have either prefix.
    return "Rerun: " + str(parent).removeprefix("Rerun: ").removeprefix("Fork: ")


def _model_in_force(workspace: Workspace, parent: Session, round_: Round | None) -> ChatModel | None:
    """Returns the model that answered in a round if it can still be used, or else the parent's or the default.

    An import's is only a name in a file.
    """
    usable = list(usable_models(workspace).select_related("workspace"))
    fallback = parent.model if parent.model in usable else default_model(workspace)
    if not round_ or not maker_of(parent, round_):
        return fallback
    then = round_.setup.model
    if then.api == SCRIPTED and parent.workspace_id != workspace.id:
        return adding.model_for(workspace, parse(FileModel, then.model_dump(exclude_none=True)))
    alike = (
        each
        for each in [fallback, *usable]
        if each and each.name == then.name and each.spec.is_same_model(then)
    )
    return next(alike, fallback)


def _offer_or_pin(session: Session, tools: list[OfferedTool]) -> None:
    """Gives a fork its tools: as the library's, which stay editable, if all still match those; otherwise pinned."""
    library_rows = session.workspace.tools.in_bulk([tool.id for tool in tools if tool.id])
    rows = [library_rows[UUID(tool.id)] for tool in tools if tool.id and UUID(tool.id) in library_rows]
    is_current = [row.offered() for row in rows] == tools
    session.offer(rows if is_current else [])
    if not is_current:
        session.pinned = Toolset(tools=tools)
        session.save(update_fields=["pinned"])


def _handed_over(log: Log, workspace: Workspace) -> Log:
    """Returns someone else's log as a workspace may have it.

    The tools lose their ids, and so their secrets, unless this workspace has the very same.
    """
    own = {tool.spec.model_dump_json(): str(tool.id) for tool in workspace.tools.all()}

    def rebound(step: Step) -> Step:
        if not isinstance(step, Request) or not step.setup:
            return without_native(step)
        tools = [
            tool.model_copy(update={"id": own.get(tool.spec.model_dump_json())}) for tool in step.setup.tools
        ]
        return step.model_copy(update={"setup": step.setup.model_copy(update={"tools": tools})})

    return Log(map(rebound, log.steps))


def forked_from(session: Session, seq: int) -> tuple[Session, int] | None:
    """The session in which a step's turn was first answered, if it is another, and the last step that they share."""
    turn, first, shared = session.turn_of(seq), session, session.last_seq
    while first.origin == Session.Origin.FORK and first.parent and first.turn_of(first.inherited_seq) == turn:
        if _message_of(first, turn) != _message_of(first.parent, turn):
            break  # That one answered another question.
        first, shared = first.parent, min(shared, first.inherited_seq)
    return None if first is session else (first, shared)


def _message_of(session: Session, turn: int | None) -> list[str]:
    seq = session.stored_log.start_of_turn(turn or 1) or 1
    return [step.text for step in session.stored_log.steps(seq, seq) if isinstance(step, UserMessage)]
