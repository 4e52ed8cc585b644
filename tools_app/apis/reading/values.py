"""Times, token counts and settings, which every library spells in its own way."""

from contextlib import suppress
from datetime import UTC, datetime

from tools_app import limits
from tools_app.schema import strict_json
from tools_app.schema.fields import snake_case
from tools_app.schema.strict_json import BadJson, Json, JsonObject, dumps

_YEARS = range(1971, 9000)
_OUTPUT_LIMITS = (
    "length",
    "model_length",
    "max_tokens",
    "max_output_tokens",
    "model_context_window_exceeded",
)

_SETTINGS = {
    **dict.fromkeys(["max_tokens", "max_completion_tokens", "max_output_tokens"], "max_tokens"),
    "temperature": "temperature",
    "reasoning_effort": "reasoning_effort",
    "parallel_tool_calls": "parallel",
    "tool_choice": "tool_choice",
}
# A list of what to keep, since the parameters that a library logs can include a key.
_OTHER_OPTIONS = (
    *("top_p", "top_k", "seed", "stop", "stop_sequences", "frequency_penalty", "presence_penalty"),
    *("response_format", "thinking", "thinking_config", "verbosity", "service_tier"),
)
_OPTION_GROUPS = ("generationConfig", "generation_config", "inferenceConfig")


def either(holder: JsonObject, *keys: str) -> Json:
    return next(filter(None, map(holder.get, keys)), None)


def at_path(value: Json, *path: str) -> Json:
    """The value at a path of keys in nested objects, or None where the path leads nowhere."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def decoded(value: Json) -> Json:
    """Parses a value that is a JSON object or array as text. Anything else is returned as it is.

    A span's attribute may hold a structure in either form.
    """
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(BadJson):
            return strict_json.loads(value)
    return value


def unquoted(value: str) -> str:
    """Parses text that is a string in JSON. Any other is returned as it is."""
    if value.startswith('"'):
        with suppress(BadJson):
            return str(strict_json.loads(value))
    return value


def text(value: Json) -> str:
    return "" if value is None else value if isinstance(value, str) else dumps(value)


def free_text_in(arguments: Json) -> str:
    """The input of a custom tool, which takes free text, from the arguments that stand for it."""
    return text(arguments.get("input", arguments) if isinstance(arguments, dict) else arguments)


def moment(value: Json) -> datetime | None:
    """A time in UTC from ISO 8601 text, or from seconds or milliseconds since 1970. None if it is neither."""
    if value is None:  # Most messages have no time, and an exception for each is dear.
        return None
    with suppress(ValueError, OverflowError, OSError, TypeError):
        if isinstance(value, str):
            found = datetime.fromisoformat(value)
        else:
            found = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        if found.year in _YEARS:
            return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    return None


def count(*values: Json) -> int:
    """The first of the values that is a plausible number of tokens, or 0. Databases export large integers as text."""
    numbers = (float(each) if isinstance(each, str) and each.isdecimal() else each for each in values)
    counts = (each for each in numbers if type(each) in (int, float) and 0 < each <= limits.TOKENS)
    return int(next(counts, 0))


def is_cut_off(stop_reason: str) -> bool:
    return stop_reason.lower() in _OUTPUT_LIMITS


def options_in(body: JsonObject) -> str:
    """A request's settings as JSON text, under our names for those that we have."""
    groups = [body, *(body[key] for key in _OPTION_GROUPS if isinstance(body.get(key), dict))]
    named = {snake_case(key): value for group in groups for key, value in group.items() if value is not None}
    options = {ours: named[theirs] for theirs, ours in _SETTINGS.items() if theirs in named}
    options |= {name: named[name] for name in _OTHER_OPTIONS if name in named}
    if effort := at_path(named, "reasoning", "effort") or at_path(named, "output_config", "effort"):
        options["reasoning_effort"] = effort
    if user := either(named, "safety_identifier", "user") or at_path(named, "metadata", "user_id"):
        options["user"] = text(user)
    if at_path(named, "tool_choice", "disable_parallel_tool_use"):
        options["parallel"] = False
    options["tool_choice"] = _tool_choice(named)
    return dumps(options) if options != {"tool_choice": "auto"} else ""


def _tool_choice(named: JsonObject) -> str:
    config = named.get("tool_config")
    gemini = at_path(config, "functionCallingConfig", "mode") or at_path(
        config, "function_calling_config", "mode"
    )
    match named.get("tool_choice") or at_path(config, "toolChoice") or gemini:
        case {"name": str(name)} | {"function": {"name": str(name)}} | {"tool": {"name": str(name)}}:
            return name
        case "required" | "any" | "ANY" | {"type": "any" | "required"} | {"any": _}:
            return "required"
        case "none" | "NONE" | {"type": "none"}:
            return "none"
    return "auto"
