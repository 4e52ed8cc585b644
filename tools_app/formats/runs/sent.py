"""A request that arrives by itself, and the signs by which its conversation is found among stored sessions.

A sign is a stored hash of something in a recorded session, such as its history or an open call. A lead is the same hash
taken from a new request, to look its session up by. Signs are stored, not held in memory, since a conversation must be
found after a restart and by any worker, at a cost that does not grow with the sessions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from tools_app.apis import DIALECTS
from tools_app.apis.reading import values
from tools_app.formats.runs import bodies
from tools_app.formats.runs.places import HistoryPoint, ending_hash, hash_of_reply, places_in
from tools_app.formats.runs.threads import Clues
from tools_app.loop.conversation import Reply
from tools_app.loop.exchanges import Exchange
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json

# A session is looked for this many exchanges back, for an application whose latest requests went elsewhere.
EXCHANGES_BACK = 10
# A shorter id, such as call_0, or a shorter answer, such as "Done.", turns up in many conversations.
TELLING_ID_CHARS = 12
TELLING_TEXT_CHARS = 20

Sign = tuple[str | bytes | int, ...]
LATEST: Sign = ("latest",)


class Lead(NamedTuple):
    """A sign that a request's session may have left, and what finding it there would mean."""

    sign: Sign
    # "sent": the session ends with this request, or an earlier one of its history, which got no reply.
    # "history": it holds the start of the request's history. "part": it has only something in common with that.
    # "past": it had that before its latest requests, which the application has left out.
    kind: Literal["sent", "history", "response", "part", "past", "name"]
    # The first of the request's exchanges that the session lacks.
    new_from: int
    # A doubtful lead counts only when no surer one can still turn up.
    is_sure: bool = False


@dataclass
class SentRequest:
    """A request that a recorder received, read into exchanges."""

    # Its history, and last the request itself.
    exchanges: list[Exchange]
    clues: Clues
    # The ids of items of earlier replies, which stand in the history in place of those.
    references: Sequence[str] = ()
    # How often the SDK says that it has tried this request before. None if it does not say.
    retries: int | None = None

    @classmethod
    def read(cls, body: Json, api: str, conversation: str = "", retries: int | None = None) -> "SentRequest":
        key = DIALECTS[api].history_key
        if not isinstance(body, dict) or not (body.get(key) or body.get("previous_response_id")):
            raise Refusal(f"The request has no `{key}`.")
        history, references = _without_references(body.get(key) or [])
        transcript = bodies.begin(body | {key: history} if history else body | {key: [{"role": "user"}]}, api)
        exchanges = transcript.finish().exchanges
        if exchanges[-1].reply:
            exchanges.append(Exchange(exchanges[-1].preamble))
        previous, kept = DIALECTS[api].messages_reader.kept_by_server(body)
        clues = Clues(conversation=conversation or kept, previous_response=previous, is_only_new=bool(kept))
        return cls(exchanges, clues, references, retries)

    def __post_init__(self) -> None:
        *history, last = self.exchanges
        self.exchanges = [*_with_replies_whole(history), replace(last, reply=None, failure=None)]

    @property
    def last(self) -> Exchange:
        return self.exchanges[-1]

    @property
    def last_reply(self) -> Reply | None:
        return self.exchanges[-2].reply if len(self.exchanges) > 1 else None

    @property
    def leaves_history_to_server(self) -> bool:
        return bool(self.clues.previous_response or self.clues.is_only_new or self.references)

    @property
    def is_opening(self) -> bool:
        """Whether the request starts a conversation. Any number of conversations may begin with the same one."""
        return not (self.last_reply or self.clues.previous_response or self.last.results)

    @cached_property
    def leads(self) -> list[Lead]:
        """The signs to look the request's session up by, the surest first."""
        return list(self._leads())

    @property
    def signs_when_sent(self) -> list[Sign]:
        return [("sent", self._places[-1].with_ids), *([LATEST] if self.clues.conversation else [])]

    def signs_when_answered(self, reply: Reply) -> list[Sign]:
        place, exchange = self._places[-1], replace(self.last, reply=reply)
        if self.last_reply and not self.last.given:  # The next history will have these two replies as one.
            [exchange], place = _with_replies_whole([self.exchanges[-2], exchange]), self._places[-3]
        assert exchange.reply
        end = place.after_reply(exchange.reply)
        signs: list[Sign] = [
            ("history", end.with_ids),
            ("reply", hash_of_reply(exchange.reply, with_ids=True)),
        ]
        if reply.calls:
            signs += [("words", end.without_ids), ("awaits", len(reply.calls))]
            signs += [
                sign
                for call in reply.calls
                for sign in (("item", call.id), ("call", call.id, call.name))
                if call.id
            ]
        else:
            signs += [("words", end.without_ids), ("ending", ending_hash(exchange))]
        if isinstance(reply.native, list):
            signs += [("item", item["id"]) for item in reply.native if item.get("id")]
        return signs + [LATEST] * bool(self.clues.conversation)

    def lasting_signs(self, reply: Reply) -> list[Sign]:
        """The signs of a reply that outlast later ones, since a request may go on from it whatever has followed it."""
        return [
            *([response_sign(reply.id)] if reply.id else []),
            *_past_signs(replace(self.last, reply=reply)),
        ]

    @cached_property
    def _places(self) -> list[HistoryPoint]:
        return list(places_in(self.exchanges, self.clues.previous_response.encode()))

    def _leads(self) -> Iterator[Lead]:
        last, (*earlier, sent) = len(self.exchanges) - 1, self._places[-2 * EXCHANGES_BACK - 1 :]
        yield Lead(("sent", sent.with_ids), "sent", last, is_sure=True)
        if self.clues.previous_response:
            yield Lead(response_sign(self.clues.previous_response), "response", 0, is_sure=True)
        if earlier:
            yield Lead(("history", earlier[-1].with_ids), "history", last, is_sure=True)
        parts = list(self._parts_in_common())
        yield from (Lead(sign, "part", last, is_sure=True) for sign, is_sure in parts if is_sure)
        for place in reversed(earlier):
            if place.is_answered:
                yield Lead(("history", place.with_ids), "history", place.exchange + 1)
                yield Lead(("words", place.without_ids), "history", place.exchange + 1)
            else:
                yield Lead(("sent", place.with_ids), "sent", place.exchange)
        yield from (Lead(sign, "part", last) for sign, is_sure in parts if not is_sure)
        for exchange in reversed(self.exchanges[-EXCHANGES_BACK - 1 : -1]):
            yield from (Lead(sign, "past", last) for sign in _past_signs(exchange))
        if self.clues.conversation:
            yield Lead(LATEST, "name", last, is_sure=self.is_opening or self.clues.is_only_new)

    def _parts_in_common(self) -> Iterator[tuple[Sign, bool]]:
        """Yields signs of parts of the history, each with whether it is sure.

        They are what is left to go by when the application has trimmed or rewritten the history, or dropped a call.
        """
        calls = self.last_reply.calls if self.last_reply else []
        if self.last_reply and calls:
            yield ("reply", hash_of_reply(self.last_reply, with_ids=True)), _is_telling(calls[0].id)
            yield from ((("call", call.id, call.name), _is_telling(call.id)) for call in calls[:1] if call.id)
        named = [each.id for each in self.last.results if each.id not in {call.id for call in calls}]
        yield from (
            (("item", each), _is_telling(each)) for each in [*named[:1], *self.references[-1:]] if each
        )
        if (
            self.last.results
            and not calls
            and not self.leaves_history_to_server
            and not self.last.results[0].id
        ):
            yield ("awaits", len(self.last.results)), False
        if self.last_reply and not calls:
            yield ("ending", ending_hash(self.exchanges[-2])), False
            if len(self.last_reply.text) >= TELLING_TEXT_CHARS:
                yield ("reply", hash_of_reply(self.last_reply, with_ids=True)), False


