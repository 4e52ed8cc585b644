"""Which arguments are sensitive, and so which values a session must hide."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from tools_app.loop.log import Log
from tools_app.loop.rounds import Call, Round
from tools_app.loop.setup import Setup, ToolSpec
from tools_app.loop.steps import Request
from tools_app.loop.values import MASK, Value
from tools_app.schema.strict_json import BadJson, Json, JsonObject, dumps, loads, same
from tools_app.schema.walking import Place, fields_of, may_hold, resolved

T = TypeVar("T", bound=ToolSpec)

SHORTEST_PART = 6


class Mark(Value):
    """Says that one parameter of a tool, given by its dotted path, is sensitive."""

    tool_id: str
    tool_name: str
    path: str


class Marks(Value):
    """All of a workspace's sensitive parameters.

    They belong to the workspace because they must cover calls made before they were set and outlast their tools, and
    marking must not rewrite thousands of sessions. A session looks through its log again when `version` has changed.
    """

    # It rises with each change, so that a session can tell when to look through its log again.
    version: int = 0
    entries: list[Mark] = []

    def following(self, saved: Mapping[str, ToolSpec], deleted: Container[str]) -> "Marks":
        """The marks after the tools in `saved`, keyed by id, have been saved.

        A mark stays when its parameter is renamed: old calls use the old name.
        """
        taken_back = {
            mark
            for mark in self.entries
            if (tool := saved.get(mark.tool_id))
            and mark.path not in tool.sensitive
            and may_hold(tool.parameters, mark.path)
        }
        # Nobody can untick a deleted tool's mark, so unticking it on a tool of the same name removes both.
        named = {(mark.tool_name, mark.path) for mark in taken_back}
        kept = [
            mark
            for mark in self.entries
            if mark not in taken_back
            and not ((mark.tool_name, mark.path) in named and mark.tool_id in deleted)
        ]
        added = [
            Mark(tool_id=key, tool_name=tool.name, path=path)
            for key, tool in saved.items()
            for path in tool.sensitive
        ]
        entries = list(dict.fromkeys([*kept, *added]))
        return self if entries == self.entries else Marks(version=self.version + 1, entries=entries)

    def paths(self, *ids_and_names: str | None) -> list[str]:
        """A tool's sensitive paths, matched by id or by name: copies and imported calls have no id in common."""
        return [path for key in ids_and_names for path in self._paths_by_key.get(key, ())]

    def values_in(self, tool_name: str, arguments: JsonObject | None) -> Iterator[str]:
        return _differences(arguments, blanked(arguments, _split(self.paths(tool_name))))

    def values_in_cases(self, tool: ToolSpec) -> Iterator[str]:
        """The values for which a mock has results, where those are of sensitive parameters."""
        tool = self.on_tool(tool)
        for case in _objects_under([tool.implementation], "cases") if tool.sensitive else []:
            yield from sensitive_values(tool, case.get("when"))

    def values_in_script(self, script: JsonObject | None) -> Iterator[str]:
        """The values that a script's calls give to sensitive parameters, but for those that it fills in later."""
        for call in _objects_under([script], "rules", "replies", "calls") if script and self.entries else []:
            with suppress(BadJson):
                given = self.values_in(str(call.get("tool")), loads(str(call.get("arguments"))))
                yield from (value for value in given if "{{" not in value)

    def values_in_setup(self, setup: Setup) -> Iterator[str]:
        """The sensitive values that are written in a set-up's mocks and script, whether or not a call sends them."""
        in_cases = (value for tool in setup.tools for value in self.values_in_cases(tool))
        return (value for value in (*in_cases, *self.values_in_script(setup.model.script)) if value != MASK)

    def on_tool(self, tool: T) -> T:
        paths = self.paths(getattr(tool, "id", None), tool.name)
        new = [path for path in paths if path not in tool.sensitive and may_hold(tool.parameters, path)]
        return tool.model_copy(update={"sensitive": [*tool.sensitive, *dict.fromkeys(new)]}) if new else tool

    def on_setup(self, setup: Setup) -> Setup:
        tools = list(map(self.on_tool, setup.tools))
        return setup if tools == setup.tools else setup.model_copy(update={"tools": tools})

    def on_log(self, log: Log) -> Log:
        """A copy of the log as if its tools had always had these marks."""
        setups = {seq: self.on_setup(setup) for seq, setup in log.setups.items()} if self.entries else {}
        if all(setup is log.setups[seq] for seq, setup in setups.items()):
            return log
        steps = (
            step.model_copy(update={"setup": setups[step.seq]})
            if isinstance(step, Request) and step.setup
            else step
            for step in log.steps
        )
        return Log(steps, setups, log.is_paused)

    @cached_property
    def _paths_by_key(self) -> dict[str | None, list[str]]:
        paths: dict[str | None, list[str]] = {}
        for mark in self.entries:
            for key in (mark.tool_id, mark.tool_name):
                paths.setdefault(key, []).append(mark.path)
        return paths


