"""Hiding sensitive arguments, in the calls that carried them and wherever else their values turn up."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from typing import TypeVar
from urllib.parse import quote

from tools_app.loop.log import Call, Log, Round
from tools_app.loop.patterns import any_of
from tools_app.loop.setup import Setup, ToolSpec
from tools_app.loop.steps import ModelResponse, Request, Step, ToolCall
from tools_app.loop.values import Value
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json, JsonObject, dumps, same
from tools_app.schema.walking import Place, fields_of, resolved, subschemas

T = TypeVar("T", bound=ToolSpec)

MASK = "••••"
# A shorter value is masked in the arguments only; elsewhere it would blot out unrelated text.
SHORTEST_TRACED = 3
# A value this long is masked even inside a longer word.
UNMISTAKABLE = 6

_LITERAL = re.compile(r"""("{3}|'{3})(?s:.*?)\1|"[^"\n]*"|'[^'\n]*'|#.*|\b\d[\d.]*""")
_FREE_TEXT = (
    *("text", "reasoning", "raw_arguments", "arguments", "reason", "content", "message", "partial_text"),
    *("rejected", "traceback", "printed", "state_set", "state_removed"),
)


class Mask(Value):
    """The sensitive values that a session has seen."""

    values: list[str] = []

    def widened(self, log: Log) -> "Mask":
        found = [text for round_ in log.rounds if round_.sensitive_keys for text in _sensitive_texts(round_)]
        return Mask(values=list(dict.fromkeys([*self.values, *found]))) if found else self

    def log(self, log: Log) -> Log:
        if not self.values:
            return log
        setups = {seq: self.setup(setup) for seq, setup in log.setups.items()}
        return Log((self._step(step, log, setups) for step in log.steps), setups, log.is_paused)

    def text(self, text: str) -> str:
        for value in self.values if "…" in text else ():
            text = _without_cut_off(value, text)
        if not self._pattern or not self._pattern.search(text):
            return text
        if text.startswith(("{", "[")):
            # JSON stays JSON, even where the value was a number.
            with suppress(BadJson):
                return dumps(self.value(strict_json.loads(text)))
        return self._pattern.sub(MASK, text)

    def value(self, value: Json) -> Json:
        if isinstance(value, dict):
            # A value can be a key too, but a plain word there is far likelier a field's name.
            return {
                key if key.isalpha() else self.text(key): self.value(child) for key, child in value.items()
            }
        if isinstance(value, list):
            return list(map(self.value, value))
        if type(value) in (int, float):
            return value if self.text(dumps(value)) == dumps(value) else MASK
        return self.text(value) if isinstance(value, str) else value

    def tool(self, tool: T) -> T:
        """A mock's table or a prompt can hold the very value that was later sent."""
        how = tool.implementation
        data = self.value({key: how[key] for key in ("cases", "default") if key in how})
        if "source" in how:
            data["source"] = _LITERAL.sub(lambda found: self._literal(found[0]), how["source"])
        parameters = deepcopy(tool.parameters)
        for _, part in subschemas(parameters):
            part |= self.value(
                {key: part[key] for key in ("default", "examples", "description") if key in part}
            )
        return tool.model_copy(
            update={
                "implementation": how | data,
                "parameters": parameters,
                "prompts": self.value(tool.prompts),
                "description": self.text(tool.description),
            }
        )

    def _literal(self, code: str) -> str:
        masked = self._pattern.sub(MASK, code) if self._pattern else code
        return "0" if masked != code and code[0].isdigit() else masked

    @cached_property
    def _pattern(self) -> re.Pattern[str] | None:
        forms = {
            form
            for value in self.values
            if len(value) >= SHORTEST_TRACED
            for form in (value, dumps(value)[1:-1], json.dumps(value)[1:-1], quote(value, safe=""))
        }
        long = [form for form in forms if len(form) >= UNMISTAKABLE]
        short = list(forms.difference(long))
        patterns = [any_of(long)] if long else []
        patterns += [rf"(?<!\w){any_of(short)}(?!\w)"] if short else []
        return re.compile("|".join(patterns), re.IGNORECASE) if patterns else None

    def setup(self, setup: Setup) -> Setup:
        script = setup.model.script and strict_json.map_strings(setup.model.script, self.text)
        return setup.model_copy(
            update={
                "system": self.text(setup.system),
                "tools": list(map(self.tool, setup.tools)),
                "model": setup.model.model_copy(update={"script": script}),
            }
        )

    def _step(self, step: Step, log: Log, setups: dict[int, Setup]) -> Step:
        changes = {name: getattr(step, name) for name in _FREE_TEXT if hasattr(step, name)}
        call = log.call_of(step)
        if call and (paths := _paths_in(call)):
            if changes.get("arguments"):
                changes["arguments"] = _blanked(changes["arguments"], paths)
            if isinstance(step, ToolCall):
                changes["raw_arguments"] = MASK if step.arguments is None else dumps(changes["arguments"])
                changes["replaced"] = step.replaced and MASK
        changes = {name: self.value(value) for name, value in changes.items()}
        if isinstance(step, Request) and step.setup:
            changes["setup"] = setups[step.seq]
        elif isinstance(step, ModelResponse):
            changes["native"] = None
        return step.model_copy(update=changes)


def restored(edited: Json, original: Json) -> Json:
    """An edit of masked arguments, with the real value wherever a mask was left standing."""
    if isinstance(edited, dict) and isinstance(original, dict):
        return {key: restored(child, original.get(key, child)) for key, child in edited.items()}
    if isinstance(edited, list) and isinstance(original, list) and len(edited) == len(original):
        return list(map(restored, edited, original))
    return original if isinstance(edited, str) and MASK in edited else edited


def _paths(tool: ToolSpec) -> list[list[str]]:
    return [parts for path in tool.sensitive for parts in ([path], path.split("."))]


def _blanked(value: Json, paths: list[list[str]]) -> Json:
    if [] in paths:
        return value if value is None else MASK
    if isinstance(value, list):
        return [_blanked(item, paths) for item in value]
    if isinstance(value, dict):
        return {
            key: _blanked(child, [path[1:] for path in paths if path[0] == key])
            for key, child in value.items()
        }
    # Where an object was expected, text may be that object as JSON, or the value itself.
    return MASK if paths and value is not None else value


def _paths_in(call: Call) -> list[list[str]]:
    """Models misspell names and keys, so where a sensitive value could be meant, what is not known is masked."""
    if not call.round.sensitive_keys or (call.tool and not call.tool.sensitive):
        return []
    if not call.tool:
        return [[key] for key in call.step.arguments or {}] or [[""]]
    paths, root = _paths(call.tool), call.tool.parameters
    return paths + [list(path) for path in set(_undeclared(call.step.arguments, root, root, paths))]


def _undeclared(value: Json, schema: Json, root: JsonObject, paths: list[list[str]]) -> Iterator[Place]:
    """The keys that the schema lacks, in each object on the way to a sensitive value."""
    schema = resolved(root, schema)
    for item in value if isinstance(value, list) else []:
        yield from _undeclared(item, schema.get("items", schema), root, paths)
    declared = fields_of(schema)
    for key, child in value.items() if isinstance(value, dict) and declared else []:
        if key not in declared:
            yield (key,)
        elif deeper := [path[1:] for path in paths if path[0] == key and path[1:]]:
            yield from ((key, *path) for path in _undeclared(child, declared[key], root, deeper))


def _sensitive_texts(round_: Round) -> Iterator[str]:
    texts = [round_.response.text] if round_.response else []
    for call in round_.calls:
        if paths := _paths_in(call):
            yield from [MASK] if call.step.arguments is None or call.step.replaced else []
            texts += [call.step.replaced, call.step.raw_arguments if call.step.arguments is None else ""]
            for arguments in (call.step.arguments, call.proposed_arguments, call.arguments):
                hidden = list(_differences(arguments, _blanked(arguments, paths)))
                texts += hidden
                yield from hidden
    # Broken JSON, JSON inside a string, and calls written as prose.
    keys = "|".join(map(re.escape, round_.sensitive_keys))
    for text in filter(None, texts):
        for quoted, bare in re.findall(
            rf"""\b(?:{keys})(?:["']\s*:|=)\s*(?:["']([^"'\n]+)|([\w.-]+))""", text
        ):
            yield quoted or bare


def _without_cut_off(value: str, text: str) -> str:
    """A title or an oversized result can end in the middle of a value."""

    def masked(found: re.Match[str]) -> str:
        return f"{MASK}…" if value.startswith(found[0][:-1]) else found[0]

    if len(value) <= UNMISTAKABLE or value[:UNMISTAKABLE] not in text:
        return text
    return re.sub(f"{re.escape(value[:UNMISTAKABLE])}[^…]{{0,{len(value) - UNMISTAKABLE}}}…", masked, text)


def sensitive_values(tool: ToolSpec, arguments: JsonObject | None) -> Iterator[str]:
    return _differences(arguments, without_sensitive(tool, arguments))


def without_sensitive(tool: ToolSpec, arguments: JsonObject | None) -> Json:
    return _blanked(arguments, _paths(tool))


def _differences(value: Json, blanked: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _differences(value[key], MASK if blanked == MASK else blanked[key])
    elif not same(value, blanked):
        # True, false and null say nothing on their own, but must still turn the mask on.
        yield value if isinstance(value, str) else dumps(value) if type(value) in (int, float) else MASK
