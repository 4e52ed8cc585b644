"""Finds where the turns of a conversation stand in a request's history, which may lack some and hold others."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from tools_app.apis.amending.amender import Amender
from tools_app.apis.amending.texts import Place
from tools_app.loop.original import SentTurn
from tools_app.schema.strict_json import JsonObject

# How many replies that are no turn, such as a prefill, may stand between two that are.
MOST_SKIPPED = 3


class Located(NamedTuple):
    """The entries around a turn."""

    # Where the reply begins. None for a message, and for a reply that the history lacks.
    start: int | None
    reply: list[JsonObject]
    # What the application sent between the reply at or before the turn, and the next reply.
    given: list[JsonObject]


class Outline:
    def __init__(self, amender: Amender, turns: list[SentTurn], first: int = 0) -> None:
        """Locates the turns from position `first` on. It works back from the end, which is never trimmed."""
        self.amender, self.turns = amender, turns
        self.located: dict[int, Located] = {}
        entries, messages = amender.entries, list[int]()
        replies, end = list(self._replies()), len(entries)
        for at in reversed(range(len(turns))):
            if not turns[at].is_reply:
                messages.append(at)
                continue
            near = list(enumerate(reversed(replies[-MOST_SKIPPED - 1 :]), 1))
            count, found = next(((n, each) for n, each in near if self._holds(each, turns[at])), (0, None))
            since = (found or (replies[-1] if replies else range(0))).stop
            given = [each for each in entries[since:end] if not amender.is_reply(each)]
            self.located |= dict.fromkeys([*messages, at], Located(None, [], given))
            messages = []
            if found:
                self.located[at] = Located(found.start, entries[found.start : found.stop], given)
                end = found.start
                del replies[-count:]
            if at <= first:
                return
        opening = [each for each in entries[:end] if not amender.is_reply(each)]
        self.located |= dict.fromkeys(messages, Located(None, [], opening))

    def texts_in(self, entries: list[JsonObject]) -> list[Place]:
        return [place for entry in entries for place in self.amender.texts_in(entry)]

    def calls_of(self, at: int) -> list[JsonObject | None]:
        """A reply's calls as the history has them, or None for each if it has them in no such form."""
        calls = [call for entry in self.located[at].reply for call in self.amender.calls_in(entry)]
        return [*calls] if len(calls) == len(self.turns[at].calls) else [None] * len(self.turns[at].calls)

    def results_of(self, at: int) -> list[JsonObject | None]:
        """The result of each of a reply's calls: by id or, where those tell nothing, by position."""
        amender, sent = self.amender, self.turns[at].calls
        results = [result for entry in self.located[at].given for result in amender.results_in(entry)]
        by_id = {str(amender.call_id(each)): each for each in reversed(results) if amender.call_id(each)}
        if len(by_id) < len(results) == len(sent):
            return [*results]
        ids = (
            (call and amender.call_id(call)) or each.id
            for call, each in zip(self.calls_of(at), sent, strict=True)
        )
        return [by_id.get(str(each)) for each in ids]

    def _replies(self) -> Iterator[range]:
        start = 0
        for is_reply, run in groupby(self.amender.entries, self.amender.is_reply):
            end = start + len(list(run))
            if is_reply:
                yield range(start, end)
            start = end

    def _holds(self, span: range, turn: SentTurn) -> bool:
        entries = self.amender.entries[span.start : span.stop]
        calls = [call for entry in entries for call in self.amender.calls_in(entry)]
        if calls:  # A framework may have renamed their ids, or filled in defaults.
            return len(calls) == len(turn.calls)
        text = "".join(place.text for place in self.texts_in(entries))
        return turn.calls[0].id in text if turn.calls else turn.text.strip() in text
