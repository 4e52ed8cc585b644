"""Gathers messages into exchanges, one at a time."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from tools_app import limits
from tools_app.apis.dialect import arguments_text
from tools_app.formats.runs import values
from tools_app.formats.runs.exchanges import Exchange, ObservedRun, Preamble, Result, UserInput
from tools_app.loop.pictures import LABEL, Picture, bytes_in
from tools_app.loop.ports import ProposedCall, Reply, TurnFailure
from tools_app.loop.steps import CallError, Usage
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, dumps

# Each change stores the prompt again, so keeping all of them would take quadratic room.
LATER_INSTRUCTIONS = 20
SAMPLE_CHARS = 200
UNSEEN_MEDIA = "an image or a file"
MOST_NOTES = 30
_NAMING_KEYS = ("type", "kind", "part_kind", "role", "name")


class Transcript:
    """Builds an `ObservedRun` as a reader tells it what was said, called and answered."""

    def __init__(self, preamble: Preamble = Preamble()) -> None:  # noqa: B008
        self.run, self.preamble = ObservedRun(), preamble
        # Where the message that is being read stands in its file, and when it was written.
        self.place = ""
        self.at: datetime | None = None
        # The Responses API spreads one reply over several messages.
        self.is_in_reply = False
        self._next, self._is_one_reply = Exchange(), False
        self._opening_system, self._restated_system = preamble.system, ""
        self._later_system: deque[str] = deque(maxlen=LATER_INSTRUCTIONS)
        self._last_at: datetime | None = None
        # Of the message that is being read, each with the word that marks its place in the text.
        self._pictures: list[tuple[str, Picture]] = []

    @property
    def last(self) -> Exchange | None:
        """The latest exchange that has been closed, as by a reply or a failure."""
        return self.run.exchanges[-1] if self.run.exchanges else None

    @property
    def size(self) -> int:
        """How many things have been said, called or answered."""
        exchanges = [*self.run.exchanges, self._next]
        return sum(
            len(each.given) + len(each.calls) + bool(each.reply and each.reply.text) for each in exchanges
        )

    def set(self, **changes: str) -> None:
        """Changes fields of the preamble for the requests from here on. An empty value changes nothing."""
        if changed := {name: value for name, value in changes.items() if value}:
            self.preamble = replace(self.preamble, **changed)

    def instruct(self, text: str, is_restated: bool = False) -> None:
        """Adds text to the system prompt. Text that `is_restated` with each request replaces the last such text."""
        if is_restated:
            self._restated_system = text
        elif not self.run.exchanges:
            self._opening_system = _paragraphs(self._opening_system, text)
        elif text not in self._later_system and text not in self._opening_system:
            self._later_system.append(text)
        if (
            system := _paragraphs(self._opening_system, self._restated_system, *self._later_system)
        ) != self.preamble.system:
            self.set(system=system)

    def say(self, text: str) -> None:
        if text:
            self._give(UserInput(text, self.at, self._pictures_in(text)))

    def answer(
        self, call_id: Json, name: Json, content: str, is_error: bool = False, error: CallError | None = None
    ) -> None:
        words = "".join(f"\n{word}" for word, _ in self._pictures)
        pictures, text = self._pictures_in(content), content.removesuffix(words)
        # A result that our own loop sent says already where its pictures stood.
        content = text if text.count(LABEL) == len(pictures) else content
        self._give(
            Result(
                values.text(call_id),
                values.text(name),
                content,
                is_error,
                error,
                at=self.at,
                pictures=pictures,
            )
        )

    def show(self, part: Json, word: str) -> None:
        """Keeps a part's picture, to go with the text that `word` ends up in. Of other media, only the word stays."""
        if len(self._pictures) < limits.PICTURES_PER_STEP and (picture := Picture.of(bytes_in(part))):
            self._pictures.append((word, picture))
        else:
            self.hide(UNSEEN_MEDIA)

    def end_message(self) -> None:
        if self._pictures and self.last and (reply := self.last.reply) and not self._next.given:
            reply.pictures = [*reply.pictures, *self._pictures_in(reply.text)]
        if self._pictures:
            self._pictures.clear()
            self.hide(UNSEEN_MEDIA)

    def cancel_open_calls(self, content: str) -> None:
        answered = {each.id for each in self._next.given if isinstance(each, Result)}
        for call in self.last.calls if self.last else ():
            if call.id not in answered:
                self.answer(call.id, call.name, content, error="cancelled")

    def rename_error(self, error: CallError) -> None:
        """Sets the error code of the result that was read last."""
        if self._next.given and isinstance(result := self._next.given[-1], Result):
            result.error = error

    def forget_history(self, kept: int) -> None:
        self._next.messages_kept = kept

    def reply(self, joins: bool = False) -> Reply:
        """Starts a new reply and returns it. With `joins`, it returns the last one if nothing has followed that."""
        if not (self._is_one_reply or (joins and self.last and self.last.reply and not self._next.given)):
            self._close(Reply())
        assert self.last
        assert self.last.reply
        self.last.ended = self._last_at = self.at or self.last.ended
        return self.last.reply

    @contextmanager
    def one_reply(self, goes_on: bool = False) -> Iterator[None]:
        """Makes all that is read inside the block one reply: a new one or, with `goes_on`, the last."""
        if not (goes_on and self.last and self.last.reply):
            self._close(Reply())
        self._is_one_reply = True
        try:
            yield
        finally:
            self._is_one_reply = False

    def call(self, reply: Reply, call_id: Json, name: Json, arguments: Json) -> None:
        if not isinstance(name, str):
            raise Refusal("a call in it has no name")
        reply.calls.append(ProposedCall(values.text(call_id), name, arguments_text(arguments)))

    def describe(self, model: Json = None, stop_reason: Json = None, usage: Usage | None = None) -> None:
        """Sets the last reply's model, stop reason and usage, where they are given."""
        if not (self.last and (reply := self.last.reply)):
            return
        reply.stop_reason, reply.usage = values.text(stop_reason) or reply.stop_reason, usage or reply.usage
        reply.truncated = values.is_cut_off(reply.stop_reason)
        if model and model != self.last.preamble.model:
            self.set(model=values.text(model))
            self.last.preamble = replace(self.last.preamble, model=self.preamble.model)

    def fail(self, message: str, code: str = "") -> None:
        self._close(None).failure = TurnFailure(code or "provider_error", message)

    def vendor_ran(self, reply: Reply, record: Json) -> None:
        """Keeps the record of a tool that the vendor ran, in the reply's reasoning.

        It is no call of the application's.
        """
        reply.reasoning += f"{dumps(record)}\n"
        self.hide("a tool that the vendor ran", self.last)

    def hide(self, what: str, exchange: Exchange | None = None) -> None:
        unseen = (exchange or self._next).unseen
        if what not in unseen:
            unseen.append(what)

    def skip(self, what: str, sample: Json) -> None:
        """Leaves out something that no reader knows, and says so."""
        kind = values.either(sample, "type", "part_kind") or [*sample][:3] if isinstance(sample, dict) else ""
        quoted = dumps(_outline(sample))
        cut = quoted[:SAMPLE_CHARS] + "…" * (len(quoted) > SAMPLE_CHARS)
        self.note(f"{what} {kind}", f"{self.place}: {what} was not understood, and is left out: {cut}")
        self.hide("something that was not understood", None if self._next.given else self.last)

    def note(self, kind: str, text: str) -> None:
        if len(self.run.notes) < MOST_NOTES:
            self.run.notes.setdefault(kind, text)

    def finish(self) -> ObservedRun:
        if self._next.given or not self.run.exchanges:
            self._close(None).started = None
        # The API may show only late, in the spelling of a call.
        spoken: dict[Preamble, Preamble] = {}
        for exchange in self.run.exchanges:
            if (old := exchange.preamble).api != self.preamble.api:
                exchange.preamble = spoken.setdefault(old, replace(old, api=self.preamble.api))
        return self.run

    def _pictures_in(self, text: str) -> list[Picture]:
        """Takes the latest of the pending pictures, as many as the text has placeholder words for."""
        count = sum(text.count(word) for word in dict(self._pictures))
        start = max(len(self._pictures) - count, 0)
        taken, self._pictures = self._pictures[start:], self._pictures[:start]
        return [picture for _, picture in taken]

    def _give(self, entry: UserInput | Result) -> None:
        self._next.given.append(entry)
        self._last_at = self.at or self._last_at

    def _close(self, reply: Reply | None) -> Exchange:
        exchange, self._next = self._next, Exchange()
        exchange.preamble, exchange.reply = self.preamble, reply
        exchange.started, exchange.ended = self.at and self._last_at, self.at
        self.run.exchanges.append(exchange)
        return exchange


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _outline(value: Json) -> Json:
    """A value's shape without its contents, any of which could be an API key."""
    if isinstance(value, dict):
        return {key: child if key in _NAMING_KEYS else _outline(child) for key, child in value.items()}
    return list(map(_outline, value[:1])) if isinstance(value, list) else "…"
