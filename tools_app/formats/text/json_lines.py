"""One JSON value, or several in a row, which are read as a list."""

import re

from tools_app.schema import strict_json
from tools_app.schema.strict_json import Json

# A comma too: people copy the items of a list without its brackets.
_BETWEEN = re.compile(r"[\s,]*")


def read(text: str, depth: int = 0) -> Json:
    values, position = [], len(text) - len(text.lstrip())
    while position < len(text):
        value, end = strict_json.load_at(text, position, depth)
        values.append(value)
        gap = _BETWEEN.match(text, end)
        position = gap.end() if gap else end
    return values[0] if len(values) == 1 else values
