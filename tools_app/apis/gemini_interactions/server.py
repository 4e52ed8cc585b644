"""The server's side of Gemini's Interactions API."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from tools_app.apis.gemini_interactions.client import GeminiInteractions
from tools_app.apis.reading import values
from tools_app.apis.vendor import Vendor, at_most, new_id, not_lent, only, pieces_of, require_kinds
from tools_app.loop.conversation import Reply
from tools_app.loop.setup import ModelSpec
from tools_app.loop.steps import Usage
from tools_app.schema.strict_json import JsonObject

_FREE_OPTIONS = (
    *("input", "system_instruction", "tools", "previous_interaction_id"),
    *("stream", "store", "safety_settings", "response_format"),
)
_FREE_SETTINGS = (
    *("temperature", "top_p", "seed", "stop_sequences", "tool_choice"),
    *("thinking_level", "thinking_summaries", "stream_function_call_arguments"),
)
_TEXT_STEPS = ("text", "user_input", "model_output", "thought", "function_call", "function_result")


class InteractionsVendor(Vendor):
    dialect = GeminiInteractions()
    route = re.compile(r"(/(?P<version>v1\w*))?/interactions")
    path = "/{version}/interactions"
    fetch_route = re.compile(r"(/(?P<version>v1\w*))?/interactions/(?P<id>[\w-]+)(/cancel)?")
    event_name_key = "event_type"
    last_event = b"event: done\ndata: [DONE]\n\n"

    def error(self, status: int, code: str, message: str) -> JsonObject:
        return {"error": {"code": code, "message": message}}

    def whole(self, reply: Reply, model: str) -> JsonObject:
        usage, now = reply.usage or Usage(), f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        return {
            "id": reply.id or new_id("v1_"),
            "object": "interaction",
            "model": model,
            "status": "incomplete" if reply.truncated else "requires_action" if reply.calls else "completed",
            "created": now,
            "updated": now,
            "steps": self.as_history(reply),
            "usage": {
                "total_input_tokens": usage.input_tokens,
                "total_cached_tokens": usage.cached_tokens,
                "total_output_tokens": usage.output_tokens - usage.reasoning_tokens,
                "total_thought_tokens": usage.reasoning_tokens,
                "total_tokens": usage.input_tokens + usage.output_tokens,
            },
        }

    def events(self, reply: Reply, model: str) -> Iterator[JsonObject]:
        interaction = self.whole(reply, model)
        begun = only(interaction, ("id", "object", "model")) | {"status": "in_progress"}
        yield {"event_type": "interaction.created", "interaction": begun}
        for index, step in enumerate(interaction.pop("steps")):
            start, deltas = _in_pieces(step)
            yield {"event_type": "step.start", "index": index, "step": start}
            yield from ({"event_type": "step.delta", "index": index, "delta": each} for each in deltas)
            yield {"event_type": "step.stop", "index": index}
        yield {"event_type": "interaction.completed", "interaction": interaction}

    def restricted_for_lending(self, body: JsonObject, model: ModelSpec, most_tokens: int) -> JsonObject:
        for key in ("agent", "cached_content", "continuation_token"):
            if body.get(key):
                raise not_lent(key)
        require_kinds(body.get("tools"), "function")
        require_kinds(body.get("response_format"), "text")
        require_kinds(body["input"], *_TEXT_STEPS)
        for step in body["input"] if isinstance(body["input"], list) else [body["input"]]:
            for key in ("content", "summary"):
                require_kinds(values.at_path(step, key), "text")
            # A result that is an object is the tool's own data, unless it has parts as a list would.
            result = values.at_path(step, "result")
            require_kinds(result.get("content") if isinstance(result, dict) else result, "text", None)
        config = body.get("generation_config") or {}
        limit = {"max_output_tokens": at_most(most_tokens, config.get("max_output_tokens"))}
        return (
            {"model": model.model.removeprefix("models/")}
            | only(body, _FREE_OPTIONS)
            | {"generation_config": only(config, _FREE_SETTINGS) | limit}
        )


def _in_pieces(step: JsonObject) -> tuple[JsonObject, list[JsonObject]]:
    """A step as it starts in a stream, and the deltas that complete it."""
    if step["type"] == "function_call":
        delta = {"type": "arguments_delta", "arguments": values.text(step["arguments"])}
        return step | {"arguments": {}}, [delta]
    if step["type"] == "thought":
        summary = [{"type": "thought_summary", "content": part} for part in step.get("summary") or ()]
        return {"type": "thought"}, [*summary, only(step, ["signature"]) | {"type": "thought_signature"}]
    if step["type"] != "model_output":
        return step, []
    deltas: list[JsonObject] = []
    for part in step.get("content") or ():
        is_text = part["type"] == "text"
        deltas += [{"type": "text", "text": each} for each in pieces_of(part["text"])] if is_text else [part]
    return {"type": "model_output"}, deltas
