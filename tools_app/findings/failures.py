"""Whether a call failed. Most APIs have no flag for it, so often only the result's text says so.

A read that finds a failed build has worked. So a result that only tells of a failure counts where the tool acts.
"""

import re

from pydantic_core import from_json

from tools_app.findings.tool_names import sounds_like_a_read, verb_in, words_in
from tools_app.findings.wording import is_past_of
from tools_app.loop.log import Log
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
        (?:error|exception|failure|fatal|fehler|erreur|errore|erro|fout|ошибка|错误|エラー)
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
_BREAKDOWN = re.compile(
    r"\b(?:(?:permission|access) denied|connection (?:refused|reset)|service (?:is )?unavailable|try again later"
    r"|(?:call|request|^)\W?timed out|rate limit (?:exceeded|reached)|^unauthori[sz]ed|something went wrong"
    r"|^invalid|^missing|is required|must be an?)",
    re.IGNORECASE,
)
_NOT_DONE = re.compile(
    r"\b(?:(?<!0 )failed\b(?!: 0)|timed out|declined|not (?:found|allowed)\W*$|does not exist|insufficient \w+)",
    re.I,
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
_PRINTED_ERROR = re.compile(r"\{(?:'error': (?!None|False|'')|'(?:success|ok)': False|'status': 'error)")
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
# An object with other keys than these is a record of something, such as a build.
_ENVELOPE_KEYS = {*_ERROR_KEYS, *_STATUS_KEYS, "success", "ok", "message", "reason", "detail", "data"}
# What such a tool reads is expected to look like an error.
_ABOUT_ERRORS = {"log", "logs", "error", "errors", "exception", "issue", "crash"}
_FAILED_STATES = {"failed", "failure", "denied", "rejected", "declined", "timeout"}


def has_failed(result: ToolResult, tool: str) -> bool:
    """Whether a tool's result is an error, reads as one, or is the rewording of one that did.

    False for a call that was cancelled or interrupted: nobody knows how that went.
    """
    if result.error:
        return result.error not in ("interrupted", "cancelled")
    return bool(result.failed) or _reads_as_error(result.content, tool)


def is_failure(log: Log, step: Step) -> bool:
    """Whether a step of a log is the result of a call that failed."""
    return isinstance(step, ToolResult) and has_failed(step, log.calls[step.call].step.name)


def keeping_its_failure(log: Log, step: Step, edit: JsonObject) -> JsonObject:
    """Returns an edit of a step, completed so that a call that failed stays failed, whatever its new words.

    An edit says otherwise with `failed`, or by taking the error away.
    """
    if not (edit and isinstance(step, ToolResult) and is_failure(log, step)) or step.is_unanswered:
        return edit
    if edit.get("error", step.error):
        return edit
    return {"failed": "error" not in edit} | edit


def is_refusal(content: str) -> bool:
    """Whether the answer to a call that may be at fault turns it down. People word that in many ways."""
    return _reads_as_error(content, "") or (len(content) <= REFUSAL_CHARS and bool(_REFUSAL.search(content)))


def _reads_as_error(content: str, tool: str) -> bool:
    text = content[:LONGEST_ERROR_CHARS].strip()
    if len(content) > LONGEST_ERROR_CHARS:
        return not text.startswith(("{", "[")) and bool(_OPENS_AS_ERROR.match(text))
    try:
        return _says_failed(from_json(text), tool)
    except ValueError:
        return _says_failed(text, tool)


def _says_failed(value: Json, tool: str) -> bool:
    if isinstance(value, dict):
        return len(value) <= MOST_KEYS and _is_error_object(value, tool)
    if not isinstance(value, str):
        return False
    if value.startswith("{"):
        return bool(_PRINTED_ERROR.match(value))
    acts = not sounds_like_a_read(tool)
    if not acts and not _ABOUT_ERRORS.isdisjoint(words_in(tool)):
        return False
    if value.lower().rstrip(".") in _FAILED_STATES:
        return acts
    # Several lines are a table, a log or a program's output.
    is_a_line = len(value) <= SHORT_CHARS and "\n" not in value
    is_told = is_a_line and (_BREAKDOWN.search(value) or (acts and _NOT_DONE.search(value)))
    return bool(is_told or _OPENS_AS_ERROR.match(value))


def _is_error_object(fields: JsonObject, tool: str) -> bool:
    # A wrapper, such as Gemini's around a text.
    if len(fields) == 1 and fields.keys() <= {"result", "output", "detail"}:
        return _says_failed(next(iter(fields.values())), tool)
    acts, is_envelope = not sounds_like_a_read(tool), fields.keys() <= _ENVELOPE_KEYS
    states = {str(fields[key]).lower() for key in _STATUS_KEYS if key in fields}
    has_failed_state = not states.isdisjoint(_FAILED_STATES)
    # A number under `errors` is a count.
    if any(fields.get(key) and type(fields[key]) not in (int, float) for key in _ERROR_KEYS):
        return acts or is_envelope or not has_failed_state
    # Such as `"cancelled": false` from `cancel_order`.
    flags = [key for key in fields if key in ("success", "ok") or (acts and is_past_of(key, verb_in(tool)))]
    codes = [fields[key] for key in _STATUS_KEYS if key != "result" and type(fields.get(key)) is int]
    says_no = (
        any(fields[key] is False for key in flags)
        or any(
            type(fields.get(key)) is int and fields[key] for key in ("exit_code", "exitCode", "returncode")
        )
        or any(400 <= code < 600 for code in codes)
        or not states.isdisjoint({"error", "fail"})
    )
    return (says_no and (acts or is_envelope)) or (acts and has_failed_state)
