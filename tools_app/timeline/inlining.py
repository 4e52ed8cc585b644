"""Static files that are written into a page, and what lets them through its content security policy."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from django.contrib.staticfiles import finders
from django.utils.safestring import SafeString, mark_safe


@cache
def static_text(*names: str) -> SafeString:
    return mark_safe("\n".join(Path(str(finders.find(name))).read_text("utf-8") for name in names))


def hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
