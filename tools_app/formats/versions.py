"""Our own file formats. A version rises only when an older reader would misread the file."""

import re
from dataclasses import dataclass

from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject, dumps


@dataclass(frozen=True)
class FileFormat:
    name: str
    version: int
    # The levels that it puts around a schema, an argument or a result. They do not count as nesting.
    wrapping: int = 0

    @property
    def header(self) -> JsonObject:
        return {"format": self.name, "version": self.version}

    def marks(self, data: Json) -> bool:
        return isinstance(data, dict) and data.get("format") == self.name

    def check(self, data: Json) -> None:
        if not self.marks(data):
            return
        if (written := data.get("version")) is None:
            raise Refusal("This file has lost its version number, so it cannot be read safely.")
        # An editor or a template may have put it in quotes, or written 1.0.
        if not (number := re.fullmatch(r"([1-9][0-9]{0,8})(\.0+)?", str(written))):
            raise Refusal(
                f"This file's version is {dumps(written)[:40]}, and must be a number such as {self.version}."
            )
        version = int(number[1])
        if version > self.version:
            raise Refusal(
                f"This file is in version {version} of the format, from a newer Tool Playground. "
                f"This one reads up to version {self.version}; upgrade it to open the file."
            )


TOOLS = FileFormat("tool-playground/tools", 1, wrapping=6)
SESSION = FileFormat("tool-playground/session", 1, wrapping=10)
TRIAL = FileFormat("tool-playground/trial", 1, wrapping=8)
WORKSPACE = FileFormat("tool-playground/workspace", 1, wrapping=12)
LESSON = FileFormat("tool-playground/lesson", 1)


def wrapping_of(text: str) -> int:
    """How many levels of nesting our own file format adds, or 0 for any other text.

    It is known before a file is parsed, since ours name their format first.
    """
    named = re.match(r"""[\s{"']*format["']?\s*:\s*["']?([\w/-]+)""", text)
    return sum(
        each.wrapping for each in (TOOLS, SESSION, TRIAL, WORKSPACE) if named and named[1] == each.name
    )
