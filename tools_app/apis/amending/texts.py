"""Puts an edited text back into the parts of a body that it was read from, and leaves the others alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial

from tools_app.apis.reading.content import words_in
from tools_app.apis.reading.transcript import Transcript
from tools_app.schema.strict_json import Json, JsonObject

# Matching takes quadratic time at worst, so a longer change goes whole into the part where it begins.
MOST_LINES_MATCHED = 5000


@dataclass(eq=False)
class Place:
    """A text in a body, or a picture or a file with the word that stands for it."""

    text: str
    # None for a picture or a file.
    put: Callable[[str], None] | None
    drop: Callable[[], object]


def remove(items: list[Json], item: Json) -> None:
    items[:] = [each for each in items if each is not item]


def places_in(
    holder: JsonObject, key: str, when_empty: Callable[[], object] | None = None
) -> Iterator[Place]:
    """The places in a content, which is a text or a list of parts. `when_empty` is called once all are dropped."""
    content, emptied = holder.get(key), when_empty or partial(holder.__setitem__, key, "")

    def drop(part: Json) -> None:
        remove(holder[key], part)
        if not content:
            emptied()

    if isinstance(content, str):
        yield Place(content, partial(holder.__setitem__, key), emptied)
    for part in content if isinstance(content, list) else ():
        if isinstance(part, dict) and not part.get("thought") and (text := words_in(part, Transcript())):
            put = partial(part.__setitem__, "text") if part.get("text") == text else None
            yield Place(text, put, partial(drop, part))


def rewrite(places: list[Place], old: str, new: str) -> bool:
    """Changes the places that `old` was read from so that they read as `new`. False if they are not among these."""
    whole = [each for each in places if each.put and each.text == old][-1:]
    owners = _owners_of_lines(whole or places, old)
    if owners and (rest := old.split("\n", len(owners))[len(owners) :]):
        # A server keeps the rest, which therefore cannot change.
        if not new.endswith(tail := f"\n{rest[0]}"):
            return False
        old, new = old.removesuffix(tail), new.removesuffix(tail)
    return bool(owners) and _spread(owners, old, new)


def rewrite_within(places: list[Place], old: str, new: str) -> bool:
    """Changes `old` where an application has put words of its own around it, if only one place can be meant."""
    holders = [each for each in places if old and old in each.text]
    endings = [each for each in holders if each.text.endswith(old)]
    match endings or [each for each in holders if each.text.count(old) == 1]:
        case [Place(put=put, text=text)] if put:
            before, _, after = text.rpartition(old)
            put(before + new + after)
            return True
    return False


def _owners_of_lines(places: list[Place], text: str) -> list[Place | None]:
    """The place that each line of a text came from, as far as there is one. A blank line between two has none."""
    lines, owners = text.split("\n"), list[Place | None]()
    for place in places:
        own, start = place.text.split("\n"), len(owners)
        while start < len(lines) and not lines[start] and lines[start : start + len(own)] != own:
            start += 1
        if place.text and lines[start : start + len(own)] == own:
            owners += [None] * (start - len(owners)) + [place] * len(own)
    return owners


def _spread(owners: list[Place | None], old: str, new: str) -> bool:
    """Gives each line of `new` to the place of the line that it replaces or follows."""
    before, after = old.split("\n"), new.split("\n")
    held: dict[Place, list[str]] = {place: [] for place in owners if place}
    last = next((place for place in held if place.put), None)
    for kind, start, end, new_start, new_end in _changes(before, after):
        replaced, lines = owners[start:end], after[new_start:new_end]
        if len(replaced) != len(lines):
            replaced = [next((each for each in replaced if each and each.put), None)] * len(lines)
        for owner, line in zip(replaced, lines, strict=True):
            last = owner if owner and owner.put else last
            if kind != "equal" or (owner and owner.put):
                if not last:
                    return False
                held[last].append(line)
    for place, lines in held.items():
        if not place.put:
            if new.count(place.text) < old.count(place.text):
                place.drop()
        elif (text := "\n".join(lines)) != place.text:
            place.put(text) if text.strip() else place.drop()
    return True


def _changes(before: list[str], after: list[str]) -> list[tuple[str, int, int, int, int]]:
    most = min(len(before), len(after))
    head = next((at for at in range(most) if before[at] != after[at]), most)
    tail = next((at for at in range(most - head) if before[-1 - at] != after[-1 - at]), most - head)
    gone, come = before[head : len(before) - tail], after[head : len(after) - tail]
    is_short = max(len(gone), len(come)) <= MOST_LINES_MATCHED
    # Blank lines would tie two unlike texts together.
    matcher = SequenceMatcher(lambda line: not line.strip(), gone, come)
    middle = matcher.get_opcodes() if is_short else [("replace", 0, len(gone), 0, len(come))]
    return [
        ("equal", 0, head, 0, head),
        *((kind, head + a, head + b, head + c, head + d) for kind, a, b, c, d in middle),
        ("equal", len(before) - tail, len(before), len(after) - tail, len(after)),
    ]
