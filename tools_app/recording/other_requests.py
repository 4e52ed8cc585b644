"""Counts the requests to a recorder that belong in no session, such as for embeddings, by their method and path."""

import re
from collections import Counter
from collections.abc import Mapping

from tools_app import limits

REST = "Others"
MOST_SEGMENTS = 6

# Any other part of a path may be an id, a name or a key.
_WORD = re.compile(
    r"[a-z]{1,20}([A-Z][a-z]{2,12}){0,3}|v\d(alpha|beta)?\d?"
    r"|count_tokens|input_tokens|input_items|vector_stores|fine_tuning"
)
_BEFORE_A_NAME = ("models", "deployments", "files", "projects")


def label(method: str, path: str) -> str:
    """Returns a request's method and path, with a star for each id or name in it."""
    resource, _, action = re.sub("%3[aA]", ":", path).partition(":")
    segments = resource.strip("/").split("/")[:MOST_SEGMENTS]
    shown = [
        segment if _WORD.fullmatch(segment) and before not in _BEFORE_A_NAME else "*"
        for before, segment in zip(["", *segments], segments, strict=False)
    ]
    return f"{method[:20]} /{'/'.join(shown)}" + (f":{action}" if _WORD.fullmatch(action) else "")


def added(counts: Mapping[str, int], more: Mapping[str, int]) -> dict[str, int]:
    """Adds up two sets of counts. Past the limit on labels, the new ones count together."""
    total = Counter(counts)
    for name, count in more.items():
        total[name if name in total or len(total) < limits.OTHER_PATHS_COUNTED else REST] += count
    return dict(total)
