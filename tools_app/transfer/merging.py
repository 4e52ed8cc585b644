"""Adding a downloaded workspace to another, without adding anything twice."""

from collections import defaultdict
from datetime import datetime

from tools_app.apis import SCRIPTED
from tools_app.apis.scripted.script import Script
from tools_app.formats.model_file import FileModel
from tools_app.formats.sessions.saved import SavedSession
from tools_app.library import adding
from tools_app.loop.masking import Mask
from tools_app.loop.setup import ToolSpec
from tools_app.models import Session, Tool, Trial, Workspace
from tools_app.review.staging import Staging, publish
from tools_app.transfer import imports, matching
from tools_app.transfer.conversation import Conversation
from tools_app.transfer.matching import Matcher
from tools_app.transfer.reviews import Merged
from tools_app.transfer.saved_lessons import SavedLesson
from tools_app.transfer.sub_runs import SubRunLinks
from tools_app.transfer.trial_results import SavedResults, ids_in
from tools_app.trials.files import converting
from tools_app.trials.files.trial_file import TrialFile, likeness
from tools_app.workshops import learning


class Merger:
    def __init__(
        self, workspace: Workspace, staging: Staging, saved: list[SavedSession], library_mask: Mask
    ) -> None:
        self._library_mask = library_mask
        self.workspace, self.staging, self.lessons = workspace, staging, learning.offered_to(workspace)
        self._conversations = [Conversation(workspace, each) for each in saved]
        # By their places in the file: those that were written ahead, and in the end all that it has here.
        self._written: dict[int, Session] = {}
        self.sessions: dict[int, Session] = {}
        # The new ones that an application ran from start to end, as a recorder's are.
        self.observed: dict[int, Session] = {}
        # The file's trials, as they are here.
        self.trials: list[Trial] = []
        self._demo_names = set(workspace.chat_models.filter(is_example=True).values_list("name", flat=True))
        self.extended, self.reviews = 0, list[Merged]()

    def write_sessions(self) -> None:
        """Writes the sessions that the workspace lacks, still hidden. It is the long part, ahead of the transaction."""
        matching.sign_earlier_imports(self.workspace)
        for at, match in enumerate(Matcher(self.workspace).matches(self._conversations)):
            if not match:
                self._written[at] = imports.write(self.staging, self._conversations[at])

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

    def add_trials(
        self, trials: list[tuple[TrialFile, SavedResults | None]], sessions: dict[int, Session]
    ) -> int:
        """Adds the trials, and the runs of them, that the workspace lacks. Returns the number of runs."""
        unmatched, runs = defaultdict[str, list[Trial]](list), 0
        for trial in self.workspace.trials.all():
            unmatched[self._likeness(converting.as_file(converting.without_broken_setups(trial)))].append(
                trial
            )
        for file, results in trials:
            if alike := unmatched[self._likeness(file)]:
                alike.remove(
                    trial := next(
                        (each for each in alike if results and each.created == results.created), alike[0]
                    )
                )
            else:
                trial = converting.from_file(self.workspace, file)
                if results:
                    Trial.objects.filter(id=trial.id).update(created=results.created)
            self.trials.append(trial)
            if results:
                runs += results.add_to(trial, ids_in(converting.without_broken_setups(trial).plan), sessions)
        return runs

    def date_tools(
        self, tools: list[ToolSpec], dates: list[tuple[datetime, datetime]], since: datetime
    ) -> None:
        """Gives the tools that were added `since` the dates at which the file's were made and last saved."""
        of_spec = {tool.model_dump_json(): own for tool, own in zip(tools, dates, strict=False)}
        for tool in self.workspace.tools.filter(created__gte=since):
            if own := of_spec.get(tool.spec.model_dump_json()):
                Tool.objects.filter(id=tool.id).update(created=own[0], updated=own[1])

    def _likeness(self, file: TrialFile) -> str:
        """Returns a trial's likeness. The demo script counts as one model, though it changes between releases."""
        setups = [
            setup.model_copy(update={"model": setup.model.model_copy(update={"script": Script()})})
            if setup.model.name in self._demo_names
            else setup
            for setup in file.setups
        ]
        return likeness(file.model_copy(update={"setups": setups}), self._library_mask)

    def _add_sessions(self, places: list[int]) -> set[int]:
        """Publishes or extends the sessions at these places. Returns the places of those that had every step."""
        conversations = [self._conversations[at] for at in places]
        matches = dict(zip(places, Matcher(self.workspace).matches(conversations), strict=True))
        links = SubRunLinks(self.workspace)
        for at, conversation in zip(places, conversations, strict=True):
            if match := matches[at]:
                self.reviews.append(match.join(conversation))
                self.extended += match.has_grown
            session = (
                match.session if match else self._written.get(at) or imports.write(self.staging, conversation)
            )
            self.sessions[at] = links.add(conversation.saved, session)
            log = conversation.log
            if not match and log.is_between_turns and all(each.request.imported for each in log.rounds):
                self.observed[at] = session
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
