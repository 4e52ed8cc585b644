"""What a room's screen shows: a session, the step that it is at, and a slide beside it."""

from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from tools_app.models import Room, Session
from tools_app.models.room import Slide
from tools_app.refusal import NotFound
from tools_app.runtime.database import in_writer
from tools_app.runtime.live import relay
from tools_app.workshops import rooms
from tools_app.workshops.lessons import Lesson


class ShownSlide(NamedTuple):
    lesson: Lesson
    question: int | None = None
    shows_answer: bool = False


def showable(room: Room) -> QuerySet[Session]:
    return Session.objects.filter(Q(workspace=room.workspace_id) | Q(workspace__room=room))


async def put_on(room: Room, session: Session | None) -> None:
    before, room.on_screen, room.step_on_screen = room.on_screen_id, session, None
    await in_writer(room.save, update_fields=["on_screen", "step_on_screen"])
    for key in filter(None, {before, room.on_screen_id, room.id}):
        relay.announce_change(key)


async def show_step(room: Room, session_id: UUID, seq: int | None) -> bool:
    """Holds the screen at a step of a session, or with None at its latest. Returns False if it has no such step on."""
    still_on = Room.objects.filter(id=room.id, on_screen=session_id, on_screen__last_seq__gte=seq or 0)
    if not await in_writer(still_on.update, step_on_screen=seq):
        return False
    relay.announce_change(room.id)
    return True


async def show_slide(room: Room, slide: Slide | None) -> None:
    if slide:
        lesson = rooms.lessons_of(room).get(slide.lesson)
        if not lesson or (slide.question is not None and slide.question not in lesson.questions):
            raise NotFound("This room has no such lesson or question. Reload the page.")
        text = "" if slide.question is None else lesson.questions[slide.question].text
        slide = slide.model_copy(update={"text": text})
    await in_writer(Room.objects.filter(id=room.id).update, slide=slide)
    relay.announce_change(room.id)


def slide_of(room: Room) -> ShownSlide | None:
    """Returns a room's slide as its lesson is now. There is none once the lesson or the question has gone."""
    if not (slide := room.slide) or not (lesson := rooms.lessons_of(room).get(slide.lesson)):
        return None
    if slide.question is None:
        return ShownSlide(lesson)
    alike = [number for number, goal in lesson.questions.items() if goal.text == slide.text]
    if not alike:
        return None
    return ShownSlide(lesson, slide.question if slide.question in alike else alike[0], slide.shows_answer)
