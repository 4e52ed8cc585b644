"""A folder of lessons. A lesson is read again whenever one of its files has changed."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from django.utils.text import slugify
from pydantic import ValidationError

from tools_app.formats import text
from tools_app.formats.text.yaml_values import line_of
from tools_app.formats.versions import LESSON
from tools_app.loop.values import refusal_for
from tools_app.refusal import Refusal
from tools_app.workshops.lessons import proofreading
from tools_app.workshops.lessons.lesson import Lesson

MISTAKES_PER_FILE = 10
_QUOTING = " Indent with spaces, and put text that has a colon, a comma or a backtick in double quotes."
_NUMBER_IN_FRONT = re.compile(r"^(\d+(?:\.\d+)*)[-_ .]+")


@dataclass(frozen=True)
class Mistake:
    file: str
    message: str
    line: int | None = None

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}" if self.line else self.file

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


@dataclass
class LessonFiles:
    """NAME.yaml with the files beside it, as they were at one time."""

    path: Path
    # The size and time of each file.
    signature: object
    # The last version that could be read, so that a slip in an edit strands no class.
    lesson: Lesson | None
    _source: str = ""
    _unreadable: list[Mistake] = field(default_factory=list)
    _proofread: list[Mistake] | None = None

    @property
    def slug(self) -> str:
        return slugify(_NUMBER_IN_FRONT.sub("", self.path.stem))[:100]

    def read(self) -> None:
        path = self.path
        try:
            self._source = text.tidied(path.read_bytes())
            data = text.read(self._source)
            if not isinstance(data, dict) or not self.slug:
                raise Refusal(
                    "A lesson has a name in Latin letters, and fields such as `title`, `task` and `goals`."
                )
            LESSON.check(LESSON.header | data)
            path = self.path.with_suffix(".md")
            beside = {"slug": self.slug, "reading": text.decoded(path.read_bytes())}
            lesson, path = Lesson.model_validate(data | beside), self.path.with_suffix(".py")
            if lesson.needs_program:
                lesson = lesson.model_copy(update={"program": text.decoded(path.read_bytes())})
            self.lesson = lesson
        except OSError as error:
            self._unreadable = [Mistake(path.name, f"It cannot be read: {error.strerror}.")]
        except Refusal as refusal:
            self._unreadable = [
                Mistake(path.name, refusal.message + _QUOTING * ("as YAML" in refusal.message))
            ]
        except ValidationError as invalid:
            self._unreadable = [
                self._mistake_at(error["loc"], _worded(error))
                for error in invalid.errors()[:MISTAKES_PER_FILE]
                # It only follows from another.
                if error["type"] != "default_factory_not_called"
            ]

    async def mistakes(self) -> list[Mistake]:
        if self._unreadable or not self.lesson:
            return self._unreadable
        if self._proofread is None:
            faults = await proofreading.faults_in(self.lesson)
            self._proofread = [self._mistake_at(*fault) for fault in faults[:MISTAKES_PER_FILE]]
        return self._proofread

    def _mistake_at(self, place: proofreading.Place, message: str) -> Mistake:
        return Mistake(self.path.name, message, line_of(self._source, place))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: dict[str, LessonFiles] = {}

    def lessons(self) -> dict[str, Lesson]:
        """Returns the lessons by slug, in order. Of two that share a slug, it is the first."""
        lessons: dict[str, Lesson] = {}
        for files in self._look():
            if files.lesson:
                lessons.setdefault(files.slug, files.lesson)
        return lessons

    async def mistakes(self) -> list[Mistake]:
        mistakes, first_with = [], dict[str, LessonFiles]()
        for files in self._look():
            mistakes += await files.mistakes()
            if files.lesson and (first := first_with.setdefault(files.slug, files)) is not files:
                message = (
                    f"It is left out, since {first.path.name} is named “{files.slug}” too. "
                    "A number in front only sets the order, so rename one."
                )
                mistakes.append(Mistake(files.path.name, message))
        if not self._files:
            return [Mistake(str(self.path), "It holds no lesson. Each is a NAME.yaml beside a NAME.md.")]
        return mistakes

    def _look(self) -> list[LessonFiles]:
        signatures, found = self._signatures(), {}
        for name in sorted((name for name in signatures if name.endswith((".yaml", ".yml"))), key=_position):
            stem, files = name.rpartition(".")[0], self._files.get(name)
            signature = [signatures.get(each) for each in (name, f"{stem}.md", f"{stem}.py")]
            if not files or files.signature != signature:
                files = LessonFiles(self.path / name, signature, files.lesson if files else None)
                files.read()
            found[name] = files
        self._files = found
        return list(found.values())

    def _signatures(self) -> dict[str, object]:
        signatures: dict[str, object] = {}
        for entry in list(os.scandir(self.path)) if self.path.is_dir() else []:
            # An editor may save by putting a new file in the old one's place.
            with suppress(FileNotFoundError):
                status = entry.stat()
                if not entry.name.startswith("."):
                    signatures[entry.name] = status.st_mtime_ns, status.st_ctime_ns, status.st_size
        return signatures


@cache
def folder_at(path: str | Path) -> Folder:
    return Folder(Path(path))


def _worded(error: Mapping[str, Any]) -> str:
    """Words one of pydantic's errors. Its line says where it is, so only the field itself is named."""
    message = refusal_for(error, [part for part in error["loc"][-1:] if isinstance(part, str)]).message
    # Inside braces, what follows a comma in a text is read as a field with no value.
    return message + _QUOTING * (error["type"] == "extra_forbidden" and error["input"] is None)


def _position(name: str) -> tuple[bool, list[int], str]:
    """Orders files by the numbers in front of their names, with those that have none last."""
    number = _NUMBER_IN_FRONT.match(name.rpartition(".")[0])
    return not number, list(map(int, number[1].split("."))) if number else [], name
