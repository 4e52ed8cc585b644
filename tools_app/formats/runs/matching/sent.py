"""A request that is to be matched: the leads by which its conversation is found, and the signs that it leaves there.

Signs are stored, so their form must stay as it is.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from tools_app.apis.reading.values import decoded
from tools_app.formats.runs.matching.clues import Clues, Lead, Sign
from tools_app.formats.runs.matching.points import (
    HistoryPoint,
    ending_hash,
    hash_of_reply,
    places_in,
    words_of,
)
from tools_app.formats.runs.matching.speakers import speaker_hashes
from tools_app.loop.conversation import ProposedCall, Reply
from tools_app.loop.exchanges import Exchange

# A session is looked for this many exchanges back, for an application whose latest requests went elsewhere.
EXCHANGES_BACK = 10
# A shorter id, such as call_0, or a shorter answer, such as "Done.", turns up in many conversations.
TELLING_ID_CHARS = 12
TELLING_TEXT_CHARS = 20
# A shorter argument may be in a sub-agent's task by chance.
TELLING_TASK_CHARS = 8


@dataclass
class SentRequest:
    # Its history, and last the request itself.
    exchanges: list[Exchange]
    clues: Clues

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
        clues = self.clues
        # A span does not always record the id by which its request went on.
        is_only_results = clues.trace and len(self.exchanges) == 1 and self.last.results
        return bool(clues.previous_response or clues.is_only_new or clues.references or is_only_results)

    @property
    def is_opening(self) -> bool:
        """Whether the request starts a conversation. Any number of conversations may begin with the same one."""
        return not (self.last_reply or self.clues.previous_response or self.last.results)

    @cached_property
    def is_compacted(self) -> bool:
        return any(each.history == "compacted" for each in self.exchanges)

    @cached_property
    def leads(self) -> list[Lead]:
        """The signs to look the request's conversation up by, the surest first."""
        name = self.clues.conversation
        leads = [
            lead._replace(sign=(name, *lead.sign), is_own=lead.is_own or bool(name)) for lead in self._leads()
        ]
        if self.clues.may_be_unnamed:
            replies = (sign for sign, _ in self._parts_in_common() if sign[0] in ("reply", "call"))
            leads += [Lead(("", *sign), "history", len(self.exchanges) - 1, is_own=True) for sign in replies]
        return leads

    @property
    def callers_sign(self) -> Sign | None:
        """The sign of the conversation that began this one, if one did."""
        if self.clues.caller:
            return latest_sign(self.clues.caller)
        has_task = self.clues.repeats_tasks and self.is_opening and self.last.given
        return (self.clues.conversation, "task", words_of(self.last.given[-1]).strip()) if has_task else None

    @property
    def signs_when_sent(self) -> list[Sign]:
        end = self._places[-1]
        return self._scoped([("sent", end.with_ids), *self._own_signs(end), *self._latest])

    def signs_when_answered(self, reply: Reply) -> list[Sign]:
        place, exchange = self._places[-1], replace(self.last, reply=reply)
        if (
            self.last_reply and not self.last.is_prompted
        ):  # The next history will have these two replies as one.
            [exchange], place = _with_replies_whole([self.exchanges[-2], exchange]), self._places[-3]
        assert exchange.reply
        end = place.after_reply(exchange.reply)
        signs: list[Sign] = [
            *(("history", end.with_ids), ("words", end.without_ids), *self._own_signs(end), *self._latest),
            ("reply", hash_of_reply(exchange.reply, with_ids=True)),
        ]
        if reply.calls:
            named = [call for call in reply.calls if call.id]
            signs += [("awaits", len(reply.calls)), *[_asked_sign(place, reply)] * _is_telling(reply)]
            signs += [sign for call in named for sign in (("item", call.id), ("call", call.id, call.name))]
        else:
            signs.append(("ending", ending_hash(exchange)))
        if self.clues.repeats_tasks:
            signs += [("task", task) for call in reply.calls for task in tasks_in(call)]
        if reply.calls or self.clues.trace:
            signs.append(("asked", place.with_ids))
        if isinstance(reply.native, list):
            signs += [("item", item["id"]) for item in reply.native if item.get("id")]
        return self._scoped(signs)

    def lasting_signs(self, reply: Reply) -> list[Sign]:
        """The signs of a reply that outlast later ones, since a request may go on from it whatever has followed it."""
        name = self.clues.response or reply.id
        return self._scoped(
            [("response", name)] * bool(name) + self._past_signs(replace(self.last, reply=reply))
        )

    @cached_property
    def _places(self) -> list[HistoryPoint]:
        return list(places_in(self.exchanges, self.clues.previous_response.encode()))

    @property
    def _latest(self) -> list[Sign]:
        if self.clues.conversation:
            return [("latest",)]
        return [("latest", self.clues.trace)] if self.clues.trace else []

    def _scoped(self, signs: list[Sign]) -> list[Sign]:
        return [(self.clues.conversation, *sign) for sign in signs]

    def _own_signs(self, place: HistoryPoint) -> list[Sign]:
        """The signs of a point in the history together with who speaks. An id of the conversation says that better."""
        hashes = () if self.clues.conversation else speaker_hashes(self.exchanges, place.exchange)
        return [("own", place.with_ids, each) for each in hashes]

    def _leads(self) -> Iterator[Lead]:
        clues, last = self.clues, len(self.exchanges) - 1
        *earlier, sent = self._places if clues.may_be_whole else self._places[-2 * EXCHANGES_BACK - 1 :]
        if clues.is_only_new and clues.trace:
            yield from (Lead(sign, "name", last, True, True) for sign in self._latest)
        # Who speaks comes first, so that two users with one history each find their own conversation.
        nearest = [sent, *earlier[-1:]]
        yield from (
            self._whole(place, sign, True, True) for place in nearest for sign in self._own_signs(place)
        )
        yield self._whole(sent, is_sure=True)
        if clues.previous_response:
            yield Lead(("response", clues.previous_response), "response", 0, True, True)
        yield from (self._whole(place, is_sure=True) for place in earlier[-1:])
        if clues.may_be_whole:
            yield from map(self._whole, reversed(earlier[:-1]))
            return
        reply, parts = self.last_reply, list(self._parts_in_common())
        if reply and _is_telling(reply):
            yield Lead(_asked_sign(earlier[-2], reply), "echo", last, True, True)
        yield from (Lead(sign, "part", last, True, True) for sign, is_sure in parts if is_sure)
        yield from (self._whole(place, ("words", place.without_ids)) for place in earlier[-1:])
        if reply and self.last.results:
            yield Lead(("asked", earlier[-2].with_ids), "echo", last)
        yield from (Lead(sign, "part", last) for sign, is_sure in parts if not is_sure)
        past = [
            Lead(sign, "past", last, is_own=bool(each.reply and _is_telling(each.reply)))
            for each in reversed(self.exchanges[-EXCHANGES_BACK - 1 : -1])
            for sign in self._past_signs(each)
        ]
        # A call's id says more than the first words of a history, which may be someone else's too.
        yield from (lead for lead in past if lead.is_own)
        for place in reversed(earlier[:-1]):
            yield self._whole(place)
            if place.is_answered:
                yield self._whole(place, ("words", place.without_ids))
        yield from (lead for lead in past if not lead.is_own)
        # A trace's id of a conversation is the user's, and covers every agent, router and guardrail that serves them.
        if clues.conversation and not clues.trace:
            yield Lead(("latest",), "name", last, is_sure=self.is_opening or clues.is_only_new)

    def _whole(
        self, place: HistoryPoint, sign: Sign = (), is_sure: bool = False, is_own: bool = False
    ) -> Lead:
        """The lead to a conversation that ends at a point of this request's history."""
        kind: Literal["history", "sent"] = "history" if place.is_answered else "sent"
        return Lead(sign or (kind, place.with_ids), kind, place.exchange + place.is_answered, is_sure, is_own)

    def _parts_in_common(self) -> Iterator[tuple[Sign, bool]]:
        """Yields signs of parts of the history, each with whether it is sure.

        They are what is left to go by when the application has trimmed or rewritten the history, or dropped a call.
        """
        reply, results = self.last_reply, self.last.results
        calls = reply.calls if reply else []
        if reply and calls:
            yield ("reply", hash_of_reply(reply, with_ids=True)), _is_telling(reply)
            yield from ((("call", call.id, call.name), _is_telling(reply)) for call in calls[:1] if call.id)
        named = [each.id for each in results if each.id not in {call.id for call in calls}]
        for each in filter(None, [*named[:1], *self.clues.references[-1:]]):
            yield ("item", each), len(each) >= TELLING_ID_CHARS
        if results and not (calls or results[0].id or self.clues.previous_response or self.clues.references):
            yield ("awaits", len(results)), False
        if reply and not calls:
            yield ("ending", ending_hash(self.exchanges[-2])), False
            if len(reply.text) >= TELLING_TEXT_CHARS:
                yield ("reply", hash_of_reply(reply, with_ids=True)), False

    def _past_signs(self, exchange: Exchange) -> list[Sign]:
        # Spans may come in any order, and only those of one trace are sure to be read together.
        within = [self.clues.trace] if self.clues.trace else []
        if not (reply := exchange.reply):
            return []
        if _is_telling(reply):
            return [("past", reply.calls[0].id, *within)]
        is_rare = reply.calls or len(reply.text) >= TELLING_TEXT_CHARS
        return [("past", ending_hash(exchange), *within)] if is_rare else []


def latest_sign(conversation: str) -> Sign:
    """The sign of the session in which a named conversation last had a request."""
    return conversation, "latest"


def tasks_in(call: ProposedCall) -> list[str]:
    """Those of a call's arguments that could be the task of a sub-agent."""
    arguments = decoded(call.arguments)
    texts = (
        (each.strip() for each in arguments.values() if isinstance(each, str))
        if isinstance(arguments, dict)
        else ()
    )
    return [each for each in texts if len(each) >= TELLING_TASK_CHARS]


def _is_telling(reply: Reply) -> bool:
    return bool(reply.calls) and len(reply.calls[0].id) >= TELLING_ID_CHARS


def _asked_sign(request: HistoryPoint, reply: Reply) -> Sign:
    return "asked", request.with_ids, *(call.id for call in reply.calls)


def _with_replies_whole(history: list[Exchange]) -> list[Exchange]:
    """The history with consecutive replies joined into one.

    Gemini's SDK keeps each piece of a streamed reply as a message of its own.
    """
    runs: list[list[Exchange]] = []
    for exchange in history:
        if runs and not exchange.is_prompted and exchange.reply and runs[-1][-1].reply:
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
        vendor_tools=[each for reply in replies for each in reply.vendor_tools],
    )
