"""How one request's body differs from another, field by field."""

from collections.abc import Iterator
from itertools import takewhile

from tools_app.comparison.changes import SetupChange
from tools_app.schema.strict_json import Json, same


def changes_in_body(before: Json, after: Json, path: str = "") -> Iterator[SetupChange]:
    """Yields each value that differs, under a path such as `messages[2].content`."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from changes_in_body(before.get(key), after.get(key), f"{path}.{key}" if path else key)
    elif isinstance(before, list) and isinstance(after, list):
        start = _alike(before, after)
        end = _alike(before[start:][::-1], after[start:][::-1])
        gone, come = before[start : len(before) - end], after[start : len(after) - end]
        for at in range(max(len(gone), len(come))):
            old, new = (each[at] if at < len(each) else None for each in (gone, come))
            yield from changes_in_body(old, new, f"{path}[{start + at}]")
    elif not same(before, after):
        yield SetupChange(path, before, after)


def _alike(first: list[Json], second: list[Json]) -> int:
    return len(list(takewhile(bool, map(same, first, second))))
