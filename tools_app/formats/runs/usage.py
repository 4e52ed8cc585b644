"""Token counts in a file, whether in a vendor's own spelling or in a framework's."""

from tools_app.apis import DIALECTS
from tools_app.apis.reading.values import count
from tools_app.loop.steps import Usage
from tools_app.schema.fields import snake_case
from tools_app.schema.strict_json import Json, JsonObject


def usage_in(counts: Json) -> Usage | None:
    if not isinstance(counts, dict):
        return None
    readers = (each.messages_reader for each in DIALECTS.values())
    reader = next((each for each in readers if each.is_usage(counts)), None)
    usage = reader.usage(counts) if reader else _of_a_framework(counts)
    return usage if usage.input_tokens or usage.output_tokens else None


def _of_a_framework(counts: JsonObject) -> Usage:
    named = {snake_case(key): value for key, value in counts.items() if value}
    for group, parts in list(named.items()):
        named |= {f"{group}.{key}": parts[key] for key in parts} if isinstance(parts, dict) else {}

    def first(*paths: str) -> int:
        return count(*map(named.get, paths))

    # Bedrock counts these beside the input.
    read, written = first("cache_read_input_tokens"), first("cache_write_input_tokens")
    return Usage(
        input_tokens=first("input_tokens", "prompt_tokens", "request_tokens") + read + written,
        output_tokens=first("output_tokens", "completion_tokens", "response_tokens"),
        cached_tokens=read
        or first(
            *("cached_tokens", "cached_input_tokens", "cache_read_tokens"),
            *("input_token_details.cache_read", "input_token_details.cacheReadTokens"),
        ),
        cache_write_tokens=written or first("cache_write_tokens", "input_token_details.cache_creation"),
        reasoning_tokens=first(
            *("reasoning_tokens", "reasoning_output_tokens", "output_reasoning_tokens"),
            "output_token_details.reasoning",
        ),
    )
