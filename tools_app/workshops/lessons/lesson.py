"""A lesson: what the learner reads, what is set up for them, and the goals that they must meet."""

import hashlib
from functools import cached_property

from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from tools_app import limits
from tools_app.apis.scripted.script import Script
from tools_app.formats.versions import LESSON
from tools_app.library.examples import example_tools
from tools_app.loop.setup import Identity, Settings, ToolSpec
from tools_app.loop.values import Value
from tools_app.schema.strict_json import Json, dumps
from tools_app.workshops.lessons.goals import Answered, Goal
from tools_app.workshops.lessons.solution import Solution

# In a lesson's program, this stands for the learner's own recorder.
URL_PLACEHOLDER = "RECORDER_URL"


class Lesson(Value):
    model_config = ConfigDict(coerce_numbers_to_str=True)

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
    solution: Solution | None = None

    @field_validator("tools", mode="before")
    @classmethod
    def _from_examples(cls, tools: Json) -> Json:
        """Fills in each tool that has `like` from the example tool of that name."""
        examples = {tool["name"]: tool | {"prompts": []} for tool in example_tools()}
        for tool in tools if isinstance(tools, list) else []:
            if isinstance(tool, dict) and "like" in tool:
                if (name := str(tool.pop("like"))) not in examples:
                    raise ValueError(f"`like` is {name[:80]}, and must be one of: {', '.join(examples)}")
                tool |= examples[name] | tool
        return tools

    @field_validator("goals")
    @classmethod
    def _probed_as_the_learner(cls, goals: list[Goal], info: ValidationInfo) -> list[Goal]:
        identity = info.data.get("identity", Identity())
        return [goal.made_as(identity) for goal in goals]

    @property
    def needs_program(self) -> bool:
        return any(isinstance(check, Answered) for goal in self.goals for check in goal.turn)

    @property
    def questions(self) -> dict[int, Goal]:
        """The goals that are questions, by their numbers from 0."""
        return {number: goal for number, goal in enumerate(self.goals) if goal.options}

    @property
    def prompts(self) -> list[str]:
        """The messages that the learner can send with one click."""
        examples = [rule.example for rule in self.script.rules if rule.example]
        return list(dict.fromkeys([*(prompt for tool in self.tools for prompt in tool.prompts), *examples]))

    def program_for(self, recorder_url: str) -> str:
        return self.program.replace(URL_PLACEHOLDER, dumps(recorder_url)[1:-1])

    @cached_property
    def goals_version(self) -> str:
        return self._version_of("goals")

    @cached_property
    def setup_version(self) -> str:
        return self._version_of("tools", "script", "system", "identity", "settings", "exhibits", "program")

    @cached_property
    def whole_version(self) -> str:
        return self._version_of(*Lesson.model_fields)

    def _version_of(self, *fields: str) -> str:
        """Returns a hash of some fields. Defaults are left out, so that a release which adds one changes nothing."""
        written = self.model_dump_json(include=set(fields), exclude_unset=True)
        return hashlib.sha256(written.encode()).hexdigest()[:16]
