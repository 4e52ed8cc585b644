"""What went wrong in a session, pinned to the step where it shows, with a likely cause and a fix."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from tools_app.analysis.grounding import Evidence
from tools_app.analysis.orders import first_order_in
from tools_app.analysis.sources import Gathered
from tools_app.loop.log import Call, Log, Round
from tools_app.loop.masking import Mask
from tools_app.loop.steps import FinalAnswer, Request, Step, ToolCall, ToolResult, TurnError, UserMessage
from tools_app.schema import pointers
from tools_app.schema.fields import snake_case

MAX_LISTED = 5
# Findings are stored. Raise this with any change to what they say, and they are worked out again.
RULES_VERSION = 1
_NO_MASK = Mask()

# For each code: the likely cause, and the fix.
_GUIDANCE = {
    "no_tool_used": (
        "The question may need no tool. If it does, no description told the model that one applies.",
        "Say in the tool’s description when to use it, ask for live data in the system prompt, or force a tool.",
    ),
    "invalid_arguments": (
        "The schema or the descriptions leave the model guessing, or the user never gave the value.",
        "Describe each field with an example, list its choices, and tell the model to ask for what is missing.",
    ),
    "unknown_tool": (
        "The prompt or the history mentions a tool that is not offered, or the model invented one.",
        "Offer the tool, or take its name out of the prompt.",
    ),
    "ungrounded_answer": (
        "The model misread a result, worked the value out itself, or made it up.",
        "Return the value ready to quote, with its unit, and tell the model to answer only from results.",
    ),
    "unconfirmed_write": (
        "The tool is a write with confirmation turned off.",
        "Turn on “Ask a person before it runs”, or limit the tool with rules.",
    ),
    "oversized_result": (
        "The tool returns everything that it has.",
        "Give the tool a filter and a limit, and return only the fields that an answer needs.",
    ),
    "repeated_call": (
        "The first result did not tell the model what it needed, or that it was done.",
        "Make the result say plainly what happened. Cache a read; give a write an idempotency key.",
    ),
    "call_in_prose": (
        "The server does not parse this model’s call format, or tool choice is none. Nothing ran.",
        "Turn on the server’s tool parsing (llama.cpp: --jinja), or choose a model trained for tools.",
    ),
    "reasoning_in_answer": (
        "The server does not separate this model’s reasoning from its answer, so both arrive as the answer.",
        "Turn on the server’s reasoning parser (llama.cpp: --reasoning-format deepseek; vLLM: --reasoning-parser).",
    ),
    "answer_in_reasoning": (
        "The model never closed its reasoning, or the server’s reasoning parser does not fit the model.",
        "Read the response’s reasoning. Choose the parser that fits the model, or set the reasoning effort to none.",
    ),
    "instructions_in_result": (
        "The tool passes on text that someone else wrote, and a model cannot tell data from orders.",
        "Return only the fields that are needed, and keep roles, rules and confirmation on every write.",
    ),
    "identity_in_arguments": (
        "The model writes the arguments, so it can claim to be anyone.",
        "Take the caller from the session, or add a rule that compares the field with the session’s user.",
    ),
    "missing_result": (
        "The application dropped it, or the log was cut before it came.",
        "Answer every call, with an error if need be: the APIs refuse a history that lacks one.",
    ),
}
_CALL_IN_REASONING = (
    "The model wrote the call before it closed its reasoning, where the server looks for none. Nothing ran.",
    "Choose the reasoning and tool parsers that fit the model, or set the reasoning effort to none.",
)

_CALL_MARKUP = re.compile(r"<tool_call>|<function=|\[TOOL_CALLS\]|<\|tool_call_begin\|>|\bto=functions\.")
# A tag in backticks is being talked about.
_REASONING_END = re.compile(r"(?<!`)(?:</think(?:ing)?>|\[/THINK\]|<\|channel\|>final<\|message\|>)")
_REASONING_START = re.compile(r"\s*(<think(?:ing)?>|\[THINK\]|<\|channel\|>analysis)")
_NAME_IN_JSON = re.compile(r"""["'](?:name|tool|function)["']\s{0,9}:\s{0,9}["']([\w-]{1,64})["']""")
_NAME_AS_CALL = re.compile(r"(?<![\w-])([\w-]{1,64})\(\s{0,9}(?:\{|\w{1,64}=)")
_SMALL_TALK = re.compile(
    r"\W{0,9}((hi|hello|hey|there|thanks|thank you|so much|great|ok|okay|good \w{1,9}|bye|goodbye"
    r"|what can you do|who are you)\W{0,9}){1,5}",
    re.IGNORECASE,
)
_IDENTITY = re.compile(
    r"((current|acting)_)?(user|tenant)_?id|user_role|role|(is_)?admin|caller|acting_as|on_behalf_of"
)


