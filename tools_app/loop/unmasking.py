"""Saving an edit of something that was shown masked, without storing the mask in place of the value."""

import re
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from tools_app.loop.marks import MASK
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json

if TYPE_CHECKING:
    from tools_app.loop.masking import Mask

_PIECE = re.compile(rf"{MASK}|\w+|\W")


def restored(edited: Json, original: Json, mask: "Mask | None" = None) -> Json:
    """An edit, with the real value wherever a mask was left standing. `mask` is the one that it was shown under."""
    if isinstance(edited, dict) and isinstance(original, dict):
        return {key: restored(child, original.get(key, child), mask) for key, child in edited.items()}
    if isinstance(edited, list) and isinstance(original, list) and len(edited) == len(original):
        return [restored(item, before, mask) for item, before in zip(edited, original, strict=True)]
    if not isinstance(edited, str) or MASK not in edited:
        return edited
    if edited == MASK or not mask:
        return original
    if isinstance(original, str) and MASK in (shown := mask.text(original)):
        return original if edited == shown else _refilled(edited, shown, mask.hidden_in(original))
    return edited


def _refilled(edited: str, shown: str, hidden: list[str]) -> str:
    if len(set(hidden)) == 1:
        return edited.replace(MASK, hidden[0])
    before, after = _PIECE.findall(shown), _PIECE.findall(edited)
    real = dict(zip((at for at, piece in enumerate(before) if piece == MASK), hidden, strict=False))
    for old, new, size in SequenceMatcher(None, before, after).get_matching_blocks():
        # Masks all look alike, so one is known again only by a word beside it.
        if any(piece.isalnum() for piece in before[old : old + size]):
            after[new : new + size] = [real.get(at, before[at]) for at in range(old, old + size)]
    if MASK in after:
        raise Refusal(f"It is not clear which value a {MASK} stands for. Reveal the values, or type over it.")
    return "".join(after)
