"""The signs that a recorder's sessions have left, with the changes of one batch on top.

`formats/runs/matching/` says what a sign is. They are stored, and not held in memory, so that a conversation is found
after a restart and by any worker, at a cost that does not grow with the sessions.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple
from uuid import UUID

from tools_app.formats.runs.matching.points import ending_hash
from tools_app.loop.exchanges import Exchange
from tools_app.models import StoredSign, prepared
from tools_app.recording.patience import Attempt
from tools_app.runtime.database import in_chunks, in_pool


class SignedStep(NamedTuple):
    """A session that has a sign. `seq` is the step of a lasting sign, and 0 for any other."""

    session_id: UUID
    seq: int


def digest(recorder_id: UUID, *parts: object) -> int:
    """Hashes the parts, under a recorder's id, to a number that fits a 64-bit column."""
    hashed = hashlib.blake2b(ascii(parts).encode(), digest_size=8, key=recorder_id.bytes)
    return int.from_bytes(hashed.digest(), signed=True)


def queued_sign(recorder_id: UUID, response_id: str) -> int:
    """The sign of a session whose last request is being answered in the background."""
    return digest(recorder_id, "queued", response_id)


def relayed_signs(recorder_id: UUID, exchange: Exchange, response_id: str, minutes_off: int = 0) -> list[int]:
    """The signs by which a span is known to be of a request that has passed through the recorder itself.

    The first is of its words and the minute in which it ended, and the second, if any, of its response's id.
    """
    minute = int(exchange.ended.timestamp()) // 60 + minutes_off if exchange.ended else 0
    marks = [(ending_hash(exchange), minute), *filter(None, [response_id])]
    return [digest(recorder_id, "relayed", each) for each in marks]


class Signs:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._stored: dict[int, list[SignedStep]] = {}
        # By digest and by session, each with its step.
        self._holders: defaultdict[int, dict[UUID, int]] = defaultdict(dict)
        self._added: defaultdict[UUID, dict[int, int]] = defaultdict(dict)
        self._cleared: set[UUID] = set()

    async def look_up(self, digests: Iterable[int]) -> None:
        if unknown := set(digests) - self._stored.keys():
            self._stored |= await self._attempt(lambda: in_pool(_read, unknown))

    def is_looked_up(self, sign: int) -> bool:
        return sign in self._stored

    def holders(self, sign: int) -> list[SignedStep]:
        """Returns the sessions that have a sign, the latest first. It must have been looked up."""
        added = self._holders.get(sign, {})
        stored = (each for each in self._stored[sign] if each.seq or each.session_id not in self._cleared)
        return [
            *map(SignedStep._make, reversed(added.items())),
            *(each for each in stored if each[0] not in added),
        ]

    def add(self, session_id: UUID, digests: Iterable[int], seq: int = 0) -> None:
        for sign in digests:
            self._added[session_id][sign] = self._holders[sign][session_id] = seq

    def replace(self, session_id: UUID, digests: Iterable[int]) -> None:
        """Replaces all of a session's signs, except the lasting ones."""
        self._cleared.add(session_id)
        for sign in [sign for sign, seq in self._added[session_id].items() if not seq]:
            del self._added[session_id][sign], self._holders[sign][session_id]
        self.add(session_id, digests)

    def save(self, new: Collection[UUID], lost: Collection[UUID]) -> None:
        """Writes the batch's changes to the signs.

        `new` sessions have none stored, and `lost` ones could not be saved.
        """
        for chunk in in_chunks(key for key in self._cleared if key not in new and key not in lost):
            StoredSign.objects.filter(session__in=chunk, seq=0).delete()
        for session_id, signs in self._added.items():
            if session_id not in lost:
                prepared.insert(StoredSign, ("session_id", "digest", "seq"), session_id, signs.items())


def _read(digests: set[int]) -> dict[int, list[SignedStep]]:
    found: dict[int, dict[UUID, SignedStep]] = {sign: {} for sign in digests}
    for chunk in in_chunks(digests):
        rows = StoredSign.objects.filter(digest__in=chunk).order_by("-id")
        for sign, session_id, seq in rows.values_list("digest", "session", "seq"):
            found[sign].setdefault(session_id, SignedStep(session_id, seq))
    return {sign: list(holders.values()) for sign, holders in found.items()}
