"""How a room has done in one lesson: which goals fail, and how its questions were answered."""

from dataclasses import dataclass

from tools_app.models import Progress, Room
from tools_app.models.progress import GoalState
from tools_app.workshops.lessons import Lesson
from tools_app.workshops.lessons.goals import Goal


@dataclass(frozen=True)
class OptionResult:
    text: str
    is_right: bool
    # The guests who chose it first. Their last choice says little, since a wrong answer can be changed at once.
    first: int


@dataclass(frozen=True)
class GoalResult:
    text: str
    # The guests who have started the lesson, have not passed it, and have not met this goal.
    unmet: int
    options: list[OptionResult]

    @property
    def answered(self) -> int:
        return sum(option.first for option in self.options)


@dataclass(frozen=True)
class LessonResult:
    slug: str
    guests: int
    passed: int
    # Those who have started and not passed.
    started: int
    goals: list[GoalResult]
    # The number, from 1, of the goal that most of those lack. Of several, it is the first.
    most_failed_goal: int | None


def result_of(room: Room, lesson: Lesson) -> LessonResult:
    begun = Progress.objects.filter(workspace__room=room, lesson=lesson.slug).order_by()
    rows = list(begun.values_list("is_passed", "goals_version", "checked"))
    unpassed = [
        checked.goals
        for is_passed, version, checked in rows
        if not is_passed and version == lesson.goals_version
    ]
    everyones = [checked.goals for _, _, checked in rows]
    goals = [
        GoalResult(
            goal.text,
            sum(not states[number].is_met for states in unpassed),
            _options(goal, number, everyones),
        )
        for number, goal in enumerate(lesson.goals)
    ]
    unmet, passed = [goal.unmet for goal in goals], sum(is_passed for is_passed, _, _ in rows)
    most_failed = unmet.index(max(unmet)) + 1 if any(unmet) else None
    return LessonResult(lesson.slug, room.guests.count(), passed, len(rows) - passed, goals, most_failed)


def _options(goal: Goal, number: int, everyones: list[list[GoalState]]) -> list[OptionResult]:
    answers = [goal.among(states, number).first_answer for states in everyones] if goal.options else []
    return [OptionResult(option, option == goal.answer, answers.count(option)) for option in goal.options]
