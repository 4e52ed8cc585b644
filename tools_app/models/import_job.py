"""The progress and the report of an import of many conversations."""

import uuid
from datetime import datetime

from django.db import models
from django.urls import reverse
from django.utils import timezone

from tools_app import limits
from tools_app.loop.values import Value
from tools_app.models.fields import ValueField
from tools_app.models.lease import Leased
from tools_app.models.workspace import Workspace
from tools_app.refusal import Refusal


class ImportReport(Value):
    files: int = 0
    # With the one that is being read, so 0 means that it waits for its turn.
    files_read: int = 0
    # Conversations: those found so far, and what became of them.
    found: int = 0
    is_all_found: bool = False
    added: int = 0
    extended: int = 0
    already_there: int = 0
    refused: int = 0
    # Those with a note on what was not understood.
    noted: int = 0
    # The first of them, each naming its file and line.
    problems: list[str] = []
    problem_count: int = 0
    # The conversation, if there is just one besides its sub-agents.
    only: uuid.UUID | None = None
    # The date of the latest conversation.
    newest: datetime | None = None
    # Those that were here, and gained a verdict, a note or the like from the file.
    reviewed: int = 0
    # Where the file's review of a session differs from the one here. Only the first are listed.
    clashes: list[str] = []
    clash_count: int = 0
    # Those that have no room for the import's tag.
    untagged: int = 0
    # Why it ended before its files did.
    stopped: str = ""

    @property
    def kept(self) -> int:
        return self.added + self.extended + self.already_there

    @property
    def done(self) -> int:
        return self.kept + self.refused

    @property
    def stop_notice(self) -> str:
        """Why the import ended early, and how much it left. Empty if it did not."""
        if not self.stopped:
            return ""
        left = self.found - self.done
        if not self.found:
            rest = "Nothing was imported."
        elif self.is_all_found:
            rest = f"{left:,} of {self.found:,} conversations {'was' if left == 1 else 'were'} not imported."
        else:
            rest = (
                f"It got through {self.done:,} of the {self.found:,} conversations that it had found so far."
            )
        return f"The import stopped. {self.stopped} {rest} Import the same again: nothing is added twice."


class ImportJob(Leased):
    """How far an import of many conversations has come. Any worker can show it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="import_jobs")
    tag = models.CharField(max_length=limits.TAGS_CHARS, blank=True)
    report: ValueField[ImportReport] = ValueField(ImportReport)
    is_finished = models.BooleanField(default=False)
    # Someone has been shown that it stopped early.
    is_seen = models.BooleanField(default=False)
    updated = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-updated"]

    def __str__(self) -> str:
        return f"import {self.id}"

    def get_absolute_url(self) -> str:
        return reverse("import-job", args=[self.id])

    def check_outcome(self) -> None:
        """Raises the import's problem as a refusal, if it has finished with nothing kept and just one problem."""
        report = self.report
        if self.is_finished and not report.kept and report.problem_count + bool(report.stopped) == 1:
            raise Refusal(report.stop_notice or report.problems[0])
