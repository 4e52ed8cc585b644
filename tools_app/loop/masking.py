"""Hiding sensitive values wherever they turn up: those of marked parameters, and credentials.

Every field is masked but those in `STRUCTURAL`, so a new field is masked without anyone remembering to.
"""

import re
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel

from tools_app.loop.found_values import FoundValues
from tools_app.loop.log import Log
from tools_app.loop.marks import blanked, paths_in
from tools_app.loop.setup import OfferedTool, Setup, ToolSpec
from tools_app.loop.steps import ModelResponse, Pictured, Request, Retry, Step, ToolCall
from tools_app.loop.value_finder import UNMISTAKABLE, Text, ValueFinder, finder_of, replaced
from tools_app.loop.values import MASK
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
        *("field", "op", "value_from", "sensitive", "answerer", "history", "sent_as", "without_reasoning"),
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
# Unless a user and a password are in it.
_ORIGIN = re.compile(r"[^/]*//[^/?#@]*+(?!@)|")


class Mask(FoundValues):
    """Sensitive values, with methods that hide them in logs, tools and text."""

    def log(self, log: Log) -> Log:
        if not self.values:
            return log
        log = self.marks.on_log(log)
        # Set-ups share their tools, and so do the masked ones.
        tools = {id(tool): tool for setup in log.setups.values() for tool in setup.tools}
        masked = {key: self.tool(tool) for key, tool in tools.items()}
        setups = {
            seq: self._setup(setup, [masked[id(tool)] for tool in setup.tools])
            for seq, setup in log.setups.items()
        }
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
        return self._setup(setup, list(map(self.tool, setup.tools)))

    def _setup(self, setup: Setup, masked_tools: list[OfferedTool]) -> Setup:
        model = self._record(
            setup.model, base_url=self._url(setup.model.base_url), script=self.script(setup.model.script)
        )
        return self._record(setup, model=model, tools=masked_tools)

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
        return finder_of(tuple(value for value in self.values if value != MASK))


# For an owner who has pressed Reveal.
NO_MASK = Mask(is_lifted=True)
