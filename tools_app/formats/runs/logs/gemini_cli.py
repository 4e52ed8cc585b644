"""Gemini CLI's chat files: JSON Lines in which a message is written again as it changes or, earlier, one JSON object.

Its later edits of the history are passed over. They shorten what the model is sent, and do not change what happened.
"""

import re
from collections.abc import Iterable, Iterator

from tools_app.apis.reading import values
from tools_app.apis.reading.content import all_words, parts_of, text_of
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path
from tools_app.formats.runs import messages
from tools_app.formats.runs.clients.gemini_cli import GeminiCli
from tools_app.formats.runs.logs import history
from tools_app.formats.runs.usage import usage_in
from tools_app.formats.text.records import OnFault, Record, reported
from tools_app.loop.exchanges import ObservedRun, Preamble
from tools_app.schema.strict_json import Json, JsonObject

_COUNTS = {
    "input": "promptTokenCount",
    "output": "candidatesTokenCount",
    "cached": "cachedContentTokenCount",
    "thoughts": "thoughtsTokenCount",
}
# The id that older versions gave a call has the time at which the model proposed it.
_PROPOSED = re.compile(r"-(\d{13})-[0-9a-f]+$")
_COMMAND = re.compile(r"/[\w-]+(?: .*)?")


def recognises(line: Json) -> bool:
    match line:
        case {"sessionId": str(), "projectHash": str()} | {"id": str(), "type": "gemini", "content": _}:
            return True
        case {
            "sessionId": str(),
            "messages": [{"id": _, "type": "user" | "gemini" | "info", "content": _}, *_],
        }:
            return True
    return False


def read(lines: Iterable[Record], on_fault: OnFault) -> list[ObservedRun]:
    chats = [_Chat()]
    for record in lines:
        with reported(record, on_fault), messages.faults_named("It"):
            if "sessionId" in record.value and chats[-1].key not in ("", record.value["sessionId"]):
                chats.append(_Chat())
            chats[-1].add(record)
    return [chat.read(on_fault) for chat in chats]


