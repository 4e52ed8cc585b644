"""One step in detail."""

import json
from dataclasses import dataclass, replace

from django.utils.functional import cached_property
from django.utils.safestring import SafeString

from tools_app import limits
from tools_app.apis.translation import SpelledRequest, translate
from tools_app.loop import gates
from tools_app.loop.log import Log
from tools_app.loop.masking import Mask
from tools_app.loop.rounds import Round
from tools_app.loop.setup import OfferedTool
from tools_app.loop.steps import Authorization, Request, ToolResult, UserMessage, Validation
from tools_app.models import Session, picture
from tools_app.schema import pointers
from tools_app.schema.strict_json import Json
from tools_app.timeline.markup import BLOCK_MARK, MAX_SHOWN_CHARS, duration, json_html, shortened
from tools_app.timeline.rows import Row, offending_paths
from tools_app.timeline.traffic import TrafficLine, line_of

WHOLE_REQUEST_STEPS = 400
END_STEPS = 30


def whole_request(
    session: Session, seq: int, api: str, mask: Mask, fills_pictures: bool = False
) -> SpelledRequest:
    log = session.shown_rounds(1, seq, reveals=not mask.values)
    if fills_pictures and log.pictures:
        log = Log(picture.with_data(session.id, log.steps), log.setups)
    sent = None if mask.values else session.steps.wire_of(seq, fills_pictures)
    # An application's request can hold more than the log does, and so a credential that the mask lacks.
    sent = sent and mask.text(sent.decode(errors="replace")).encode()
    spelled, round_, previous = translate(log, seq, api, sent), log.round_of(seq), log.round_of(seq - 1)
    if (
        not (
            sent and round_ and (round_.request.imported or round_.request.sent_as == "amended") and previous
        )
        or spelled.is_translation
    ):
        return spelled
    # An application spells its history in its own way, so only its last request can say what is new.
    key = spelled.dialect.history_key
    if any(spelled.dialect.messages_reader.kept_by_server(spelled.body)):
        return replace(spelled, old_entries=0)
    before = json.loads(session.steps.wire_of(previous.request.seq, fills_pictures=False) or "{}").get(key)
    return replace(spelled, old_entries=_entries_held(spelled.body.get(key), before, round_.request))


def _entries_held(entries: Json, before: Json, request: Request) -> int:
    if not isinstance(entries, list):
        return 0
    if not isinstance(before, list) or request.history:
        return max(len(entries) - request.new_messages, 0)
    return len(before) if len(entries) >= len(before) else 0


