"""Hashes of a conversation up to some point, by which one request is known to go on from another."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from tools_app.apis.reading.values import decoded
from tools_app.loop.conversation import Reply, Result, UserInput
from tools_app.loop.exchanges import Exchange
from tools_app.loop.steps import StrayResult, ToolResult, UserMessage

REMEMBERED_CHARS = 1000


class HistoryPoint(NamedTuple):
    """A point in a request's history: after an exchange was sent, or after it was answered."""

    exchange: int
    is_answered: bool
    # Hashes of all that came before. The ids of calls tell like conversations apart, but may be rewritten.
    with_ids: bytes
    without_ids: bytes

    def after_sending(self, exchange: Exchange) -> "HistoryPoint":
        given = json.dumps(list(map(words_of, exchange.given))).encode()
        return HistoryPoint(
            self.exchange + 1, False, _hash(self.with_ids + given), _hash(self.without_ids + given)
        )

    def after_reply(self, reply: Reply) -> "HistoryPoint":
        plain = hash_of_reply(reply, with_ids=False)
        numbered = hash_of_reply(reply, with_ids=True) if reply.calls else plain
        return HistoryPoint(
            self.exchange, True, _hash(self.with_ids + numbered), _hash(self.without_ids + plain)
        )


def places_in(exchanges: Sequence[Exchange], before: bytes = b"") -> Iterator[HistoryPoint]:
    """Yields the point after each request and each reply. `before` stands for the history that the server keeps."""
    place = HistoryPoint(-1, True, before, before)
    for exchange in exchanges:
        yield (place := place.after_sending(exchange))
        if exchange.reply:
            yield (place := place.after_reply(exchange.reply))


def words_of(entry: UserInput | Result | UserMessage | ToolResult | StrayResult) -> str:
    """The text of a message or a result, followed by the ids of its pictures.

    The same words about another picture are another conversation.
    """
    text = entry.content if isinstance(entry, Result | ToolResult | StrayResult) else entry.text
    return text + "".join(each.id for each in entry.pictures) if entry.pictures else text


def hash_of_reply(reply: Reply, with_ids: bool) -> bytes:
    """A hash of a reply that survives being sent back: of its calls or, if it has none, its text.

    Reasoning and words beside a call are often not sent back, and arguments come back spaced differently.
    """
    calls = [(call.id * with_ids, call.name, _spelled_alike(call.arguments)) for call in reply.calls]
    return _hash(ascii(calls or reply.text.strip()).encode())


def _spelled_alike(arguments: str) -> str:
    return (_remembered if len(arguments) <= REMEMBERED_CHARS else _respelled)(arguments)


def _respelled(arguments: str) -> str:
    return json.dumps(decoded(arguments) or {}, sort_keys=True)


# Each request repeats all the calls before it.
_remembered = lru_cache(4096)(_respelled)


def ending_hash(exchange: Exchange) -> bytes:
    """A hash of an exchange's user messages and its reply. Results are left out, since libraries wrap them."""
    said = json.dumps([each.text for each in exchange.given if isinstance(each, UserInput)]).encode()
    return _hash(said + (hash_of_reply(exchange.reply, with_ids=False) if exchange.reply else b""))


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
