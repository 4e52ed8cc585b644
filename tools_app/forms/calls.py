"""Tool calls as a person types them: a name, then arguments that may run over several lines or be broken."""

import re
from collections.abc import Iterable

from tools_app.loop.conversation import ProposedCall

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_JSON_LINE = re.compile(r"""\s*[{}\[\]",:']""")
# Inside an open bracket, a line must look like a call to count as one: the call before may be broken on purpose.
_CALL_LINE = re.compile(
    r"(?!(?:true|false|null)\b)(?:[^\W\d][\w.-]*+(?:\s*$|\s+[^\s:,}\]])|\s*+[\w.-]++\s*\{)"
)


def read_calls(text: str) -> list[ProposedCall]:
    calls: list[list[str]] = []
    depth = 0
    for line in filter(str.strip, text.split("\n")):
        goes_on = not _CALL_LINE.match(line) if depth > 0 else _JSON_LINE.match(line)
        if not (calls and goes_on):
            calls.append([])
            depth = 0
        calls[-1].append(line)
        depth += sum((char in "{[") - (char in "}]") for char in _STRING.sub("", line))
    parts = (re.split(r"\s+|(?=\{)|$", "\n".join(lines).strip(), maxsplit=1) for lines in calls)
    return [ProposedCall(name=name, arguments=arguments or "{}") for name, arguments in parts]


def show_calls(calls: Iterable[ProposedCall]) -> str:
    """The calls as text to edit. Each keeps its line breaks, unless they would be read as the start of another."""

    def shown(call: ProposedCall) -> str:
        text = f"{call.name} {call.arguments}"
        return text if len(read_calls(text)) == 1 else " ".join(text.splitlines())

    return "\n".join(map(shown, calls))
