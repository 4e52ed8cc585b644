"""Finding any of thousands of texts in one pass, whatever their case."""

import re
from collections import defaultdict

# Deeper groups would exhaust the stack of `re`'s compiler.
BRANCHINGS = 20


def any_of(texts: list[str], depth: int = BRANCHINGS, gap: str = "") -> str:
    """A pattern for the longest that fits. `gap` is a pattern for what may stand between any two characters."""
    return _tree(texts, depth, gap, lead="")


def _tree(texts: list[str], depth: int, gap: str, lead: str) -> str:
    """`re` would try a flat list one by one. `lead` goes before the first character."""

    def spelled(text: str, lead: str) -> str:
        return text and lead + gap.join(map(re.escape, text))

    if len(texts) == 1 or not depth:
        return f"(?:{'|'.join(spelled(text, lead) for text in sorted(texts, key=len, reverse=True))})"
    shared, branches = _shared_start(texts), defaultdict(list)
    for rest in sorted((text[len(shared) :] for text in texts), key=bool, reverse=True):
        branches[_folded(rest[:1])].append(rest[1:])
    options = (
        spelled(first, gap if shared else lead) + _tree(rests, depth - 1, gap, gap)
        for first, rests in branches.items()
    )
    return f"{spelled(shared, lead)}(?:{'|'.join(options)})"


def _shared_start(texts: list[str]) -> str:
    first, last = min(texts), max(texts)
    return next((first[:at] for at, character in enumerate(first) if character != last[at]), first)


def _folded(character: str) -> str:
    return character.lower() if len(character.lower()) == 1 else character
