"""Gathers messages into exchanges, one at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from tools_app import limits
from tools_app.apis.reading import values
from tools_app.apis.reading.clients import Client
from tools_app.apis.reading.offered_tools import OfferedTools
from tools_app.loop.conversation import ProposedCall, Reply, Result, UserInput
from tools_app.loop.exchanges import Exchange, ObservedRun, Preamble
from tools_app.loop.pictures import LABEL, Picture, bytes_in
from tools_app.loop.ports import TurnFailure
from tools_app.loop.steps import CallError, Usage, VendorTool
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, dumps

SAMPLE_CHARS = 200
ENCRYPTED_SUMMARY = "[A summary of the conversation so far, which only the vendor can read.]"
UNSEEN_MEDIA = "an image or a file"
MOST_NOTES = 30
_NAMING_KEYS = ("type", "kind", "part_kind", "role", "name")


class Transcript:
    """Builds an `ObservedRun` as a reader tells it what was said, called and answered."""

    def __init__(self, preamble: Preamble = Preamble(), client: Client = Client()) -> None:  # noqa: B008
        self.run, self.preamble, self.client = ObservedRun(), preamble, client
        # Where the message that is being read stands in its file, and when it was written.
        self.place = ""
        self.at: datetime | None = None
        # The Responses API spreads one reply over several messages.
        self.is_in_reply = False
        # The ids of items of earlier replies that the server keeps, and that a request names in place of them.
        self.references: list[str] = []
        self._next, self._is_one_reply = Exchange(), False
        self._opening_system, self._restated_system = preamble.system, ""
        self._tools = OfferedTools()
        # The ids of calls that may get more results, and what stands in for the first if none has come in time.
        self._running: dict[str, str] = {}
        self._last_at: datetime | None = None
        # Of the message that is being read, each with the word that marks its place in the text.
        self._pictures: list[tuple[str, Picture]] = []

    @property
    def last(self) -> Exchange | None:
        """The latest exchange that has been closed, as by a reply or a failure."""
        return self.run.exchanges[-1] if self.run.exchanges else None

    @property
    def pending(self) -> Exchange:
        """What has been given since then, for the next request."""
        return self._next

    @property
    def size(self) -> int:
        """How many things have been said, called or answered."""
        exchanges = [*self.run.exchanges, self._next]
        return sum(
            len(each.given) + len(each.calls) + bool(each.reply and each.reply.text) for each in exchanges
        )

    def set(self, **changes: str) -> None:
        """Changes fields of the preamble for the requests from here on. An empty value changes nothing."""
        if changed := {
            name: value for name, value in changes.items() if value and value != getattr(self.preamble, name)
        }:
            self.preamble = replace(self.preamble, **changed)

    def instruct(self, text: str, is_restated: bool = False) -> None:
        """Adds text to the system prompt or, once the conversation has begun, as context.

        Text that `is_restated` with each request is always part of the prompt, and replaces the last such text.
        """
        if is_restated:
            self._restated_system = text
        elif self.run.exchanges or self._next.given:
            return self.inject(text)
        else:
            self._opening_system = _paragraphs(self._opening_system, text)
        return self.set(system=_paragraphs(self._opening_system, self._restated_system))

    def instruct_first(self, text: str) -> None:
        """Puts text at the start of the system prompt, for a file that keeps it apart from the messages."""
        self._opening_system = _paragraphs(text, self._opening_system)
        self.set(system=_paragraphs(self._opening_system, self._restated_system))

    def say(self, *texts: str) -> None:
        """Adds a message in the user's role, given as its parts. What the client injected there becomes context."""
        typed = []
        for words, context in map(self.client.split, texts):
            typed.append(words)
            self._next.is_for_summary |= self.client.asks_for_summary(context)
            (self.compact if self.client.is_summary(context) else self.inject)(context)
        if text := "\n".join(filter(None, typed)):
            self._give(UserInput(text, self.at, self._pictures_in(text)))

    def inject(self, text: str) -> None:
        """Adds something that the model was given, and that nobody typed."""
        if text.strip():
            self._next.context.append(text)

    def compact(self, summary: str) -> None:
        """Says that a summary has taken the place of the history so far. It is empty if only the vendor can read it."""
        self._next.history, self._next.retained = "compacted", len(self._next.given)
        self.inject(summary or ENCRYPTED_SUMMARY)

    def offer(self, definitions: Iterable[Json]) -> None:
        """Adds tools for the requests from here on, each in place of any other of its name and namespace."""
        self._tools.add(definitions)
        self._note_tools()

    def offer_unlisted(self) -> None:
        """Says that the model also has tools whose names only the vendor knows."""
        self._tools.has_unlisted = True
        self._note_tools()

    def withdraw(self, names: Iterable[str] | None = None) -> None:
        """Takes tools away from here on: those named, or all."""
        self._tools.withdraw(names)
        self._note_tools()

    def restore(self, names: Iterable[str]) -> None:
        """Offers withdrawn tools again."""
        self._tools.restore(names)
        self._note_tools()

    def answer(
        self,
        call_id: Json,
        name: Json,
        content: str,
        is_error: bool = False,
        error: CallError | None = None,
        is_running: bool = False,
    ) -> None:
        """Adds a call's result. After one that says that the call `is_running`, more may come."""
        call_id = values.text(call_id)
        is_update, error = self._running.pop(call_id, None) == "", error or self.client.error_in(content)
        if is_running:
            self._running[call_id] = ""
        words = "".join(f"\n{word}" for word, _ in self._pictures)
        pictures, text = self._pictures_in(content), content.removesuffix(words)
        # A result that our own loop sent says already where its pictures stood.
        content = text if text.count(LABEL) == len(pictures) else content
        self._give(
            Result(
                call_id,
                values.text(name),
                content,
                is_error or error == "tool_error",
                error,
                at=self.at,
                pictures=pictures,
                is_update=is_update,
            )
        )

    def leave_running(self, call_id: Json, stand_in: str) -> None:
        """Says that a call need not be answered at once. If the next request has no result, `stand_in` is that."""
        self._running[values.text(call_id)] = stand_in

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

    def begin_sub_run(self, key: Json, call_id: Json) -> None:
        """Says that a call of the last reply began the run with this key."""
        calls = (call for call in (self.last.calls if self.last else ()) if call.id == call_id)
        self.run.sub_runs.setdefault(values.text(key), next(calls, None))

    def take_exchanges(self) -> list[Exchange]:
        """Removes and returns all that has been read. The prompt and the tools stay."""
        taken, self.run.exchanges, self._next = [*self.run.exchanges, self._next], [], Exchange()
        return taken

    def forget_history(self, kept: int) -> None:
        self._next.messages_kept = kept

    def reply(self, joins: bool = False) -> Reply:
        """Starts a new reply and returns it. With `joins`, it returns the last one if nothing has followed that."""
        if not (
            self._is_one_reply or (joins and self.last and self.last.reply and not self._next.is_prompted)
        ):
            self._close(Reply())
        assert self.last
        assert self.last.reply
        self.last.ended = self._last_at = self.at or self.last.ended
        return self.last.reply

    def add_reply(self, reply: Reply) -> None:
        """Adds a reply that has been read already."""
        self._close(reply)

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

    def call(self, reply: Reply, call_id: Json, name: Json, arguments: Json, namespace: Json = None) -> None:
        if not isinstance(name, str):
            raise Refusal("a call in it has no name")
        reply.calls.append(
            ProposedCall(values.text(call_id), name, values.text(arguments), namespace=values.text(namespace))
        )

    def describe(self, model: Json = None, stop_reason: Json = None, usage: Usage | None = None) -> None:
        """Sets the last reply's model, stop reason and usage, where they are given."""
        if not (self.last and (reply := self.last.reply)):
            return
        reply.stop_reason, reply.usage = values.text(stop_reason) or reply.stop_reason, usage or reply.usage
        reply.truncated |= values.is_cut_off(reply.stop_reason)
        if model and model != self.last.preamble.model:
            self.set(model=values.text(model))
            self.last.preamble = replace(self.last.preamble, model=self.preamble.model)

    def fail(self, message: str, code: str = "") -> None:
        self._close(None).failure = TurnFailure(code or "provider_error", message)

    def vendor_ran(self, reply: Reply, name: Json, record: Json, is_opaque: bool = False) -> None:
        """Keeps the record of something that the vendor did. It `is_opaque` if the model saw more than that holds."""
        reply.has_other_parts = True
        reply.vendor_tools.append(
            VendorTool(name=values.text(name), record=dumps(record), is_opaque=is_opaque)
        )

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
        if self._next.is_prompted or not self.run.exchanges:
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

    def _note_tools(self) -> None:
        self.preamble = replace(self.preamble, tools=self._tools.as_json())

    def _give(self, entry: UserInput | Result) -> None:
        self._next.given.append(entry)
        self._last_at = self.at or self._last_at

    def _close(self, reply: Reply | None) -> Exchange:
        for call_id, stand_in in list(self._running.items()):
            if stand_in:
                self.answer(call_id, "", stand_in, is_running=True)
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
