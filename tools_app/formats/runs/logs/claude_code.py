"""Claude Code's session files, and what it prints with `--output-format stream-json`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from tools_app.apis.reading import values
from tools_app.apis.reading.content import parts_of, text_of
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, either
from tools_app.formats.runs import messages
from tools_app.formats.runs.clients.claude_code import ClaudeCode
from tools_app.formats.text.records import OnFault, Record, reported
from tools_app.loop.conversation import UserInput
from tools_app.loop.exchanges import ObservedRun, Preamble
from tools_app.schema.strict_json import Json, JsonObject

# They concern the program, and no model sees them.
_BOOKKEEPING = (
    *("system", "result", "progress", "stream_event", "file-history-snapshot", "queue-operation"),
    *("last-prompt", "permission-mode", "rate_limit_event", "agent-name", "pr-link", "tag"),
)
_TITLES = ("customTitle", "aiTitle", "summary")
_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)")
_SESSION_KEYS = ("sessionId", "session_id")


def recognises(line: Json) -> bool:
    is_message = (
        at_path(line, "type") in ("user", "assistant") and at_path(line, "message", "role") == line["type"]
    )
    return is_message and bool(line.keys() & {"uuid", *_SESSION_KEYS})


def read(lines: Iterable[Record], on_fault: OnFault) -> list[ObservedRun]:
    """The main conversation, and one for each sub-agent."""
    by_agent: defaultdict[str, list[Record]] = defaultdict(list)
    agent_of: dict[str, str] = {}
    for record in lines:
        with reported(record, on_fault), messages.faults_named("It"):
            line = record.value
            if (uuid := values.text(line.get("uuid"))) and uuid in agent_of:
                continue  # A session that is resumed writes its history again.
            agent_of[uuid] = agent = _agent(line, agent_of)
            by_agent[agent].append(record)
    runs = {agent: _Agent(agent).read(records, on_fault) for agent, records in by_agent.items()}
    if main := runs.get(""):
        named = (either(record.value, *_SESSION_KEYS) for record in by_agent[""])
        main.key = values.text(next(filter(None, named), ""))
        _link(main, [run for agent, run in runs.items() if agent])
    return [run for run in runs.values() if run.exchanges[0].given or run.exchanges[0].reply]


def _agent(line: JsonObject, agent_of: dict[str, str]) -> str:
    """The id of the sub-agent that a line belongs to, or "" for the main conversation.

    Early versions gave a sub-agent no id, so its first line stands for it.
    """
    if call_id := line.get("parent_tool_use_id"):
        return values.text(call_id)
    if not line.get("isSidechain"):
        return ""
    return values.text(line.get("agentId") or agent_of.get(line.get("parentUuid") or "-") or line.get("uuid"))


def _link(main: ObservedRun, others: list[ObservedRun]) -> None:
    """Adds to `main` each sub-agent that no result names, under the call with its id or one that holds its prompt."""
    calls = defaultdict(list)
    for call in chain.from_iterable(exchange.calls for exchange in main.exchanges):
        prompt = values.text(at_path(values.decoded(call.arguments), "prompt"))
        for name in filter(None, (call.id, prompt)):
            calls[name].append(call)
    for run in others:
        opening = next((each.text for each in run.exchanges[0].given if isinstance(each, UserInput)), "")
        if run.key not in main.sub_runs:
            alike = calls[run.key] or calls[opening]
            main.sub_runs[run.key] = alike.pop(0) if alike else None


class _Agent:
    def __init__(self, key: str) -> None:
        self.transcript = Transcript(Preamble(api="anthropic"), ClaudeCode())
        self.transcript.run.key, self._message_id = key, None

    def read(self, records: list[Record], on_fault: OnFault) -> ObservedRun:
        for record in self._without_rewound(records):
            self.transcript.place = record.place
            with reported(record, on_fault), messages.faults_named("It"):
                self._read_line(record.value)
        return self.transcript.finish()

    def _without_rewound(self, records: list[Record]) -> list[Record]:
        """The records without the turns that were rewound.

        Two prompts with one parent mean that the person went back, and the model never saw what lay between.
        """
        kept: list[Record] = []
        prompts: dict[str, int] = {}
        for record in records:
            if (parent := values.text(record.value.get("parentUuid"))) and _is_prompt(record.value):
                if prompts.get(parent, len(kept)) < len(kept):
                    first = kept[prompts[parent]].place
                    self.transcript.note(first, f"{first} begins turns that were rewound. They are left out.")
                    del kept[prompts[parent] :]
                prompts[parent] = len(kept)
            kept.append(record)
        return kept

    def _read_line(self, line: JsonObject) -> None:
        transcript, message = self.transcript, line.get("message") or {}
        transcript.at = values.moment(line.get("timestamp"))
        if line.get("isApiErrorMessage"):
            transcript.fail(text_of(at_path(message, "content")))
        elif line.get("type") == "assistant":
            # Each block of a reply has a line of its own, and a result can come between two of them.
            with transcript.one_reply(
                goes_on=bool(self._message_id) and message.get("id") == self._message_id
            ):
                messages.read(message, transcript)
            self._message_id = message.get("id")
        elif line.get("type") == "user":
            self._read_user(line)
        elif line.get("type") == "attachment":
            if "file" in values.text(at_path(line, "attachment", "type")):
                transcript.hide("an attached file")
            elif at_path(line, "attachment", "type") == "queued_command":
                transcript.say(text_of(line["attachment"].get("prompt")))
        elif title := either(line, *_TITLES):
            transcript.run.title = values.text(title)
        elif line.get("type") not in _BOOKKEEPING:
            transcript.skip("a line", line)

    def _read_user(self, line: JsonObject) -> None:
        transcript = self.transcript
        if line.get("isCompactSummary"):
            transcript.note(
                "compacted", f"{transcript.place} is a summary that took the place of the history."
            )
            transcript.forget_history(kept=0)
        words = text_of(line["message"].get("content")) if _is_words(line) else ""
        if words and (line.get("isMeta") or words.startswith("<local-command-")):
            transcript.instruct(words)  # It is sent in the user's role, but nobody typed it.
        elif typed := _COMMAND.findall(words) if words.startswith("<command-") else None:
            transcript.say(" ".join(typed).strip())
        else:
            messages.read(line["message"], transcript)
        agent = at_path(either(line, "toolUseResult", "tool_use_result"), "agentId")
        if agent and transcript.last and "parent_tool_use_id" not in line:
            answered = {part.get("tool_use_id") for part in parts_of(line["message"].get("content"))}
            call = next((call for call in transcript.last.calls if call.id in answered), None)
            transcript.run.sub_runs.setdefault(values.text(agent), call)


def _is_words(line: JsonObject) -> bool:
    return all(part.get("type") != "tool_result" for part in parts_of(at_path(line, "message", "content")))


def _is_prompt(line: JsonObject) -> bool:
    return line.get("type") == "user" and _is_words(line) and not line.get("isMeta")
