"""How a log's steps are stored as JSON, with each tool and each stretch of a system prompt only once.

A stored set-up holds only the tools and the text that are new in its log, and says where the rest stands. It points
only at what a request itself holds, so reading one never follows a chain, and a log can be cut short anywhere.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from tools_app.loop.setup import OfferedTool, Setup
from tools_app.loop.steps import STEP, Request, Step
from tools_app.loop.values import omitted_if_empty

# A request's `seq`, and the start and end of a slice of the tools or the text that it holds.
Span = tuple[int, int, int]
# A step's kind and body.
Stored = Sequence[str]

# The `seq` under which a trial's run finds the tools that it shares with the others.
_SHARED = 0
# It ends with a line or a sentence, so that a change in one piece leaves the later ones as they were.
_PIECE = re.compile(r"(?s:.{1,64})[^\n.。]{0,1000}")


class _StoredRequest(Request):
    # Each is left out if the request holds it all.
    tools_from: list[Span] = omitted_if_empty([])
    system_from: list[Span] = omitted_if_empty([])


class Encoded(NamedTuple):
    # The same step, whose tools are the very objects that earlier requests have.
    step: Step
    body: str
    # The characters that it takes from earlier requests.
    repeated: int = 0


class StepCodec:
    """Reads and writes the steps of one log. To write a step, it must have read or written all that came before."""

    def __init__(self, shared_tools: Sequence[OfferedTool] = ()) -> None:
        self._tools: dict[int, Sequence[OfferedTool]] = {_SHARED: shared_tools}
        self._texts: dict[int, str] = {_SHARED: ""}
        self._tool_index, self._text_index = _Index(lambda _: 1), _Index(len)
        # About what its steps' text takes in memory, where tools are shared and system prompts are not.
        self.chars = 0

    def until(self, last_seq: int) -> "StepCodec":
        """Returns a codec that goes on from an earlier step."""
        codec = StepCodec()
        codec._tools = {seq: tools for seq, tools in self._tools.items() if seq <= last_seq}
        codec._texts = {seq: text for seq, text in self._texts.items() if seq <= last_seq}
        codec.chars = self.chars
        return codec

    def decode(
        self, rows: Iterable[Stored], fetch: Callable[[Collection[int]], Iterable[Stored]] | None = None
    ) -> list[Step]:
        """Returns stored steps whole. If they are not a log's first, `fetch` gives the requests that they point at."""
        steps = list(map(self._parsed, rows))
        requests = [step for step in steps if isinstance(step, _StoredRequest)]
        named = {seq for each in requests for seq, _, _ in (*each.tools_from, *each.system_from)}
        if fetch and (missing := {seq for seq in named if seq not in self._tools}):
            for row in fetch(missing):
                self._parsed(row)
        return [self._whole(step) if isinstance(step, _StoredRequest) else step for step in steps]

    def encode(self, step: Step) -> Encoded:
        if isinstance(step, Request) and step.setup:
            encoded = self._with_spans(step, step.setup)
            self.chars += len(step.setup.system)
        else:
            encoded = Encoded(step, step.model_dump_json())
        self.chars += len(encoded.body)
        return encoded

    def _parsed(self, row: Stored) -> Step:
        kind, body = row
        self.chars += len(body)
        if kind != "request":
            return STEP.validate_json(body)
        request = _StoredRequest.model_validate_json(body)
        if setup := request.setup:
            self._tools[request.seq], self._texts[request.seq] = setup.tools, setup.system
        return request

    def _whole(self, stored: _StoredRequest) -> Request:
        fields = {name: getattr(stored, name) for name in Request.model_fields}
        if setup := stored.setup:
            # Earlier releases stored a trial's run with no list at all.
            own = setup.tools if "tools" in setup.model_fields_set else list(self._tools[_SHARED])
            system = "".join(self._texts[seq][start:end] for seq, start, end in stored.system_from)
            whole = {"tools": self._tools_in(stored.tools_from) or own, "system": system or setup.system}
            fields["setup"] = setup.model_copy(update=whole)
            self.chars += len(system)
        return Request.model_construct(**fields)

    def _tools_in(self, spans: list[Span]) -> list[OfferedTool]:
        return [tool for seq, start, end in spans for tool in self._tools[seq][start:end]]

    def _with_spans(self, request: Request, setup: Setup) -> Encoded:
        self._index_new_requests()
        seq, pieces = request.seq, _PIECE.findall(setup.system)
        definitions = _as_text(setup.tools)
        tools_from, new_tools = self._tool_index.spans_of(definitions, seq)
        system_from, new_pieces = self._text_index.spans_of(pieces, seq)
        self._tools[seq] = [setup.tools[at] for at in new_tools]
        self._texts[seq] = "".join(pieces[at] for at in new_pieces)
        own = setup.model_copy(update={"tools": self._tools[seq], "system": self._texts[seq]})
        fields: dict[str, Any] = dict(request, setup=own)
        stored = _StoredRequest.model_construct(
            **fields,
            tools_from=tools_from if len(new_tools) < len(definitions) else [],
            system_from=system_from if len(new_pieces) < len(pieces) else [],
        )
        tools = self._tools_in(tools_from)
        if list(map(id, tools)) != list(map(id, setup.tools)):
            request = request.model_copy(update={"setup": setup.model_copy(update={"tools": tools})})
        repeated = len(setup.system) - len(own.system)
        for holder, start, end in tools_from:
            if holder not in (_SHARED, seq):
                repeated += sum(map(len, self._tool_index.pieces[holder][start:end]))
        return Encoded(request, stored.model_dump_json(), repeated)

    def _index_new_requests(self) -> None:
        # Not as they are read, since most logs are only shown.
        for seq in reversed(self._tools):
            if seq in self._tool_index.pieces:
                break
            self._tool_index.add(seq, _as_text(self._tools[seq]))
            self._text_index.add(seq, _PIECE.findall(self._texts[seq]))


class _Index:
    """Where each piece stands among those that a log's requests hold."""

    def __init__(self, length_of: Callable[[str], int]) -> None:
        self.pieces: dict[int, list[str]] = {}
        self._length_of = length_of
        self._starts: dict[int, list[int]] = {}
        self._places: dict[str, tuple[int, int]] = {}

    def add(self, seq: int, pieces: list[str]) -> None:
        self.pieces[seq], self._starts[seq] = pieces, [0, *accumulate(map(self._length_of, pieces))]
        for at, piece in enumerate(pieces):
            self._places.setdefault(piece, (seq, at))

    def spans_of(self, pieces: list[str], own_seq: int) -> tuple[list[Span], list[int]]:
        """Returns the spans that make up these pieces, and the positions of those that the request must hold."""
        spans: list[Span] = []
        new: list[int] = []
        seq, at, held = own_seq, 0, 0
        for position, piece in enumerate(pieces):
            # A text that repeats itself has a piece in many places. The next one keeps the span going.
            goes_on = seq != own_seq and self.pieces[seq][at + 1 : at + 2] == [piece]
            seq, at = (seq, at + 1) if goes_on else self._places.get(piece, (own_seq, 0))
            if seq == own_seq:
                new.append(position)
                start, end = held, (held := held + self._length_of(piece))
            else:
                start, end = self._starts[seq][at : at + 2]
            if spans and (spans[-1][0], spans[-1][2]) == (seq, start):
                start = spans.pop()[1]
            spans.append((seq, start, end))
        return spans, new


def _as_text(tools: Sequence[OfferedTool]) -> list[str]:
    # Tools are compared as text, since == overlooks the order of keys, and takes 1 for true.
    return [tool.model_dump_json() for tool in tools]
