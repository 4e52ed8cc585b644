"""The lines of one thread in a rollout of Codex."""

from tools_app.apis.reading import values
from tools_app.apis.reading.content import text_of
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path
from tools_app.formats.runs import messages
from tools_app.formats.runs.clients.codex import Codex
from tools_app.formats.runs.usage import usage_in
from tools_app.loop.conversation import Reply
from tools_app.loop.exchanges import Preamble, any_sub_run_of
from tools_app.loop.steps import Usage
from tools_app.schema.strict_json import Json, JsonObject


class Thread:
    def __init__(self) -> None:
        self.transcript = Transcript(Preamble(api="openai-responses"), Codex())
        self._has_meta = self._lists_tools = self._is_interrupted = False
        # Of the first line. They are the system prompt unless an item repeats them.
        self._instructions = ""
        # More items may belong to the last reply, and its tokens may be yet to come.
        self._is_in_reply = self._awaits_usage = False
        # Up to 0.40 or so, a reply's tokens come before its items.
        self._early_usage: Usage | None = None
        self._last_count: Json = None
        self._has_usage_records = False
        self._failed_calls: set[str] = set()

    def read(self, line: JsonObject) -> None:
        transcript, payload = self.transcript, line.get("payload") or {}
        transcript.at = values.moment(line.get("timestamp"))
        match line.get("type"):
            case "session_meta" if not self._has_meta:
                self._read_meta(payload)
            case "turn_context":
                self._read_settings(payload)
            case "response_item" if payload.get("type") != "ghost_snapshot":
                self._read_item(payload)
            case "event_msg":
                self._read_event(payload)
            case "token_usage_record":
                self._has_usage_records = True
                self._count(usage_in(payload.get("usage")))
            case "compacted":
                if self._early_usage:  # Of the request for the summary, whose reply older versions leave out.
                    transcript.add_reply(Reply(usage=self._early_usage))
                self.end_turn()
                transcript.compact(values.text(payload.get("message")))
                transcript.forget_history(kept=max(len(payload.get("replacement_history") or ()) - 1, 0))

    def end_turn(self) -> None:
        """Closes what is open. That waits until here because a call's result can be logged after the interruption."""
        if self._is_interrupted:
            self.transcript.cancel_open_calls("[The person interrupted the turn.]")
        self._is_interrupted = self._is_in_reply = self._awaits_usage = False
        self._early_usage = None

    def _read_meta(self, meta: JsonObject) -> None:
        run, self._has_meta = self.transcript.run, True
        run.key = values.text(meta.get("id"))
        run.aliases = [run.key]
        spawn = at_path(meta, "source", "subagent", "thread_spawn")
        if parent := meta.get("parent_thread_id") or at_path(spawn, "parent_thread_id"):
            run.aliases.append(any_sub_run_of(values.text(parent)))
        self._instructions = values.text(
            at_path(meta, "base_instructions", "text") or meta.get("instructions")
        )
        if meta.get("history_base"):
            self.transcript.hide("the history of the thread that it was forked from")

    def _read_settings(self, settings: JsonObject) -> None:
        transcript, model = self.transcript, values.text(settings.get("model"))
        if transcript.preamble.model not in ("", model):
            transcript.offer_unlisted()  # Only some models have their tools in the log.
        transcript.set(model=model, options=values.options_in({"reasoning_effort": settings.get("effort")}))
        self._is_in_reply = self._awaits_usage = False

    def _read_item(self, item: JsonObject) -> None:
        transcript, kind = self.transcript, values.text(item.get("type"))
        if item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call"):
            return self._read_reply_item(item)
        self._is_in_reply = False
        self._lists_tools |= kind == "additional_tools"
        if kind.endswith("_output"):
            return self._read_result(item)
        if item.get("role") == "user":
            self.end_turn()
        if self._instructions and self._instructions.strip() in text_of(item.get("content")):
            self._instructions = ""
        return messages.read(item, transcript)

    def _read_reply_item(self, item: JsonObject) -> None:
        transcript = self.transcript
        self._prepare_request()
        with transcript.one_reply(goes_on=self._is_in_reply):
            if item.get("role") and transcript.reply().text:
                transcript.reply().text += "\n\n"
            messages.read(item, transcript)
        if not self._is_in_reply:
            transcript.describe(usage=self._early_usage)
            self._is_in_reply, self._awaits_usage, self._early_usage = True, not self._early_usage, None

    def _prepare_request(self) -> None:
        if not self.transcript.last:
            if not self._lists_tools:
                self.transcript.offer_unlisted()
            self.transcript.instruct_first(self._instructions)
            self._instructions = ""

    def _read_result(self, item: JsonObject) -> None:
        transcript, output = self.transcript, item.get("output")
        count = len(transcript.pending.given)
        messages.read(item | {"output": at_path(output, "content") or output}, transcript)
        for result in transcript.pending.results[-1:] if len(transcript.pending.given) > count else ():
            result.is_error |= at_path(output, "success") is False or result.id in self._failed_calls
            if '"agent_id"' in result.content and (
                agent := at_path(values.decoded(result.content), "agent_id")
            ):
                transcript.begin_sub_run(agent, result.id)

    def _read_event(self, event: JsonObject) -> None:
        """Reads the few events that say more than the items. The others repeat those for the screen."""
        match event:
            case {"type": "token_count", "info": dict(info)} if not self._has_usage_records:
                # A count is sent again when only the rate limits have changed.
                if (total := info.get("total_token_usage") or info) != self._last_count:
                    self._last_count = total
                    self._count(usage_in(info.get("last_token_usage")))
            case {"type": "error", "message": message} | {
                "type": "task_complete",
                "error": {"message": message},
            }:
                self._fail(values.text(at_path(values.decoded(message), "error", "message") or message))
            case {"type": "turn_aborted"}:
                self._is_interrupted = True
            case {"item": {"type": "SubAgentActivity", "kind": "started"} as started}:
                self.transcript.begin_sub_run(started.get("agent_thread_id"), started.get("id"))
            case {
                "type": "item_completed",
                "item": {"type": "CommandExecution", "exit_code": int(code)} as command,
            }:
                if code:
                    self._blame(values.text(command.get("id")), event.get("started_at_ms"))

    def _count(self, usage: Usage | None) -> None:
        if usage and self._awaits_usage:
            self.transcript.describe(usage=usage)
            self._is_in_reply = self._awaits_usage = False
        elif not self._has_usage_records:
            self._early_usage, self._is_in_reply = usage, False

    def _fail(self, message: str) -> None:
        transcript = self.transcript
        if transcript.pending.given or not (transcript.last and transcript.last.failure):
            self._prepare_request()
            transcript.fail(message)
        self.end_turn()

    def _blame(self, command_id: str, started_ms: Json) -> None:
        """Marks the call whose command failed, since a script need not print the exit code.

        A command in a script has an id of its own. It is the only open call's, unless it began before that.
        """
        self._failed_calls.add(command_id)
        last, started = self.transcript.last, values.moment(started_ms)
        answered = {each.id for each in self.transcript.pending.results}
        calls = [call for call in last.calls if call.id not in answered] if last else []
        is_older = last and last.started and started and started < last.started
        if len(calls) == 1 and calls[0].name == "exec" and not is_older:
            self._failed_calls.add(calls[0].id)
