"""Finding any of thousands of texts in one pass, whatever their case."""

import re
from collections import defaultdict

# Deeper groups would exhaust the stack of `re`'s compiler.
BRANCHINGS = 20


def any_of(texts: list[str], depth: int = BRANCHINGS) -> str:
    """A pattern for the longest that fits. It is a tree, since `re` tries a flat list one by one."""
    if len(texts) == 1 or not depth:
        return f"(?:{'|'.join(map(re.escape, sorted(texts, key=len, reverse=True)))})"
    shared, branches = _shared_start(texts), defaultdict(list)
    for rest in sorted((text[len(shared) :] for text in texts), key=bool, reverse=True):
        branches[_folded(rest[:1])].append(rest[1:])
    options = (re.escape(first) + any_of(rests, depth - 1) for first, rests in branches.items())
    return f"{re.escape(shared)}(?:{'|'.join(options)})"


def _shared_start(texts: list[str]) -> str:
    first, last = min(texts), max(texts)
    return next((first[:at] for at, character in enumerate(first) if character != last[at]), first)


def _folded(character: str) -> str:
    return character.lower() if len(character.lower()) == 1 else character
