"""The lines of one agent in a log of Claude Code: the main one, or a sub-agent."""

from tools_app.apis.reading import values
from tools_app.apis.reading.content import all_words, parts_of, text_of
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, either
from tools_app.formats.runs import messages
from tools_app.formats.runs.clients.claude_code import ClaudeCode
from tools_app.formats.runs.logs import history
from tools_app.formats.runs.logs.claude_code import branches
from tools_app.formats.runs.logs.claude_code.requests import Requests
from tools_app.formats.text.records import Record
from tools_app.loop.exchanges import Preamble
from tools_app.schema.strict_json import JsonObject

# The model of a reply that Claude Code wrote itself.
_SYNTHETIC = "<synthetic>"
# Where an attachment holds what the model was shown, in a log from before that was `rendered`.
_SHOWN = {
    "file": ("content", "file", "content"),
    "skill_listing": ("content",),
    "hook_additional_context": ("content",),
    "hook_blocking_error": ("blockingError", "blockingError"),
}


class Agent:
    def __init__(self, key: str, records: list[Record]) -> None:
        self.transcript = Transcript(Preamble(api="anthropic"), ClaudeCode())
        self.transcript.run.key = key
        self._requests, self._message_id = Requests(), None
        self._uuids = {values.text(record.value.get("uuid")) for record in records}
        self._rewound = branches.rewound(records, self.transcript)
        self._last_inherited = branches.last_inherited(records)
        self.is_fork = bool(self._last_inherited)
        # What was typed while the agent worked, since the last reply. A log can have it on two lines.
        self._queued: set[str] = set()

    def read(self, record: Record) -> bool:
        """Reads the agent's next line. False if that was rewound."""
        self.transcript.place, line = record.place, record.value
        self.transcript.at = values.moment(line.get("timestamp"))
        self._requests.read(line)
        if is_kept := id(record) not in self._rewound:
            self._read_line(line)
        if record is self._last_inherited:
            history.fold_inherited(self.transcript)
        return is_kept

    def _read_line(self, line: JsonObject) -> None:
        run = self.transcript.run
        match line:
            case {"type": "assistant"}:
                self._read_reply(line, line["message"])
            case {"type": "user"}:
                self._read_user(line, line["message"])
            case {"type": "attachment", "attachment": {"type": "queued_command"} as queued}:
                self._say_queued(text_of(queued.get("prompt")))
            case {"type": "attachment"}:
                self._read_attachment(line)
            case {"type": "queue-operation", "operation": "remove", "content": content}:
                if line.get("reason") in (None, "absorbed_mid_turn"):
                    self._say_queued(text_of(content))
            # A file can open with the summaries of other sessions.
            case {"summary": str(title), "type": "summary"} if line.get("leafUuid", "") in self._uuids:
                run.title = run.title or title
            case {"customTitle": str(title)}:
                run.title = title
            case {"aiTitle": str(title)}:
                run.title = run.title or title

    def _read_reply(self, line: JsonObject, message: JsonObject) -> None:
        transcript = self.transcript
        # Each block of a reply has a line of its own, and a result can come between two of them.
        goes_on = bool(self._message_id) and message.get("id") == self._message_id
        if not goes_on:
            transcript.preamble = self._requests.preamble_of(line, transcript.preamble)
            self._queued.clear()
            if "parent_tool_use_id" in line and not (transcript.last or transcript.pending.given):
                transcript.hide("a message that Claude Code does not print")
        if either(line, "isApiErrorMessage", "is_api_error_message"):
            transcript.fail(text_of(message.get("content")))
        elif message.get("model") == _SYNTHETIC:
            transcript.inject(text_of(message.get("content")))
        else:
            with transcript.one_reply(goes_on):
                messages.read(message, transcript)
            self._message_id = message.get("id")

    def _read_user(self, line: JsonObject, message: JsonObject) -> None:
        transcript, content = self.transcript, message.get("content")
        answered = {part.get("tool_use_id") for part in parts_of(content)} - {None}
        if line.get("isCompactSummary"):
            transcript.compact(text_of(content))
            transcript.forget_history(kept=0)
        elif not answered and either(line, "isMeta", "isSynthetic"):
            transcript.inject(all_words(content, transcript))
            transcript.end_message()
        elif answered or not self._queued or text_of(content) not in self._queued:
            messages.read(message, transcript)
        if denial := line.get("toolDenialKind"):
            for result in (each for each in transcript.pending.results if each.id in answered):
                result.error = result.error or ("declined" if denial == "user-rejected" else "denied")
        # In a stream, a sub-agent's lines bear the id of its call.
        if agent := at_path(line, "toolUseResult", "agentId"):
            transcript.begin_sub_run(agent, next(iter(answered), None))

    def _read_attachment(self, line: JsonObject) -> None:
        transcript, kind = self.transcript, values.text(at_path(line, "attachment", "type"))
        shown = [each.get("content") for each in line.get("rendered") or ()]
        if not shown and kind in _SHOWN:
            shown = [at_path(line["attachment"], *_SHOWN[kind])]
        for content in shown:
            transcript.inject(all_words(content, transcript))
        transcript.end_message()
        if "file" in kind and not any(shown):
            transcript.hide("an attached file")

    def _say_queued(self, text: str) -> None:
        if text not in self._queued:
            self._queued.add(text)
            self.transcript.say(text)
