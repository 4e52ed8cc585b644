"""What the tools that call a server share: headers, and the secrets among them."""

import re
from typing import Self
from urllib.parse import unquote, urlsplit

from pydantic import Field

from tools_app.executors.base import Implementation
from tools_app.executors.exporting import VariableFor, from_environment, literal
from tools_app.executors.http_messages import HEADER_VALUE, with_own_headers
from tools_app.loop.ports import Access, ToolFailure
from tools_app.loop.setup import ToolSpec
from tools_app.net.outbound import SECRET
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import JsonObject

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,200}", re.ASCII)
_USUALLY_PLAIN = re.compile(r"accept(-.*)?|content-type|user-agent|cache-control|.*-version")
KEY_IN_QUERY = re.compile(
    r"(?!(?:sort|order|group|filter|search|cache|project|issue|page|next)[_-])"
    r"((?:[\w-]*[_-])?(?:api_?key|key|token|secret|password|appid|sig))=([^{}]+)",
    re.IGNORECASE,
)
SET_BY_US = ("host", "content-length", "transfer-encoding", "connection", "upgrade")


class Remote(Implementation):
    url: str = Field(default="", max_length=4000)
    # A secret value is stored as a placeholder. The two lists say which are; otherwise the name decides.
    headers: dict[str, str] = Field(default={}, max_length=50)
    plain_headers: list[str] = []
    secret_headers: list[str] = []

    @property
    def needs_access(self) -> bool:
        return True

    @property
    def origin(self) -> tuple[str, str]:
        return urlsplit(self.url)[:2]

    def is_secret(self, name: str) -> bool:
        if self.headers[name] == SECRET or name.lower() in map(str.lower, self.secret_headers):
            return True
        return not (
            name.lower() in map(str.lower, self.plain_headers) or _USUALLY_PLAIN.fullmatch(name.lower())
        )

    def with_keys_out_of_the_url(self) -> Self:
        """A copy in which each key in the URL's query is a secret header named `?key`, put back only for sending."""
        address, _, query = self.url.partition("?")
        keys = {pair: found for pair in query.split("&") if (found := KEY_IN_QUERY.fullmatch(pair))}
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

    def header_values(self, access: Access) -> dict[str, str]:
        """The headers, with their secrets in place of the placeholders."""
        values = {}
        for name, value in self.headers.items():
            if value == SECRET and name.lower() not in access.secrets:
                raise ToolFailure(f"the secret header {name} has no value; enter it in the tool's editor")
            values[name] = access.secrets[name.lower()] if value == SECRET else value.strip()
        return values

    def with_secrets(self, url: str, access: Access) -> tuple[str, dict[str, str]]:
        """The URL and the headers as they are sent."""
        return with_own_headers(url, self.header_values(access))

    def _exported_call(self, leading: list[str], tool: ToolSpec, variable_for: VariableFor) -> str:
        assert self.helper
        plain = {name: value for name, value in self.headers.items() if value != SECRET}
        secret = (
            f"{name!r}: {from_environment(variable_for(tool.name, name))}"
            for name in self.headers
            if name not in plain
        )
        given = [
            *leading,
            f"plain={literal(plain, 4)}",
            f"secret={{{', '.join(secret)}}}",
            "arguments=arguments",
            f"seconds={tool.timeout_s:g}",
        ]
        return f"return {self.helper[1]}(\n" + "".join(f"    {each},\n" for each in given) + ")"


def all_secret(headers: dict[str, str]) -> JsonObject:
    """The fields of an implementation in which each of these headers is secret, whatever its name."""
    named = [name for name in headers if _USUALLY_PLAIN.fullmatch(name.lower())]
    return {"headers": headers} | ({"secret_headers": named} if named else {})


def check_header_name(name: str, field: str) -> None:
    if not HEADER_NAME.fullmatch(name) or name.lower() in SET_BY_US:
        # The text is not repeated: a whole header pasted as the name would hold its key.
        raise Refusal(
            "A header's name is one word such as X-Api-Key, and not Host or Content-Length.", field=field
        )


def variable_for(tool_name: str, header: str) -> str:
    """The environment variable in which an exported program or trial looks for a secret header's value."""
    return re.sub(r"\W", "_", f"{tool_name}_{header.removeprefix('?')}", flags=re.ASCII).upper()
