"""Whether a call failed. Most APIs have no flag for it, so often only the result's text says so."""

import re

from pydantic_core import from_json

from tools_app.loop.steps import Step, ToolResult
from tools_app.schema.strict_json import Json, JsonObject

# An error is short. A longer result that mentions one is data about it, such as a log.
LONGEST_ERROR_CHARS = 4000
SHORT_CHARS = 200
REFUSAL_CHARS = 500
MOST_KEYS = 6

_OPENS_AS_ERROR = re.compile(
    r"""[\W_]{0,9}(?:
        (?:tool[ _](?:use[ _]|call[ _]|execution[ _])?|an?[ ](?:unexpected[ ])?|internal[ ](?:server[ ])?|api[ ])?
        (?:error|exception|failure|fatal)
        (?:\s*(?:[:!>\](–-]|$)(?!\s*(?:0|none|null|false)\b)|[ ](?:code|occurred|in|while|from|when|\w+ing|[45]\d\d)\b)
        |[\w.]+(?:error|exception)\s*[:(]
        |traceback[ ]\(most[ ]recent
        |(?:http(?:/[\d.]+)?[ ]|status(?:[ ]code)?:?[ ])[45]\d\d\b
        |[45]\d\d:?[ ](?:bad|unauthori|forbidden|not[ ]found|conflict|too[ ]many|internal|service|gateway|client|server)
        |\d+[ ]validation[ ]errors?
        |failed(?:[ ]to|\s*[:.]|$)|unable[ ]to|could[ ]not|couldn't|cannot
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_SHORT_ERROR = re.compile(
    r"\b(?:(?:permission|access) denied|timed out|connection (?:refused|reset)|service (?:is )?unavailable"
    r"|rate limit (?:exceeded|reached)|unauthori[sz]ed|(?<!0 )failed\b(?!: 0)|something went wrong|try again later"
    r"|^invalid|^missing|is required|must be an?|not allowed|insufficient \w+)",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"""^[\W_]{0,9}(?:refus|reject|denied|forbidden|blocked|invalid)
    |\b(?:call|arguments?)[ ](?:is[ ]|was[ ]|were[ ])?(?:refused|rejected)
    |\b(?:unexpected|unknown|unrecogni[sz]ed|extra|additional|invalid|bad|wrong|missing|illegal|unsupported)
        [ _](?:required[ ])?(?:keyword|key|argument|parameter|field|propert|input|tool|function|json)
    |\bnot[ ](?:permitted|allowed|accepted|valid|an?[ ](?:valid|known|parameter|argument)|in[ ]the[ ]schema)
    |\b(?:match|breaks?|violates?)[ ](?:the|its)[ ]schema
    |\bno[ ]such[ ](?:tool|function)
    |\b(?:tool|function)\b.{0,80}\bnot[ ](?:found|available|exist|registered|implemented)
    |\bmalformed|\bnot[ ](?:be[ ])?(?:parse|decode)|\bline[ ]\d+[ ]column[ ]\d|\bin[ ]json[ ]at|\bend[ ]of[ ]json""",
    re.IGNORECASE | re.VERBOSE,
)
_PRINTED_ERROR = re.compile(
    r"\{(?:'error': (?!None|False|'')|'(?:success|ok)': False|'status': '(?:error|fail))"
)
_ERROR_KEYS = (
    "error",
    "Error",
    "err",
    "errors",
    "exception",
    "error_message",
    "errorMessage",
    "isError",
    "is_error",
)
_STATUS_KEYS = ("status", "result", "outcome", "code", "status_code", "statusCode")
_FAILED_STATES = ("error", "fail", "failed", "failure", "denied", "rejected", "declined", "timeout")


def has_failed(result: ToolResult) -> bool:
    """Whether a result is an error, reads as one, or is the rewording of one that did.

    False for a call that was cancelled or interrupted: nobody knows how that went.
    """
    if result.error:
        return result.error not in ("interrupted", "cancelled")
    return bool(result.failed) or _reads_as_error(result.content)


def keeping_its_failure(step: Step, edit: JsonObject) -> JsonObject:
    """Returns an edit of a step, completed so that a call that failed stays failed, whatever its new words.

    An edit says otherwise with `failed`, or by taking the error away.
    """
    if not (edit and isinstance(step, ToolResult) and has_failed(step)) or step.is_unanswered:
        return edit
    if edit.get("error", step.error):
        return edit
    return {"failed": "error" not in edit} | edit


def is_refusal(content: str) -> bool:
    """Whether the answer to a call that may be at fault turns it down. People word that in many ways."""
    return _reads_as_error(content) or (len(content) <= REFUSAL_CHARS and bool(_REFUSAL.search(content)))


def _reads_as_error(content: str) -> bool:
    text = content[:LONGEST_ERROR_CHARS].strip()
    if len(content) > LONGEST_ERROR_CHARS:
        return not text.startswith(("{", "[")) and bool(_OPENS_AS_ERROR.match(text))
    try:
        return _says_failed(from_json(text))
    except ValueError:
        return _says_failed(text)


def has_succeeded(result: ToolResult) -> bool:
    return not result.error and not has_failed(result)


def _says_failed(value: Json) -> bool:
    if isinstance(value, dict):
        return len(value) <= MOST_KEYS and _is_error_object(value)
    if not isinstance(value, str):
        return False
    if value.startswith("{"):
        return bool(_PRINTED_ERROR.match(value))
    return bool(_OPENS_AS_ERROR.match(value) or (len(value) <= SHORT_CHARS and _SHORT_ERROR.search(value)))


def _is_error_object(fields: JsonObject) -> bool:
    if fields.get("success") is False or fields.get("ok") is False:
        return True
    if any(type(fields.get(key)) is int and fields[key] for key in ("exit_code", "exitCode", "returncode")):
        return True
    # A number under `errors` is a count.
    if any(fields.get(key) and type(fields[key]) not in (int, float) for key in _ERROR_KEYS):
        return True
    states = [fields[key] for key in _STATUS_KEYS if key in fields]
    codes = [fields[key] for key in _STATUS_KEYS if key != "result" and type(fields.get(key)) is int]
    if any(str(state).lower() in _FAILED_STATES for state in states) or any(
        400 <= code < 600 for code in codes
    ):
        return True
    # A wrapper, such as Gemini's around a text.
    return (
        len(fields) == 1
        and fields.keys() <= {"result", "output", "detail"}
        and _says_failed(*fields.values())
    )
