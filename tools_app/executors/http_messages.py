"""The request that an HTTP tool makes of its arguments, and the result that it makes of the reply.

Exported programs include this source, so it keeps to the standard library. `how` is `Http.recipe`.
"""

import re
import uuid
from collections.abc import Container, Iterator, Mapping
from functools import partial
from http.client import responses
from urllib.parse import parse_qs, quote, quote_plus, urlencode, urlsplit

from tools_app import limits
from tools_app.executors.http_styles import Escape, as_text, items_of, spelled_inline, spelled_pairs
from tools_app.loop.scrubbing import scrubbed
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json, JsonObject, dumps

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
HEADER_VALUE = re.compile(r"[ -~]{0,8192}")
MAX_QUOTED_CHARS = 1000
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
WITHOUT_BODY = ("GET", "DELETE", "HEAD")

_escape_in_url = partial(quote, safe="")


class FailedExchange(Exception):
    """Raised when the request cannot be made or the reply is bad. Its text tells the model why."""


def request_for(
    how: JsonObject, own_headers: Mapping[str, str], arguments: JsonObject, idempotency_key: str
) -> tuple[str, dict[str, str], bytes | None]:
    """The URL, the headers and the body of the request for a call. Arguments are only ever data in them."""
    whole = how.get("body")
    placed = {*PLACEHOLDER.findall(how["url"]), *how.get("header_arguments", []), whole}
    # A parameter that was left out counts as null here, so that nothing else can take its name.
    rest = {
        name: arguments.get(name) for name in [*arguments, *how.get("parameters", [])] if name not in placed
    }
    headers = dict(_argument_headers(how, arguments)) | {"accept": "application/json, */*;q=0.8"}
    body = None
    if whole and whole in arguments:
        headers["content-type"], body = _body(how, arguments[whole], [])
    elif not whole and how["method"] not in WITHOUT_BODY:
        fields = {name: rest.pop(name) for name in list(rest) if name not in how.get("query", [])}
        named = {name: value for name, value in fields.items() if name in arguments}
        headers["content-type"], body = _body(how, named, list(fields))
    if how.get("is_write"):
        headers["idempotency-key"] = idempotency_key
    secret_keys = {name[1:] for name in own_headers if name[0] == "?"}
    url, own = with_own_headers(_url(how, arguments, rest, secret_keys), own_headers)
    return url, headers | own, None if body is None else body.encode()


