"""One finding, with the words in the log that it rests on."""

import re
from dataclasses import dataclass, field, replace

from tools_app.findings.kinds import KINDS, Level
from tools_app.loop.rounds import Call
from tools_app.loop.steps import Step

MAX_LISTED = 5
NAME_CHARS = 64
QUOTED_CHARS = 240
CHARS_BEFORE = 60


@dataclass(frozen=True)
class Quote:
    seq: int
    # Such as "The result".
    source: str
    text: str


@dataclass(frozen=True)
class Finding:
    code: str
    seq: int
    message: str
    cause: str
    fix: str
    level: Level = "problem"
    # The tool that it concerns, if it concerns one.
    tool: str = ""
    evidence: list[Quote] = field(default_factory=list)
    # It was a suspect, and a person has made it a problem.
    confirmed: bool = False

    @property
    def key(self) -> str:
        """What it is counted and filtered under: its code and, for a guess, whether a person has confirmed it."""
        return self.code + (".confirmed" if self.confirmed else ".suspect" * (self.level == "suspect"))

    def as_problem(self) -> "Finding":
        """Returns a suspect as the problem that a person has found it to be."""
        return replace(
            self,
            level="problem",
            confirmed=True,
            message=self.message.removesuffix(f" {KINDS[self.code].question}"),
        )

    @property
    def seq_to_fix(self) -> int:
        """The step to edit in order to mend this.

        An ignored error is shown at the answer, but it is the failed result that can be reworded.
        """
        return self.evidence[0].seq if self.code == "ignored_error" and self.evidence else self.seq


def finding(
    code: str, step: Step, message: str, *evidence: Quote, tool: str | None = None, is_guess: bool = False
) -> Finding:
    """`is_guess` makes a suspect of what is otherwise a problem."""
    kind = KINDS[code]
    level = "suspect" if is_guess else kind.level
    quotes = [Quote(quote.seq, quote.source, _shortened(quote.text)) for quote in evidence]
    told = f"{message} {kind.question}" if level == "suspect" else message
    return Finding(
        code, step.seq, told, kind.cause, kind.fix, level, "" if tool is None else short_name(tool), quotes
    )


def quoted_call(call: Call, source: str = "The call") -> Quote:
    return Quote(
        call.step.seq, source, f"{short_name(call.step.name)} {call.step.raw_arguments[: 2 * QUOTED_CHARS]}"
    )


def quoted_result(call: Call, source: str = "The result") -> list[Quote]:
    return [Quote(call.result.seq, source, call.result.content or "(empty)")] if call.result else []


def around(found: re.Match[str]) -> str:
    start = max(found.start() - CHARS_BEFORE, 0)
    return "…" * bool(start) + found.string[start : start + 2 * QUOTED_CHARS]


def short_name(tool: str) -> str:
    return "".join(filter(str.isprintable, tool[:NAME_CHARS])) or "(no name)"


def listed(names: list[str], between: str = ", ") -> str:
    return between.join(name[:60] for name in names[:MAX_LISTED]) + " and more" * (len(names) > MAX_LISTED)


def _shortened(text: str) -> str:
    line = " ".join(text[: 2 * QUOTED_CHARS].split())
    return line[:QUOTED_CHARS] + "…" * (len(line) > QUOTED_CHARS or len(text) > 2 * QUOTED_CHARS)
