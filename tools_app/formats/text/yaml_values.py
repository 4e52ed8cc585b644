"""YAML as JSON values. PyYAML's own loader would turn `no` into false and a version into a date."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from tools_app import limits
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json, JsonObject

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
# A leading zero keeps it text, as in a postcode.
_NUMBER = re.compile(r"[-+]?((0|[1-9]\d{0,99})(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)


class _Builder:
    """Builds JSON values from YAML's parser events, to stop at the limits before an alias or a depth costs anything."""

    def __init__(self, events: Iterator[Any], most: int) -> None:
        self.events, self.most = events, most
        self.anchors: dict[str, tuple[Json, int]] = {}
        self.size = 0

    def value(self, event: Any, depth: int) -> Json:
        before = self.size
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _fault(f"*{event.anchor} names no finished anchor", event)
            value, size = self.anchors[event.anchor]
            self._count(size, event)
            return value
        if depth > limits.JSON_DEPTH:
            raise _fault(f"it is nested more than {limits.JSON_DEPTH} levels deep", event)
        if event.tag and not re.fullmatch(
            r"!|tag:yaml.org,2002:(str|int|float|bool|null|map|seq)", event.tag
        ):
            raise _fault(f"the tag {event.tag} is no JSON value", event)
        self._count(1 + len(getattr(event, "value", "")), event)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - before
        return value

    def _mapping(self, depth: int) -> JsonObject:
        merged: JsonObject = {}
        own: JsonObject = {}
        for key in self._until(yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise _fault("a key must be text", key)
            if key.value in own:
                raise _fault(f"the key {key.value} appears twice", key)
            self._count(len(key.value), key)
            value = self.value(next(self.events), depth + 1)
            parts = value if isinstance(value, list) else [value]
            if key.value == "<<" and all(isinstance(part, dict) for part in parts):
                for part in parts:
                    merged |= {name: child for name, child in part.items() if name not in merged}
            else:
                own[key.value] = value
        return merged | own

    def _until(self, ending: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), ending):
            yield event

    def _count(self, size: int, event: Any) -> None:
        self.size += size
        if self.size > self.most:
            raise _fault(f"its aliases expand past the limit of {limits.UPLOAD_BYTES:,} characters", event)


def read(text: str, depth: int = 0) -> Json:
    events = iter(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    builder = _Builder(events, len(text) + limits.UPLOAD_BYTES)
    try:
        starts = (event for event in events if isinstance(event, yaml.DocumentStartEvent))
        documents = [each for _ in starts if (each := builder.value(next(events), depth)) is not None]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise BadJson(f"as YAML, {error.problem}{place}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise BadJson(f"line {line} holds a control character, so this is not text") from None
    value = documents[0] if len(documents) == 1 else documents
    strict_json.check(value, depth)
    return value


def line_of(text: str, path: Sequence[str | int]) -> int | None:
    """Returns the line on which a path of keys and positions ends. It passes over any that the text lacks."""
    try:
        node, line = yaml.compose(text, yaml.SafeLoader), None
    except yaml.YAMLError:
        return None
    for part in map(str, path):
        members = {}
        if isinstance(node, yaml.MappingNode):
            members = {key.value: (key, value) for key, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            members = {str(position): (item, item) for position, item in enumerate(node.value)}
        if part in members:
            start, node = members[part]
            line = start.start_mark.line + 1
    return line


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Json) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "|" if "\n" in data else "'" if _NUMBER.fullmatch(data) or data.lower() in _WORDS else None
        # These are line breaks to YAML, and only an escape keeps them as they are.
        style = '"' if re.search("[\x85\u2028\u2029]", data) else style
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def write(value: Json) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def _scalar(event: Any) -> Json:
    text = event.value
    if event.style or (event.tag or "").endswith(("!", ":str")):
        return text
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return text


def _fault(problem: str, event: Any) -> BadJson:
    return BadJson(f"{problem} at line {event.start_mark.line + 1}")
