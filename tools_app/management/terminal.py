"""Text from users and models, made safe to print."""

import re

from django.core.management.base import OutputWrapper

from tools_app.models.fields import one_line


def line(text: str, length: int = 200) -> str:
    """Returns text as one short line with no control characters.

    A model's words must not be able to steer the terminal or the CI system that reads it.
    """
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", one_line(text, length))


def say(output: OutputWrapper, text: str) -> None:
    """Prints a line, and escapes what the output's encoding lacks: a pipe on Windows is cp1252."""
    encoding = output.encoding or "utf-8"
    output.write(text.encode(encoding, "backslashreplace").decode(encoding))
