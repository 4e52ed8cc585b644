"""Adding a downloaded workspace to this one: all of it or none, and nothing twice."""

import asyncio
from dataclasses import dataclass
from itertools import zip_longest
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.template.defaultfilters import pluralize
from django.utils import timezone

from tools_app import limits
from tools_app.executors.checks import check_tool
from tools_app.formats import text
from tools_app.formats.sessions import saved
from tools_app.formats.sessions.saved import SavedSession
from tools_app.formats.versions import WORKSPACE
from tools_app.library import adding
from tools_app.loop.values import parse
from tools_app.models import Workspace
from tools_app.refusal import Refusal
from tools_app.review.staging import Staging
from tools_app.runtime import bulk
from tools_app.runtime.database import in_pool
from tools_app.runtime.live import relay
from tools_app.transfer import audit_rows
from tools_app.transfer.library_mask import LibraryMask
from tools_app.transfer.merging import Merger
from tools_app.transfer.unlisted import UnlistedSessions
from tools_app.transfer.unused_examples import UnusedExamples
from tools_app.transfer.workspace_file import WorkspaceFile
from tools_app.trials.files import trial_file
from tools_app.trials.files.trial_file import TrialFile
from tools_app.workshops import learning

MOST_NAMED = 5


@dataclass(frozen=True)
class WorkspaceImport:
    """What an import changed. As text, it is a sentence for whoever made it."""

    # By their kinds, in the plural.
    added: dict[str, int]
    extended: int
    # The sessions that were here, and gained a verdict, a note or the like.
    reviewed: int
    clashes: list[str]
    # A sentence for whatever else did not simply arrive as it was.
    notes: list[str]

    def __str__(self) -> str:
        added = [
            f"{count:,} {name[:-1].replace('_', ' ')}{pluralize(count)}"
            for name, count in self.added.items()
            if count
        ]
        sentences = [
            f"Added {', '.join(added)}." if added else "",
            f"Extended {self.extended:,} session{pluralize(self.extended)}." if self.extended else "",
            f"Added the file’s review to {self.reviewed:,} session{pluralize(self.reviewed)}."
            if self.reviewed
            else "",
            *self.notes,
        ]
        return " ".join(filter(None, sentences)) or "Everything in that file is here already."


async def add(workspace: Workspace, source: bytes | str) -> WorkspaceImport:
    outcome = await bulk.run_async(len(source) > limits.LARGE_FILE_BYTES, _add, workspace, source)
    if outcome.extended:
        relay.announce_change_to_all()
    return outcome


async def _add(workspace: Workspace, source: bytes | str) -> WorkspaceImport:
    data = await asyncio.to_thread(text.read, source)
    if not WORKSPACE.marks(data):
        raise Refusal(
            "This is not a downloaded workspace. Tools, sessions and trials each have their own Import."
        )
    WORKSPACE.check(data)
    file = parse(WorkspaceFile, data)
    file.check_places()
    for tool in file.tools:
        await check_tool(tool)
    for results in file.results:
        await results.check()
    sessions = [await saved.read(each) for each in (*file.sessions, *file.unlisted)]
    return await in_pool(
        _store, workspace, file, sessions, [await trial_file.read(each) for each in file.trials]
    )


def _store(
    workspace: Workspace, file: WorkspaceFile, saved_sessions: list[SavedSession], trials: list[TrialFile]
) -> WorkspaceImport:
    listed, library = len(file.sessions), LibraryMask(workspace)
    file = file.with_originals(library)
    with Staging() as staging:
        merger = Merger(workspace, staging, saved_sessions[:listed], library.in_library)
        unlisted = UnlistedSessions(workspace, staging, saved_sessions[listed:])
        merger.write_sessions()
        unlisted.write()
        with transaction.atomic():
            # A second import at the same moment waits.
            Workspace.objects.lock(workspace.id)
            before, started = _names_in(workspace), timezone.now()
            examples = UnusedExamples(workspace)
            of_lessons = {at for lesson in file.lessons for at in lesson.tools}
            replaced = examples.give_way_to_tools(
                [tool for at, tool in enumerate(file.tools) if at not in of_lessons]
            )
            notes = [f"The example {name} is now the file’s version." for name in replaced]
            merger.add(file.tools, file.lessons)
            merger.date_tools(file.tools, file.tool_dates, since=started)
            sessions = merger.sessions | dict(enumerate(unlisted.add(), listed))
            models = [adding.model_for(workspace, model) for model in file.models]
            notes += [recorder.add_to(workspace, models, merger.observed) for recorder in file.recorders]
            runs = merger.add_trials(list(zip_longest(trials, file.results)), sessions)
            examples.give_way_to_trials(merger.trials)
            for question in file.questions:
                question.add_to(workspace, sessions)
            audit_rows.add(file.audit, sessions)
            learning.credit(workspace, file.lessons_passed)
            after = _names_in(workspace)
    added = {kind: len(now.keys() - before[kind].keys()) for kind, now in after.items()}
    # A trial's name can be a session's first message, with a sensitive value in it.
    notes += [
        library.mask.text(_doubled(kind, before[kind], after[kind])) for kind in ("tools", "models", "trials")
    ]
    reviews = merger.reviews + unlisted.reviews
    return WorkspaceImport(
        added | {"trial_runs": runs},
        merger.extended,
        reviewed=sum(each.has_changed for each in reviews),
        clashes=[clash for each in reviews for clash in each.clashes],
        notes=list(filter(None, notes)),
    )


def _doubled(kind: str, before: dict[UUID, str], after: dict[UUID, str]) -> str:
    """Returns a sentence that names what was added beside something of the same name, if anything was."""
    kept = {name for key, name in after.items() if key in before}
    names = sorted({name for key, name in after.items() if key not in before} & kept)
    listed = ", ".join(f"“{name}”" for name in names[:MOST_NAMED]) + " and more" * (len(names) > MOST_NAMED)
    return (
        f"These {kind} differ from yours of the same name, so you now have both: {listed}." if names else ""
    )


def _names_in(workspace: Workspace) -> dict[str, dict[UUID, str]]:
    """Returns the names of what the workspace lists, by kind and id."""
    # A lesson's own tools, script and recorder are in no list, so they are not counted.
    listed = {
        "tools": workspace.tools.filter(lesson=""),
        "models": workspace.chat_models.filter(lesson=""),
        "sessions": workspace.sessions.filter(Q(is_listed=True) | ~Q(lesson="")),
        "trials": workspace.trials.all(),
        "recorders": workspace.recorders.filter(lesson=""),
        "questions": workspace.questions.all(),
    }
    return {
        kind: dict(rows.values_list("id", {"sessions": "title", "questions": "text"}.get(kind, "name")))
        for kind, rows in listed.items()
    }
