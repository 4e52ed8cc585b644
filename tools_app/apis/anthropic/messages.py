"""Reads the content blocks of Anthropic Messages. Its messages are a role and content, as Chat Completions has them."""

import re

from tools_app.apis.reading import values
from tools_app.apis.reading.content import all_words, result_text
from tools_app.apis.reading.messages import ANY_ARGUMENTS, MessageReader
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, count
from tools_app.loop.conversation import Reply
from tools_app.loop.steps import Usage
from tools_app.schema.strict_json import Json, JsonObject

# Anthropic defines their arguments, and the application runs them.
_DEFINED_BY_THE_VENDOR = re.compile(r"(bash|computer|memory|text_editor|wait)_\d{8}")
_TOOLSET = re.compile(r"\w+_toolset_\d{8}")
# The model reads what these return, and the application gets it encrypted.
_OPAQUE_RESULTS = ("web_search_tool_result", "web_fetch_tool_result", "advisor_tool_result")
_NOTICES = ("container_upload", "mcp_tool_listing", "fallback")


class AnthropicMessages(MessageReader):
    system_keys = ("system",)

    def is_request(self, body: JsonObject) -> bool:
        return "messages" in body and "system" in body and "modelId" not in body

    def is_response(self, body: JsonObject) -> bool:
        return (
            body.get("type") == "message" and "stop_reason" in body and isinstance(body.get("content"), list)
        )

    def is_usage(self, counts: JsonObject) -> bool:
        has_cache = counts.keys() & {"cache_read_input_tokens", "cache_creation_input_tokens"}
        return "input_tokens" in counts and bool(
            has_cache or at_path(counts, "output_tokens_details", "thinking_tokens")
        )

    def usage(self, counts: JsonObject) -> Usage:
        read, written = (
            count(counts.get("cache_read_input_tokens")),
            count(counts.get("cache_creation_input_tokens")),
        )
        return Usage(
            input_tokens=count(counts.get("input_tokens")) + read + written,
            output_tokens=count(counts.get("output_tokens")),
            cached_tokens=read,
            cache_write_tokens=written,
            cache_write_1h_tokens=min(
                count(at_path(counts, "cache_creation", "ephemeral_1h_input_tokens")), written
            ),
            web_searches=count(at_path(counts, "server_tool_use", "web_search_requests")),
            reasoning_tokens=count(at_path(counts, "output_tokens_details", "thinking_tokens")),
        )

    def read_reply_part(self, part: JsonObject, reply: Reply, transcript: Transcript) -> bool:
        kind = str(part.get("type"))
        if kind in ("thinking", "redacted_thinking"):
            reply.think(all_words(part.get("thinking"), transcript))
        elif kind == "tool_use":
            transcript.set(api="anthropic")
            transcript.call(reply, part.get("id"), part.get("name"), part.get("input"))
        elif kind == "compaction":
            reply.has_other_parts = True
            transcript.vendor_ran(reply, "compaction", {"summary": part.get("content")})
            for change in part.get("tool_changes") or ():
                self.read_given_part(change, transcript)
        elif kind.endswith(("_tool_use", "_tool_result")) or kind in _NOTICES:
            name = part.get("name") or kind.removesuffix("_tool_result")
            transcript.vendor_ran(reply, name, part, is_opaque=kind in _OPAQUE_RESULTS)
        else:
            return False
        return True

    def read_given_part(self, part: JsonObject, transcript: Transcript) -> bool:
        match part:
            case {"type": "tool_result"}:
                content, status = result_text(_named(part.get("content")), transcript), part.get("status")
                is_error = bool(part.get("is_error")) or status == "failed"
                transcript.answer(
                    part.get("tool_use_id"), "", content, is_error, is_running=status == "running"
                )
            case {"type": "tool_addition", "tool": {"definition": definition}}:
                self.read_tools([definition], transcript)
            case {"type": "tool_addition", "tool": tool}:
                transcript.restore([values.text(tool.get("name"))])
            case {"type": "tool_removal", "tool": tool}:
                transcript.withdraw([values.text(tool.get("name"))])
            case {"type": "search_result"}:
                transcript.inject(_searched(part, transcript))
            case {"type": kind} if kind in _NOTICES:
                transcript.inject(values.text(part))
            case _:
                return False
        return True

    def read_tool(self, tool: JsonObject, transcript: Transcript) -> list[JsonObject] | None:
        kind = str(tool.get("type"))
        if _TOOLSET.fullmatch(kind):
            transcript.offer_unlisted()
            return []
        if _DEFINED_BY_THE_VENDOR.fullmatch(kind):
            return [{"name": tool.get("name"), "parameters": ANY_ARGUMENTS}]
        return None


def _named(content: Json) -> Json:
    """A result's blocks, with text in place of those that only a result can hold."""
    if not isinstance(content, list):
        return content
    return [_as_text(block) for block in content]


def _as_text(block: Json) -> Json:
    match block:
        case {"type": "tool_reference", "tool_name": name}:
            return {"type": "text", "text": f"[the tool {name} is loaded]"}
        case {"type": "search_result"}:
            return {"type": "text", "text": _searched(block, Transcript())}
    return block


def _searched(block: JsonObject, transcript: Transcript) -> str:
    return all_words([block.get("title"), block.get("source"), *(block.get("content") or ())], transcript)
