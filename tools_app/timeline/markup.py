"""JSON, calls and Markdown as HTML. All of it is escaped here, and numbers keep every digit.

JSON is highlighted by our own code because values are marked by JSON Pointer, which a lexer cannot do.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING

from django.template.defaultfilters import pluralize
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from tools_app.runtime.access.links import with_origin
from tools_app.schema import pointers
from tools_app.schema.strict_json import Json, JsonObject, dumps, type_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

    from tools_app.models import Session

MAX_SHOWN_CHARS = 300_000
MAX_MARKDOWN_CHARS = 100_000
SIGNATURE_CHARS = 160
VALUE_CHARS = 60
INDENT = "  "
BLOCK_MARK = "new"
_LIBRARY_PAGE = re.compile(r"/(tools|models)\b[^#]*")


def json_html(value: Json, marks: Mapping[str, str] | None = None) -> SafeString:
    """Indented JSON. `marks` gives a CSS class for each JSON Pointer that should stand out."""
    if len(text := dumps(value)) > MAX_SHOWN_CHARS:
        return escape(shortened(text, MAX_SHOWN_CHARS))
    return mark_safe("".join(_json(value, "", marks or {}, 0)))


def signature_html(name: str, arguments: JsonObject, faults: Collection[str] = ()) -> SafeString:
    """A call on one line, with each argument at fault marked and never left out for lack of room."""
    at_fault = {pointers.split(fault)[0] for fault in faults if fault}
    parts, room = [], SIGNATURE_CHARS
    for key, value in arguments.items():
        text = f"{shortened(key, VALUE_CHARS)}: {shortened(dumps(value), VALUE_CHARS)}"
        room -= len(text)
        if key in at_fault:
            parts.append(f'<mark class="bad">{escape(text)}</mark>')
        elif room >= 0:
            parts.append(escape(text))
        elif parts[-1:] != ["…"]:
            parts.append("…")
    return mark_safe(f"{escape(shortened(name, 80))}({', '.join(parts)})")


def markdown_html(text: str) -> SafeString:
    return mark_safe(f"{_markdown().render(text[:MAX_MARKDOWN_CHARS])}{escape(text[MAX_MARKDOWN_CHARS:])}")


def reading_html(text: str, session: "Session | None" = None) -> SafeString:
    """A lesson's text, whose lines are wrapped for its file and whose links stay in the tab.

    A link to the tools or the models remembers the lesson's session, so that what is saved there returns to it.
    """
    return SafeString(_markdown(is_chat=False).render(text, {"session": session and session.id}))


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def duration(milliseconds: float | str | None) -> str:
    if not isinstance(milliseconds, int | float):
        return ""
    if milliseconds < 1:
        return "<1 ms"
    return f"{milliseconds:.0f} ms" if milliseconds < 999.5 else f"{milliseconds / 1000:.1f} s"


def dollars(amount: float | None) -> str:
    if amount is None:
        return ""
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.{4 if amount >= 0.001 else 6}f}"


def counted(count: int, noun: str) -> str:
    """The count with its noun, such as "1 tool" or "3 tools"."""
    return f"{count} {noun}{pluralize(count)}"


def _json(value: Json, pointer: str, marks: Mapping[str, str], depth: int) -> Iterator[str]:
    if not isinstance(value, dict | list) or not value:
        yield f'<span class="json-{type_of(value)}">{escape(dumps(value))}</span>'
        return
    is_object = isinstance(value, dict)
    is_flat = (
        not is_object and not any(isinstance(item, dict | list) for item in value) and len(dumps(value)) < 40
    )
    newline, indent = ("", "") if is_flat else ("\n", INDENT * (depth + 1))
    yield ("{" if is_object else "[") + newline
    for position, (key, child) in enumerate(value.items() if isinstance(value, dict) else enumerate(value)):
        place = pointer + pointers.join([key])
        opening, closing = (f'<mark class="{marks[place]}">', "</mark>") if place in marks else ("", "")
        comma = "" if position == len(value) - 1 else ", " if is_flat else ","
        # A block takes whole lines; any other mark hugs its member.
        is_block = marks.get(place) == BLOCK_MARK
        yield opening + indent if is_block else indent + opening
        yield f'<span class="json-key">{escape(dumps(key))}</span>: ' if is_object else ""
        yield from _json(child, place, marks, depth + 1)
        yield comma + newline + closing if is_block else closing + comma + newline
    yield indent.removesuffix(INDENT) + ("}" if is_object else "]")


@cache
def _markdown(is_chat: bool = True) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # No images: fetching one would let a model send what it has read to any address.
    parser = (
        MarkdownIt("commonmark", {"html": False, "breaks": is_chat})
        .enable(["table", "strikethrough"])
        .disable("image")
    )

    def adjust(state: Json) -> None:
        for token in state.tokens:
            token.attrs.pop("style", None)
            # The page's own headings stay above those of an answer.
            token.tag = "h4" if token.type.startswith("heading_") else token.tag
            for child in token.children or []:
                if child.type == "link_open" and is_chat:
                    child.attrs |= {"rel": "noopener noreferrer nofollow", "target": "_blank"}
                elif child.type == "link_open" and _LIBRARY_PAGE.fullmatch(child.attrs["href"]):
                    child.attrs["href"] = with_origin(child.attrs["href"], state.env["session"])

    parser.core.ruler.push("adjust", adjust)
    return parser