def response_sign(response_id: str) -> Sign:
    return "response", response_id


def _past_signs(exchange: Exchange) -> list[Sign]:
    if exchange.calls and _is_telling(exchange.calls[0].id):
        return [("past", exchange.calls[0].id)]
    is_telling = exchange.calls or (exchange.reply and len(exchange.reply.text) >= TELLING_TEXT_CHARS)
    return [("past", ending_hash(exchange))] if is_telling else []


def _is_telling(identifier: str) -> bool:
    return len(identifier) >= TELLING_ID_CHARS


def _with_replies_whole(history: list[Exchange]) -> list[Exchange]:
    """The history with consecutive replies joined into one.

    Gemini's SDK keeps each piece of a streamed reply as a message of its own.
    """
    runs: list[list[Exchange]] = []
    for exchange in history:
        if runs and not exchange.given and exchange.reply and runs[-1][-1].reply:
            runs[-1].append(exchange)
        else:
            runs.append([exchange])
    return [replace(run[0], reply=_joined(run)) if len(run) > 1 else run[0] for run in runs]


def _joined(exchanges: list[Exchange]) -> Reply:
    replies = [each.reply for each in exchanges if each.reply]
    return Reply(
        text="".join(reply.text for reply in replies),
        reasoning="".join(reply.reasoning for reply in replies),
        calls=[call for reply in replies for call in reply.calls],
        pictures=[picture for reply in replies for picture in reply.pictures],
    )


def _without_references(history: Json) -> tuple[Json, list[str]]:
    """The history with an empty reply in place of each `item_reference`, and the ids that those referred to."""
    if not isinstance(history, list):
        return history, []
    ids = {
        at: each.get("id")
        for at, each in enumerate(history)
        if values.at_path(each, "type") == "item_reference"
    }
    kept = [{"role": "assistant"} if at in ids else each for at, each in enumerate(history)]
    return kept, list(map(values.text, ids.values()))
