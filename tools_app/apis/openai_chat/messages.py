"""Reads the messages of OpenAI Chat Completions: a role, and content that is text or parts."""

from tools_app.apis.reading import values
from tools_app.apis.reading.content import all_words, result_text
from tools_app.apis.reading.messages import MessageReader, free_text_tool
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, count, either
from tools_app.loop.conversation import Reply
from tools_app.loop.steps import Usage
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import JsonObject, dumps

_CALL_KEYS = ("tool_calls", "function_call")


class ChatMessages(MessageReader):
    def is_request(self, body: JsonObject) -> bool:
        return "messages" in body

    def is_response(self, body: JsonObject) -> bool:
        return isinstance(body.get("choices"), list)

    def is_message(self, message: JsonObject) -> bool:
        # With its content under another key, it is a line of some program's log.
        holds_more = "content" not in message and isinstance(message.get("message"), dict)
        return "role" in message and not holds_more

    def is_usage(self, counts: JsonObject) -> bool:
        return "prompt_tokens" in counts

    def usage(self, counts: JsonObject) -> Usage:
        # A gateway to Anthropic's models adds that vendor's names, and DeepSeek has its own.
        cache, prompt = counts.get("prompt_tokens_details") or {}, count(counts.get("prompt_tokens"))
        read = count(
            cache.get("cached_tokens"),
            *map(counts.get, ("cache_read_input_tokens", "prompt_cache_hit_tokens", "cached_tokens")),
        )
        written = count(cache.get("cache_write_tokens"), counts.get("cache_creation_input_tokens"))
        return Usage(
            input_tokens=prompt if prompt >= read + written else prompt + read + written,
            output_tokens=count(counts.get("completion_tokens")),
            cached_tokens=read,
            cache_write_tokens=written,
            reasoning_tokens=count(at_path(counts, "completion_tokens_details", "reasoning_tokens")),
        )

    def read(self, message: JsonObject, transcript: Transcript) -> None:
        role, content = message.get("role"), message.get("content")
        role = role.strip().lower() if isinstance(role, str) else role
        if role in ("system", "developer"):
            self.read_system_content(content, transcript)
        elif role in ("assistant", "model"):
            self._read_reply(message, transcript)
        elif role in ("user", "human"):
            self.read_user_content(content, transcript)
        elif role in ("tool", "function"):
            name, text = either(message, "name", "tool_name"), result_text(content, transcript)
            transcript.answer(message.get("tool_call_id"), name, text, bool(message.get("is_error")))
        elif transcript.last and any(call.name == message["role"] for call in transcript.last.calls):
            # Some logs put the tool's name where the role belongs.
            transcript.answer(message.get("tool_call_id"), message["role"], result_text(content, transcript))
        else:
            raise Refusal(f"its role is {dumps(role)[:40]}, which no API has")
        transcript.is_in_reply = False
        for key, value in message.items():
            is_about_calls = "tool" in key.lower() or "call" in key.lower()
            if is_about_calls and key not in _CALL_KEYS and value and isinstance(value, dict | list):
                transcript.skip("a field", {key: value})

    def read_settings(self, body: JsonObject, transcript: Transcript) -> None:
        if body.get("web_search_options") is not None:
            transcript.hide("a search that the vendor runs")

    def read_tool(self, tool: JsonObject, transcript: Transcript) -> list[JsonObject] | None:
        return [free_text_tool(tool["custom"])] if isinstance(tool.get("custom"), dict) else None

    def read_call(self, call: JsonObject, reply: Reply, transcript: Transcript) -> None:
        inner = either(call, "function", "custom") or call
        arguments = next((inner[key] for key in ("arguments", "input", "args") if key in inner), None)
        is_custom = call.get("type") == "custom"
        transcript.call(
            reply, call.get("id"), inner.get("name"), {"input": arguments} if is_custom else arguments
        )

    def _read_reply(self, message: JsonObject, transcript: Transcript) -> None:
        reply = transcript.reply(joins=transcript.is_in_reply)
        reply.think(all_words(either(message, "reasoning_content", "reasoning", "thinking"), transcript))
        self.read_reply_content(message.get("content"), reply, transcript)
        reply.text += values.text(message.get("refusal"))
        calls = message.get("tool_calls") or at_path(message, "additional_kwargs", "tool_calls") or []
        for call in [*calls, *filter(None, [message.get("function_call")])]:
            self.read_call(call, reply, transcript)
