"""The ways in which programs escape a text that they pass on: in JSON, in URLs and in HTML."""

import html
import json
import re
from urllib.parse import quote, quote_plus

_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9_.-]*")
# What the JSON libraries of Go, Java and .NET escape, though JSON does not ask it, and how they write it.
_ALSO_ESCAPED = (("&<>", "\\u%04x"), ("&<>='", "\\u%04x"), ("&<>+'", "\\u%04X"))


def encodings_of(text: str) -> set[str]:
    """The text itself, and each escaped form of it."""
    if _NEVER_ESCAPED.fullmatch(text):
        return {text}
    in_json, in_url = json.dumps(text)[1:-1], quote(text, safe="")
    in_urls = {in_url, quote(text), quote(text, safe="!*'()"), quote_plus(text), quote(in_url)}
    return {
        *(text, html.escape(text)),
        *(in_json, in_json.replace("/", "\\/"), json.dumps(text, ensure_ascii=False)[1:-1]),
        *(
            in_json.translate({ord(each): form % ord(each) for each in signs})
            for signs, form in _ALSO_ESCAPED
        ),
        *in_urls,
        *(re.sub("%..", lambda escape: escape[0].lower(), each) for each in in_urls),
    }
