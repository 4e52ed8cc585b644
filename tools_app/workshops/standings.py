"""How each of a room's guests is getting on."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal
from uuid import UUID

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone

from tools_app.models import Progress, Room, Session, SignIn, Workspace
from tools_app.recording import recorders
from tools_app.runtime import budgets
from tools_app.workshops import rooms
from tools_app.workshops.lessons import Lesson, catalogue

STUCK_AFTER = timedelta(minutes=8)
STUCK_AFTER_TURNS = 5
STUCK_AFTER_WRONG_ANSWERS = 3
# A page that follows the host says so every 20 seconds.
FOLLOWS_FOR = timedelta(seconds=45)


@dataclass(frozen=True)
class LessonState:
    state: Literal["new", "started", "passed"]
    # The first goal that a started lesson has yet to meet, from 1. None until its present goals have been checked.
    failing_goal: int | None = None


NEW, PASSED = LessonState("new"), LessonState("passed")


@dataclass(frozen=True)
class Standing:
    guest: Workspace
    # By slug, for each of the room's lessons.
    lessons: dict[str, LessonState]
    # The slug of the lesson that they opened last.
    current: str | None
    # Why they seem to be stuck, if they do.
    stuck: str
    is_following: bool
    is_signed_in: bool
    is_budget_used_up: bool

    @property
    def passed(self) -> int:
        return list(self.lessons.values()).count(PASSED)


def standings(room: Room) -> list[Standing]:
    """Returns how each of a room's guests is getting on, in the order of their names."""
    lessons, now, lends = rooms.lessons_of(room), timezone.now(), room.lent_models.exists()
    slugs = slugs_on_record(room)
    in_room = Progress.objects.filter(workspace__room=room).order_by()
    passed = set(in_room.filter(is_passed=True).values_list("workspace", "lesson"))
    unpassed = in_room.filter(is_passed=False).annotate(turns=F("session__turns")).defer("answers")
    started = {(each.workspace_id, each.lesson): each for each in unpassed}
    last_opened = Progress.objects.filter(workspace=OuterRef("id")).order_by("-opened")[:1]
    guests = room.guests.defer("marks", "created").annotate(
        current=Subquery(last_opened.values("lesson")),
        opened=Subquery(last_opened.values("opened")),
        is_signed_in=Exists(SignIn.objects.filter(guest=OuterRef("id"))),
    )
    runs, rows = _runs_without_progress(room), []
    for guest in guests:
        states = {
            slug: PASSED
            if (guest.id, slug) in passed
            else _state(started.get((guest.id, slug)), lessons.get(slug))
            for slug in slugs
        }
        followed, stuck = guest.followed, ""
        is_following = bool(
            followed and now - followed < FOLLOWS_FOR and followed >= (guest.opened or followed)
        )
        progress = started.get((guest.id, guest.current))
        if (
            progress
            and progress.session_id
            and guest.current in lessons
            and guest.is_signed_in
            and not is_following
        ):
            turns = progress.turns - progress.turns_then + runs[guest.id, guest.current]
            stuck = _stuck(
                progress, turns, now - max(filter(None, [progress.advanced, progress.opened, followed]))
            )
        is_used_up = lends and budgets.is_used_up(guest, room.requests_per_guest, room.tokens_per_guest)
        rows.append(
            Standing(guest, states, guest.current, stuck, is_following, guest.is_signed_in, is_used_up)
        )
    return sorted(rows, key=lambda row: (_in_order(row.guest.name), row.guest.id))


def slugs_on_record(room: Room) -> list[str]:
    """Returns a room's lessons in order, and then any whose file has gone."""
    return list(dict.fromkeys([*rooms.lessons_of(room), *room.lessons]))


def latest_sessions(guests: QuerySet[Workspace]) -> dict[UUID, UUID | None]:
    """Returns the id of the session that each guest was last in."""
    is_unattended = Q(origin__in=[Session.Origin.EXHIBIT, Session.Origin.TRIAL], visited=None)
    # Their work is in the runs of their program.
    with_programs = [slug for slug, lesson in catalogue().items() if lesson.program]
    latest = (
        Session.objects.filter(~is_unattended, workspace=OuterRef("id"))
        .exclude(lesson__in=with_programs)
        .order_by(Greatest("updated", Coalesce("visited", "updated")).desc())
    )
    return dict(guests.annotate(latest=Subquery(latest.values("id")[:1])).values_list("id", "latest"))


def session_of(guest: Workspace, slug: str) -> UUID | None:
    """Returns the id of a guest's session in a lesson: the last run of their program, if it has one."""
    recorder = guest.recorders.filter(lesson=slug).first()
    run = recorders.latest_sessions(recorder).values_list("id", flat=True).first() if recorder else None
    return run or guest.progress.filter(lesson=slug).values_list("session", flat=True).first()


def _in_order(name: str) -> str:
    """Returns a key by which Student 2 comes before Student 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(10), name.casefold())


def _state(progress: Progress | None, lesson: Lesson | None) -> LessonState:
    if not progress:
        return NEW
    goals = progress.checked.goals if lesson and progress.goals_version == lesson.goals_version else []
    return LessonState(
        "started", next((number for number, goal in enumerate(goals, 1) if not goal.is_met), None)
    )


def _runs_without_progress(room: Room) -> Counter[tuple[UUID, str]]:
    """Counts the runs of each guest's program since they last met a goal, by guest and lesson."""
    runs = Session.objects.filter(
        recorder__workspace__room=room,
        recorder__workspace__progress__lesson=F("recorder__lesson"),
        recorder__workspace__progress__advanced__lt=F("created"),
    )
    counts = runs.order_by().values_list("workspace", "recorder__lesson").annotate(Count("id"))
    return Counter({(guest, lesson): count for guest, lesson, count in counts})


def _stuck(progress: Progress, turns: int, waited: timedelta) -> str:
    if turns >= STUCK_AFTER_TURNS:
        return f"{turns} turns with no progress"
    if progress.wrong_answers >= STUCK_AFTER_WRONG_ANSWERS:
        return f"{progress.wrong_answers} wrong answers"
    return f"{waited // timedelta(minutes=1)} minutes with no progress" if waited >= STUCK_AFTER else ""
