"""Lessons: each is NAME.md, what the learner reads, beside NAME.yaml, what it sets up and checks."""

import re
from functools import cache
from pathlib import Path

from django.conf import settings
from django.utils.text import slugify
from pydantic import Field, ValidationInfo, field_validator

from tools_app import limits
from tools_app.apis.scripted.script import Script
from tools_app.formats import text
from tools_app.formats.versions import LESSON
from tools_app.library.examples import example_tools
from tools_app.loop.setup import Identity, Settings, ToolSpec
from tools_app.loop.values import Value, parse
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json
from tools_app.workshops.lessons.goals import Answered, Goal

# In a lesson's program, this stands for the learner's own recorder.
URL_PLACEHOLDER = "RECORDER_URL"
BUILT_IN = Path(__file__).parent / "files"


class Lesson(Value):
    format: str = LESSON.name
    version: int = LESSON.version
    slug: str
    reading: str
    # NAME.py, for a lesson with an `answered` check. The learner runs it, and the goals judge what is recorded.
    program: str = ""
    title: str = Field(min_length=1, max_length=limits.NAME_CHARS - 10)
    task: str
    hint: str = ""
    # Before the goals, whose validator reads it.
    identity: Identity = Identity()
    goals: list[Goal] = Field(min_length=1)
    tools: list[ToolSpec] = []
    script: Script = Script()
    system: str = ""
    settings: Settings = Settings()
    # Messages that are each sent in a session of their own, for the learner to look at.
    exhibits: list[str] = Field(default=[], max_length=limits.GUEST_RUNS)

    @field_validator("tools", mode="before")
    @classmethod
    def _from_examples(cls, tools: Json) -> Json:
        """Fills in each tool that has `like` from the example tool of that name."""
        examples = {tool["name"]: tool | {"prompts": []} for tool in example_tools()}
        for tool in tools if isinstance(tools, list) else []:
            if isinstance(tool, dict) and "like" in tool:
                if (name := str(tool.pop("like"))) not in examples:
                    raise ValueError(f"`like` must be one of: {', '.join(examples)}")
                tool |= examples[name] | tool
        return tools

    @field_validator("goals")
    @classmethod
    def _probed_as_the_learner(cls, goals: list[Goal], info: ValidationInfo) -> list[Goal]:
        identity = info.data.get("identity", Identity())
        return [goal.made_as(identity) for goal in goals]


def catalogue() -> dict[str, Lesson]:
    """Returns all lessons by slug. A teacher's folder comes last, and a lesson in it replaces ours of that name."""
    return _lessons_in(BUILT_IN) | (
        _lessons_in(Path(settings.PLAYGROUND_LESSONS)) if settings.PLAYGROUND_LESSONS else {}
    )


@cache
def _lessons_in(folder: Path) -> dict[str, Lesson]:
    paths = sorted(
        path for pattern in ("*.yaml", "*.yml") for path in folder.glob(pattern) if path.name[0] != "."
    )
    if not paths:
        raise Refusal(f"{folder} holds no lesson. Each is a NAME.yaml beside a NAME.md.")
    return {lesson.slug: lesson for lesson in map(_read, paths)}


def _read(path: Path) -> Lesson:
    # A number in front only sets the order.
    slug = slugify(re.sub(r"^\d+[-_ .]+", "", path.stem))[:100]
    try:
        data = text.read(path.read_bytes())
        if not isinstance(data, dict) or not slug:
            raise Refusal(
                "A lesson has a name in Latin letters, and fields such as `title`, `task` and `goals`."
            )
        LESSON.check(LESSON.header | data)
        beside = {"slug": slug, "reading": text.decoded(path.with_suffix(".md").read_bytes())}
        lesson, program = parse(Lesson, data | beside), path.with_suffix(".py")
        if not any(isinstance(check, Answered) for goal in lesson.goals for check in goal.turn):
            return lesson
        return lesson.model_copy(update={"program": text.decoded(program.read_bytes())})
    except (OSError, Refusal) as error:
        raise Refusal(f"The lesson {path} cannot be used. {error}") from None
