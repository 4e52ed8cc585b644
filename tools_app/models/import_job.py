"""The progress and the report of an import of many conversations."""

import uuid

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
    files_read: int = 0
    # Conversations: those found so far, and what became of them.
    found: int = 0
    added: int = 0
    already_there: int = 0
    refused: int = 0
    # Those with a note on what was not understood.
    noted: int = 0
    # The first of them, each naming its file and line.
    problems: list[str] = []
    problem_count: int = 0
    # The conversation, if there is just one besides its sub-agents.
    only: uuid.UUID | None = None

    @property
    def kept(self) -> int:
        return self.added + self.already_there

    @property
    def done(self) -> int:
        return self.kept + self.refused


class ImportJob(Leased):
    """How far an import of many conversations has come. Any worker can show it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="import_jobs")
    tag = models.CharField(max_length=limits.TAGS_CHARS, blank=True)
    report: ValueField[ImportReport] = ValueField(ImportReport)
    is_finished = models.BooleanField(default=False)
    updated = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-updated"]

    def __str__(self) -> str:
        return f"import {self.id}"

    def get_absolute_url(self) -> str:
        return reverse("import-job", args=[self.id])

    def check_outcome(self) -> None:
        """Raises the import's problem as a refusal, if it has finished with nothing kept and just one problem."""
        if self.is_finished and not self.report.kept and self.report.problem_count == 1:
            raise Refusal(self.report.problems[0])