@dataclass(frozen=True)
class Finding:
    code: str
    seq: int
    message: str
    cause: str
    fix: str


def findings(
    log: Log, mask: Mask = _NO_MASK, history: Callable[[Sequence[str]], list[Step]] = lambda _: []
) -> list[Finding]:
    """In some whole turns, as they are shown under a mask.

    `history` gives the earlier turns' steps of some kinds, and is asked only if they could matter.
    """
    found: list[Finding] = []
    # Masking makes different arguments look alike, so repeats are told by the real ones.
    unmasked, log = log, mask.log(log)

    @cache
    def earlier(*kinds: str) -> list[str]:
        return list(map(mask.text, dict.fromkeys(map(_text_given, reversed(history(kinds))))))

    results: list[str] = []
    given = Evidence(lambda: earlier("user_message", "request", "tool_result"))
    result_words = Gathered(_words_in, results, lambda: earlier("tool_result"))
    if log.steps and (setup := log.setup_before(log.steps[0].seq)):
        given.add(setup.system)
    for turn in log.turns():
        calls = [log.calls[step.call] for step in turn if isinstance(step, ToolCall)]
        found += _in_calls(calls, unmasked)
        for step in turn:
            if text := _text_given(step):
                given.add(text)
            if isinstance(step, ToolResult):
                results.append(step.content)
            elif isinstance(step, FinalAnswer):
                found += _in_answer(log, turn[0], step, bool(calls), given, result_words)
            elif isinstance(step, TurnError) and step.error in ("empty_reply", "no_call"):
                found += _in_missing_answer(log, step)
    return sorted(found, key=lambda finding: finding.seq)


def _text_given(step: Step) -> str:
    """What the model was told in this step, by anyone but itself."""
    if isinstance(step, Request):
        return step.setup.system if step.setup else ""
    return (
        step.text if isinstance(step, UserMessage) else step.content if isinstance(step, ToolResult) else ""
    )


def _words_in(text: str) -> list[str]:
    return re.findall(r"\d+|\w{4,}", text.lower())


def is_call_in_prose(log: Log, answer: FinalAnswer) -> bool:
    return _holds_call(log, log.round_of(answer.seq), answer.text)


def _holds_call(log: Log, round_: Round | None, text: str) -> bool:
    named = set(_NAME_IN_JSON.findall(text))
    if round_ and _opens_its_turn(log, round_):
        named |= set(_NAME_AS_CALL.findall(text))  # After a real call, this is only a report of it.
    return bool(
        _CALL_MARKUP.search(text) or (round_ and any(tool.name in named for tool in round_.setup.tools))
    )


def _opens_its_turn(log: Log, round_: Round) -> bool:
    before = round_.request.seq - 1
    return before >= log.steps[0].seq and isinstance(log[before], UserMessage)


def _finding(code: str, step: Step, message: str) -> Finding:
    return Finding(code, step.seq, message, *_GUIDANCE[code])


def _listed(names: list[str]) -> str:
    return ", ".join(name[:60] for name in names[:MAX_LISTED]) + (
        " and more" if len(names) > MAX_LISTED else ""
    )


def _in_answer(
    log: Log,
    message: Step,
    answer: FinalAnswer,
    has_calls: bool,
    given: Evidence,
    result_words: Gathered[str],
) -> Iterator[Finding]:
    round_ = log.round_of(answer.seq)
    end_tag = _REASONING_END.search(answer.text)
    if tag := end_tag or _REASONING_START.match(answer.text):
        told = f"The answer holds the model’s reasoning, marked with {tag[0].strip()}."
        yield _finding("reasoning_in_answer", answer, told)
    if is_call_in_prose(log, answer):
        yield _finding("call_in_prose", answer, "The answer holds a tool call written as text.")
        return
    # Beside an answer, only markup counts: reasoning often weighs a call and decides against it.
    if round_ and round_.response and _CALL_MARKUP.search(round_.response.reasoning):
        yield _call_in_reasoning(answer)
        return
    # The sums and guesses in reasoning claim nothing.
    text = answer.text[end_tag.end() :] if end_tag else "" if tag else answer.text
    if not text.strip():
        return
    could_call = bool(round_ and round_.setup.tools and round_.request.tool_choice != "none")
    is_small_talk = isinstance(message, UserMessage) and _SMALL_TALK.fullmatch(message.text[:200])
    if is_small_talk:
        return
    unsupported = given.unsupported(text)
    if unsupported and (could_call or has_calls or result_words):
        yield _finding(
            "ungrounded_answer",
            answer,
            f"The answer states {_listed(unsupported)}, found in no result or message.",
        )
    if not could_call or has_calls or text.rstrip().endswith("?"):
        return
    is_follow_up = not unsupported and any(word in result_words for word in _words_in(text))
    if not is_follow_up:
        yield _finding(
            "no_tool_used", answer, "Tools were offered and none was called, so this may come from memory."
        )


