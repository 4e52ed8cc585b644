"""Providers' errors: their own words, what kind of trouble it is, and whether trying again could help."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from tools_app.loop.ports import QUEUED, TurnFailure
from tools_app.schema.strict_json import Json, JsonObject, dumps

MAX_EXCERPT_CHARS = 200

_OUT_OF_CREDIT = re.compile(r"insufficient_quota|credit balance|spend(ing)? (cap|limit)|usage limits?", re.I)
_BAD_KEY = re.compile(r"API_KEY_INVALID|invalid_api_key|authentication_error")
_AMOUNT = re.compile(r"\d{1,9}(\.\d+)?", re.ASCII)
_ADVICE = {
    "not_the_api": "Check the base URL.",
    "forbidden": "The key may be right: check its access to this model, your region, and any firewall or proxy.",
}


@dataclass
class ExplainedFailure(TurnFailure):
    """A failure whose message adds our advice to the provider's own `words`."""

    words: str = ""


def from_response(status: int, headers: Mapping[str, str], body: bytes, url: str = "") -> TurnFailure:
    error = _error_object(body)
    if error:
        failure = _explained(from_error(error, status), url)
    elif 300 <= status < 400:
        where = headers.get("location", "another address")
        failure = TurnFailure(
            "not_the_api", f"The server redirects to {where}. Use that as the base URL.", status
        )
    else:
        failure = not_the_api(status, body, url)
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


def not_the_api(status: int, body: bytes, url: str = "") -> TurnFailure:
    text = body[:10_000].decode(errors="replace")
    excerpt = " ".join(re.sub(r"<[^<>]*>", " ", text).split())[:MAX_EXCERPT_CHARS]
    code = _code("", status) if status in (401, 403, 429) or status >= 500 else "not_the_api"
    found = f"something that is not this API's reply: “{excerpt}”" if excerpt else "an empty body"
    return TurnFailure(
        code, f"{_answered(status, url)} with {found}. {_ADVICE.get(code, '')}".strip(), status
    )


def refusal(words: str, reason: str) -> TurnFailure:
    return TurnFailure("refusal", words or f"The provider withheld the reply, giving the reason “{reason}”.")


def _explained(failure: TurnFailure, url: str) -> TurnFailure:
    """Adds the URL and advice to a failure that needs them.

    “Not Found” or “Forbidden” alone says neither what was asked for nor what to do.
    """
    is_missing = failure.status in (404, 405)
    advice = "Check the base URL and the model's name." if is_missing else _ADVICE.get(failure.code)
    if not advice:
        return failure
    message = f"{failure.message}\n{_answered(failure.status, url)}. {advice}"
    return ExplainedFailure(failure.code, message, failure.status, words=failure.message)


def _answered(status: int | None, url: str) -> str:
    return f"The server answered {status}" + (f" at {url}" if url else "")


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
    if status == 401 or _BAD_KEY.search(error_text):
        return "auth"
    if status == 403:
        return "forbidden"
    return "rate_limited" if status == 429 else "provider_error"


def _delay(headers: Mapping[str, str], error: JsonObject) -> float | None:
    if _AMOUNT.fullmatch(milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    in_body = re.search(r'"retryDelay":"([\d.]+)s"', dumps(error))
    stated = headers.get("retry-after") or (in_body[1] if in_body else "")
    if _AMOUNT.fullmatch(stated):
        return float(stated)
    with suppress(ValueError, TypeError):
        return round(max((parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds(), 0), 1)
    return None


def queued(response_id: str) -> TurnFailure:
    return TurnFailure(QUEUED, "The server makes the reply in the background.", response_id=response_id)
