"""A tool that makes a request to a web service."""

import re
from typing import Literal

from pydantic import Field, field_validator

from tools_app import limits
from tools_app.executors.exporting import PARTS, VariableFor, literal
from tools_app.executors.http_messages import (
    FORM,
    MULTIPART,
    PLACEHOLDER,
    FailedExchange,
    read_reply,
    request_for,
)
from tools_app.executors.remote import Remote, check_header_name
from tools_app.loop.pictures import PictureExtractor, media_type_of
from tools_app.loop.ports import Invocation, Outcome, ToolFailure
from tools_app.loop.scrubbing import secrets_among_headers
from tools_app.loop.setup import ToolSpec
from tools_app.loop.values import Value
from tools_app.net import outbound
from tools_app.net.outbound import Download, NetworkFailure
from tools_app.refusal import Refusal
from tools_app.schema import validation
from tools_app.schema.strict_json import Json, JsonObject
from tools_app.schema.walking import fields_of, may_hold

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"]

JSON_MEDIA_TYPE = re.compile(
    r"[\w.-]{1,50}/([\w.+-]{1,100}[+-])?json(-[\w.+-]{1,50})?(;[ -~]{1,200})?", re.ASCII
)

_IN_ANY_PLACE = ("json", "spaceDelimited", "pipeDelimited", "tabDelimited")
STYLES = {
    "path": ("simple", "label", "matrix", *_IN_ANY_PLACE),
    "header": ("simple", *_IN_ANY_PLACE),
    "query": ("form", "deepObject", *_IN_ANY_PLACE),
}


class Style(Value):
    """How an argument is spelled, in OpenAPI's terms. Left out, `explode` is true for `form` alone."""

    style: str
    explode: bool | None = None


class Http(Remote):
    form = "tools_app.forms.implementations.HttpForm"
    helper = (f"{PARTS}.http_tools", "call_http")

    method: Method = "GET"
    # Arguments that always go in the query, those that go in headers, and the one that is the whole body.
    query: list[str] = []
    header_arguments: list[str] = []
    body: str | None = None
    content_type: str = "application/json"
    # By argument, or by `body.field` for a form that one argument holds.
    styles: dict[str, Style] = {}
    # The schema's defaults are the service's own: rules see them, but they are not sent.
    omit_defaults: bool = Field(default=False, strict=True)
    # A JMESPath expression.
    select: str = Field(default="", max_length=2000)

    @field_validator("method", mode="before")
    @classmethod
    def _in_capitals(cls, method: Json) -> Json:
        return method.upper() if isinstance(method, str) else method

    @field_validator("content_type")
    @classmethod
    def _can_be_written(cls, content_type: str) -> str:
        if content_type not in (FORM, MULTIPART) and not JSON_MEDIA_TYPE.fullmatch(content_type):
            raise ValueError(f"it must be a JSON type, {FORM} or {MULTIPART}")
        return content_type

    def recipe(self, tool: ToolSpec) -> JsonObject:
        """The settings that `http_messages` needs, as plain data, so that an exported program can hold them."""
        of_the_tool = {
            "is_write": tool.effect == "write",
            "parameters": list(fields_of(tool.parameters)) if self.styles else [],
        }
        elsewhere = {"kind", "headers", "plain_headers", "secret_headers", "omit_defaults"}
        return (
            {"method": self.method}
            | self.model_dump(exclude=elsewhere, exclude_defaults=True)
            | {"url": self.url}
            | {key: value for key, value in of_the_tool.items() if value}
        )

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
            "styles": list(self.styles),
        }
        for field, names in named.items():
            for name in names:
                if not may_hold(tool.parameters, name):
                    raise Refusal(f"There is no parameter named {name}.", field=f"implementation.{field}")
        self._check_styles()
        for problem in (await validation.shape(self.select, None)).problems if self.select else []:
            # A function may well refuse the null that stands in for a reply here.
            if not problem.message.startswith("In function"):
                raise Refusal(f"This is not JMESPath. {problem.message}", field="implementation.select")

    def _check_styles(self) -> None:
        in_url = PLACEHOLDER.findall(self.url)
        for name, chosen in self.styles.items():
            place = "path" if name in in_url else "header" if name in self.header_arguments else "query"
            if chosen.style not in STYLES[place]:
                message = f"Where {name} goes, its style must be one of: {', '.join(STYLES[place])}."
                raise Refusal(message, field="implementation.styles")

    async def run(self, invocation: Invocation) -> Outcome:
        how, secrets = self.recipe(invocation.tool), secrets_among_headers(invocation.access.secrets)
        try:
            download = await self._fetch(how, invocation)
            response, body = download.response, bytes(download.body)
            if _is_picture(download.media_type, body):
                if response.is_success:
                    extractor = PictureExtractor()
                    return Outcome(extractor.add(body), pictures=extractor.pictures)
                body = b""
            value = read_reply(how, response.status_code, body, response.encoding, secrets)
        except NetworkFailure as failure:
            raise ToolFailure(failure.message) from None
        except FailedExchange as failure:
            raise ToolFailure(str(failure)) from None
        return Outcome(await self._selected(value) if self.select and body else value)

    def exported(self, tool: ToolSpec, variable_for: VariableFor) -> str:
        return self._exported_call([literal(self.recipe(tool), 4)], tool, variable_for)

    async def _fetch(self, how: JsonObject, invocation: Invocation) -> Download:
        url, headers, body = request_for(
            how, self.header_values(invocation.access), invocation.arguments, invocation.idempotency_key
        )
        async with outbound.request(
            self.method,
            url,
            headers=headers,
            content=body,
            seconds=invocation.tool.timeout_s + 1,
            max_bytes=limits.TOOL_OUTPUT_BYTES,
            may_reach_private=invocation.access.may_reach_private,
        ) as download:
            await download.read()
        return download

    async def _selected(self, value: Json) -> Json:
        verdict = await validation.shape(self.select, value)
        for problem in verdict.problems:
            raise ToolFailure(f"the reply came, but its JMESPath expression failed: {problem.message[:300]}")
        return verdict.value


def with_usual_defaults(tool: ToolSpec, saved: ToolSpec | None) -> ToolSpec:
    """The tool with `omit_defaults` set, if it is a PATCH that leaves that out: a default would overwrite data.

    A saved PATCH keeps what it had.
    """
    if not _is_patch(tool) or "omit_defaults" in tool.implementation:
        return tool
    if saved and _is_patch(saved) and not saved.implementation.get("omit_defaults"):
        return tool
    return tool.model_copy(update={"implementation": tool.implementation | {"omit_defaults": True}})


def _is_patch(tool: ToolSpec) -> bool:
    return str(tool.implementation.get("method")).upper() == "PATCH"


def _is_picture(media_type: str, body: bytes) -> bool:
    """Whether a response's body is an image. SVG does not count: it is text, which a model can read."""
    is_labelled = media_type.startswith("image/") and "svg" not in media_type
    return bool(body) and (is_labelled or (not media_type.startswith("text/") and bool(media_type_of(body))))
