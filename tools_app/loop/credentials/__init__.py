"""Recognising other people's credentials in a text, by their shape or by the name that they are given.

Randomness alone is never enough, since hashes and ids look as random. The rules are ours because the maintained sets
(Kingfisher, Betterleaks) are native libraries of 40 MB and more, made for repositories and not for escaped JSON.

A stored session is searched again only when its workspace's marks change, so a new rule needs a migration that raises
their version.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from tools_app.loop.credentials.names import known_by_name
from tools_app.loop.credentials.shapes import known_by_shape
from tools_app.loop.setup import Setup
from tools_app.loop.steps import Execution, FinalAnswer, Request, Step

_WITHOUT_TEXT = {"seq", "at", "kind", "usage"}
_ESCAPES = (("\\n", "\n"), ("\\r", "\n"), ("\\t", "\t"), ('\\"', '"'), ("\\/", "/"))
# Not half of a surrogate pair, which could not be stored.
_CODE_POINT = re.compile(r"\\u(?![Dd][89A-Fa-f])([\dA-Fa-f]{4})")


def credentials_in(text: str) -> list[str]:
    """The credentials in a text, which may be JSON that holds more JSON."""
    text = _unescaped(text) if "\\" in text else text
    return list(dict.fromkeys([*known_by_shape(text), *known_by_name(text)]))


def credentials_in_steps(steps: Iterable[Step]) -> list[str]:
    found, texts = list[str](), list[str]()
    for step in steps:
        if isinstance(step, Request):
            found += credentials_in_setup(step.setup) if step.setup else ()
        elif not isinstance(step, Execution | FinalAnswer):  # They hold no text that is new.
            texts.append(step.model_dump_json(exclude=_WITHOUT_TEXT, exclude_defaults=True))
    return found + credentials_in("\n".join(texts)) if texts else found


def credentials_in_setup(setup: Setup) -> list[str]:
    # The tools apart, since they are most of it, and the same under system prompts that differ.
    parts = setup.model_dump_json(include={"tools"}), setup.model_dump_json(exclude={"tools"})
    return [each for part in parts for each in _remembered(part)]


_remembered = lru_cache(maxsize=32)(credentials_in)


def _unescaped(text: str) -> str:
    while "\\\\" in text:
        text = text.replace("\\\\", "\\")
    for escape, character in _ESCAPES:
        text = text.replace(escape, character)
    return _CODE_POINT.sub(lambda found: chr(int(found[1], 16)), text)
