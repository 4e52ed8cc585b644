"""Working through lessons: starting one, and taking it up elsewhere."""

from string import ascii_uppercase

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from tools_app import limits
from tools_app.apis import SCRIPTED
from tools_app.apis.scripted.script import Script
from tools_app.executors.checks import check_tool
from tools_app.library import adding
from tools_app.loop.setup import Toolset, ToolSpec
from tools_app.models import ChatModel, Progress, Recorder, Room, Session, Tool, Workspace
from tools_app.models.fields import one_line
from tools_app.models.locking import lock
from tools_app.models.progress import CheckedGoals, GoalState
from tools_app.recording import recorders
from tools_app.refusal import NotFound
from tools_app.runtime import actions
from tools_app.runtime.database import in_writer
from tools_app.workshops import guests, rooms, screens
from tools_app.workshops.lessons import Lesson, catalogue, own_lessons


def offered_to(workspace: Workspace) -> dict[str, Lesson]:
    return rooms.lessons_of(workspace.room) if workspace.room else catalogue()


def lesson_for(workspace: Workspace, slug: str) -> Lesson:
    if not (lesson := offered_to(workspace).get(slug)):
        raise NotFound("There is no such lesson here.")
    return lesson


def lesson_of(workspace: Workspace, session: Session | None) -> Lesson | None:
    return offered_to(workspace).get(session.lesson) if session and session.lesson else None


def credit(workspace: Workspace, slugs: list[str]) -> None:
    """Marks as passed the lessons that were passed elsewhere."""
    passed = {"is_passed": True}
    new = passed | dict.fromkeys(["opened", "advanced"], timezone.now())
    for slug in offered_to(workspace).keys() & slugs:
        workspace.progress.update_or_create(lesson=slug, defaults=passed, create_defaults=new)


async def begin(workspace: Workspace, lesson: Lesson, afresh: bool = False) -> Progress:
    """Sets a lesson up, and returns the learner's progress. It goes on where they left off, unless `afresh` is set."""
    started = workspace.progress.filter(lesson=lesson.slug, session__isnull=False).select_related(
        "session__workspace"
    )
    if not afresh and (progress := await in_writer(started.first)):
        return progress
    for tool in lesson.tools:
        await check_tool(tool)
    exhibits = zip(await in_writer(_set_up, workspace, lesson, afresh), lesson.exhibits, strict=False)
    for run in [await actions.send_message(exhibit.id, message) for exhibit, message in exhibits]:
        await run.finished()
    return await in_writer(started.get)


async def visit(workspace: Workspace, lesson: Lesson) -> Progress:
    """Opens a lesson for a learner. Its author gets a new start if they have edited its set-up since the last."""
    # First, or the page that says why the lesson cannot be set up would send them to it again and again.
    await guests.stop_sending(workspace, lesson.slug)
    progress = await begin(workspace, lesson)
    if workspace.is_host and has_earlier_setup(progress, lesson) and lesson.slug in own_lessons():
        progress = await restart(workspace, lesson)
    await in_writer(_note_visit, progress)
    return progress


async def restart(workspace: Workspace, lesson: Lesson) -> Progress:
    """Starts a lesson afresh. A screen that shows it goes on to the new session."""
    own = workspace.sessions.filter(Q(lesson=lesson.slug) | Q(recorder__lesson=lesson.slug))
    # Read first: starting again deletes the exhibits, and a room would forget that it showed one.
    showing = await in_writer(lambda: list(Room.objects.filter(on_screen__in=own)))
    progress = await begin(workspace, lesson, afresh=True)
    for room in showing:
        # A program has no session until it is run.
        await screens.put_on(room, None if lesson.program else progress.session)
    return progress


def has_earlier_setup(progress: Progress, lesson: Lesson) -> bool:
    return progress.setup_version not in ("", lesson.setup_version)


@transaction.atomic
def recorder_for(workspace: Workspace, lesson: Lesson) -> Recorder:
    """Returns the recorder that the learner's program talks to.

    It is made again if it was deleted, as is its script.
    """
    Workspace.objects.lock(workspace.id)
    recorder = workspace.recorders.filter(lesson=lesson.slug).first()
    if recorder and recorder.model_id:
        return recorder
    model = _model_of(workspace, lesson, lesson.script)
    if not recorder:
        return recorders.create(workspace, lesson.title, model.id, lesson=lesson.slug)
    recorder.model = model
    recorder.save(update_fields=["model"])
    return recorder


@transaction.atomic
def _set_up(workspace: Workspace, lesson: Lesson, afresh: bool) -> list[Session]:
    """Makes a lesson's tools, model and sessions, and returns the exhibits' sessions.

    What an earlier start made becomes ordinary, so no work is lost.
    """
    # Sessions first, as the indexer takes them, or the two could deadlock.
    lock(workspace.sessions.filter(lesson=lesson.slug), Workspace.objects.filter(id=workspace.id))
    if not afresh and workspace.progress.filter(lesson=lesson.slug, session__isnull=False).exists():
        return []  # Another request has just started it.
    _retire_sessions(workspace, lesson)
    _delete_outdated_tools(workspace, lesson)
    tools = _tools_of(workspace, lesson, lesson.tools)
    # Until one is saved again, its two times are equal.
    workspace.tools.filter(lesson=lesson.slug).update(updated=F("created"))
    shared = {
        "lesson": lesson.slug,
        "model": _model_of(workspace, lesson, lesson.script),
        "system": lesson.system,
        "identity": lesson.identity,
        "settings": lesson.settings,
    }
    session = workspace.sessions.create(origin=Session.Origin.LESSON, title=lesson.title, **shared)
    session.offer(tools)
    _go_on_in(session, setup_version=lesson.setup_version)
    pinned = Toolset(tools=[tool.offered() for tool in tools])
    return [
        workspace.sessions.create(
            origin=Session.Origin.EXHIBIT, title=f"Session {letter}", pinned=pinned, **shared
        )
        for letter, _ in zip(ascii_uppercase, lesson.exhibits, strict=False)
    ]


