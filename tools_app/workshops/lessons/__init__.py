"""Lessons: each is NAME.md, what the learner reads, beside NAME.yaml, what it sets up and checks."""

import hashlib
from functools import cache
from pathlib import Path

from django.conf import settings

from tools_app.workshops.lessons.folder import Mistake, folder_at
from tools_app.workshops.lessons.lesson import Lesson

__all__ = ["BUILT_IN", "Lesson", "catalogue", "mistakes", "own_lessons", "version_of"]

BUILT_IN = Path(__file__).parent / "files"


def catalogue() -> dict[str, Lesson]:
    """Returns all lessons by slug. A teacher's come last, and one that has the name of ours takes its place."""
    return _built_in() | own_lessons()


def own_lessons() -> dict[str, Lesson]:
    """Returns the lessons in the teacher's folder, as they were last saved."""
    return folder_at(settings.PLAYGROUND_LESSONS).lessons() if settings.PLAYGROUND_LESSONS else {}


def version_of(slug: str = "") -> str:
    """Returns a value that changes whenever one lesson does or, with no slug, the list of lessons."""
    if slug:
        return lesson.whole_version if (lesson := catalogue().get(slug)) else ""
    return hashlib.sha256(
        repr([(each.slug, each.title) for each in own_lessons().values()]).encode()
    ).hexdigest()[:16]


async def mistakes() -> list[Mistake]:
    return await folder_at(settings.PLAYGROUND_LESSONS).mistakes() if settings.PLAYGROUND_LESSONS else []


@cache
def _built_in() -> dict[str, Lesson]:
    return folder_at(BUILT_IN).lessons()
