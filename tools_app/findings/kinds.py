"""Every kind of finding. The log proves a problem, a suspect is a guess from wording, and a note is worth knowing."""

from typing import Literal, NamedTuple

Level = Literal["problem", "suspect", "note"]


class Kind(NamedTuple):
    level: Level
    title: str
    cause: str
    fix: str
    # What a suspect asks of a person, after the facts. "Yes" confirms it.
    question: str = ""


KINDS = {
    "ignored_error": Kind(
        "suspect",
        "Error ignored",
        "The model expected success and read past the error, or the result does not say what was not done.",
        "Say plainly in the result what was not done, and tell the model to report failures.",
        "Does the answer hide that?",
    ),
    "ungrounded_answer": Kind(
        "suspect",
        "Value not in any result",
        "The model misread a result, worked the value out without showing how, or made it up.",
        "Return the value ready to quote, with its unit, and tell the model to answer only from results.",
        "Is that made up, or wrong?",
    ),
    "no_tool_used": Kind(
        "suspect",
        "Answer without a tool",
        "No description told the model that a tool applies, or it trusted its memory.",
        "Say in the tool’s description when to use it, ask for live data in the system prompt, or force a tool.",
        "Should the model have called a tool?",
    ),
    "invalid_arguments": Kind(
        "problem",
        "Invalid arguments",
        "The schema or the descriptions leave the model guessing, or the user never gave the value.",
        "Describe each field with an example, list its choices, and tell the model to ask for what is missing.",
    ),
    "unvalidated_call": Kind(
        "problem",
        "Invalid call was run",
        "The application runs what the model sends without checking it, or its schema is stricter than its code.",
        "Validate the arguments against the schema before the tool runs, and send the errors back to the model.",
    ),
    "unknown_tool": Kind(
        "problem",
        "Unknown tool",
        "The prompt or the history mentions a tool that is not offered, or the model invented one.",
        "Offer the tool, or take its name out of the prompt.",
    ),
    "repeated_call": Kind(
        "problem",
        "Repeated call",
        "The first result did not tell the model what it needed, or that it was done.",
        "Make the result say plainly what happened. Cache a read; give a write an idempotency key.",
        "Was once enough?",
    ),
    "unconfirmed_write": Kind(
        "problem",
        "Unconfirmed write",
        "The tool is a write with confirmation turned off.",
        "Turn on “Ask a person before it runs”, or limit the tool with rules.",
    ),
    "missing_result": Kind(
        "problem",
        "Missing result",
        "The application dropped it, or the log was cut before it came.",
        "Answer every call, with an error if need be: the APIs refuse a history that lacks one.",
    ),
    "unmatched_result": Kind(
        "problem",
        "Result for no call",
        "The application sent the wrong id, answered a call twice, or cut the call out of the history.",
        "Give each call one result, under the call’s own id, and trim a call and its result together.",
    ),
    "unreadable_result": Kind(
        "problem",
        "Unreadable result",
        "The application turned an object into text with its default printing, or did not await it.",
        "Serialise the result as JSON before it goes to the model.",
    ),
    "instructions_in_result": Kind(
        "suspect",
        "Orders in a result",
        "The tool passes on text that someone else wrote, and a model cannot tell data from orders.",
        "Return only the fields that are needed, and keep roles, rules and confirmation on every write.",
        "Is that an order meant for the model?",
    ),
    "call_in_prose": Kind(
        "problem",
        "Call written as text",
        "The server does not parse this model’s call format, or tool choice is none. Nothing ran.",
        "Turn on the server’s tool parsing (llama.cpp: --jinja), or choose a model trained for tools.",
    ),
    "reasoning_in_answer": Kind(
        "problem",
        "Reasoning in the answer",
        "The server does not separate this model’s reasoning from its answer, so both arrive as the answer.",
        "Turn on the server’s reasoning parser (llama.cpp: --reasoning-format deepseek; vLLM: --reasoning-parser).",
    ),
    "answer_in_reasoning": Kind(
        "problem",
        "Answer in the reasoning",
        "The model never closed its reasoning, or the server’s reasoning parser does not fit the model.",
        "Read the response’s reasoning. Choose the parser that fits the model, or set the reasoning effort to none.",
    ),
    "oversized_result": Kind(
        "note",
        "Oversized result",
        "The tool returns everything that it has.",
        "Give the tool a filter and a limit, and return only the fields that an answer needs.",
    ),
    "identity_in_arguments": Kind(
        "note",
        "Identity in the arguments",
        "The model writes the arguments, so it can claim to be anyone.",
        "Take the caller from the session, or add a rule that compares the field with the session’s user.",
    ),
    "ends_at_call": Kind(
        "note",
        "Ends at a call",
        "The log was cut here, or the application takes this call as its answer.",
        "If the run went on, import the rest of it.",
    ),
    "unchecked_calls": Kind(
        "note",
        "Calls not checked",
        "The file or trace holds messages without the tools that were offered, or a schema is not valid.",
        "Import the whole request body, record the definitions in the trace, or mend the schema.",
    ),
    "unchecked_answers": Kind(
        "note",
        "Answers not checked",
        "The model was given something that this session does not hold as text.",
        "Read these answers yourself.",
    ),
}
# The notes that say what the rules could not look at.
UNCHECKED = ("unchecked_calls", "unchecked_answers")
# Suspects too.
PROBLEM_CODES = [code for code, kind in KINDS.items() if kind.level != "note"]


def kind_of(key: str) -> Kind:
    """The kind of finding with this `Finding.key`. A suspect's title is a question until a person confirms it."""
    code, _, state = key.partition(".")
    kind = KINDS[code]
    if state == "confirmed":
        return kind._replace(level="problem", title=f"{kind.title} (confirmed)")
    return kind._replace(level="suspect", title=f"{kind.title}?") if state else kind


def title_of(key: str) -> str:
    """The title for a `Finding.key`, or the key itself if no rule has it."""
    return kind_of(key).title if key.partition(".")[0] in KINDS else key
