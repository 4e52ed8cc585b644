"""Tools that call a web service."""

import httpx2
import jmespath

from tools_app.executors.http_messages import read_reply, request_for
from tools_app.formats.sessions.program.parts.session import context
from tools_app.loop.scrubbing import secrets_among_headers
from tools_app.schema.strict_json import Json, JsonObject


def call_http(
    how: JsonObject, plain: dict[str, str], secret: dict[str, str], arguments: JsonObject, seconds: float
) -> Json:
    url, headers, body = request_for(how, plain | secret, arguments, context["idempotency_key"])
    reply = httpx2.request(how["method"], url, headers=headers, content=body, timeout=seconds)
    value = read_reply(how, reply.status_code, reply.content, reply.encoding, secrets_among_headers(secret))
    return jmespath.search(how["select"], value) if how.get("select") and reply.content else value
