"""What the scripted model says next. Like a real one, it knows only what the request holds."""

from collections.abc import Iterable
from contextlib import suppress

from tools_app.apis.scripted import phrases
from tools_app.apis.scripted.placeholders import NotANumber, Unfilled, fill
from tools_app.apis.scripted.script import Script, ScriptedReply, ScriptRule
from tools_app.apis.scripted.typed_values import TypedCall, call_from, calls_named
from tools_app.loop.conversation import ProposedCall, Reply, Result, UserInput
from tools_app.loop.history import Prompt
from tools_app.loop.setup import ToolSpec
from tools_app.schema import strict_json
from tools_app.schema.fields import snake_case
from tools_app.schema.strict_json import BadJson, Json, JsonObject
from tools_app.schema.walking import fields_of

MAX_QUOTED_CHARS = 400
MAX_SUGGESTIONS = 5

_MESSAGE_KEYS = ("message", "error_message", "detail", "reason", "error", "result", "output")


def next_reply(script: Script, prompt: Prompt) -> Reply:
    start, message = next(
        (index, turn.text)
        for index, turn in reversed(list(enumerate(prompt.turns)))
        if isinstance(turn, UserInput) and not turn.is_context
    )
    rounds = [turn.results for turn in prompt.turns[start:] if isinstance(turn, Reply)]
    named = list(calls_named(message, prompt.setup.tools))
    reply = _by_rule(script, prompt, message, named, rounds) or _improvised(script, prompt, named, rounds)
    reply = _obeying_tool_choice(reply, prompt, message)
    for position, call in enumerate(reply.calls, 1):
        call.id = f"call_{len(prompt.turns)}_{position}"
    return reply


def _by_rule(
    script: Script, prompt: Prompt, message: str, named: list[TypedCall], rounds: list[list[Result]]
) -> Reply | None:
    for rule in script.rules:
        for phrase in rule.phrases:
            captured = phrases.match(phrase, message)
            if captured is not None and not any(_overrules(call, rule, phrase, prompt) for call in named):
                scripted = _reply_due(rule, prompt, rounds)
                return _filled(scripted, {"message": message, **captured}, rounds) if scripted else None
    return None


def _overrules(call: TypedCall, rule: ScriptRule, phrase: str, prompt: Prompt) -> bool:
    """Whether a message asks for this call and holds the phrase by chance, as `set_role role=admin` holds `admin`."""
    words, called = phrases.words_of(phrase), rule.called_tools
    if not words:
        return False
    if called and not any(map(prompt.setup.tool, called)):
        return True
    # A tool with a name such as `order` turns up in sentences that are not about it.
    is_meant = "_" in snake_case(call.name) and bool(called) and call.name not in called
    return (is_meant or call.is_spelled_out) and call.name.lower() not in words


def _reply_due(rule: ScriptRule, prompt: Prompt, rounds: list[list[Result]]) -> ScriptedReply | None:
    """The rule's reply for this round, or None if it has no more.

    Each round moves on to the next reply whose condition suits the results so far.
    """
    remaining, due = iter(rule.replies), None
    for results in [[], *rounds]:
        due = next((reply for reply in remaining if _suits(reply, prompt, results)), None)
    return due


def _suits(reply: ScriptedReply, prompt: Prompt, results: list[Result]) -> bool:
    name, _, parameter = reply.needs.partition(".")
    tool = prompt.setup.tool(name)
    is_offered = not name or bool(tool and (not parameter or parameter in fields_of(tool.parameters)))
    is_seen = not reply.sees or any(reply.sees.casefold() in call.content.casefold() for call in results)
    outcome = "error" if any(call.is_error for call in results) else "ok"
    return is_offered and is_seen and reply.when in ("always", outcome)


def _filled(scripted: ScriptedReply, values: JsonObject, rounds: list[list[Result]]) -> Reply:
    values = _results_by_name(rounds) | values
    # A reply that finds no value among the last round's results counts them all from the turn's start.
    try:
        with suppress(Unfilled):
            return _filled_from(scripted, values)
        return _filled_from(scripted, values | {"results": values.get("turn", [])})
    except Unfilled as name:
        excuse = f"I looked for `{name}`, and found no value to use."
    except NotANumber as text:
        excuse = f"I cannot read “{text}” as a number. Write it in plain digits, such as 2000 or 12.50."
    report = _report(rounds[-1]) if rounds else ""
    return Reply(text=f"{report}\n\n{excuse}".strip())


