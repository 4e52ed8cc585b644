"""What is kept beside a log for reviewing it: people's notes, its digests, and the indexes for search and the audit."""

from uuid import UUID

from django.db import models

from tools_app import limits
from tools_app.findings import Finding
from tools_app.findings.counts import CallOutcome
from tools_app.loop.values import Value
from tools_app.models.fields import ValueField
from tools_app.models.prepared import Prepared
from tools_app.models.session import Session
from tools_app.models.workspace import Workspace

TERM_CHARS = 110


class Note(models.Model):
    """A person's note on a step. It is not the same as a finding whose level is `note`."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="notes", db_index=False)
    seq = models.PositiveIntegerField()
    text = models.TextField()

    class Meta:
        ordering = ["seq"]
        constraints = [models.UniqueConstraint(fields=["session", "seq"], name="one_note_per_step")]

    def __str__(self) -> str:
        return self.text


class Ruling(models.Model):
    """A person's decision on a finding: a suspect is confirmed, or a finding is dismissed as wrong or unimportant."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="rulings", db_index=False)
    seq = models.PositiveIntegerField()
    code = models.CharField(max_length=limits.NAME_CHARS)
    confirms = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "seq", "code"], name="ruled_once")]

    def __str__(self) -> str:
        return f"{self.code} at step {self.seq}"


class FindingList(Value):
    items: list[Finding] = []


class CallList(Value):
    items: list[CallOutcome] = []


class Digest(models.Model):
    """The findings, the calls and the comparison outline of up to `STEPS` steps, kept to be worked out only once."""

    STEPS = 1000

    session = models.ForeignKey(Session, models.CASCADE, related_name="digests", db_index=False)
    first_seq = models.PositiveIntegerField()
    last_seq = models.PositiveIntegerField()
    # It is stale if the rules or the mask have changed. Only a session's last digest is kept up to date in this.
    rules_version = models.PositiveIntegerField()
    mask_stamp = models.CharField(max_length=30, blank=True)
    # The problems and suspects, and the first note of each code.
    finding_count = models.PositiveIntegerField()
    suspect_count = models.PositiveIntegerField(default=0)
    findings: ValueField[FindingList] = ValueField(FindingList)
    notes: ValueField[FindingList] = ValueField(FindingList, default=FindingList)
    calls: ValueField[CallList] = ValueField(CallList, default=CallList)
    outline = models.BinaryField()

    class Meta:
        ordering = ["first_seq"]
        constraints = [models.UniqueConstraint(fields=["session", "first_seq"], name="digested_once")]

    def __str__(self) -> str:
        return f"steps {self.first_seq} to {self.last_seq} of {self.session_id}"

    @classmethod
    def starts_for(cls, seqs: range) -> range:
        """Returns the first step of each digest that holds any of these steps."""
        return range(seqs.start - (seqs.start - 1) % cls.STEPS, seqs.stop, cls.STEPS)


class Term(models.Model):
    """A word or a facet, such as `tool:get_weather`, that a session holds.

    A plain table, so that SQLite and PostgreSQL search alike and a page of results is read in index order.
    """

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="terms", db_index=False)
    text = models.CharField(max_length=TERM_CHARS)
    started = models.DateTimeField()
    # The first step that holds it; 0 where that is not known, or it is in a title, tag or note.
    seq = models.PositiveIntegerField(default=0)
    session = models.ForeignKey(Session, models.CASCADE, related_name="terms", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "text"], name="term_once")]
        indexes = [models.Index(fields=["workspace", "text", "-started"], name="sessions_by_term")]

    def __str__(self) -> str:
        return self.text


class Write(models.Model):
    """A row of the audit: it points at a call to a tool with side effects. What became of it is read from the log."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="writes", db_index=False)
    session = models.ForeignKey(Session, models.CASCADE, related_name="writes", db_index=False)
    seq = models.PositiveIntegerField()
    at = models.DateTimeField()

    class Meta:
        ordering = ["-at"]
        constraints = [models.UniqueConstraint(fields=["session", "seq"], name="write_once")]
        indexes = [models.Index(fields=["workspace", "-at"], name="recent_writes")]

    def __str__(self) -> str:
        return f"step {self.seq} of {self.session_id}"


notes_on = Prepared(lambda key: Note.objects.filter(session=key).values_list("seq", "text"), UUID)
rulings_in = Prepared(
    lambda key: Ruling.objects.filter(session=key).values_list("seq", "code", "confirms"), UUID
)
extent_of_digests = Prepared(
    lambda key: (
        Digest.objects.filter(session=key)
        .reverse()
        .values_list("last_seq", "rules_version", "mask_stamp")[:1]
    ),
    UUID,
)
digest_from = Prepared(lambda key, seq: Digest.objects.filter(session=key, first_seq=seq), UUID, int)
digested_notes = Prepared(lambda key: Digest.objects.filter(session=key).values_list("notes"), UUID)
digested_problems = Prepared(
    lambda key, seq: Digest.objects.filter(session=key, first_seq=seq).values_list("findings"), UUID, int
)
term_after = Prepared(
    lambda key, text: (
        Term.objects.filter(workspace=key, text__gt=text).order_by("text").values_list("text")[:1]
    ),
    UUID,
    str,
)