def with_own_headers(url: str, values: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The URL and the headers as they are sent: a header named `?key` goes in the query."""
    query = urlencode({name[1:]: value for name, value in values.items() if name[0] == "?"})
    headers = {name.lower(): value for name, value in values.items() if name[0] != "?"}
    return url + (f"{'&' if '?' in url else '?'}{query}" if query else ""), headers


def read_reply(how: JsonObject, status: int, body: bytes, encoding: str | None, secrets: list[str]) -> Json:
    """The reply's JSON, or else its text."""
    text, fault = _decoded(body, encoding), None
    try:
        value = scrubbed(strict_json.loads(text), secrets)
    except BadJson as not_json:
        value, fault = scrubbed(text, secrets), not_json
    if not 200 <= status < 300:
        answer = f"the server answered {status} {responses.get(status, '')}".strip()
        said = "redirects are not followed" if 300 <= status < 400 else as_text(value)[:MAX_QUOTED_CHARS]
        raise FailedExchange(f"{answer}: {said}" if said else answer)
    if not body:
        return {"status": status}
    if how.get("select") and fault:
        raise FailedExchange(
            f"the JMESPath expression needs JSON, and the reply is not: {scrubbed(str(fault), secrets)}"
        )
    return value


def _url(how: JsonObject, arguments: JsonObject, rest: JsonObject, secret_keys: set[str]) -> str:
    template = urlsplit(how["url"])
    path = "/".join(_segment(how, segment, arguments) for segment in template.path.split("/"))
    fixed = [
        _with_arguments(how, pair, arguments)
        for pair in template.query.split("&")
        if all(arguments.get(name) is not None for name in PLACEHOLDER.findall(pair))
    ]
    # An argument cannot override what the URL fixes, such as a tenant.
    taken = {*parse_qs(template.query, keep_blank_values=True), *secret_keys}
    added = [
        f"{_escape_in_url(key)}={text}"
        for name, value in rest.items()
        for key, text in _own_pairs(name, value, how.get("styles", {}).get(name), _escape_in_url, rest)
        if name not in taken and key not in taken
    ]
    url: str = template._replace(path=path, query="&".join(filter(None, fixed + added)), fragment="").geturl()
    if len(url) > limits.URL_CHARS:
        raise FailedExchange(f"the URL would be longer than the limit of {limits.URL_CHARS:,} characters")
    return url


def _segment(how: JsonObject, template: str, arguments: JsonObject) -> str:
    names = PLACEHOLDER.findall(template)
    for name in names:
        if arguments.get(name) is None:
            raise FailedExchange(f"the URL needs the argument {name}")
    segment = _with_arguments(how, template, arguments)
    # Encoding cannot help here: servers read %2E%2E as a step up too.
    if names and segment in ("", ".", ".."):
        raise FailedExchange(f"{names[0]} cannot be empty, . or .., since that would lead to another path")
    return segment


def _with_arguments(how: JsonObject, template: str, arguments: JsonObject) -> str:
    styles = how.get("styles", {})
    return PLACEHOLDER.sub(
        lambda found: spelled_inline(found[1], arguments[found[1]], styles.get(found[1]), _escape_in_url),
        template,
    )


def _own_pairs(
    name: str, value: Json, style: JsonObject | None, escape: Escape, neighbours: Container[str]
) -> list[tuple[str, str]]:
    """One argument's keys and values for a query or a form.

    Fails if a key is the name of another argument. An exploded object's keys stand beside the other arguments, and must
    not slip past the rules on those.
    """
    pairs = spelled_pairs(name, value, style, escape)
    for key, _ in pairs if style else []:
        if key != name and key in neighbours:
            raise FailedExchange(f"{name} cannot hold the key {key}, which would be sent as that argument")
    return pairs


def _argument_headers(how: JsonObject, arguments: JsonObject) -> Iterator[tuple[str, str]]:
    for name in how.get("header_arguments", []):
        if arguments.get(name) is not None:
            text = spelled_inline(name, arguments[name], how.get("styles", {}).get(name), str).strip()
            if not HEADER_VALUE.fullmatch(text):
                raise FailedExchange(f"{name} goes in a header, so it must be one short line of ASCII")
            yield name.lower(), text


def _body(how: JsonObject, value: Json, names: list[str]) -> tuple[str, str]:
    """The request body's content type and text."""
    content_type = how.get("content_type", "application/json")
    if content_type not in (FORM, MULTIPART):
        return content_type, dumps(value)
    if not isinstance(value, dict):
        raise FailedExchange(f"{how['body']} is sent as a form, so it must be an object")
    if content_type == MULTIPART:
        return _multipart(value)
    return FORM, "&".join(_form_fields(how, value, {*names, *value}))


def _form_fields(how: JsonObject, fields: JsonObject, names: set[str]) -> Iterator[str]:
    prefix = f"{how['body']}." if how.get("body") else ""
    for name, value in fields.items():
        unstyled = {"style": "json" if isinstance(value, dict) else "form"}
        style = how.get("styles", {}).get(prefix + name, unstyled)
        for key, text in _own_pairs(name, value, style, quote_plus, names):
            yield f"{quote_plus(key)}={text}"


def _multipart(fields: JsonObject) -> tuple[str, str]:
    boundary, lines = uuid.uuid4().hex, []
    for name, value in fields.items():
        quoted = re.sub(r'["\\\r\n]', lambda found: quote(found[0]), name)
        for item in items_of(value):
            lines += [f"--{boundary}", f'Content-Disposition: form-data; name="{quoted}"']
            lines += ["Content-Type: application/json"] if isinstance(item, dict | list) else []
            lines += ["", as_text(item)]
    return f"{MULTIPART}; boundary={boundary}", "\r\n".join([*lines, f"--{boundary}--", ""])


def _decoded(body: bytes, encoding: str | None) -> str:
    try:
        text = body.decode(encoding or "utf-8", "replace").removeprefix("\ufeff")
        strict_json.check(text)
    except (LookupError, ValueError):
        raise FailedExchange("the reply cannot be read in the character set that it names") from None
    return text
