"""Finds the application's request that a rerun is to send, among the bodies that a session has kept."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from tools_app.apis import DIALECTS
from tools_app.apis.amending import edits
from tools_app.apis.amending.amender import Amender
from tools_app.apis.amending.edits import NotAmendable
from tools_app.apis.amending.outline import Outline
from tools_app.apis.amending.requests import amender_of
from tools_app.apis.reading import values
from tools_app.apis.received import EVENT_STREAM, ReceivedReply
from tools_app.apis.remote import WRONG_SHAPE
from tools_app.apis.vendor import only
from tools_app.formats.runs import bodies
from tools_app.formats.runs.observer import split_options
from tools_app.loop import results
from tools_app.loop.conversation import UserInput
from tools_app.loop.history import Prompt, build_prompt
from tools_app.loop.log import Log
from tools_app.loop.memory_journal import MemoryJournal
from tools_app.loop.original import LaterResult, LoadedTool, Original, SentTurn, places_of_spoken
from tools_app.loop.playback import NO_SUCH_RESULT
from tools_app.loop.ports import TurnFailure
from tools_app.loop.rounds import Round
from tools_app.loop.setup import ModelSpec, Setup
from tools_app.loop.steps import Context, Request, Step
from tools_app.models import Session
from tools_app.refusal import Refusal
from tools_app.runtime.playbacks import original_of
from tools_app.schema import strict_json
from tools_app.schema.strict_json import dumps

# A body can have come in a file.
_UNUSABLE = (NotAmendable, Refusal, *WRONG_SHAPE)


def with_results_foreseen(kept: Log, log: Log) -> Log:
    """A rerun's log once its open calls have got the results that `log` has on record for them."""
    journal = MemoryJournal(kept)
    for call in kept.open_calls:
        was = log.calls.get(call.id)
        is_same = was and (was.step.name, was.step.arguments) == (call.step.name, call.step.arguments)
        known = was.result if was and is_same and was.result and not was.result.is_unanswered else None
        journal.add(known or results.failure(call, "not_recorded", NO_SUCH_RESULT))
    return journal.log


@dataclass
class Bodies:
    """The requests of a session's application that are on record."""

    session: Session

    def original_for(self, kept: Log, setup: Setup) -> Original | None:
        """The request that holds most of a rerun's conversation. `setup` is the rerun's before any edit."""
        asked = kept.rounds[-1].request.seq if kept.rounds else 0
        holders = self.session.steps.filter(kind__in=("request", "unfinished"), wire__isnull=False)
        seqs, inherited = list(holders.values_list("seq", flat=True)), original_of(self.session)
        if not (seqs or inherited):
            return None
        following = next((seq for seq in seqs if seq > asked), asked)
        log = self.session.window(1, self.session.turn_of(max(following, 1)) or self.session.turns)
        sent = [seq for seq in seqs if seq <= log.last_seq and _is_the_applications(log[seq])]
        before = [seq for seq in sent if seq <= asked][-1:]
        prompt = build_prompt(with_results_foreseen(kept, log), setup)
        found = [
            *(self._read(log, seq, setup) for seq in [following] if seq > asked and seq in sent),
            inherited,
            *(self._read(log, seq, setup) for seq in before),
        ]
        fitting = filter(None, (each and _cut_to(each, prompt) for each in found))
        best = max(
            fitting, key=lambda each: (_takes(each, prompt), len(each.turns), not each.is_cut), default=None
        )
        if not best or best.later or best.keeps_forcing:
            return best
        last = self._read(log, sent[-1], setup) if sent and sent[-1] > asked else None
        later = list(_later_results(best, last, log.round_of(sent[-1]))) if last else []
        return best.model_copy(update={"later": later, "keeps_forcing": _keeps_forcing(log.rounds)})

    def with_native_reply(self, kept: Log) -> Log:
        """The log with its last reply as the server wrote it. A recorded one has that only in its wire body."""
        round_ = kept.rounds[-1] if kept.rounds else None
        if not (round_ and round_.request.answerer and (response := round_.response)):
            return kept
        is_lacking = not (response.edited or response.native) and round_.setup.model.api in DIALECTS
        if not (is_lacking and (wire := self.session.wire_of(response.seq))):
            return kept
        headers = {} if wire.lstrip().startswith((b"{", b"[")) else EVENT_STREAM
        received = ReceivedReply(DIALECTS[round_.setup.model.api], lambda *_: None, 200, headers)
        received.add(wire)
        with suppress(TurnFailure):
            if len((reply := received.reply()).calls) == len(round_.calls):
                whole = response.model_copy(update={"native": reply.native})
                return Log(whole if step is response else step for step in kept.steps)
        return kept

    def _read(self, log: Log, seq: int, setup: Setup) -> Original | None:
        with suppress(*_UNUSABLE):
            body, step, round_ = (
                (self.session.wire_of(seq) or b"").decode("utf-8-sig"),
                log[seq],
                log.round_of(seq),
            )
            request = step if isinstance(step, Request) else Request(setup_seq=0, messages=0, new_messages=0)
            setup = round_.setup if round_ and round_.request is step else _setup_in(body, setup)
            prompt = build_prompt(Log(log.steps[: seq - 1]), setup)
            last = prompt.turns[-1]
            is_injected = isinstance(last, UserInput) and last.is_context
            context = next((each for each in reversed(log.steps[:seq]) if isinstance(each, Context)), None)
            return Original(
                api=setup.model.api,
                base_url=setup.model.base_url,
                path=request.path,
                headers=request.headers,
                body=body,
                model=setup.model.model,
                system=setup.system.replace("\0", ""),
                descriptions={tool.name: tool.description for tool in setup.tools},
                settings=setup.settings,
                turns=[SentTurn.of(prompt.turns[at]) for at in places_of_spoken(prompt.turns)],
                context=context.texts if context and is_injected else [],
                unseen=request.unseen,
                history=request.history,
                messages_left_out=prompt.message_count - request.messages if request.messages else 0,
            )
        return None


