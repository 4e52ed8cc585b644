"""What a tool's name suggests that it does. A recorded or imported session does not say which of its tools write."""

import re
from functools import lru_cache

from tools_app.schema.fields import snake_case

_READS = frozenset(
    """get list search find read fetch lookup look query check show view describe retrieve calculate count think grep
    glob ls status info details history inspect track poll tail""".split()  # noqa: SIM905
)
_WRITES = frozenset(
    """create add book buy cancel charge delete remove pay place post refund send submit transfer update insert reserve
    issue modify exchange return change edit set save write schedule""".split()  # noqa: SIM905
)


def words_in(tool: str) -> list[str]:
    return re.split(r"[\W_]+", snake_case(tool[:100]).lower())


@lru_cache(maxsize=1000)
def verb_in(tool: str) -> str:
    """The first verb in a name, which decides: `update_status` is no read, and `get_refund` is one."""
    words = words_in(tool.rpartition("__")[2] or tool)
    return next((word for word in words if word in _READS or word in _WRITES), words[0])


def sounds_like_a_read(tool: str) -> bool:
    return verb_in(tool) in _READS


def sounds_like_a_write(tool: str) -> bool:
    return verb_in(tool) in _WRITES
