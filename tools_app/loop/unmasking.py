"""Saving an edit of something that was shown masked, without storing the mask in place of the value."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from statistics import fmean

from tools_app.loop.masking import Mask
from tools_app.loop.values import MASK
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, dumps, same

# The most items of an edited list that are matched with their originals, which takes quadratic time.
MOST_COMPARED = 300

_PIECE = re.compile(rf"{MASK}|\w+|\W")


def restored(edited: Json, original: Json, mask: Mask) -> Json:
    """An edit, with the real value wherever a mask was left standing. `mask` is the one that it was shown under."""
    if MASK not in dumps(edited):
        return edited
    if isinstance(edited, dict) and isinstance(original, dict):
        return {key: restored(child, original.get(key, child), mask) for key, child in edited.items()}
    if isinstance(edited, list) and isinstance(original, list):
        return [
            restored(item, before, mask)
            for item, before in zip(edited, _originals(edited, original, mask), strict=True)
        ]
    if not isinstance(edited, str):
        return edited
    if isinstance(original, str) and MASK in (shown := mask.text(original)):
        return original if edited == shown else _refilled(edited, shown, mask.hidden_in(original))
    return original if edited == MASK else edited


def may_have_been(masked: str, original: str) -> bool:
    """Whether a text is this original, or could be with something else in the place of each mask."""
    if MASK not in masked:
        return masked == original
    first, *middle, last = masked.split(MASK)
    at = len(first)
    for piece in middle:
        if (at := original.find(piece, at)) < 0:
            return False
        at += len(piece)
    return original.startswith(first) and original.endswith(last, at)


def _originals(edited: list[Json], original: list[Json], mask: Mask) -> Iterator[Json]:
    """Yields the original of each item of an edited list.

    Items may have been moved, added or removed, so each is matched by how it looks when masked.
    """
    is_as_long = len(edited) == len(original)
    unmoved = {
        at for at, item in enumerate(edited) if is_as_long and _likeness(item, original[at], mask) == 1
    }
    others = [at for at in range(len(original)) if at not in unmoved]
    for at, item in enumerate(edited):
        if at in unmoved or MASK not in dumps(item):
            yield original[at] if at in unmoved else item
            continue
        if len(others) > MOST_COMPARED:
            raise _unclear()
        scores = {each: _likeness(item, original[each], mask) for each in others}
        best = [each for each in others if scores[each] == max(scores.values())]
        twins = [each for each, other in enumerate(edited) if each not in unmoved and other == item]
        if is_as_long and at in best:
            yield original[at]
        elif len(twins) == len(best):
            yield original[best[twins.index(at)]]
        elif len({dumps(original[each]) for each in best}) == 1:
            yield original[best[0]]
        else:
            raise _unclear()


def _likeness(edited: Json, original: Json, mask: Mask) -> float:
    """How closely an edited item resembles an original, from 0 to 1. It is 1 if the item was left as it was shown."""
    if isinstance(edited, dict) and isinstance(original, dict) and edited:
        return fmean(_likeness(child, original.get(key), mask) for key, child in edited.items())
    if isinstance(edited, list) and isinstance(original, list) and edited and original:
        return fmean(_likeness(item, before, mask) for item, before in zip(edited, original, strict=False))
    if not isinstance(edited, str) or MASK not in edited:
        return float(same(edited, original))
    shown = mask.value(original)
    if edited in (MASK, shown) or not isinstance(shown, str):
        # A value that is too short to be traced is masked all the same.
        return 1 if edited == shown else 0.5
    return SequenceMatcher(None, _PIECE.findall(shown), _PIECE.findall(edited)).quick_ratio() * 0.99


def _unclear() -> Refusal:
    return Refusal(f"It is not clear which value a {MASK} stands for. Reveal the values, or type over it.")


def _refilled(edited: str, shown: str, hidden: list[str]) -> str:
    if len(set(hidden)) == 1:
        return edited.replace(MASK, hidden[0])
    before, after = _PIECE.findall(shown), _PIECE.findall(edited)
    real = dict(zip((at for at, piece in enumerate(before) if piece == MASK), hidden, strict=False))
    for old, new, size in SequenceMatcher(None, before, after).get_matching_blocks():
        # Every mask is the same four dots, so only the word beside one says which value it stood for.
        if any(piece.isalnum() for piece in before[old : old + size]):
            after[new : new + size] = [real.get(at, before[at]) for at in range(old, old + size)]
    if MASK in after:
        raise _unclear()
    return "".join(after)
