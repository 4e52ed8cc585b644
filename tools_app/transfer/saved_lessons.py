"""A learner's progress in a lesson, as a workspace file holds it."""

from typing import Self

from pydantic import Field, NonNegativeInt

from tools_app.apis.scripted.script import Script
from tools_app.loop.values import LINE, Value, omitted_if_empty
from tools_app.models import Progress, Session, Tool
from tools_app.refusal import Refusal
from tools_app.workshops.lessons import catalogue


class SavedLesson(Value):
    """Where a learner stopped. The numbers are places in the file's lists of sessions and tools."""

    slug: str = Field(max_length=100, pattern=LINE)
    session: NonNegativeInt
    exhibits: list[NonNegativeInt] = []
    # The sessions of the learner's own program.
    runs: list[NonNegativeInt] = omitted_if_empty([])
    # The tools that came with the lesson, as the learner left them, and all that its session offers.
    tools: list[NonNegativeInt] = []
    offered: list[NonNegativeInt] = []
    script: Script = Script()
    answers: dict[str, int] = {}
    goals_met: NonNegativeInt = 0

    @classmethod
    def of(cls, progress: Progress, sessions: list[Session], tools: list[Tool]) -> Self:
        slug, place = progress.lesson, {tool.id: at for at, tool in enumerate(tools)}
        [(at, session)] = [(at, each) for at, each in enumerate(sessions) if each.id == progress.session_id]
        model = progress.workspace.chat_models.filter(lesson=slug).first()
        recorder = progress.workspace.recorders.filter(lesson=slug).first()
        return cls(
            slug=slug,
            session=at,
            exhibits=[
                at
                for at, each in enumerate(sessions)
                if (each.lesson, each.origin) == (slug, Session.Origin.EXHIBIT)
            ],
            runs=[at for at, each in enumerate(sessions) if recorder and each.recorder_id == recorder.id],
            tools=[at for at, tool in enumerate(tools) if tool.lesson == slug],
            offered=[place[key] for key in session.offered_ids() if key in place],
            script=model.script if model else catalogue()[slug].script if slug in catalogue() else Script(),
            answers=progress.answers,
            goals_met=progress.goals_met,
        )

    def check(self, sessions: int, tools: int) -> None:
        if (
            max([self.session, *self.exhibits, *self.runs]) >= sessions
            or max([-1, *self.tools, *self.offered]) >= tools
        ):
            raise Refusal(
                f"The lesson {self.slug[:100]} names a session or a tool that the file does not hold."
            )
