"""Reading `name=value` pairs, such as `speed=next day address.city=Oslo`, in the types of a tool's parameters."""

import re
from contextlib import suppress
from itertools import islice

from tools_app.apis.scripted import phrases, prose
from tools_app.schema import strict_json, typed_text
from tools_app.schema.strict_json import BadJson, Json, JsonObject
from tools_app.schema.walking import fields_of, resolved, types_of

MAX_PAIRS = 200

# A parameter's name, or a path into it: `address.city`, `items[0].sku`.
NAME = r"[\w-]++(?:\.[\w-]++|\[[\w-]++\]){0,9}+"

_PAIR = re.compile(rf"(?<![\w?&-])({NAME})(\s?=\s?|:\s)")
_WORD = re.compile(rf"(?:[^\s,;)`]|,(?=\S)(?!{NAME}=))++")
# A name such as New York runs on through its capitalised words.
_CAPITALISED = re.compile(r"(?: [A-Z][\w.'-]*+)*+")
_SINGLE_QUOTED = re.compile(r"['“‘]([^'“”‘’]*+)['”’]")
# Where a message turns from a value to something else.
_ASIDE = re.compile(r"(?i),?(?: and)? (?:then|please|thanks|thank you)\b|,? (?:and|with)\s*\Z")

Place = list[str | int]


class Pairs:
    """The pairs in a text. Any name counts before `=`, so that a wrong one can be tried."""

    def __init__(self, text: str, root: JsonObject) -> None:
        self.text, self.root = text, root
        self.fields = self._fields_of(root)
        located = ((pair, *self._locate(pair[1])) for pair in islice(_PAIR.finditer(text), MAX_PAIRS))
        self.found = [each for each in located if each[1][0] in self.fields or "=" in each[0][2]]

    def read(self, required: list[str]) -> JsonObject:
        """The pairs' values, and those that the words around them give to other parameters."""
        named = {place[0] for _, place, _ in self.found}
        others = {name: each for name, each in self.fields.items() if name not in named}
        values: JsonObject = {}
        rest, position = [], 0
        for pair, place, schema in self.found:
            if pair.start() >= position and (found := self._value_at(pair.end(), schema, others, required)):
                rest.append(self.text[position : pair.start()])
                value, position = found
                _put(values, place, value)
        unset = {name: each for name, each in self.fields.items() if name not in values}
        return values | prose.values_in("\n".join([*rest, self.text[position:]]), unset, required)

    def _fields_of(self, schema: JsonObject) -> JsonObject:
        fields = fields_of(resolved(self.root, schema))
        return {name: resolved(self.root, each) for name, each in fields.items()}

    def _locate(self, name: str) -> tuple[Place, JsonObject]:
        """The place in the arguments that a name stands for, and the schema there."""
        place: Place = []
        schema, fields = self.root, self.fields
        for part in [name] if name in fields else re.findall(r"[\w-]+", name):
            if place and "array" in types_of(schema) and re.fullmatch(r"[0-9]{1,3}", part):
                place.append(int(part))
                schema = resolved(self.root, schema.get("items"))
            else:
                alike = (each for each in fields if each.lower() == part.lower())
                place.append(key := part if part in fields else next(alike, part))
                schema = fields.get(key, {})
            fields = self._fields_of(schema)
        return place, schema

    def _value_at(
        self, start: int, schema: JsonObject, others: JsonObject, required: list[str]
    ) -> tuple[Json, int] | None:
        """The value that starts at a position, and where it ends."""
        if self.text.startswith(("{", "[", '"'), start):
            with suppress(BadJson):
                return strict_json.load_at(self.text, start)
        if quoted := _SINGLE_QUOTED.match(self.text, start):
            return quoted[1], quoted.end()
        if not (word := _WORD.match(self.text, start)):
            return None
        clause = self._clause(start, word.end())
        if choice := _choice_opening(clause, schema):
            return choice, start + len(choice)
        if not _may_have_spaces(word[0], schema):
            clause = word[0]
        elif (name := _CAPITALISED.match(clause, len(word[0]))) and prose.values_in(
            clause[name.end() :], others, required
        ):
            clause = clause[: name.end()]
        return self._as_declared(clause.rstrip(".?!") or clause, schema), start + len(clause)

    def _clause(self, start: int, word_end: int) -> str:
        """The text from a value's start to the next pair or the end of the sentence. Its first word stays whole."""
        end = next((pair.start() for pair, *_ in self.found if pair.start() >= word_end), len(self.text))
        text = phrases.first_sentence(self.text[start:end])
        if aside := _ASIDE.search(text):
            text = text[: aside.start()]
        text = text.rstrip(" \t\r,`")
        if text.count(")") > text.count("("):
            text = text[: text.rindex(")")]
        return max(text, self.text[start:word_end], key=len)

    def _as_declared(self, text: str, schema: JsonObject) -> Json:
        """Converts text to the schema's type. What does not fit is sent as text, for validation to refuse."""
        if "array" not in types_of(schema):
            return _scalar(text, schema)
        items = resolved(self.root, schema.get("items"))
        return [_scalar(each.strip(), items) for each in text.split(",")]


def _choice_opening(text: str, schema: JsonObject) -> str | None:
    """The longest listed choice that the text opens with. A space may stand for an underscore."""
    choices = [each for each in prose.choices_of(schema) if isinstance(each, str) and each]
    fitting = (
        each
        for each in choices
        if text[: len(each)] in (each, each.replace("_", " "))
        and not re.match(r"[\w-]|[.,]\w", text[len(each) :])
    )
    return max(fitting, key=len, default=None)


def _may_have_spaces(first_word: str, schema: JsonObject) -> bool:
    if types := [each for each in types_of(schema) if each != "null"]:
        return "array" in types or ("string" in types and "format" not in schema)
    return isinstance(_scalar(first_word.rstrip(".?!"), schema), str)


def _scalar(text: str, schema: JsonObject) -> Json:
    if "string" not in types_of(schema) and text not in prose.choices_of(schema):
        with suppress(BadJson):
            return typed_text.parse(text.lower() if text in ("True", "False") else phrases.ungrouped(text))
    return text


def _put(values: Json, place: Place, value: Json) -> None:
    """Sets the value at a place, making the objects and lists on the way. A list gets no gaps."""
    key, *deeper = place
    if isinstance(key, int) and key >= len(values):
        key = len(values)
        values.append(None)
    if not deeper:
        values[key] = value
        return
    kind = list if isinstance(deeper[0], int) else dict
    if not isinstance(values[key] if isinstance(key, int) else values.get(key), kind):
        values[key] = kind()
    _put(values[key], deeper, value)