@dataclass
class Inspection:
    session: Session
    mask: Mask
    row: Row
    wanted_tab: str = ""
    api: str = ""

    @property
    def tabs(self) -> list[str]:
        has_tool = bool(self.row.call and self.row.call.tool)
        shown = {
            "details": True,
            "schema": has_tool,
            "request": self.round,
            "response": self.response_seq,
            "data": True,
        }
        return [tab for tab, is_shown in shown.items() if is_shown]

    @property
    def tab(self) -> str:
        return self.wanted_tab if self.wanted_tab in self.tabs else "details"

    @property
    def template_name(self) -> str:
        return self.details_template if self.tab == "details" else f"inspector/{self.tab}.html"

    @property
    def details_template(self) -> str:
        return f"inspector/steps/{self.row.step.kind}.html"

    @cached_property
    def round(self) -> Round | None:
        return None if isinstance(self.row.step, UserMessage) else self.row.round

    @property
    def may_gain_more(self) -> bool:
        """Whether the step's round is still under way, so that later steps may add to what is shown."""
        log = self.row.log
        is_latest = log.last_seq == self.session.last_seq
        return bool(is_latest and self.round and self.round is log.rounds[-1] and not log.is_between_turns)

    @cached_property
    def response_seq(self) -> int | None:
        """The step that holds the body which came back: this one, or the last attempt at its request."""
        if not self.round:
            return None
        later = [
            each.request.seq for each in self.row.log.rounds if each.request.seq > self.round.request.seq
        ]
        bounds = (self.round.request.seq + 1, min(later, default=self.row.log.last_seq + 1) - 1)
        # The step that closes an import holds its last request.
        steps = self.session.steps.filter(seq__range=bounds, wire__isnull=False).exclude(kind="unfinished")
        bodies = list(steps.values_list("seq", flat=True))
        return self.row.step.seq if self.row.step.seq in bodies else max(bodies, default=None)

    @cached_property
    def request(self) -> SpelledRequest:
        assert self.round
        seq, is_masked = self.round.request.seq, bool(self.mask.values)
        if not self.shows_only_end_of_request:
            return whole_request(self.session, seq, self.api, self.mask)
        log = self.session.shown_rounds(max(seq - END_STEPS, 1), seq, reveals=not is_masked)
        return translate(log, seq, self.api)

    @property
    def shows_only_end_of_request(self) -> bool:
        """Whether only a request's last messages are shown.

        The whole of a long one would be slow to build and to read.
        """
        assert self.round
        seq = self.round.request.seq
        bytes_before = self.session.stored_bytes * seq // self.session.last_seq
        return seq > WHOLE_REQUEST_STEPS or (seq > END_STEPS and bytes_before > limits.LARGE_BYTES)

    @cached_property
    def has_pictures(self) -> bool:
        return self.session.pictures.exists()

    @property
    def has_exact_request(self) -> bool:
        assert self.round
        return self.session.steps.filter(seq=self.round.request.seq, wire__isnull=False).exists()

    @property
    def is_request_as_sent(self) -> bool:
        return self.has_exact_request and not self.mask.values

    @property
    def request_html(self) -> SafeString:
        key, old = self.request.dialect.history_key, self.request.old_entries
        return json_html(
            self.request.body, {f"/{key}/{old + index}": BLOCK_MARK for index in range(len(self.new_entries))}
        )

    @property
    def new_entries(self) -> list[Json]:
        entries = self.request.body.get(self.request.dialect.history_key)
        return entries[self.request.old_entries :] if isinstance(entries, list) else [entries] * bool(entries)

    @property
    def response_text(self) -> str:
        body = self.session.steps.wire_of(self.response_seq or 0, fills_pictures=False) or b""
        return shortened(self.mask.text(body.decode(errors="replace")), MAX_SHOWN_CHARS)

    @property
    def is_about_edit(self) -> bool:
        """Whether this step judged a person's edit, and not what the model sent."""
        edit = self.row.call and self.row.call.edit
        return bool(edit and edit.seq < self.row.step.seq)

    @property
    def judged_html(self) -> SafeString:
        """The arguments that this step is about, with any at fault marked."""
        step, call = self.row.step, self.row.call
        assert call
        value, faults = (
            call.proposed_arguments if self.is_about_edit else call.step.arguments,
            offending_paths(call),
        )
        if isinstance(step, Validation):
            faults = [problem.path for problem in step.errors]
        elif isinstance(step, Authorization):
            validation = call.validation if self.is_about_edit else call.first_validation
            value, faults = validation.arguments if validation else None, [step.path or ""]
        return json_html(value, dict.fromkeys(faults, "bad"))

    @property
    def broken_rules(self) -> list[tuple[str, SafeString | None]]:
        assert isinstance(self.row.step, Validation)
        return [
            (
                problem.message,
                json_html(problem.rule, {pointers.join([key]): "bad" for key in problem.rule})
                if problem.rule
                else None,
            )
            for problem in self.row.step.errors
        ]

    @property
    def execution_summary(self) -> str:
        """Whether the tool's code ran for this result and how long it took, in words that follow "Tool code"."""
        step, call = self.row.step, self.row.call
        assert isinstance(step, ToolResult)
        took = duration(step.duration_ms)
        if step.imported:
            ran = "ran in the application, if at all"
            if took and call and call.round.request.answerer:
                return f"{ran}; the result came with the next request, {took} after the call"
            return f"{ran}; the result took {took}" if took else ran
        if call and call.execution:
            return f"was started, and took {took}" if took else "was started"
        if step.made_up:
            return "did not run: the trial does not let writes run, so this result is made up"
        return "did not run: this result was recorded in an earlier run" if step.recorded else "did not run"

    @property
    def is_from_cache(self) -> bool:
        """Whether an earlier result was used again, in place of running the tool."""
        step, call = self.row.step, self.row.call
        assert isinstance(step, ToolResult)
        return bool(step.cached_from) and not (step.imported or step.recorded or (call and call.execution))

    @property
    def traffic(self) -> list[TrafficLine]:
        assert isinstance(self.row.step, ToolResult)
        return list(map(line_of, self.row.step.traffic))

    @property
    def judged_tool(self) -> OfferedTool:
        step, call = self.row.step, self.row.call
        assert isinstance(step, Authorization)
        assert call
        tool = step.tool or call.tool
        assert tool
        return tool

    @property
    def policy(self) -> list[str]:
        return list(map(gates.describe_rule, self.judged_tool.rules_in_force))

    @cached_property
    def note(self) -> str:
        return self.mask.text(
            self.session.notes.filter(seq=self.row.step.seq).values_list("text", flat=True).first() or ""
        )

    @property
    def data(self) -> Json:
        return self.row.step.model_dump(mode="json")

    @property
    def tool_is_in_library(self) -> bool:
        tool = self.row.call and self.row.call.tool
        return bool(tool and tool.id and self.session.workspace.tools.filter(id=tool.id).exists())
