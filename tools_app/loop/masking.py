"""Hiding sensitive values wherever they turn up: those of marked parameters, and credentials.

Every field is masked but those in `STRUCTURAL`, so a new field is masked without anyone remembering to.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from tools_app.loop.credentials import credentials_in, credentials_in_setup, credentials_in_steps
from tools_app.loop.log import Log
from tools_app.loop.marks import (
    MASK,
    Marks,
    blanked,
    paths_in,
    sensitive_texts,
)
from tools_app.loop.setup import Setup, ToolSpec
from tools_app.loop.steps import ModelResponse, Pictured, Request, Retry, Step, ToolCall
from tools_app.loop.value_finder import UNMISTAKABLE, Text, ValueFinder, replaced
from tools_app.loop.values import Value
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json, JsonObject, dumps
from tools_app.schema.walking import subschemas

R = TypeVar("R", bound=BaseModel)
T = TypeVar("T", bound=ToolSpec)


# What a log needs in order to be read: ids, codes from closed lists, and measurements. Every other field is masked.
STRUCTURAL = frozenset(
    {
        *("seq", "at", "kind", "call", "setup_seq", "cached_from", "idempotency_key", "id"),
        *("error", "refusal", "injected", "tool_choice", "reasoning_effort", "api", "effect"),
        *("field", "op", "value_from", "sensitive", "answerer", "history"),
        *("messages", "new_messages", "status", "attempt", "delay_s", "usage", "cost_usd", "original_bytes"),
        *("duration_ms", "first_token_ms", "timeout_s", "max_result_bytes", "cache_s"),
        *("max_rounds", "retries", "max_tokens", "temperature"),
        *("version", "direction", "after_ms", "traffic_left_out", "pictures_left_out"),
    }
)
# The keywords of a schema that hold someone's words or values, and not its shape.
_SCHEMA_DATA = (
    "title",
    "description",
    "$comment",
    "default",
    "example",
    "examples",
    "enum",
    "const",
    "pattern",
)
_SCRIPT_STRUCTURE = ("delay_ms", "when", "needs", "tool")
_LITERAL = re.compile(r"""("{3}|'{3})(?s:.*?)\1|"[^"\n]*"|'[^'\n]*'|#.*|\b\d[\d.]*""")
_ORIGIN = re.compile(r"[^/]*//[^/?#]*|")


class Mask(Value):
    """The sensitive values that a session has seen, with methods that hide them in logs, tools and text."""

    values: list[str] = []
    # Those of the values that no marked parameter had, and that were recognised as credentials.
    credentials: list[str] = []
    # The parent session's values. A fork can hold one whose call came after the step that it was forked at.
    inherited: list[str] = []
    # The version of the marks by which the values were found.
    marks_version: int = 0
    # For each value, the steps that pages got in clear before it proved sensitive. None, or no entry: unknown.
    shown_in: list[list[int] | None] = []
    marks: Marks = Field(default=Marks(), exclude=True)
    is_lifted: bool = Field(default=False, exclude=True)

    def under(self, marks: Marks) -> "Mask":
        return self._with(marks_version=marks.version, marks=marks)

    def including(self, values: Iterable[str], shown_in: list[int] | None = None) -> "Mask":
        joined = list(dict.fromkeys([*self.values, *values]))
        if joined == self.values:
            return self
        # A page lacks either all of these values or none, so their steps are listed under the first only.
        others: list[list[int]] = [[]] * (len(joined) - len(self.values) - 1)
        return self._with(values=joined, shown_in=[*self._shown_in, shown_in, *others])

    def with_found(
        self, marked: list[str], credentials: list[str], shown_in: list[int] | None = None
    ) -> "Mask":
        wider, excepted = self.including([*marked, *credentials], shown_in), set(marked)
        only = [each for each in dict.fromkeys([*self.credentials, *credentials]) if each not in excepted]
        return wider if only == self.credentials else wider._with(credentials=only)

    def widened(self, log: Log) -> "Mask":
        return self.with_found(list(sensitive_texts(log, self.marks)), credentials_in_steps(log.steps))

    def covering(self, text: str) -> "Mask":
        """This mask, with the credentials in a text that is in no log, such as a note or a file."""
        found = [] if self.is_lifted else credentials_in(text)
        return self.with_found([], found) if found else self

    def covering_setup(self, setup: Setup) -> "Mask":
        """This mask, with the sensitive values in a set-up that no request has had yet."""
        return self.with_found(list(self.marks.values_in_setup(setup)), credentials_in_setup(setup))

    @property
    def hides_pictures(self) -> bool:
        """Whether pictures are withheld, since they cannot be masked. A key in a file is no sign of one there."""
        return len(self.values) > len(self.credentials)

    @property
    def stamp(self) -> str:
        """A version string for the mask. It changes when the values do, and says nothing about them."""
        return f"{self.marks_version}.{len(self.values)}" if self.values else ""

    def steps_changed_since(self, stamp: str) -> list[int] | None:
        """The `seq`s of the steps that read differently now than under the mask with that stamp. None if any may."""
        if stamp == self.stamp:
            return []
        added = self._shown_in[self._values_known_to(stamp) :]
        if not self._follows(stamp) or not added or None in added:
            return None
        return sorted({seq for steps in added for seq in steps or ()})

    def added_since(self, stamp: str) -> "Mask":
        return Mask(values=self.values[self._values_known_to(stamp) :])

    def may_hide_any_in(self, setup: Setup) -> bool:
        """Whether a reply to a request with this set-up could hold a sensitive value."""
        return bool(self.values) or any(tool.sensitive for tool in self.marks.on_setup(setup).tools)

    def log(self, log: Log) -> Log:
        if not self.values:
            return log
        log = self.marks.on_log(log)
        setups = {seq: self.setup(setup) for seq, setup in log.setups.items()}
        return Log((self._step(step, log, setups) for step in log.steps), setups, log.is_paused)

    def text(self, text: str) -> str:
        """A text without these values, and without any credential of its own."""
        return self.covering(text)._text(text)

    def changes(self, text: Text) -> bool:
        is_cut = "…" in text.original and self._without_cut_off(text.original) != text.original
        return is_cut or self._finder.finds_any(text)

    def hidden_in(self, text: str) -> list[str]:
        """The parts of a text that masking replaces, in order. Empty if masking also changes the text in other ways."""
        spans = self.covering(text)._finder.spans(text)
        if not spans or replaced(text, spans, MASK) != self.text(text):
            return []
        masked_already = [found.span() for found in re.finditer(MASK, text)]
        return [text[start:end] for start, end in sorted(spans + masked_already)]

    def value(self, value: Json, keeps_names: bool = True) -> Json:
        """A masked copy of a JSON value.

        With `keeps_names`, the keys name parameters or fields, so a key that is a plain word is never masked.
        """
        if isinstance(value, dict):
            return {
                self._key(key, keeps_names): self.value(child, keeps_names) for key, child in value.items()
            }
        if isinstance(value, list):
            return [self.value(item, keeps_names) for item in value]
        if type(value) in (int, float):
            return value if self._text(dumps(value)) == dumps(value) else MASK
        return self._text(value) if isinstance(value, str) else value

    def tool(self, tool: T) -> T:
        """A masked copy of a tool. A mock's table, a rule or a prompt can hold the very value that was later sent."""
        tool = self.marks.on_tool(tool)
        return self._record(
            tool,
            name=tool.name,
            parameters=self._schema(tool.parameters),
            result_schema=tool.result_schema and self._schema(tool.result_schema),
            implementation={key: self._part(tool, key, part) for key, part in tool.implementation.items()},
        )

    def script(self, script: Json, name: str = "") -> Json:
        """A masked copy of a script, which can still be played."""
        if isinstance(script, dict):
            return {self._key(key, keeps_names=True): self.script(part, key) for key, part in script.items()}
        if isinstance(script, list):
            return [self.script(item, name) for item in script]
        return script if name in _SCRIPT_STRUCTURE else self.value(script)

    def setup(self, setup: Setup) -> Setup:
        model = self._record(
            setup.model, base_url=self._url(setup.model.base_url), script=self.script(setup.model.script)
        )
        return self._record(setup, model=model, tools=list(map(self.tool, setup.tools)))

    def _with(self, **changes: Any) -> "Mask":
        """A copy with these changes. Unlike `model_copy`, it drops what was cached for the old values."""
        return Mask(**{name: getattr(self, name) for name in Mask.model_fields} | changes)

    @property
    def _shown_in(self) -> list[list[int] | None]:
        return self.shown_in + [None] * (len(self.values) - len(self.shown_in))

    def _follows(self, stamp: str) -> bool:
        """Whether this mask is the one with that stamp, plus any values found since. New marks break that."""
        return not stamp or bool(re.fullmatch(rf"{self.marks_version}\.[0-9]{{1,9}}", stamp))

    def _values_known_to(self, stamp: str) -> int:
        return int(stamp.partition(".")[2] or 0) if self._follows(stamp) else 0

    def _text(self, text: str) -> str:
        if not self.values:
            return text
        text = self._without_cut_off(text) if "…" in text else text
        if text.startswith(("{", "[")):
            if not self._finder.finds_any(Text(text)):
                return text
            # JSON stays JSON, even where the value was a number.
            with suppress(BadJson):
                return dumps(self.value(strict_json.loads(text), keeps_names=False))
        return replaced(text, self._finder.spans(text), MASK)

    def _step(self, step: Step, log: Log, setups: dict[int, Setup]) -> Step:
        done: dict[str, Any] = {}
        call = log.call_of(step)
        paths = paths_in(call, self.marks) if call else []
        if arguments := getattr(step, "arguments", None):
            done["arguments"] = self.value(blanked(arguments, paths))
        if isinstance(step, Pictured) and not self.hides_pictures:
            done["pictures"] = step.pictures
        elif isinstance(step, Pictured):
            done["pictures"] = [each.model_copy(update={"id": "", "data": b""}) for each in step.pictures]
        if isinstance(step, ToolCall):
            done |= {"name": step.name} if call and call.tool else {}
            if paths:
                done["raw_arguments"] = MASK if arguments is None else dumps(done.get("arguments", {}))
                done["replaced"] = step.replaced and MASK
        elif isinstance(step, Request) and step.setup:
            done["setup"] = setups[step.seq]
        elif isinstance(step, ModelResponse):
            # The provider's own record can hold a value in pieces or encrypted, where no mask would find it.
            done["native"] = None
        elif isinstance(step, Retry):
            done["by"] = step.by
        return self._record(step, **done)

    def _record(self, record: R, /, **done: Any) -> R:
        """A copy with every field masked, but for the structural ones and those given as already `done`."""
        fields = type(record).model_fields.keys() - STRUCTURAL - done.keys()
        return record.model_copy(update=done | {name: self._field(getattr(record, name)) for name in fields})

    def _field(self, value: Any) -> Any:
        if isinstance(value, ToolSpec):
            return self.tool(value)
        if isinstance(value, BaseModel):
            return self._record(value)
        if isinstance(value, list):
            return list(map(self._field, value))
        return self.value(value, keeps_names=False)

    def _key(self, key: str, keeps_names: bool) -> str:
        masked = self._text(key)
        return key if key.isalpha() and (keeps_names or masked != MASK) else masked

    def _schema(self, schema: JsonObject) -> JsonObject:
        schema = deepcopy(schema)
        for _, part in subschemas(schema):
            masked = {key: self.value(part[key]) for key in part if key in _SCHEMA_DATA or key[:2] == "x-"}
            # With a mask in it, a pattern may not compile, and a default would reach the tool.
            spoilt = [key for key in ("pattern", "default") if key in masked and masked[key] != part[key]]
            part |= masked
            for key in spoilt:
                del part[key]
        return schema

    def _part(self, tool: ToolSpec, key: str, part: Json) -> Json:
        """One field of a tool's implementation, masked so that code and URLs still parse."""
        if key == "source":
            return _LITERAL.sub(lambda found: self._literal(found[0]), part)
        if key == "cases":
            # By its place, since a value can be too short to be traced.
            part = blanked(part, [["when", *path.split(".")] for path in tool.sensitive])
        if key == "url":
            return self._url(part)
        return self.value(part) if key in ("cases", "default", "headers", "select") else part

    def _url(self, url: str) -> str:
        origin = _ORIGIN.match(url)
        assert origin
        return origin[0] + self._text(url[origin.end() :])

    def _literal(self, code: str) -> str:
        masked = replaced(code, self._finder.spans(code), MASK)
        return "0" if masked != code and code[0].isdigit() else masked

    def _without_cut_off(self, text: str) -> str:
        """Masks the start of a value that an ellipsis cuts off, as at the end of a title or an oversized result."""
        for value in self.values:
            start, rest = re.escape(value[:UNMISTAKABLE]), len(value) - UNMISTAKABLE
            if rest > 0 and value[:UNMISTAKABLE] in text:
                for found in re.findall(f"({start}[^…]{{0,{rest}}})…", text):
                    text = text.replace(f"{found}…", f"{MASK}…") if value.startswith(found) else text
        return replaced(text, self._finder.cut_numbers(text), MASK)

    @cached_property
    def _finder(self) -> ValueFinder:
        return ValueFinder(value for value in self.values if value != MASK)


# For an owner who has pressed Reveal.
NO_MASK = Mask(is_lifted=True)
