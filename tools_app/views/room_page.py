"""A room's page: the grid of guests by lessons, and the panel beside it. Its socket redraws the parts that change."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.template.loader import render_to_string
from django.utils.functional import cached_property
from django.utils.safestring import SafeString

from tools_app import limits
from tools_app.models import Room
from tools_app.runtime import budgets
from tools_app.runtime.database import in_chunks
from tools_app.workshops import rooms, screens
from tools_app.workshops.lessons import Lesson
from tools_app.workshops.results import LessonResult, result_of
from tools_app.workshops.standings import NEW, PASSED, LessonState, Standing, standings

# Two tables of this many, side by side, fit a laptop's screen.
GUESTS_PER_TABLE = 15


class Column(NamedTuple):
    number: int
    lesson: Lesson
    passed: int


class Cell(NamedTuple):
    slug: str
    number: int
    state: str
    mark: str
    label: str
    is_current: bool
    is_stuck: bool


class Row(NamedTuple):
    """All that a guest's row shows, so that it is drawn only when some of it has changed."""

    code: str
    guest_id: UUID
    name: str
    doing: str
    is_budget_used_up: bool
    cells: tuple[Cell, ...]

    @property
    def html(self) -> SafeString:
        return _row_html(self)


@lru_cache(maxsize=2 * limits.GUESTS_PER_ROOM)
def _row_html(row: Row) -> SafeString:
    return SafeString(" ".join(render_to_string("rooms/row.html", {"row": row}).split()))


@dataclass
class RoomPage:
    room: Room
    # Its `lesson` or `guest` says what the panel is about.
    query: Mapping[str, Any]

    @cached_property
    def standings(self) -> list[Standing]:
        return standings(self.room)

    @cached_property
    def columns(self) -> list[Column]:
        return [
            Column(number, lesson, sum(row.lessons.get(slug) == PASSED for row in self.standings))
            for number, (slug, lesson) in enumerate(rooms.lessons_of(self.room).items(), 1)
        ]

    @cached_property
    def rows(self) -> list[Row]:
        return list(map(self._row_of, self.standings))

    @property
    def tables(self) -> list[Any]:
        return list(in_chunks(self.rows, GUESTS_PER_TABLE))

    @property
    def layout(self) -> object:
        """What decides which rows and columns the grid has."""
        return [row.guest_id for row in self.rows], [
            (each.lesson.slug, each.lesson.title) for each in self.columns
        ]

    @cached_property
    def hands(self) -> list[Standing]:
        raised = [row for row in self.standings if row.guest.hand_raised]
        return sorted(raised, key=attrgetter("guest.hand_raised"))

    @cached_property
    def stuck(self) -> list[Standing]:
        return [row for row in self.standings if row.stuck]

    @property
    def yet_to_go(self) -> int:
        """How many have not followed the host's last sending, nor chosen to stay."""
        return sum(bool(row.guest.sent_to) for row in self.standings)

    @cached_property
    def lends(self) -> bool:
        return self.room.lent_models.exists()

    @property
    def is_budget_used_up(self) -> bool:
        return self.lends and budgets.is_used_up(
            self.room, self.room.requests_per_room, self.room.tokens_per_room
        )

    @cached_property
    def slide(self) -> screens.ShownSlide | None:
        return screens.slide_of(self.room)

    @property
    def sent_to(self) -> Lesson | None:
        return next((each.lesson for each in self.columns if each.lesson.slug == self.room.sent_to), None)

    @cached_property
    def chosen_column(self) -> Column | None:
        return next((each for each in self.columns if each.lesson.slug == self.query.get("lesson")), None)

    @cached_property
    def result(self) -> LessonResult | None:
        return result_of(self.room, self.chosen_column.lesson) if self.chosen_column else None

    @cached_property
    def chosen_guest(self) -> Standing | None:
        wanted = self.query.get("guest")
        return next((row for row in self.standings if str(row.guest.id) == wanted), None) if wanted else None

    def _row_of(self, standing: Standing) -> Row:
        guest = standing.guest
        cells = tuple(
            _cell(standing, column, standing.lessons.get(column.lesson.slug, NEW)) for column in self.columns
        )
        if guest.hand_raised:
            doing = "hand"
        else:
            doing = "signed out" if not standing.is_signed_in else "follows" if standing.is_following else ""
        return Row(self.room.code, guest.id, guest.name, doing, standing.is_budget_used_up, cells)


def _cell(standing: Standing, column: Column, state: LessonState) -> Cell:
    lesson, goal = column.lesson, state.failing_goal
    is_current = lesson.slug == standing.current
    mark, label = ("✓", "Passed.") if state == PASSED else ("…", "Started.")
    # The file may have been saved again since the standing was read.
    if goal and goal <= len(lesson.goals):
        mark, label = str(goal), f"Has yet to meet goal {goal}: {lesson.goals[goal - 1].text}"
    if is_stuck := is_current and bool(standing.stuck):
        mark, label = f"{mark}!", f"{label} May be stuck: {standing.stuck}."
    return Cell(lesson.slug, column.number, state.state, mark, label, is_current, is_stuck)