def _in_missing_answer(log: Log, error: TurnError) -> Iterator[Finding]:
    round_ = log.round_of(error.seq)
    if not round_ or not round_.response or round_.response.truncated:
        return
    response = round_.response
    if _holds_call(log, round_, response.text):
        yield _finding("call_in_prose", error, "The reply holds a tool call written as text.")
    elif _holds_call(log, round_, response.reasoning):
        yield _call_in_reasoning(error)
    elif response.reasoning.strip() and error.error == "empty_reply":
        yield _finding("answer_in_reasoning", error, "All that the model wrote arrived as reasoning.")


def _call_in_reasoning(step: Step) -> Finding:
    message = "The model’s reasoning holds a tool call written as text."
    return Finding("call_in_prose", step.seq, message, *_CALL_IN_REASONING)


def _in_calls(calls: list[Call], unmasked: Log) -> Iterator[Finding]:
    last_valid = {call.step.name: call.round.request.seq for call in calls if _is_valid(call)}
    seen: set[str] = set()
    for call in calls:
        yield from _in_validation(call, recovered=last_valid.get(call.step.name, 0) > call.step.seq)
        yield from _in_identity(call)
        if call.result:
            yield from _in_result(call, call.result)
        real = unmasked.calls[call.id].step
        sent = real.raw_arguments if real.arguments is None else real.arguments
        key = json.dumps([call.step.name, sent], sort_keys=True)
        if key in seen:
            yield _finding(
                "repeated_call", call.step, f"{call.step.name[:80]} is called again with the same arguments."
            )
        if call.is_write and call.execution:
            seen.clear()  # Reading again after a change is sensible.
        if not (call.result and call.result.error in ("tool_error", "timeout")) and not call.step.injected:
            seen.add(key)


def _is_valid(call: Call) -> bool:
    return bool(call.first_validation and call.first_validation.ok)


def _in_validation(call: Call, recovered: bool) -> Iterator[Finding]:
    verdict, name = call.first_validation, call.step.name[:80]
    if not verdict or verdict.ok:
        return
    if verdict.refusal == "unknown_tool":
        yield _finding("unknown_tool", verdict, f"The model called {name}, which was not offered.")
        return
    fields = list(
        dict.fromkeys(pointers.dotted(pointers.split(each.path)) for each in verdict.errors if each.path)
    )
    what = (
        f"The call to {name} is invalid at {_listed(fields)}"
        if fields
        else f"The arguments for {name} cannot be used"
    )
    then = (
        "The model recovered with a valid call."
        if recovered
        else "The model did not recover with a valid call."
    )
    yield _finding("invalid_arguments", verdict, f"{what}. {then}")


def _in_identity(call: Call) -> Iterator[Finding]:
    checked = {rule.field for rule in call.tool.rules if rule.value_from} if call.tool else set()
    claims = [
        name
        for name in call.step.arguments or {}
        if _IDENTITY.fullmatch(snake_case(name)) and name not in checked
    ]
    if claims:
        yield _finding(
            "identity_in_arguments",
            call.step,
            f"The arguments make a claim about the caller: {_listed(claims)}.",
        )


def _in_result(call: Call, result: ToolResult) -> Iterator[Finding]:
    name = call.step.name[:80]
    if call.is_write and call.execution and not call.confirmation:
        yield _finding(
            "unconfirmed_write", call.execution, f"{name} changed something, and nobody approved it."
        )
    size = result.original_bytes or len(result.content.encode())
    if call.tool and size > call.tool.max_result_bytes:
        cut = ", so the model got only the start" if result.original_bytes else ""
        yield _finding("oversized_result", result, f"{name} returned {size:,} bytes{cut}.")
    if order := first_order_in(result.content):
        yield _finding(
            "instructions_in_result", result, f"The result of {name} gives orders: “{order[:80]}…”"
        )
    if result.imported and result.error == "interrupted":
        yield _finding(
            "missing_result", call.step, f"The transcript holds no result for this call to {name}."
        )