def _results_by_name(rounds: list[list[Result]]) -> JsonObject:
    if not (rounds and rounds[-1]):
        return {}
    turn = [_parsed(call.content) for calls in rounds for call in calls]
    last = turn[-len(rounds[-1]) :]
    failed = [result for result, call in zip(last, rounds[-1], strict=True) if call.is_error]
    error = {"error": failed[0], "error.message": _message_in(failed[0])} if failed else {}
    return {"result": last[0], "results": last, "turn": turn} | error


def _message_in(error: Json) -> str:
    """What an error says. An application sends it as plain text, or under keys of its own choice."""
    while isinstance(error, dict) and (key := next(filter(error.get, _MESSAGE_KEYS), None)):
        error = error[key]
    return (error if isinstance(error, str) else strict_json.dumps(error)).strip().removesuffix(".")


def _filled_from(scripted: ScriptedReply, values: JsonObject) -> Reply:
    calls = [
        ProposedCall(name=call.tool, arguments=fill(call.arguments, values, inside_json=True))
        for call in scripted.calls
    ]
    return Reply(text=fill(scripted.text, values), calls=calls)


def _improvised(script: Script, prompt: Prompt, named: list[TypedCall], rounds: list[list[Result]]) -> Reply:
    if rounds and rounds[-1]:
        return Reply(text=_report(rounds[-1]))
    if doubted := next((call.name for call in named if not call.is_asked_for), None):
        return Reply(
            text=f"I am a scripted model, and not sure that you want `{doubted}` called, so I made no call. "
            f"To call it, start with its name: `{doubted} name=value`."
        )
    if named:
        return _calling(named)
    lines = ["I am a scripted model, so I only know the rules in my script."]
    if prompt.setup.tools:
        names = ", ".join(f"`{tool.name}`" for tool in prompt.setup.tools[:MAX_SUGGESTIONS])
        lines.append(f"Name a tool ({names}) and I will call it with the values that you type after it.")
    if examples := script.examples_for({tool.name for tool in prompt.setup.tools})[:MAX_SUGGESTIONS]:
        lines.append("\n\nYou could also try:\n" + "\n".join(f"- {example}" for example in examples))
    return Reply(text=" ".join(lines))


def _obeying_tool_choice(reply: Reply, prompt: Prompt, message: str) -> Reply:
    if prompt.tool_choice == "none" and reply.calls:
        return Reply(text=f"I would call `{reply.calls[0].name}`, but tool choice is set to none.")
    if prompt.forced_tool and {call.name for call in reply.calls} != {prompt.forced_tool}:
        return _calling(
            _forced(tool, message) for tool in prompt.setup.tools if tool.name == prompt.forced_tool
        )
    if prompt.tool_choice == "required" and not reply.calls and prompt.setup.tools:
        return _calling([_forced(prompt.setup.tools[0], message)])
    return reply


def _forced(tool: ToolSpec, message: str) -> TypedCall:
    return next(calls_named(message, [tool]), None) or call_from(tool, message)


def _calling(typed_calls: Iterable[TypedCall]) -> Reply:
    reply, admissions = Reply(), []
    for call in typed_calls:
        reply.calls.append(ProposedCall(name=call.name, arguments=call.arguments))
        if call.made_up:
            names = ", ".join(f"`{name}`" for name in call.made_up)
            admissions.append(f"I made up {names} for `{call.name}`.")
    if admissions:
        reply.text = " ".join([*admissions, "To choose a value, type `name=value` after the tool's name."])
    return reply


def _report(results: list[Result]) -> str:
    def described(call: Result) -> str:
        quoted = call.content[:MAX_QUOTED_CHARS] + ("…" if len(call.content) > MAX_QUOTED_CHARS else "")
        indented = "\n".join(f"    {line}" for line in quoted.splitlines())
        return f"`{call.name}` {'failed' if call.is_error else 'returned'}:\n\n{indented}"

    return "\n\n".join(map(described, results))


def _parsed(content: str) -> Json:
    try:
        return strict_json.loads(content)
    except BadJson:
        return content