class _Chat:
    def __init__(self) -> None:
        self._transcript = Transcript(Preamble(api="gemini"), GeminiCli())
        # The latest form of each, by its id.
        self._messages: dict[str, Record] = {}
        self._is_sub_agent = False
        # The calls of the last reply that have a result. A log can hold one both at its call and as a message.
        self._answered: set[str] = set()

    @property
    def key(self) -> str:
        return self._transcript.run.key

    def add(self, record: Record) -> None:
        run = self._transcript.run
        match record.value:
            case {"$rewindTo": str(key)} if key in self._messages:
                history.note_undone(self._transcript, self._messages[key].place)
                while self._messages.popitem()[0] != key:
                    pass
            case {"id": str(key), "type": _}:
                self._messages[key] = record
            case {"$set": dict(fields)} | ({"sessionId": _} as fields):
                run.key = run.key or values.text(fields.get("sessionId"))
                self._is_sub_agent |= fields.get("kind") == "subagent"
                if fields.get("summary") and not self._is_sub_agent:  # A sub-agent's is its result.
                    run.title = values.text(fields["summary"])
                self._add_listed(fields.get("messages") or (), record.place)

    def read(self, on_fault: OnFault) -> ObservedRun:
        self._transcript.run.aliases = [self.key]
        for record in self._without_copies():
            self._transcript.place = record.place
            with reported(record, on_fault), messages.faults_named("It"):
                self._transcript.at = values.moment(record.value.get("timestamp"))
                self._read_message(record.value)
        return history.finish(self._transcript)

    def _add_listed(self, listed: Iterable[JsonObject], place: str) -> None:
        """Adds the messages of a whole chat. A later list restates the history, so only a summary in it is news."""
        is_first = not self._messages
        for number, message in enumerate(listed, 1):
            if is_first or self._is_summary(message):
                key = values.text(message.get("id")) or str(number)
                self._messages.setdefault(key, Record(place or f"Message {number}", message))

    def _without_copies(self) -> Iterator[Record]:
        """The messages, without those that are written again after a summary, under new ids."""
        held: list[Record] | None = None
        for record in self._messages.values():
            message = record.value
            is_reply = message.get("type") == "gemini"
            if held is not None and not is_reply and not self._is_summary(message):
                held.append(record)
            elif held is not None and is_reply and not message.keys() & {"model", "tokens"}:
                held.clear()
            else:
                yield from (*(held or ()), record)
                held = [] if self._is_summary(message) else None
        yield from held or ()

    def _is_summary(self, message: JsonObject) -> bool:
        first = next(parts_of(message.get("content")), {}) if message.get("type") == "user" else {}
        return self._transcript.client.is_summary(values.text(first.get("text")))

    def _read_message(self, message: JsonObject) -> None:
        transcript, content = self._transcript, message.get("content")
        match message.get("type"):
            case "gemini":
                first, *later = _by_request(message.get("toolCalls") or ())
                self._read_reply(message, first)
                for calls in later:
                    self._read_reply({}, calls)
            case "user" if any("functionResponse" in part for part in parts_of(content)):
                self._read_results(content)
            case "user" if isinstance(content, str) and _COMMAND.fullmatch(content):
                pass  # It is for the program. One that expands to a prompt is logged again as that.
            case "user":
                [said] = transcript.client.restore([{"role": "user", "parts": list(parts_of(content))}], {})
                messages.read(said, transcript)
            case "error" if (text := text_of(content)).startswith("[API Error"):
                transcript.fail(text)
            case kind if kind not in ("info", "warning", "error"):
                transcript.note(
                    "type", f"{transcript.place} is of a type that we do not know, and is left out."
                )

    def _read_reply(self, message: JsonObject, calls: list[JsonObject]) -> None:
        transcript = self._transcript
        parts = [part for part in parts_of(message.get("content")) if not (calls and "functionCall" in part)]
        parts += [{"functionCall": call} for call in calls]
        messages.read({"role": "model", "parts": parts}, transcript)
        for thought in message.get("thoughts") or ():
            transcript.reply(joins=True).think(text_of([thought.get("subject"), thought.get("description")]))
        counts = {theirs: at_path(message, "tokens", ours) for ours, theirs in _COUNTS.items()}
        transcript.describe(message.get("model"), usage=usage_in(counts))
        self._answered.clear()
        for call in calls:
            transcript.at = values.moment(call.get("timestamp")) or transcript.at
            self._read_results(call.get("result"))
            if agent := call.get("agentId"):
                transcript.begin_sub_run(agent, call.get("id"))
        for call in calls:
            if call.get("status") == "cancelled" and values.text(call.get("id")) not in self._answered:
                self._answered.add(values.text(call.get("id")))
                transcript.answer(
                    call.get("id"), call.get("name"), "[The call was cancelled.]", error="cancelled"
                )

    def _read_results(self, content: Json) -> None:
        """Reads the results that are new. What comes with one, such as the files that it read, is no person's."""
        transcript = self._transcript
        for part in parts_of(content):
            if "functionResponse" in part:
                key = values.text(part["functionResponse"].get("id"))
                if not key or key not in self._answered:
                    self._answered.add(key)
                    messages.read({"role": "user", "parts": [part]}, transcript)
            elif text_of(part) not in transcript.pending.context:
                transcript.inject(all_words(part, transcript))
                transcript.end_message()


def _by_request(calls: Iterable[JsonObject]) -> list[list[JsonObject]]:
    """Splits a message's calls where one was proposed after the last had ended.

    Older versions added a reply that had only calls to the message before it.
    """
    groups: list[list[JsonObject]] = [[]]
    ended = None
    for call in calls:
        stamp = _PROPOSED.search(values.text(call.get("id")))
        if ended and stamp and (proposed := values.moment(int(stamp[1]))) and proposed > ended:
            groups.append([])
        groups[-1].append(call)
        ended = values.moment(call.get("timestamp"))
    return groups
