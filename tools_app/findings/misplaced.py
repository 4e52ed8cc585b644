"""Calls, reasoning and answers that a server put in the wrong field."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tools_app.findings.record import Finding, Quote, around, finding
from tools_app.loop.log import Log
from tools_app.loop.rounds import Round
from tools_app.loop.steps import FinalAnswer, Step, TurnError, UserMessage

_CALL_IN_REASONING = (
    "The model wrote the call before it closed its reasoning, where the server looks for none. Nothing ran.",
    "Choose the reasoning and tool parsers that fit the model, or set the reasoning effort to none.",
)

# A tag in backticks is being talked about.
_CALL_MARKUP = re.compile(
    r"(?<!`)(?:<tool_call>|<function=|\[TOOL_CALLS\]|<\|tool_call_begin\|>|\bto=functions\.)"
)
_REASONING_END = re.compile(r"(?<!`)(?:</think(?:ing)?>|\[/THINK\]|<\|channel\|>final<\|message\|>)")
_REASONING_START = re.compile(r"\s*(<think(?:ing)?>|\[THINK\]|<\|channel\|>analysis)")
_NAME_IN_JSON = re.compile(r"""["'](?:name|tool|function)["']\s{0,9}:\s{0,9}["']([\w-]{1,64})["']""")
_NAME_AS_CALL = re.compile(r"(?<![\w-])([\w-]{1,64})\(\s{0,9}(?:\{|\w{1,64}=)")
# An answer that is nothing but a call, perhaps in a list or a code block. It needs no definitions to be known.
_BARE_CALL = re.compile(
    r"""\s*(?:```\w*\s*)?[\[{][^\n]{0,80}?\s*["'](?:name|tool|tool_name|function|action)["']\s*:\s*["'][\w.-]{1,64}["']"""
    r"""\s*,\s*["'](?:arguments|parameters|args|input|tool_input|action_input)["']\s*:\s*["'{](?!\s*"type":\s*"object")"""
)


def is_call_in_prose(log: Log, answer: FinalAnswer) -> bool:
    return bool(_call_in(log, log.round_of(answer.seq), answer.text))


def in_answer(log: Log, answer: FinalAnswer) -> Iterator[Finding]:
    round_ = log.round_of(answer.seq)
    if tag := _REASONING_END.search(answer.text) or _REASONING_START.match(answer.text):
        told = f"The answer holds the model’s reasoning, marked with {tag[0].strip()}."
        yield finding("reasoning_in_answer", answer, told, Quote(answer.seq, "The answer", around(tag)))
    if call := _call_in(log, round_, answer.text):
        quote = Quote(answer.seq, "The answer", around(call))
        yield finding("call_in_prose", answer, "The answer holds a tool call written as text.", quote)
    # Beside an answer, only markup counts: reasoning often weighs a call and decides against it.
    elif round_ and round_.response and (call := _CALL_MARKUP.search(round_.response.reasoning)):
        yield _call_in_reasoning(answer, round_.response, call)


def in_missing_answer(log: Log, error: TurnError) -> Iterator[Finding]:
    round_ = log.round_of(error.seq)
    if not round_ or not round_.response or round_.response.truncated:
        return
    response = round_.response
    if call := _call_in(log, round_, response.text):
        quote = Quote(response.seq, "The reply", around(call))
        yield finding("call_in_prose", error, "The reply holds a tool call written as text.", quote)
    elif call := _call_in(log, round_, response.reasoning):
        yield _call_in_reasoning(error, response, call)
    elif response.reasoning.strip() and error.error == "empty_reply":
        quote = Quote(response.seq, "The reasoning", response.reasoning)
        yield finding("answer_in_reasoning", error, "All that the model wrote arrived as reasoning.", quote)


def without_reasoning(text: str) -> str:
    """An answer without any reasoning that the server left in it, whose sums and guesses claim nothing."""
    end = _REASONING_END.search(text)
    return text[end.end() :] if end else "" if _REASONING_START.match(text) else text


def _call_in(log: Log, round_: Round | None, text: str) -> re.Match[str] | None:
    if found := _CALL_MARKUP.search(text) or _BARE_CALL.match(text):
        return found
    named = list(_NAME_IN_JSON.finditer(text))
    if round_ and _opens_its_turn(log, round_):
        named += _NAME_AS_CALL.finditer(text)  # After a real call, this is only a report of it.
    return next((each for each in named if round_ and round_.setup.tool(each[1])), None)


def _opens_its_turn(log: Log, round_: Round) -> bool:
    before = round_.request.seq - 1
    return before >= log.steps[0].seq and isinstance(log[before], UserMessage)


def _call_in_reasoning(step: Step, response: Step, call: re.Match[str]) -> Finding:
    message = "The model’s reasoning holds a tool call written as text."
    cause, fix = _CALL_IN_REASONING
    quote = Quote(response.seq, "The reasoning", around(call))
    return replace(finding("call_in_prose", step, message, quote), cause=cause, fix=fix)
