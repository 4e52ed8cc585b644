"""Matching a message against a phrase such as `weather in {city}`.

Not regular expressions: teachers write these, and nothing here can backtrack.
"""

import re

from tools_app.loop.values import UNSPACED

_SLOT = re.compile(r"\{(\w+)(:word|:number|:id)?\}|\*")
_CLAUSE_END = re.compile(r"[?!;\n]|[.,](?:\s|$)")
_SENTENCE_END = re.compile(r"[;\n]|[.?!](?:\s|$)")
# A title or an initial, whose full stop need not end the sentence.
_ABBREVIATION = re.compile(r"(?<![\w'’])(?:(?i:st|ste|mt|ft|pt|dr|mr|mrs|ms|prof)|[A-Z])\Z")
_SENTENCE_START = re.compile(
    r"\s*(?:$|(?i:thanks?|please|i|it|is|the|what|how|can|could|and|also|then|tell|do|will|we|my)\b)"
)
_INITIALS = re.compile(r"\b(?:[A-Z]\.){1,9}[A-Z]\Z")
# A number is taken whole, with its sign and separators, so that no part of it passes for the value.
_WORD = re.compile(r"(?:(?<![\w.-])-?\.?(?=\d))?\w+(?:[-.]\w+|(?<=\d),\d\w*)*")
# As in “order number A100”.
_LABEL = re.compile(r"\A\s*+(?i:number|no|nr|id)\b[\s.:#]++(?=[\w-]{0,50}\d)")
_NUMBER = re.compile(r"(?:(?<![\w-])-)?(?:\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)")
_GROUPED = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_PADDING = " \t\r\n,.:;?!\"'“”"


def match(phrase: str, message: str) -> dict[str, str] | None:
    """The text in each slot, if the phrase's words occur in the message in order."""
    captured: dict[str, str] = {}
    slots = list(_SLOT.finditer(phrase))
    position, is_skipping = 0, True
    for index, words in enumerate(_SLOT.split(phrase)[::3]):
        slot = slots[index - 1] if index else None
        if words.strip():
            found = _words_pattern(words).search(message, position)
            if not found:
                return None
            span, end = message[position : found.start()], found.end()
        else:
            span = _unbounded(message[position:], slot, is_last=index == len(slots))
            end = position + len(span)
        if slot and slot[1]:
            value = _slot_value(span, slot[2], takes_last=is_skipping and bool(words.strip()))
            if not value:
                return None
            captured[slot[1]] = value
        position, is_skipping = end, not words.strip() and not (slot and slot[1])
    return captured


def words_of(phrase: str) -> list[str]:
    """The words that a phrase spells out, in lower case."""
    return re.findall(r"[\w-]+", _SLOT.sub(" ", phrase).lower())


def ungrouped(word: str) -> str:
    """A number without its thousands separators, and any other word as it is."""
    return word.replace(",", "") if _GROUPED.fullmatch(word) else word


def first_sentence(text: str) -> str:
    return _up_to(_SENTENCE_END, text)


def _words_pattern(words: str) -> re.Pattern[str]:
    words = words.strip()
    start, end = (
        r"\b" if edge.isalnum() and not _UNSPACED.match(edge) else "" for edge in (words[0], words[-1])
    )
    return re.compile(start + r"\s+".join(map(re.escape, words.split())) + end, re.IGNORECASE)


def _unbounded(rest: str, slot: re.Match[str] | None, is_last: bool) -> str:
    """The text for a slot with no words after it: the rest of the clause for the last slot, one word for others."""
    if not slot or not slot[1]:
        return ""
    start = label.end() if slot[2] and (label := _LABEL.match(rest)) else 0
    if is_last:
        return rest[:start] + _up_to(_CLAUSE_END, rest[start:])
    word = _WORD.search(rest, start)
    return rest[: word.end()] if word else ""


def _up_to(ends: re.Pattern[str], text: str) -> str:
    for end in ends.finditer(text):
        is_abbreviation = end[0][0] == "." and _ABBREVIATION.search(
            text, max(end.start() - 4, 0), end.start()
        )
        if not is_abbreviation or _SENTENCE_START.match(text, end.end()):
            return text[: end.start()]
    return text


def _slot_value(span: str, kind: str | None, takes_last: bool) -> str:
    if kind:
        words: list[str] = (_NUMBER if kind == ":number" else _WORD).findall(_LABEL.sub("", span)) or [""]
        word = words[-1] if takes_last else words[0]
        if kind == ":id" and not any(map(str.isdigit, word)):
            return ""
        return re.sub(r"^(-?)\.", r"\g<1>0.", ungrouped(word))
    value = span.strip(_PADDING)
    return f"{value}." if _INITIALS.search(value) else value
