"""Checks a learner's goals, and keeps what it finds for the host."""

from contextlib import suppress
from datetime import datetime
from functools import reduce
from operator import or_

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from tools_app import fairness
from tools_app.loop.log import Log
from tools_app.loop.setup import ToolSpec
from tools_app.models import Progress, Session
from tools_app.models.progress import CheckedGoals, GoalState
from tools_app.recording import recorders
from tools_app.refusal import Conflict, Refusal
from tools_app.runtime.database import in_pool, in_writer
from tools_app.workshops.lessons import Lesson, catalogue
from tools_app.workshops.lessons.goals import TURNS_JUDGED, finished_turns

RUNS_JUDGED = 10
_CHANGED_BY_A_CHECK = (
    *("answers", "wrong_answers", "goals_met", "is_passed", "advanced", "turns_then"),
    *("checked", "checked_seq", "goals_version"),
)


async def check(progress: Progress, lesson: Lesson, answers: dict[int, int]) -> Progress:
    """Judges a lesson's goals, with any new answers to its questions. Returns the progress as it then stands."""
    session = progress.session
    assert session
    logs, tools = await in_pool(_work_in, session, lesson)
    turns = [turn for log in logs for turn in finished_turns(log)]
    tasks: dict[int, GoalState] = {}
    for number, goal in enumerate(lesson.goals):
        if not goal.options:
            state = await goal.state(turns, tools)
            # Goals that build on each other can fail for one reason, which is given once.
            is_repeated = any(state.remark == earlier.remark for earlier in tasks.values())
            tasks[number] = state.model_copy(update={"remark": ""}) if is_repeated else state
    return await in_writer(_record, progress.id, session, lesson, tasks, answers)


async def catch_up(since: datetime) -> None:
    """Checks the lessons that no open page has: a learner may leave before a turn ends, or work in an editor."""
    for progress_id in await in_pool(_due, since):
        due = Progress.objects.filter(id=progress_id, session__isnull=False)
        progress = await in_pool(due.select_related("session__workspace").first)
        if progress and progress.session and (lesson := catalogue().get(progress.lesson)):
            fairness.guest.set(progress.session.workspace.guest_id)
            with suppress(Refusal):
                await check(progress, lesson, {})


def _due(since: datetime) -> set[int]:
    lessons = catalogue()
    begun = Progress.objects.filter(session__isnull=False, lesson__in=lessons).order_by()
    unpassed = begun.filter(is_passed=False)
    up_to_date = [Q(lesson=slug, goals_version=lesson.goals_version) for slug, lesson in lessons.items()]
    reasons = [
        begun.exclude(reduce(or_, up_to_date)),
        unpassed.exclude(checked_seq=F("session__last_seq")).exclude(session__status=Session.Status.RUNNING),
        unpassed.filter(session__offer__tool__updated__gte=since),
        unpassed.filter(workspace__recorders__lesson=F("lesson"), workspace__recorders__succeeded__gte=since),
    ]
    return {key for rows in reasons for key in rows.values_list("id", flat=True)}


def _work_in(session: Session, lesson: Lesson) -> tuple[list[Log], list[ToolSpec]]:
    recorder = session.workspace.recorders.filter(lesson=lesson.slug).first() if lesson.program else None
    judged = list(recorders.latest_sessions(recorder)[:RUNS_JUDGED])[::-1] if recorder else [session]
    logs = [each.window(max(each.turns - TURNS_JUDGED, 1), each.turns) for each in judged]
    return logs, [tool.spec for tool in session.offered_tools()]


@transaction.atomic
def _record(
    progress_id: int, session: Session, lesson: Lesson, tasks: dict[int, GoalState], answers: dict[int, int]
) -> Progress:
    # Read again, since the learner may have answered a question while their tools were tried.
    progress = Progress.objects.select_for_update().filter(id=progress_id, session=session).first()
    if not progress:
        raise Conflict("This lesson has been started again. Reload the page.")
    before = [getattr(progress, name) for name in _CHANGED_BY_A_CHECK]
    states = [
        tasks.get(number) or _answered(progress, lesson, number, answers.get(number))
        for number in range(len(lesson.goals))
    ]
    progress.answers = {
        str(number): goal.options.index(state.answer)
        for number, (goal, state) in enumerate(zip(lesson.goals, states, strict=True))
        if state.answer is not None
    }
    met = sum(state.is_met for state in states)
    if met > progress.goals_met:
        progress.advanced, progress.turns_then, progress.wrong_answers = timezone.now(), session.turns, 0
    progress.goals_met, progress.is_passed = met, progress.is_passed or met == len(states)
    progress.checked, progress.checked_seq = CheckedGoals(goals=states), session.last_seq
    progress.goals_version = lesson.goals_version
    if before != [getattr(progress, name) for name in _CHANGED_BY_A_CHECK]:
        progress.save(update_fields=_CHANGED_BY_A_CHECK)
    return progress


def _answered(progress: Progress, lesson: Lesson, number: int, choice: int | None) -> GoalState:
    """Returns a question's state after a choice, if there is one, and counts a new wrong answer."""
    goal = lesson.goals[number]
    earlier = goal.among(progress.checked.goals, number)
    held = earlier.answer if progress.goals_version else goal.option(progress.answers.get(str(number)))
    held = held if held in goal.options else None
    given = goal.option(choice)
    if given in (None, held):
        return goal.answered(held, earlier.first_answer)
    progress.wrong_answers += given != goal.answer
    return goal.answered(given, earlier.first_answer or (None if held else given))
