"""Makes a rerun's edits in an application's request: whatever the prompt says otherwise than we read in the body."""

from collections.abc import Iterator
from dataclasses import replace

from tools_app.apis.amending.amender import Amender
from tools_app.apis.amending.outline import Outline
from tools_app.apis.amending.texts import remove, rewrite, rewrite_within
from tools_app.loop.conversation import Reply, Turn
from tools_app.loop.history import Prompt
from tools_app.loop.original import LaterResult, Original, places_of_spoken
from tools_app.loop.setup import Setup


class NotAmendable(Exception):
    """Raised when the application's request cannot be sent. Its text is the reason, as a sentence."""


def edit_conversation(amender: Amender, original: Original, prompt: Prompt) -> None:
    """Edits the turns that the request holds, and appends those that have come since.

    From a reply whose edit has no place in the request, the history is spelled anew.
    """
    spoken, sent = places_of_spoken(prompt.turns), original.turns
    turns = [prompt.turns[at] for at in spoken]
    changed = [at for at, each in enumerate(sent) if at >= len(turns) or not each.is_same_as(turns[at])]
    kept = len(sent)
    if changed:
        outline = Outline(amender, sent, first=changed[0] - 1)
        for at in changed:
            if at >= len(turns) or not _edit_turn(outline, at, turns[at], bool(original.history)):
                kept = cut(outline, at)
                break
    if new := prompt.turns[spoken[kept] :] if kept < len(spoken) else []:
        _append(amender, original, prompt, new)


def cut(outline: Outline, at: int) -> int:
    """Ends the history before the last reply at or before a turn. Returns how many turns are left."""
    reply = next((each for each in range(at, -1, -1) if outline.turns[each].is_reply), None)
    if reply is None or (start := outline.located[reply].start) is None:
        raise NotAmendable("What was edited is not in the application’s request.")
    del outline.amender.entries[start:]
    return reply


def edit_system(amender: Amender, old: str, new: str) -> None:
    if not old and new:
        amender.add_system(new)
    elif old != new and not rewrite(list(amender.system_places()), old, new):
        raise NotAmendable("The edited part of the system prompt is not in the application’s request.")


def edit_tools(amender: Amender, original: Original, setup: Setup) -> None:
    defined, strict = {each.name: each for each in amender.definitions()}, setup.settings.strict
    loaded = {tool.name: tool for later in original.later for tool in later.loads}
    for name in original.descriptions.keys() - {tool.name for tool in setup.tools}:
        if name in defined:
            remove(defined[name].among, defined[name].entry)
    for tool in setup.tools:
        was = original.descriptions.get(tool.name)
        if definition := defined.get(tool.name):
            if was not in (None, tool.description):
                definition.fields["description"] = tool.description
            if tool.id:  # It has been linked to one of the library's.
                amender.set_schema(definition, tool.parameters)
            if strict != original.settings.strict:
                amender.set_strict(definition, strict or tool.strict)
        elif was is None and tool.name in loaded and (entry := loaded[tool.name].entry):
            amender.body["tools"] = [*(amender.body.get("tools") or ()), entry]
        elif was is None:
            amender.add_tool(tool, strict)
        elif was != tool.description:
            raise NotAmendable(f"The definition of {tool.name[:80]} is not in the application’s request.")


def edit_settings(amender: Amender, original: Original, prompt: Prompt) -> None:
    settings = prompt.setup.settings.model_copy(update={"tool_choice": prompt.tool_choice})
    if changed := [name for name, value in settings if value != getattr(original.settings, name)]:
        rebuilt = amender.dialect.build_body(replace(prompt, turns=[]))
        for name in changed:
            amender.set_setting(name, rebuilt)


def later_results(original: Original, turns: list[Turn]) -> Iterator[LaterResult]:
    replies = (turn for turn in turns if isinstance(turn, Reply))
    return filter(None, (original.later_result(result) for turn in replies for result in turn.results))


def _edit_turn(outline: Outline, at: int, turn: Turn, is_trimmed: bool) -> bool:
    amender, sent, located = outline.amender, outline.turns[at], outline.located[at]
    if not sent.is_like(turn):
        return False
    given = outline.texts_in([each for each in located.given if each.get("role") in ("user", None)])
    if not isinstance(turn, Reply):
        return rewrite(given, sent.text, turn.text) or rewrite_within(given, sent.text, turn.text)
    if is_trimmed and located.start is None and any(each.is_reply for each in outline.turns[at + 1 :]):
        return True  # The application no longer sent it.
    if sent.text != turn.text:
        said = outline.texts_in(located.reply)
        if not (rewrite(said, sent.text, turn.text) or rewrite_within(said, sent.text, turn.text)):
            return False
    parts = zip(outline.calls_of(at), outline.results_of(at), strict=True)
    for was, call, result, (call_part, result_part) in zip(
        sent.calls, turn.calls, turn.results, parts, strict=True
    ):
        if not (was.is_call(call) or (call_part and amender.set_call(call_part, call, result_part))):
            return False
        if was.has_result(result):
            continue
        if not was.has_pictures_of(result):
            return False
        if result_part:
            amender.set_result(result_part, was, result)
        elif len(sent.calls) > 1 or not rewrite_within(given, was.result, result.content):
            return False
    return True


def _append(amender: Amender, original: Original, prompt: Prompt, turns: list[Turn]) -> None:
    held = len(amender.entries)
    amender.append(prompt, turns, original.later)
    parts = (part for entry in amender.entries[held:] for part in amender.results_in(entry))
    results = (result for turn in turns if isinstance(turn, Reply) for result in turn.results)
    for part, result in zip(parts, results, strict=True):
        if later := original.later_result(result):
            part |= {key: value for key, value in later.fields.items() if key in amender.result_keys}
