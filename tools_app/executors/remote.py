"""What the tools that call a server share: headers, and the secrets among them."""

import re
from typing import Self
from urllib.parse import quote, unquote, urlencode, urlsplit

from pydantic import Field

from tools_app.executors.base import Implementation
from tools_app.loop.ports import Access, ToolFailure
from tools_app.net.outbound import SECRET, scrub
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, map_strings

HEADER_VALUE = re.compile(r"[ -~]{0,8192}")
SHORTEST_SECRET = 4

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,200}", re.ASCII)
_NEVER_SECRET = re.compile(r"accept(-.*)?|content-type|user-agent|cache-control|.*-version")
_KEY_IN_QUERY = re.compile(
    r"(?!(?:sort|order|group|filter|search|cache|project|issue|page|next)[_-])"
    r"((?:[\w-]*[_-])?(?:api_?key|key|token|secret|password|appid|sig))=([^{}]+)",
    re.IGNORECASE,
)
_SET_BY_US = ("host", "content-length", "transfer-encoding", "connection", "upgrade")


class Remote(Implementation):
    url: str = Field(default="", max_length=4000)
    # A value is secret unless `plain_headers` names it, and is stored as a placeholder.
    headers: dict[str, str] = Field(default={}, max_length=50)
    plain_headers: list[str] = []

    @property
    def origin(self) -> tuple[str, str]:
        return urlsplit(self.url)[:2]

    def is_secret(self, name: str) -> bool:
        is_plain = name.lower() in map(str.lower, self.plain_headers) or _NEVER_SECRET.fullmatch(name.lower())
        return self.headers[name] == SECRET or not is_plain

    def with_keys_out_of_the_url(self) -> Self:
        """A key in the query becomes a secret named `?key`, which is put back only when a request is sent."""
        address, _, query = self.url.partition("?")
        keys = {pair: found for pair in query.split("&") if (found := _KEY_IN_QUERY.fullmatch(pair))}
        rest = "&".join(pair for pair in query.split("&") if pair not in keys)
        headers = self.headers | {f"?{found[1]}": unquote(found[2]) for found in keys.values()}
        return (
            self.model_copy(update={"url": address + (f"?{rest}" if rest else ""), "headers": headers})
            if keys
            else self
        )

    def check_headers(self) -> None:
        for name, value in self.headers.items():
            check_header_name(name.removeprefix("?"), "implementation.headers")
            if not HEADER_VALUE.fullmatch(value):
                message = f"The value of {name} holds a line break or an accented letter, or is too long."
                raise Refusal(message, field="implementation.headers")

    def with_secrets(self, url: str, access: Access) -> tuple[str, dict[str, str]]:
        """The URL and the headers as they are sent."""
        values = {}
        for name, value in self.headers.items():
            if value == SECRET and name.lower() not in access.secrets:
                raise ToolFailure(f"the secret header {name} has no value; enter it in the tool's editor")
            values[name] = access.secrets[name.lower()] if value == SECRET else value.strip()
        query = urlencode({name[1:]: value for name, value in values.items() if name[0] == "?"})
        headers = {name.lower(): value for name, value in values.items() if name[0] != "?"}
        return url + (f"{'&' if '?' in url else '?'}{query}" if query else ""), headers


def check_header_name(name: str, field: str) -> None:
    if not _HEADER_NAME.fullmatch(name) or name.lower() in _SET_BY_US:
        # The text is not repeated: a whole header pasted as the name would hold its key.
        raise Refusal(
            "A header's name is one word such as X-Api-Key, and not Host or Content-Length.", field=field
        )


def variable_for(tool_name: str, header: str) -> str:
    """Where an exported program or trial looks for a secret header's value."""
    return re.sub(r"\W", "_", f"{tool_name}_{header.removeprefix('?')}", flags=re.ASCII).upper()


def scrubbed(value: Json, secrets: list[str]) -> Json:
    """Servers echo a credential whole, without its scheme or cookie name, or percent-encoded."""
    words = [word for secret in secrets for word in re.findall(r"[ =] *([^ ;]+)", secret)]
    forms = [form for text in [*secrets, *words] for form in (text, quote(text, safe=""))]
    return map_strings(value, lambda text: scrub(text, forms, SHORTEST_SECRET)) if forms else value
