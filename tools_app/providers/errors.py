"""Providers' errors: their own words, what kind of trouble it is, and whether trying again could help."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from tools_app.loop.ports import TurnFailure
from tools_app.schema.strict_json import Json, JsonObject, dumps

MAX_EXCERPT_CHARS = 200

_OUT_OF_CREDIT = re.compile(r"insufficient_quota|credit balance|spend(ing)? (cap|limit)|usage limits?", re.I)
_BAD_KEY = re.compile(r"API_KEY_INVALID|invalid_api_key|authentication_error")


def from_response(status: int, headers: Mapping[str, str], body: bytes) -> TurnFailure:
    error = _error_object(body)
    if error:
        failure = from_error(error, status)
    elif 300 <= status < 400:
        where = headers.get("location", "another address")
        failure = TurnFailure(
            "not_the_api", f"The server redirects to {where}. Use that as the base URL.", status
        )
    else:
        failure = not_the_api(status, body)
    is_passing = status in (408, 409, 429) or status >= 500
    failure.retryable = is_passing and failure.code != "quota" and headers.get("x-should-retry") != "false"
    failure.retry_after_s = _delay(headers, error or {})
    return failure


def from_error(error: Json, status: int | None = None) -> TurnFailure:
    if not isinstance(error, dict):
        error = {"message": error}
    message = error.get("message") or error.get("detail") or error
    lines = [message if isinstance(message, str) else dumps(message)]
    if isinstance(error.get("metadata"), dict) and error["metadata"].get("raw"):
        lines.append(str(error["metadata"]["raw"]))
    if error.get("failed_generation"):
        lines.append(f"The model wrote: {error['failed_generation']}")
    return TurnFailure(_code(dumps(error), status), "\n".join(lines), status)


def not_the_api(status: int, body: bytes) -> TurnFailure:
    text = body[:10_000].decode(errors="replace")
    excerpt = " ".join(re.sub(r"<[^<>]*>", " ", text).split())[:MAX_EXCERPT_CHARS]
    code = _code("", status) if status in (401, 429) or status >= 500 else "not_the_api"
    advice = " Check the base URL." if code == "not_the_api" else ""
    found = f"something that is not this API's reply: “{excerpt}”" if excerpt else "an empty body"
    return TurnFailure(code, f"The server answered {status} with {found}.{advice}", status)


def refusal(words: str, reason: str) -> TurnFailure:
    return TurnFailure("refusal", words or f"The provider withheld the reply, giving the reason “{reason}”.")


def _error_object(body: bytes) -> JsonObject | None:
    try:
        parsed = json.loads(body)
    except (ValueError, RecursionError):
        return None
    if isinstance(parsed, list) and parsed:
        parsed = parsed[0]
    if not isinstance(parsed, dict):
        return None
    error = parsed.get("error") or parsed
    return error if isinstance(error, dict) else {"message": parsed.get("message") or error}


def _code(error_text: str, status: int | None) -> str:
    if status == 402 or _OUT_OF_CREDIT.search(error_text):
        return "quota"
    if status in (401, 403) or _BAD_KEY.search(error_text):
        return "auth"
    return "rate_limited" if status == 429 else "provider_error"


def _delay(headers: Mapping[str, str], error: JsonObject) -> float | None:
    in_body = re.search(r'"retryDelay":"([\d.]+)s"', dumps(error))
    stated = headers.get("retry-after") or (in_body[1] if in_body else "")
    if re.fullmatch(r"\d{1,9}(\.\d+)?", stated):
        return float(stated)
    with suppress(ValueError, TypeError):
        return round(max((parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds(), 0), 1)
    return None
