"""A session as the text that a judging model reads: its steps by number, and what the rules found in them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from tools_app.findings import Finding
from tools_app.findings.record import short_name
from tools_app.loop.log import Log
from tools_app.loop.steps import (
    Confirmation,
    Context,
    FinalAnswer,
    ModelResponse,
    Request,
    Step,
    StrayResult,
    ToolCall,
    ToolResult,
    TurnError,
    UserMessage,
    pictures_in,
)
from tools_app.schema.strict_json import dumps

MOST_FINDINGS = 20
# No step is cut to less than this. Whole steps are left out instead.
FEWEST_CHARS = 200
DESCRIPTION_CHARS = 300
QUOTE_CHARS = 300
# A shorter quote, such as "the", is in any session.
SHORTEST_QUOTE = 6
_HEADING_CHARS = 50


class Entry(NamedTuple):
    seq: int
    # Such as "the user says".
    label: str
    text: str


class Citation(NamedTuple):
    seq: int
    # As the session has it.
    quote: str


@dataclass(frozen=True)
class Transcript:
    entries: list[Entry]
    findings: Sequence[Finding]

    @classmethod
    def of(cls, shown: Log, findings: Sequence[Finding]) -> "Transcript":
        """`shown` is the masked log."""
        entries, told = [], set()
        for step in shown.steps:
            for label, text in _parts(step, shown):
                # Most requests that record a set-up have the same prompt and tools as the one before.
                if text not in told or not isinstance(step, Request):
                    entries.append(Entry(step.seq, label, text))
                if isinstance(step, Request):
                    told.add(text)
        return cls(entries, [each for each in findings if each.level != "note"][:MOST_FINDINGS])

    def within(self, chars: int) -> tuple[str, bool]:
        """Returns the text in about so many characters, and whether it had to be shortened for that.

        The longest steps lose their middles first. Then the session does, but for the steps that have findings.
        """
        kept = self._kept(chars // (FEWEST_CHARS + _HEADING_CHARS)) if self._size > chars else self.entries
        most = _longest_allowed([len(each.text) for each in kept], chars - len(kept) * _HEADING_CHARS)
        places = {id(each): at for at, each in enumerate(self.entries)}
        lines, last = [], -1
        for entry in kept:
            if places[id(entry)] > last + 1:
                lines.append("(Steps are left out here.)")
            lines += [f"Step {entry.seq}, {entry.label}:", _as_data(_cut(entry.text, most))]
            last = places[id(entry)]
        if self.findings:
            lines.append("\nWhat fixed rules found. A problem is proved, and a suspect may be wrong.")
        for each in self.findings:
            lines += [f"A {each.level} at step {each.seq}:", _as_data(each.message)]
        return "\n".join(lines), len(kept) < len(self.entries) or any(len(each.text) > most for each in kept)

    def cite(self, quote: str, seq: int) -> Citation | None:
        """Finds a quote in the step nearest to `seq` that has it, whatever its case, spacing and punctuation."""
        quote = quote.strip()[:QUOTE_CHARS]
        words = re.findall(r"[^\W_]+", quote)
        exactly = re.compile(re.escape(quote))
        loosely = re.compile(r"(?<![^\W_])" + r"[\W_]{1,12}".join(words) + r"(?![^\W_])", re.IGNORECASE)
        is_long = len("".join(words)) >= SHORTEST_QUOTE
        for entry in sorted(self.entries, key=lambda each: abs(each.seq - seq)):
            if is_long and (found := exactly.search(entry.text) or loosely.search(entry.text)):
                return Citation(entry.seq, found[0])
            if quote and quote == entry.text.strip():
                return Citation(entry.seq, quote)
        return None

    @property
    def _size(self) -> int:
        return sum(len(each.text) + _HEADING_CHARS for each in self.entries)

    def _kept(self, most: int) -> list[Entry]:
        flagged = {
            seq for each in self.findings for seq in (each.seq, *(quote.seq for quote in each.evidence))
        }
        last = len(self.entries) - 1
        places = sorted(
            range(last + 1), key=lambda at: (self.entries[at].seq not in flagged, min(at, last - at))
        )
        return [self.entries[at] for at in sorted(places[:most])]


def _parts(step: Step, log: Log) -> Iterator[tuple[str, str]]:
    """Yields a step's parts, each with its label. The loop's own checks tell nothing that results do not."""
    name = short_name(call.step.name) if (call := log.call_of(step)) else ""
    pictured = " (with a picture that you cannot see)" if pictures_in([step]) else ""
    match step:
        case UserMessage():
            yield f"the user says{pictured}", step.text
        case Context():
            yield "the application adds", "\n".join(step.texts)
        case Request() if step.setup:
            if step.setup.system:
                yield "the agent's instructions", step.setup.system
            if tools := [f"{each.name}: {each.description[:DESCRIPTION_CHARS]}" for each in step.setup.tools]:
                yield "the agent's tools", "\n".join(tools)
        case ModelResponse():
            for each in step.vendor_tools:
                yield f"the vendor runs {short_name(each.name)}", each.record
            if step.text.strip() and not (
                step.seq < log.last_seq and isinstance(log[step.seq + 1], FinalAnswer)
            ):
                yield "the agent says", step.text
        case FinalAnswer():
            yield "the agent answers", step.text
        case ToolCall():
            yield "the agent calls", f"{name} {step.raw_arguments}"
        case Confirmation():
            edit = "" if step.arguments is None else f" with other arguments: {dumps(step.arguments)}"
            yield "a person decides", f"{name} is {'approved' if step.approved else 'declined'}{edit}"
        case ToolResult():
            yield f"{name} {f'ends in {step.error}' if step.error else 'returns'}{pictured}", step.content
        case StrayResult():
            yield f"a result for no call{pictured}", step.content
        case TurnError():
            yield "the turn ends in an error", step.message


def _longest_allowed(lengths: list[int], room: int) -> int:
    """The length to cut texts to, so that together they fill the room."""
    ordered = sorted(lengths)
    for at, used in enumerate(accumulate(ordered[:-1], initial=0) if ordered else ()):
        if (share := (room - used) // (len(ordered) - at)) < ordered[at]:
            return max(share, FEWEST_CHARS)
    return room


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most * 2 // 3]} […] {text[-most // 3 :]}"


def _as_data(text: str) -> str:
    """Marks every line, so that no text of a session can pass for a heading or an instruction of ours."""
    return "\n".join(f"> {line}" for line in text.splitlines() if line.strip()) or ">"
