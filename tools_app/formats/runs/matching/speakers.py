"""Tells apart the users whose histories are the same, by all else that their requests say of them."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import lru_cache

from tools_app.loop.exchanges import Exchange

_TIME = re.compile(r"\d(?:\d{3}-\d\d-\d\d|\d?:\d\d(?::\d\d(?:\.\d+)?)?)")
_DIGITS = re.compile(r"\d+")


def speaker_hashes(exchanges: Sequence[Exchange], at: int) -> list[bytes]:
    """Hashes of who speaks in one exchange of a request: as it stands, and without any times if it has those."""
    last = exchanges[-1].preamble
    return _hashes("\0".join([user_of(exchanges[-1]), last.system, *exchanges[at].context]))


def user_of(exchange: Exchange) -> str:
    """The application's own id of the user, if the request gives one."""
    options = exchange.preamble.options
    return str(json.loads(options).get("user", "")) if '"user"' in options else ""


def is_alike(held: Exchange, sent: Sequence[Exchange]) -> bool:
    """Whether a request says the same of its user as an earlier one did, but for numbers such as a time or a count."""
    context = (_without_numbers(text) for each in sent for text in each.context)
    # A history that is trimmed from its start may have lost its prompt.
    has_no_other_prompt = not sent[-1].preamble.system or has_alike_prompt(held, sent[-1])
    return has_no_other_prompt and not set(map(_without_numbers, held.context)).difference(context)


def has_alike_prompt(first: Exchange, second: Exchange) -> bool:
    return _without_numbers(first.preamble.system) == _without_numbers(second.preamble.system)


def is_same(held: Exchange, sent: Sequence[Exchange]) -> bool:
    return held.preamble.system == sent[-1].preamble.system and (
        not held.context or set(held.context) <= {text for each in sent for text in each.context}
    )


# Most requests repeat the system prompt of the one before.
@lru_cache(16)
def _hashes(words: str) -> list[bytes]:
    spellings = dict.fromkeys([words, _TIME.sub("", words)])
    return [hashlib.sha256(each.encode(errors="replace")).digest() for each in spellings]


def _without_numbers(text: str) -> str:
    return _DIGITS.sub("", text)
