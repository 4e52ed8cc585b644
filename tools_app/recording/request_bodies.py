"""What must be read of a request's body before it is passed on. Most requests need none of it."""

import asyncio
from collections.abc import Mapping

from tools_app.apis.remote import WRONG_SHAPE
from tools_app.formats import compression
from tools_app.models import ChatModel, Recorder
from tools_app.recording.endpoints import Endpoint
from tools_app.recording.usage_filter import UsageFilter
from tools_app.refusal import Refusal
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json


async def unpacked(body: bytes, headers: Mapping[str, str], recorder: Recorder) -> bytes:
    if not compression.is_packed(body, encoding := headers.get("content-encoding", "")):
        return body
    return await asyncio.to_thread(compression.unpacked, body, recorder.most_bytes, encoding)


def names_a_model(body: bytes) -> bool:
    return isinstance(asked := _parsed(body), dict) and bool(asked.get("model"))


def confined(
    endpoint: Endpoint, body: bytes, model: ChatModel, most_tokens: int
) -> tuple[bytes, UsageFilter | None]:
    """Returns the body as a lent model may get it, and a filter for its reply if we had to ask for the usage."""
    asked = _parsed(body)
    try:
        restricted = endpoint.vendor.restricted_for_lending(asked, model.spec, most_tokens)
    except WRONG_SHAPE:
        raise Refusal(f"This is not a request of {endpoint.vendor.dialect.label}.") from None
    adds_usage = "stream_options" in restricted and restricted["stream_options"] != asked.get(
        "stream_options"
    )
    return strict_json.dumps(restricted).encode(), UsageFilter() if adds_usage else None


def _parsed(body: bytes) -> Json:
    try:
        return strict_json.loads(body)
    except BadJson as fault:
        raise Refusal(f"The request's body is not JSON: {fault}.") from None