def take_up(
    lesson: Lesson,
    session: Session,
    exhibits: list[Session],
    tools: list[ToolSpec],
    script: Script,
    answers: dict[str, int],
    goals_met: int,
) -> list[Tool]:
    """Make an imported session the one that a lesson goes on in. Returns the lesson's own tools."""
    workspace = session.workspace
    shown = workspace.sessions.filter(id__in=[each.id for each in exhibits])
    shown.update(lesson="")  # An earlier import may have brought them, and they are to stay.
    _retire_sessions(workspace, lesson)
    shared = {"lesson": lesson.slug, "model": _model_of(workspace, lesson, script)}
    workspace.sessions.filter(id=session.id).update(origin=Session.Origin.LESSON, **shared)
    shown.update(origin=Session.Origin.EXHIBIT, **shared)
    session.lesson = lesson.slug
    _go_on_in(session, answers=answers, goals_met=min(goals_met, len(lesson.goals)))
    return _tools_of(workspace, lesson, tools)


def take_up_runs(workspace: Workspace, lesson: Lesson, runs: list[Session]) -> None:
    """Make imported sessions those of the learner's program. The lesson's own session is empty, and is not listed."""
    workspace.sessions.filter(lesson=lesson.slug).update(is_listed=False)
    recorded = {"recorder": recorder_for(workspace, lesson), "origin": Session.Origin.RECORDING}
    workspace.sessions.filter(id__in=[each.id for each in runs]).update(**recorded)


@transaction.atomic
def _note_visit(progress: Progress) -> None:
    """Notes the time, so that the host is shown the lesson and the session that a guest is in."""
    now = timezone.now()
    Session.objects.filter(id__in=[progress.session_id]).update(visited=now)
    Progress.objects.filter(id=progress.id).update(opened=now)


def _retire_sessions(workspace: Workspace, lesson: Lesson) -> None:
    # Deleting is slow even if there is nothing to delete, and a whole room may start a lesson at once.
    if (exhibits := workspace.sessions.filter(lesson=lesson.slug, origin=Session.Origin.EXHIBIT)).exists():
        exhibits.delete()
    workspace.sessions.filter(lesson=lesson.slug).update(lesson="")
    # The recorder stays, so that the learner's program need not change, but its earlier runs no longer count.
    workspace.sessions.filter(recorder__lesson=lesson.slug).update(recorder=None)


def _delete_outdated_tools(workspace: Workspace, lesson: Lesson) -> None:
    """Deletes the tools that an earlier version of a lesson gave, unless they were edited or came in a file."""
    progress = workspace.progress.filter(lesson=lesson.slug).first()
    if progress and has_earlier_setup(progress, lesson):
        for tool in workspace.tools.filter(lesson=lesson.slug, updated=F("created")):
            if tool.spec not in lesson.tools:
                tool.delete()


def _go_on_in(session: Session, **reached: object) -> None:
    now = timezone.now()
    fresh = {"answers": {}, "wrong_answers": 0, "goals_met": 0, "opened": now, "advanced": now}
    # The host's record of the first answers outlasts a new start.
    earlier = session.workspace.progress.filter(lesson=session.lesson).first()
    goals = earlier.checked.goals if earlier else []
    kept = CheckedGoals(goals=[GoalState(text=goal.text, first_answer=goal.first_answer) for goal in goals])
    unchecked = {"checked": kept, "checked_seq": 0, "goals_version": "", "setup_version": ""}
    progress = fresh | unchecked | reached | {"session": session, "turns_then": session.turns}
    session.workspace.progress.update_or_create(lesson=session.lesson, defaults=progress)


def _tools_of(workspace: Workspace, lesson: Lesson, specs: list[ToolSpec]) -> list[Tool]:
    earlier = workspace.tools.filter(lesson=lesson.slug)
    kept = {tool.spec.model_dump_json(): tool for tool in earlier}
    earlier.update(lesson="")
    tools = [kept.get(spec.model_dump_json()) or adding.add_tools(workspace, [spec])[0] for spec in specs]
    workspace.tools.filter(id__in=[tool.id for tool in tools]).update(lesson=lesson.slug)
    return tools


def _model_of(workspace: Workspace, lesson: Lesson, script: Script) -> ChatModel:
    earlier = workspace.chat_models.filter(lesson=lesson.slug)
    if kept := next((model for model in earlier if model.script == script), None):
        return kept
    earlier.update(lesson="")
    name = one_line(f"Script: {lesson.title}", limits.NAME_CHARS)
    return workspace.chat_models.create(
        name=name, api=SCRIPTED, model=SCRIPTED, script=script, lesson=lesson.slug
    )