def _is_the_applications(step: Step) -> bool:
    return step.imported if isinstance(step, Request) else True


def _setup_in(text: str, start: Setup) -> Setup:
    """The set-up of a file's last request, which got no reply and so has no step. It has the tools of `start`."""
    preamble = bodies.begin(body := strict_json.loads(text)).finish().exchanges[-1].preamble
    defined = {each.name: each.fields for each in amender_of(preamble.api, body).definitions()}
    tools = [
        tool.model_copy(update={"description": values.text(defined[tool.name].get("description"))})
        for tool in start.tools
        if tool.name in defined
    ]
    model = ModelSpec(name="", api=preamble.api, model=preamble.model)
    return Setup(
        model=model, system=preamble.system, tools=tools, settings=split_options(preamble.options)[0]
    )


def _amender(original: Original) -> Amender:
    return amender_of(original.api, strict_json.loads(original.body))


def _cut_to(original: Original, prompt: Prompt) -> Original | None:
    """The request without the turns that the prompt lacks. None if it cannot be cut back so far."""
    if len(original.turns) <= (count := len(places_of_spoken(prompt.turns))):
        return original
    with suppress(*_UNUSABLE):
        amender = _amender(original)
        if kept := edits.cut(Outline(amender, original.turns, count - 1), count):
            cut = {"body": dumps(amender.finish()), "turns": original.turns[:kept], "is_cut": True}
            return original.model_copy(update=cut | {"context": [], "unseen": [], "history": ""})
    return None


def _takes(original: Original, prompt: Prompt) -> bool:
    """Whether the request has a place for the prompt's edits of the conversation."""
    with suppress(*_UNUSABLE):
        edits.edit_conversation(_amender(original), original, prompt)
        return True
    return False


def _keeps_forcing(rounds: list[Round]) -> bool:
    return any(
        earlier.calls
        and each.request.path
        and each.request.imported
        and each.request.tool_choice not in ("auto", "none")
        for earlier, each in pairwise(rounds)
    )


def _later_results(original: Original, last: Original, round_: Round | None) -> Iterator[LaterResult]:
    """Yields the results since the original that the turn's last request holds as more than text."""
    with suppress(*_UNUSABLE):
        amender, first = _amender(last), max(len(original.turns) - 1, 0)
        outline, offered = Outline(amender, last.turns, first), amender.body.get("tools")
        new = {each.name: each for each in amender.definitions() if each.name not in original.descriptions}
        tools = [tool for tool in round_.setup.tools if tool.name in new] if round_ else []
        for at in range(first, len(last.turns)):
            for call, part in zip(last.turns[at].calls, outline.results_of(at), strict=True):
                fields = only(part or {}, amender.result_keys)
                if call.pictures or all(isinstance(each, str) for each in fields.values()):
                    continue
                loads = [
                    LoadedTool(
                        **tool.model_dump(include={"name", "description", "parameters"}),
                        entry=new[tool.name].entry if new[tool.name].among is offered else None,
                    )
                    for tool in tools
                    if dumps(new[tool.name].fields.get("name")) in dumps(fields)
                ]
                yield LaterResult(tool=call.name, content=call.result, fields=fields, loads=loads)
