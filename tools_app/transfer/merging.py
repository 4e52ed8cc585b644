"""Adding a downloaded workspace to another, without adding anything twice."""

from collections import Counter
from typing import Self

from pydantic import Field, NonNegativeInt

from tools_app.apis import SCRIPTED
from tools_app.apis.scripted.script import Script
from tools_app.formats.model_file import FileModel
from tools_app.formats.sessions.saved import SavedSession
from tools_app.library import adding
from tools_app.loop.setup import ToolSpec
from tools_app.loop.values import LINE, Value, omitted_if_empty
from tools_app.models import Progress, Session, Tool, Workspace
from tools_app.refusal import Refusal
from tools_app.review.staging import Staging, publish
from tools_app.transfer import imports, matching
from tools_app.transfer.conversation import Conversation
from tools_app.transfer.matching import Matcher
from tools_app.trials.files import converting
from tools_app.trials.files.trial_file import TrialFile, likeness
from tools_app.workshops import learning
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


class Merger:
    def __init__(self, workspace: Workspace, staging: Staging, saved: list[SavedSession]) -> None:
        self.workspace, self.staging, self.lessons = workspace, staging, learning.offered_to(workspace)
        self._conversations = [Conversation(workspace, each) for each in saved]
        # By their places in the file: those that were written ahead, and in the end all that it has here.
        self._written: dict[int, Session] = {}
        self.sessions: dict[int, Session] = {}
        self.extended, self.clashes = 0, list[str]()

    def write_sessions(self) -> None:
        """Writes the sessions that the workspace lacks, still hidden. It is the long part, ahead of the transaction."""
        matching.sign_earlier_imports(self.workspace)
        for at, match in enumerate(Matcher(self.workspace).matches(self._conversations)):
            if not match:
                self._written[at] = imports.write(self.staging, self._conversations[at])

    def lock(self) -> None:
        """Locks the workspace, inside the transaction that the rest needs. A second import at the same moment waits."""
        Workspace.objects.lock(self.workspace.id)

    def add(self, tools: list[ToolSpec], lessons: list[SavedLesson]) -> None:
        """Adds the tools, sessions and progress in lessons that the workspace lacks."""
        here = [lesson for lesson in lessons if lesson.slug in self.lessons]
        of_lessons = {at for lesson in here for at in lesson.tools}
        adding.entries_for(self.workspace, [tool for at, tool in enumerate(tools) if at not in of_lessons])
        # A lesson that was only opened must not take the place of one that has been worked on here.
        worked_on = {
            *self.workspace.progress.filter(session__turns__gt=0).values_list("lesson", flat=True),
            *self.workspace.recorders.filter(sessions__isnull=False)
            .values_list("lesson", flat=True)
            .distinct(),
        }
        passed_over = [
            each
            for each in here
            if each.slug in worked_on and not (self._conversations[each.session].facts or each.runs)
        ]
        left_out = {at for lesson in passed_over for at in (lesson.session, *lesson.exhibits)}
        unchanged = self._add_sessions([at for at in range(len(self._conversations)) if at not in left_out])
        for lesson in lessons:
            if lesson not in here:
                adding.model_for(
                    self.workspace,
                    FileModel(name=f"Script: {lesson.slug}"[:100], api=SCRIPTED, script=lesson.script),
                )
            elif lesson in passed_over:
                edited = [
                    tools[at] for at in lesson.tools if tools[at] not in self.lessons[lesson.slug].tools
                ]
                adding.entries_for(self.workspace, edited)
            elif not unchanged >= {lesson.session, *lesson.runs}:
                self._take_up(lesson, self.sessions, tools)

    def add_trials(self, trials: list[TrialFile]) -> None:
        own = (
            converting.as_file(converting.without_broken_setups(each)) for each in self.workspace.trials.all()
        )
        unmatched = Counter(map(likeness, own))
        for file in trials:
            if unmatched[likeness(file)] > 0:
                unmatched[likeness(file)] -= 1
            else:
                converting.from_file(self.workspace, file)

    def _add_sessions(self, places: list[int]) -> set[int]:
        """Publishes or extends the sessions at these places. Returns the places of those that had every step."""
        conversations = [self._conversations[at] for at in places]
        matches = dict(zip(places, Matcher(self.workspace).matches(conversations), strict=True))
        links = imports.SubRunLinks()
        for at, conversation in zip(places, conversations, strict=True):
            if match := matches[at]:
                self.clashes += match.join(conversation)
                self.extended += match.has_grown
            session = (
                match.session if match else self._written.get(at) or imports.write(self.staging, conversation)
            )
            self.sessions[at] = links.add(conversation.saved, session)
        links.save()
        publish([self.sessions[at] for at in places if not matches[at]], Session.Origin.IMPORT)
        return {at for at, match in matches.items() if match and not match.has_grown}

    def _take_up(self, lesson: SavedLesson, sessions: dict[int, Session], tools: list[ToolSpec]) -> None:
        session, exhibits = (
            sessions[lesson.session],
            [sessions[at] for at in lesson.exhibits if at in sessions],
        )
        specs = [tools[at] for at in lesson.tools]
        rows = learning.take_up(
            self.lessons[lesson.slug],
            session,
            exhibits,
            specs,
            lesson.script,
            lesson.answers,
            lesson.goals_met,
        )
        if self.lessons[lesson.slug].program:
            runs = [sessions[at] for at in lesson.runs if at in sessions]
            learning.take_up_runs(self.workspace, self.lessons[lesson.slug], runs)
        own = dict(zip(lesson.tools, rows, strict=True))
        session.offer(
            [own.get(at) or adding.entries_for(self.workspace, [tools[at]])[0] for at in lesson.offered]
        )