def sensitive_texts(log: Log, marks: Marks) -> Iterator[str]:
    for round_ in marks.on_log(log).rounds:
        yield from marks.values_in_setup(round_.setup) if round_.request.setup else ()
        yield from _texts_in(round_, marks)


def sensitive_values(tool: ToolSpec, arguments: JsonObject | None) -> Iterator[str]:
    return _differences(arguments, without_sensitive(tool, arguments))


def without_sensitive(tool: ToolSpec, arguments: JsonObject | None) -> Json:
    return blanked(arguments, _split(tool.sensitive))


def blanked(value: Json, paths: list[list[str]]) -> Json:
    if [] in paths:
        return value if value is None else MASK
    if isinstance(value, list):
        return [blanked(item, paths) for item in value]
    if isinstance(value, dict):
        return {
            key: blanked(child, [path[1:] for path in paths if path[0] == key])
            for key, child in value.items()
        }
    # Where an object was expected, text may be that object as JSON, or the value itself.
    return MASK if paths and value is not None else value


def paths_in(call: Call, marks: Marks) -> list[list[str]]:
    """The paths of the arguments to mask in a call.

    Models misspell names and keys, so where a sensitive value could be meant, what is not known is masked.
    """
    if not call.tool and call.round.sensitive_keys:
        return [[key] for key in call.step.arguments or {}] or [[""]]
    if not call.tool:
        return _split(marks.paths(call.step.name))
    paths, root = _split(call.tool.sensitive), call.tool.parameters
    return paths and paths + [list(path) for path in set(_undeclared(call.step.arguments, root, root, paths))]


def _objects_under(objects: list[JsonObject], *keys: str) -> list[JsonObject]:
    """The objects in the lists that these keys lead to, one after another. A file's script can have any shape."""
    for key in keys:
        lists = (each[key] for each in objects if isinstance(each.get(key), list))
        objects = [item for items in lists for item in items if isinstance(item, dict)]
    return objects


def _split(paths: Iterable[str]) -> list[list[str]]:
    return [parts for path in paths for parts in ([path], path.split("."))]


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


def _texts_in(round_: Round, marks: Marks) -> Iterator[str]:
    texts, keys = [round_.response.text] if round_.response else [], set(round_.sensitive_keys)
    for call in round_.calls:
        if paths := paths_in(call, marks):
            keys |= {path.rpartition(".")[2] for path in marks.paths(call.step.name)}
            yield from [MASK] if call.step.arguments is None or call.step.replaced else []
            texts += [call.step.replaced, call.step.raw_arguments if call.step.arguments is None else ""]
            judged = [each.arguments for each in (call.first_validation, call.validation) if each]
            for arguments in (call.step.arguments, call.proposed_arguments, *judged):
                hidden = list(_differences(arguments, blanked(arguments, paths)))
                texts += hidden
                yield from hidden
                yield from (part for text in hidden for part in _parts_of_json(text))
    # Broken JSON, JSON inside a string, and calls written as prose.
    named = rf"""\b(?:{"|".join(map(re.escape, keys))})(?:["']\s*:|=)\s*(?:["']([^"'\n]+)|([\w.-]+))"""
    for text in filter(None, texts) if keys else ():
        for quoted, bare in re.findall(named, text):
            yield quoted or bare


def _parts_of_json(text: str) -> list[str]:
    """The longer values inside a text that is JSON.

    A sensitive value that is itself JSON comes back in other spacing, or in pieces. Its short words are mostly names.
    """
    with suppress(BadJson):
        if text.startswith(("{", "[")):
            return [part for part in _differences(loads(text), MASK) if len(part) >= SHORTEST_PART]
    return []


def _differences(value: Json, hidden: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _differences(value[key], MASK if hidden == MASK else hidden[key])
    elif not same(value, hidden):
        # True, false and null say nothing on their own, but must still turn the mask on.
        yield value if isinstance(value, str) else dumps(value) if type(value) in (int, float) else MASK
