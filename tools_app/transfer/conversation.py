"""A conversation that is being imported, and the signs by which it is found when it comes again."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from django.db import transaction

from tools_app import limits
from tools_app.formats.sessions.saved import SavedSession
from tools_app.loop.log import Log
from tools_app.loop.steps import ModelResponse, Step, ToolResult
from tools_app.loop.values import MASK
from tools_app.models import Session, StoredSign, Workspace, prepared
from tools_app.recording.signs import digest
from tools_app.review.staging import within_limits, without_native
from tools_app.runtime.database import in_slices
from tools_app.transfer import sub_runs
from tools_app.transfer.dates import YEARS
from tools_app.transfer.facts import Facts

# Raise it when a log is read otherwise, so that importing it again corrects its session and makes no second one.
READERS_VERSION = 1
SIGNS_PER_SLICE = 2000
# A shorter id of a call, such as `call_1`, can be that of many.
UNIQUE_ID_CHARS = 16
# The rank of a sign that says more than any number of like messages.
SURE = 4 * limits.STEPS_PER_SESSION


class Conversation:
    """A session from a file, as a workspace would take it."""

    def __init__(self, workspace: Workspace, saved: SavedSession) -> None:
        self.workspace, self.saved = workspace, saved
        self.log = Log(saved.steps if workspace.is_host else map(_for_guest, saved.steps))
        self.facts = Facts.of(self.log)
        self.first_at = saved.steps[0].at if saved.steps else None
        # An export's key holds only within its file. Another is hashed to fit its column.
        self.source_key = "" if saved.is_export else saved.key and f"{self._sign(saved.key):x}"

    @cached_property
    def has_own_times(self) -> bool:
        """Whether its steps bear the times at which they happened. Otherwise they bear those of some import."""
        if self.saved.created and not self.saved.is_export:
            return True
        timed = (step for step in self.log.steps if isinstance(step, ModelResponse | ToolResult))
        is_driven = not all(each.request.imported for each in self.log.rounds)
        return is_driven or not self.log.steps or any(step.duration_ms is not None for step in timed)

    @property
    def dates(self) -> dict[str, datetime]:
        """When it began and last changed, as far as its file tells."""
        last_at = max((step.at for step in self.log.steps), default=None)
        dates = {"created": self.saved.created or self.first_at, "updated": self.saved.updated or last_at}
        return {name: at for name, at in dates.items() if at and at.year in YEARS}

    def began_as(self, session: Session) -> bool:
        """Whether a session with the same first step began when this did. A rerun begins later than its steps."""
        assert self.first_at
        return max(session.created, self.first_at) == max(
            self.dates.get("created", session.created), self.first_at
        )

    @property
    def signs_of_whole(self) -> list[int]:
        """The signs that a session has if it was once imported as exactly this."""
        end = self._hashes[-1:]
        by_words = [] if self.has_own_times or not self._is_clear else [self._sign("ends", *end)]
        return [self._sign("ends", *end, _moment(self.first_at)), *by_words]

    def leads(self) -> Iterator[int]:
        """Yields the signs of the sessions that may be longer or shorter copies of this, the surest first."""
        yield from self._sure_signs
        if not self.has_own_times:
            if self._is_clear:
                yield self._sign("holds", self._hashes[-1])
            yield from (self._sign("ends", each) for each in reversed(self._hashes))

    def sign(self, session: Session) -> None:
        """Stores the signs that a session lacks of this conversation. A sign's `seq` is its rank."""
        signs = dict.fromkeys(self._sure_signs, SURE) | dict.fromkeys(self.signs_of_whole, len(self.facts))
        if not self.has_own_times:
            signs |= {self._sign("holds", each): count for count, each in enumerate(self._hashes, 1)}
        signs |= sub_runs.signs_of(self.workspace, self.saved)
        if self.source_key:
            signs[reader_sign(self.workspace)] = 0
        held = set(session.signs.values_list("digest", flat=True))
        rows = [row for row in signs.items() if row[0] not in held]
        for batch in in_slices(rows, lambda _: 1, SIGNS_PER_SLICE):
            with transaction.atomic():
                prepared.insert(StoredSign, ("session_id", "digest", "seq"), session.id, batch)

    @property
    def _sure_signs(self) -> list[int]:
        ids = (call.step.provider_id for call in self.log.calls.values())
        call_id = not self.has_own_times and next((key for key in ids if len(key) >= UNIQUE_ID_CHARS), "")
        by_call = [self._sign("call", call_id)] if call_id else []
        return [self._sign("begins", _moment(self.first_at)), *by_call]

    @cached_property
    def _is_clear(self) -> bool:
        """Whether nothing in it is masked. Two conversations can differ in nothing but what their masks hide."""
        return not any(MASK in text for fact in self.facts.values() for text in fact.texts)

    @cached_property
    def _hashes(self) -> list[bytes]:
        return list(self.facts.hashes())

    def _sign(self, *parts: object) -> int:
        return digest(self.workspace.id, *parts)


def reader_sign(workspace: Workspace) -> int:
    """The sign of each session that today's readers made of a log."""
    return digest(workspace.id, "read by", READERS_VERSION)


def _for_guest(step: Step) -> Step:
    # A provider's own record can name images and documents, whose cost no budget could foresee.
    return within_limits(without_native(step))


def _moment(at: datetime | None) -> float | None:
    return at.timestamp() if at else None
