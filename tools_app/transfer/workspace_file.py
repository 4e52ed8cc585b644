"""A whole workspace as one file, to move it or take it home. It holds no key and no recorder's URL, and is masked."""

from typing import Any, Self
from uuid import UUID

from pydantic import Field

from tools_app import limits
from tools_app.formats.model_file import FileModel
from tools_app.formats.sessions import saved
from tools_app.formats.tools.export import whole
from tools_app.formats.versions import WORKSPACE
from tools_app.loop.masking import Mask
from tools_app.loop.setup import MANUAL, ToolSpec
from tools_app.loop.values import Value
from tools_app.models import Session, Trial, Workspace
from tools_app.models.progress import passed_by
from tools_app.refusal import Refusal, TooLarge
from tools_app.runtime import bulk
from tools_app.runtime.database import in_pool
from tools_app.schema.strict_json import JsonObject, dumps
from tools_app.transfer import audit_rows, unlisted
from tools_app.transfer.audit_rows import AuditRow
from tools_app.transfer.dates import Date
from tools_app.transfer.exports import File, as_saved, trial_as_file
from tools_app.transfer.library_mask import LibraryMask
from tools_app.transfer.saved_lessons import SavedLesson
from tools_app.transfer.saved_questions import SavedQuestion
from tools_app.transfer.saved_recorders import SavedRecorder
from tools_app.transfer.trial_results import SavedBatch, SavedResults, ids_in
from tools_app.trials.files import converting


class WorkspaceFile(Value):
    """Its parts name each other by their places in its lists. Those of `unlisted` go on from those of `sessions`."""

    format: str
    version: int
    tools: list[ToolSpec] = []
    # When each of the tools was made, and last saved.
    tool_dates: list[tuple[Date, Date]] = []
    models: list[FileModel] = []
    sessions: list[JsonObject] = []
    unlisted: list[JsonObject] = []
    trials: list[str] = []
    # For each of the trials.
    results: list[SavedResults] = []
    recorders: list[SavedRecorder] = []
    questions: list[SavedQuestion] = []
    audit: list[AuditRow] = []
    lessons_passed: list[str] = []
    lessons: list[SavedLesson] = Field(default=[], max_length=1000)

    def with_originals(self, library: LibraryMask) -> Self:
        """A copy in which each masked tool and script is the workspace's own, if it has that."""
        models, lessons = (
            [each.model_copy(update={"script": library.original_script(each.script)}) for each in holders]
            for holders in (self.models, self.lessons)
        )
        tools = list(map(library.original_tool, self.tools))
        return self.model_copy(update={"tools": tools, "models": models, "lessons": lessons})

    def check_places(self) -> None:
        for lesson in self.lessons:
            lesson.check(len(self.sessions), len(self.tools))
        sessions = [
            *(row.session for row in self.audit),
            *(answer.session for each in self.questions for answer in each.answers),
            *(at for each in self.recorders for at in each.sessions),
            *(at for each in self.results for at in each.session_places),
        ]
        models = [each.model for each in self.recorders if isinstance(each.model, int)]
        if (
            max(sessions, default=-1) >= len(self.sessions) + len(self.unlisted)
            or max(models, default=-1) >= len(self.models)
            or len(self.results) not in (0, len(self.trials))
        ):
            raise Refusal(
                "The file names a session, a model or a trial that it does not hold, so it is damaged."
            )


async def download(workspace: Workspace, as_written: bool = False) -> File:
    """With `as_written`, tools and scripts keep their sensitive values. Sessions and cases never do."""
    return await bulk.run(await in_pool(workspace.sessions.are_large), write, workspace, as_written)


def write(workspace: Workspace, as_written: bool = False) -> File:
    tools = list(workspace.tools.all())
    models = list(workspace.chat_models.filter(lesson="").exclude(api=MANUAL))
    begun = list(workspace.progress.filter(session__isnull=False))
    in_lessons = workspace.sessions.filter(id__in=[each.session_id for each in begun])
    sessions: list[Session] = list((workspace.sessions.filter(is_listed=True) | in_lessons).reverse())
    writes = audit_rows.of(workspace)
    others = unlisted.worth_keeping(workspace, audited={each.session_id for each in writes})
    places: dict[UUID | None, int] = {each.id: at for at, each in enumerate([*sessions, *others])}
    trials = list(workspace.trials.all())
    library = LibraryMask(workspace, as_written)
    mask = (LibraryMask(workspace) if as_written else library).mask
    content: dict[str, Any] = {
        "tools": [whole(library.tool(tool.spec)) for tool in tools],
        "tool_dates": [[tool.created.isoformat(), tool.updated.isoformat()] for tool in tools],
        "models": [library.model(model.spec).model_dump(exclude_none=True) for model in models],
        "sessions": [saved.write(library.session(as_saved(each, with_links=True))) for each in sessions],
        "unlisted": [saved.write(library.session(as_saved(each))) for each in others],
        "trials": [
            trial_as_file(converting.without_broken_setups(each), library, follows_sources=False).content
            for each in trials
        ],
        "lessons_passed": sorted(passed_by(workspace)),
    }
    lessons = [SavedLesson.of(each, sessions, tools) for each in begun]
    records: dict[str, list[Any]] = {
        "results": [_results_of(each, [*sessions, *others], places, mask) for each in trials],
        "recorders": [
            SavedRecorder.of(each, models, sessions, mask) for each in workspace.recorders.filter(lesson="")
        ],
        "questions": [
            SavedQuestion.of(each, [*sessions, *others], places, mask)
            for each in workspace.questions.reverse()
        ],
        "audit": [
            AuditRow(session=places[each.session_id], seq=each.seq, at=each.at)
            for each in writes
            if each.session_id in places
        ],
        "lessons": [
            lesson.model_copy(update={"script": library.script(lesson.script)}) for lesson in lessons
        ],
    }
    content |= {name: [each.model_dump(mode="json") for each in listed] for name, listed in records.items()}
    file = File(dumps(WORKSPACE.header | content), "application/json", "playground-workspace.json")
    if len(file.content.encode()) > limits.OWN_FILE_BYTES:
        raise TooLarge("This workspace is too large for one file. Back up its database instead.")
    return file


def _results_of(
    trial: Trial, sessions: list[Session], places: dict[UUID | None, int], mask: Mask
) -> SavedResults:
    return SavedResults(
        created=trial.created,
        ids=ids_in(converting.without_broken_setups(trial).plan),
        batches=[SavedBatch.of(batch, sessions, places, mask) for batch in trial.batches.reverse()],
    )
