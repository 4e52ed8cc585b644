"""Two texts as one, with the words that went struck out and those that came underlined."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from tools_app.comparison.changes import as_text
from tools_app.loop.values import UNSPACED
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json

# Matching takes quadratic time, so longer stretches are matched by lines first, and the longest not at all.
EXACT_WORDS = 600
MOST_LINES = 2000
CONTEXT_CHARS = 160
SHOWN_CHARS = 20_000

_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\s+|.")

# What went, what came, and whether they are the same.
Piece = tuple[str, str, bool]


def difference_html(before: Json, after: Json) -> SafeString:
    """Two values as one text with the changes marked, and long stretches that are the same left out.

    JSON is indented, so that a change stands on its own line.
    """
    old, new = _readable(before), _readable(after)
    if old == new and isinstance(before, str) and isinstance(after, str):
        old, new = before, after
    pieces, html, room = _joined(list(_pieces(old, new))), [], SHOWN_CHARS
    if 4 * sum(len(come) for _, come, is_same in pieces if is_same) < min(len(old), len(new)):
        # The few words that two unlike texts share would only chop them up.
        return mark_safe(
            f'<span class="rewritten">{_marked("del", old, room)}{_marked("ins", new, room)}</span>'
        )
    for place, (gone, come, is_same) in enumerate(pieces):
        if room <= 0:
            html.append(_omission("more differences follow"))
            break
        if is_same:
            html.append(_context(come, place > 0, place < len(pieces) - 1))
        else:
            html += [_marked("del", gone, room), _marked("ins", come, room)]
        room -= min(len(come), 2 * CONTEXT_CHARS) if is_same else len(gone) + len(come)
    return mark_safe("".join(html))


def _readable(value: Json) -> str:
    if not isinstance(value, str):
        return as_text(value)
    try:
        return strict_json.pretty(strict_json.loads(value)) if value.startswith(("{", "[")) else value
    except BadJson:
        return value


def _pieces(old: str, new: str, is_by_line: bool = True) -> Iterator[Piece]:
    ours, theirs = _WORD.findall(old), _WORD.findall(new)
    start = _shared(ours, theirs)
    end = _shared(ours[start:][::-1], theirs[start:][::-1])
    yield from _same(ours[:start])
    gone, come = ours[start : len(ours) - end], theirs[start : len(theirs) - end]
    if max(len(gone), len(come)) <= EXACT_WORDS:
        yield from _matched(gone, come)
    elif is_by_line and max(map(len, lines := [_lines_of(gone), _lines_of(come)])) <= MOST_LINES:
        for one, other, is_same in _matched(*lines):
            yield from [(one, other, True)] if is_same else _pieces(one, other, is_by_line=False)
    else:
        yield "".join(gone), "".join(come), False
    yield from _same(ours[len(ours) - end :])


def _same(words: list[str]) -> Iterator[Piece]:
    if text := "".join(words):
        yield text, text, True


def _lines_of(words: list[str]) -> list[str]:
    """The words as lines, sentences or a list's items, since a prompt or a result is often one long line."""
    return re.split(r"(?<=\n)|(?<=[.!?,] )", "".join(words))


def _shared(ours: list[str], theirs: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, ours, theirs)))


def _matched(ours: list[str], theirs: list[str]) -> Iterator[Piece]:
    matcher = SequenceMatcher(None, ours, theirs, autojunk=len(theirs) > EXACT_WORDS)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        yield "".join(ours[start:end]), "".join(theirs[new_start:new_end]), kind == "equal"


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Merge neighbouring pieces. A space between two changes joins them, or a new sentence would show word by word."""
    runs: list[tuple[list[str], list[str], bool]] = []
    for place, (gone, come, is_same) in enumerate(pieces):
        is_between = 0 < place < len(pieces) - 1 and not (pieces[place - 1][2] or pieces[place + 1][2])
        is_same = is_same and not (is_between and come == " ")
        if not runs or runs[-1][2] != is_same:
            runs.append(([], [], is_same))
        runs[-1][0].append(gone)
        runs[-1][1].append(come)
    return [("".join(gone), "".join(come), is_same) for gone, come, is_same in runs]


def _context(text: str, follows_a_change: bool, leads_to_one: bool) -> str:
    if len(text) <= 3 * CONTEXT_CHARS:
        return escape(text)
    start = re.sub(r"\w{1,20}\Z", "", text[:CONTEXT_CHARS]) if follows_a_change or not leads_to_one else ""
    end = re.sub(r"\A\w{1,20}", "", text[-CONTEXT_CHARS:]) if leads_to_one else ""
    return (
        escape(start) + _omission(f"{len(text) - len(start) - len(end):,} characters the same") + escape(end)
    )


def _marked(tag: str, text: str, room: int) -> str:
    # A change in line ends alone would otherwise show as nothing.
    shown = text if text.strip() else text.replace("\r", "␍").replace("\n", "↵\n")
    rest = _omission(f"{len(text) - room:,} more characters") if len(text) > room else ""
    return f"<{tag}>{escape(shown[:room])}</{tag}>{rest}" if text else ""


def _omission(words: str) -> str:
    return f'<span class="omission">… {words} …</span>'
