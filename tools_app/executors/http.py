"""A request to a web service. Arguments are only ever data in it."""

import re
from collections.abc import Iterator
from typing import Literal
from urllib.parse import quote, urlencode, urlsplit

import httpx2
from pydantic import Field, field_validator

from tools_app import limits
from tools_app.executors.remote import HEADER_VALUE, Remote, check_header_name, scrubbed
from tools_app.loop.ports import Invocation, Outcome, ToolFailure
from tools_app.loop.setup import ToolSpec
from tools_app.net import outbound
from tools_app.net.outbound import Download, NetworkFailure
from tools_app.refusal import Refusal
from tools_app.schema import strict_json, validation
from tools_app.schema.strict_json import BadJson, Json, JsonObject, dumps
from tools_app.schema.walking import may_hold

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"]

MAX_QUOTED_CHARS = 1000
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

_WITHOUT_BODY = ("GET", "DELETE", "HEAD")


class Http(Remote):
    method: Method = "GET"
    # Arguments that always go in the query, those that go in headers, and the one that is the whole body.
    query: list[str] = []
    header_arguments: list[str] = []
    body: str | None = None
    # A JMESPath expression.
    select: str = Field(default="", max_length=2000)

    @field_validator("method", mode="before")
    @classmethod
    def _in_capitals(cls, method: Json) -> Json:
        return method.upper() if isinstance(method, str) else method

    async def check(self, tool: ToolSpec) -> None:
        if re.match(r"[^/]*(//[^/?#]*)?\{", self.url):
            raise Refusal(
                "An argument cannot be part of the host. Put it after a /.", field="implementation.url"
            )
        outbound.check_url(self.url, "implementation.url")
        self.check_headers()
        for name in self.header_arguments:
            check_header_name(name, "implementation.header_arguments")
        named = {
            "url": PLACEHOLDER.findall(self.url),
            "query": self.query,
            "header_arguments": self.header_arguments,
            "body": [self.body] if self.body else [],
        }
        for field, names in named.items():
            for name in names:
                if not may_hold(tool.parameters, name):
                    raise Refusal(f"There is no parameter named {name}.", field=f"implementation.{field}")
        for problem in (await validation.shape(self.select, None)).problems if self.select else []:
            # A function may well refuse the null that stands in for a reply here.
            if not problem.message.startswith("In function"):
                raise Refusal(f"This is not JMESPath. {problem.message}", field="implementation.select")

    async def run(self, invocation: Invocation) -> Outcome:
        secrets = list(invocation.access.secrets.values())
        try:
            download = await self._fetch(invocation)
        except NetworkFailure as failure:
            raise ToolFailure(failure.message) from None
        text, response, fault = _decoded(download), download.response, None
        try:
            value = scrubbed(strict_json.loads(text), secrets)
        except BadJson as not_json:
            value, fault = scrubbed(text, secrets), not_json
        if not response.is_success:
            status = f"{response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}".strip()
            said = "redirects are not followed" if response.is_redirect else _text(value)[:MAX_QUOTED_CHARS]
            raise ToolFailure(
                f"the server answered {status}: {said}" if said else f"the server answered {status}"
            )
        if not download.body:
            return Outcome({"status": response.status_code})
        if self.select and fault:
            raise ToolFailure(
                f"the JMESPath expression needs JSON, and the reply is not: {scrubbed(str(fault), secrets)}"
            )
        return Outcome(await self._selected(value) if self.select else value)

    async def _fetch(self, invocation: Invocation) -> Download:
        arguments = invocation.arguments
        placed = {*PLACEHOLDER.findall(self.url), *self.header_arguments, self.body}
        rest = {name: value for name, value in arguments.items() if name not in placed}
        body = None
        if self.body:
            body = dumps(arguments[self.body]) if self.body in arguments else None
        elif self.method not in _WITHOUT_BODY:
            body = dumps({name: rest.pop(name) for name in list(rest) if name not in self.query})

        headers = {"accept": "application/json, */*;q=0.8"} | (
            {"content-type": "application/json"} if body else {}
        )
        if invocation.tool.effect == "write":
            headers["idempotency-key"] = invocation.idempotency_key
        url, own_headers = self.with_secrets(self._url(arguments, rest), invocation.access)
        async with outbound.request(
            self.method,
            url,
            headers=dict(self._argument_headers(arguments)) | headers | own_headers,
            content=body.encode() if body else None,
            seconds=invocation.tool.timeout_s + 1,
            max_bytes=limits.TOOL_OUTPUT_BYTES,
            may_reach_private=invocation.access.may_reach_private,
        ) as download:
            await download.read()
        return download

    def _url(self, arguments: JsonObject, rest: JsonObject) -> str:
        template = urlsplit(self.url)
        path = "/".join(_segment(segment, arguments) for segment in template.path.split("/"))
        fixed = [
            _filled(pair, arguments)
            for pair in template.query.split("&")
            if all(arguments.get(name) is not None for name in PLACEHOLDER.findall(pair))
        ]
        # An argument cannot override what the URL fixes, such as a tenant.
        taken = {*httpx2.QueryParams(template.query), *(name[1:] for name in self.headers if name[0] == "?")}
        added = [
            pair for name, value in rest.items() if name not in taken for pair in _query_pairs(name, value)
        ]
        query = "&".join(filter(None, [*fixed, urlencode(added, quote_via=quote)]))
        url = template._replace(path=path, query=query, fragment="").geturl()
        if len(url) > limits.URL_CHARS:
            raise ToolFailure(f"the URL would be longer than the limit of {limits.URL_CHARS:,} characters")
        return url

    def _argument_headers(self, arguments: JsonObject) -> Iterator[tuple[str, str]]:
        for name in self.header_arguments:
            if arguments.get(name) is not None:
                if not HEADER_VALUE.fullmatch(text := _text(arguments[name]).strip()):
                    raise ToolFailure(f"{name} goes in a header, so it must be one short line of ASCII")
                yield name.lower(), text

    async def _selected(self, value: Json) -> Json:
        verdict = await validation.shape(self.select, value)
        for problem in verdict.problems:
            raise ToolFailure(f"the reply came, but its JMESPath expression failed: {problem.message[:300]}")
        return verdict.value


def _segment(template: str, arguments: JsonObject) -> str:
    names = PLACEHOLDER.findall(template)
    for name in names:
        if arguments.get(name) is None:
            raise ToolFailure(f"the URL needs the argument {name}")
    segment = _filled(template, arguments)
    # Encoding cannot help here: servers read %2E%2E as a step up too.
    if names and segment in ("", ".", ".."):
        raise ToolFailure(f"{names[0]} cannot be empty, . or .., since that would lead to another path")
    return segment


def _filled(template: str, arguments: JsonObject) -> str:
    return PLACEHOLDER.sub(lambda found: quote(_text(arguments[found[1]]), safe=""), template)


def _text(value: Json) -> str:
    return value if isinstance(value, str) else dumps(value)


def _query_pairs(name: str, value: Json) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _query_pairs(f"{name}[{key}]", child)
    else:
        yield from (
            (name, _text(item))
            for item in (value if isinstance(value, list) else [value])
            if item is not None
        )


def _decoded(download: Download) -> str:
    try:
        text = download.body.decode(download.response.encoding or "utf-8", "replace").removeprefix("\ufeff")
        strict_json.check(text)
    except (LookupError, ValueError):
        raise ToolFailure("the reply cannot be read in the character set that it names") from None
    return text
