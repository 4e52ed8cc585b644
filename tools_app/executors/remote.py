"""What the tools that call a server share: headers, and the secrets among them."""

import re
from urllib.parse import quote, urlsplit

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

    def check_headers(self) -> None:
        for name, value in self.headers.items():
            check_header_name(name, "implementation.headers")
            if not HEADER_VALUE.fullmatch(value):
                message = f"The value of {name} holds a line break or an accented letter, or is too long."
                raise Refusal(message, field="implementation.headers")

    def headers_to_send(self, access: Access) -> dict[str, str]:
        headers = {name.lower(): value.strip() for name, value in self.headers.items()}
        for name, value in headers.items():
            if value == SECRET and name not in access.secrets:
                raise ToolFailure(f"the secret header {name} has no value; enter it in the tool's editor")
        return {name: access.secrets[name] if value == SECRET else value for name, value in headers.items()}


def check_header_name(name: str, field: str) -> None:
    if not _HEADER_NAME.fullmatch(name) or name.lower() in _SET_BY_US:
        # The text is not repeated: a whole header pasted as the name would hold its key.
        raise Refusal(
            "A header's name is one word such as X-Api-Key, and not Host or Content-Length.", field=field
        )


def variable_for(tool_name: str, header: str) -> str:
    """Where an exported program or trial looks for a secret header's value."""
    return re.sub(r"\W", "_", f"{tool_name}_{header}", flags=re.ASCII).upper()


def scrubbed(value: Json, secrets: list[str]) -> Json:
    """Servers echo a credential whole, without its scheme or cookie name, or percent-encoded."""
    words = [word for secret in secrets for word in re.findall(r"[ =] *([^ ;]+)", secret)]
    forms = [form for text in [*secrets, *words] for form in (text, quote(text, safe=""))]
    return map_strings(value, lambda text: scrub(text, forms, SHORTEST_SECRET)) if forms else value
