"""How a room's guests are getting on."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db.models import Count, F, OuterRef, Prefetch, Q, Subquery
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone

from tools_app.models import Progress, Room, Session, Workspace
from tools_app.workshops.lessons import Lesson, catalogue

STUCK_AFTER = timedelta(minutes=8)
STUCK_AFTER_TURNS = 5
STUCK_AFTER_WRONG_ANSWERS = 3


@dataclass(frozen=True)
class Standing:
    guest: Workspace
    lesson: Lesson | None
    progress: Progress | None
    passed: int
    # Why they seem to be stuck, if they do.
    stuck: str
    session_id: UUID | None


def standings(room: Room) -> list[Standing]:
    """Returns how each of a room's guests is getting on. Those who are stuck come first."""
    is_unattended = Q(origin__in=[Session.Origin.EXHIBIT, Session.Origin.TRIAL], visited=None)
    # Their work is in the runs of their program.
    with_programs = [slug for slug, lesson in catalogue().items() if lesson.program]
    latest = (
        Session.objects.filter(~is_unattended, workspace=OuterRef("id"))
        .exclude(lesson__in=with_programs)
        .order_by(Greatest("updated", Coalesce("visited", "updated")).desc())
        .values("id")[:1]
    )
    with_sessions = Progress.objects.select_related("session").defer("session__pinned", "session__system")
    guests = room.guests.annotate(latest=Subquery(latest)).prefetch_related(
        Prefetch("progress", with_sessions)
    )
    runs, rows = _runs_without_progress(room), []
    for guest in guests:
        begun = list(guest.progress.all())
        current = begun[-1] if begun else None
        lesson = catalogue().get(current.lesson) if current else None
        stuck = _stuck(current, runs.get((guest.id, current.lesson), 0)) if current else ""
        rows.append(
            Standing(guest, lesson, current, sum(each.is_passed for each in begun), stuck, guest.latest)
        )
    return sorted(rows, key=lambda row: (not row.stuck, row.guest.name.casefold()))


def _runs_without_progress(room: Room) -> dict[tuple[UUID, str], int]:
    """Counts the runs of each guest's program since they last met a goal, by guest and lesson."""
    runs = Session.objects.filter(
        recorder__workspace__room=room,
        recorder__workspace__progress__lesson=F("recorder__lesson"),
        recorder__workspace__progress__advanced__lt=F("created"),
    )
    counts = runs.order_by().values_list("workspace", "recorder__lesson").annotate(Count("id"))
    return {(guest, lesson): count for guest, lesson, count in counts}


def _stuck(progress: Progress, runs: int) -> str:
    if progress.is_passed or not progress.session:
        return ""
    turns, waited = (
        progress.session.turns - progress.turns_then + runs,
        timezone.now() - max(progress.advanced, progress.opened),
    )
    if turns >= STUCK_AFTER_TURNS:
        return f"{turns} turns with no progress"
    if progress.wrong_answers >= STUCK_AFTER_WRONG_ANSWERS:
        return f"{progress.wrong_answers} wrong answers"
    return f"{waited // timedelta(minutes=1)} minutes with no progress" if waited >= STUCK_AFTER else ""
