"""Reads the contents of Gemini's generateContent. Each key may be in camel case or, from the SDK, in snake case."""

from tools_app.apis.reading.content import all_words
from tools_app.apis.reading.messages import MessageReader
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import count, either
from tools_app.loop.conversation import Reply
from tools_app.loop.steps import Usage
from tools_app.schema.fields import snake_case
from tools_app.schema.strict_json import Json, JsonObject, dumps

_CODE = ("executableCode", "executable_code", "codeExecutionResult", "code_execution_result")
_SERVER_CALLS = ("toolCall", "tool_call", "toolResponse", "tool_response")
# The model reads what these find, and the reply holds at most where it came from.
_GROUNDING_WORDS = ("search", "retrieval", "url_context", "maps")


class GeminiMessages(MessageReader):
    system_keys = ("systemInstruction", "system_instruction")

    def is_request(self, body: JsonObject) -> bool:
        return "contents" in body

    def is_response(self, body: JsonObject) -> bool:
        return isinstance(body.get("candidates"), list) or "promptFeedback" in body

    def is_message(self, message: JsonObject) -> bool:
        return "parts" in message

    def is_usage(self, counts: JsonObject) -> bool:
        return bool(counts.keys() & {"promptTokenCount", "prompt_token_count"})

    def usage(self, counts: JsonObject) -> Usage:
        named = {snake_case(key): count(value) for key, value in counts.items()}
        thoughts = named.get("thoughts_token_count", 0)
        return Usage(
            input_tokens=named.get("prompt_token_count", 0),
            output_tokens=named.get("candidates_token_count", 0) + thoughts,
            cached_tokens=named.get("cached_content_token_count", 0),
            reasoning_tokens=thoughts,
        )

    def read(self, message: JsonObject, transcript: Transcript) -> None:
        transcript.set(api="gemini")
        role = str(message.get("role")).strip().lower()
        if role in ("model", "assistant"):
            self.read_reply_content(message["parts"], transcript.reply(), transcript)
        elif role in ("system", "developer"):
            self.read_system_content(message["parts"], transcript)
        else:
            self.read_user_content(message["parts"], transcript)
        transcript.is_in_reply = False

    def read_settings(self, body: JsonObject, transcript: Transcript) -> None:
        if either(body, "cachedContent", "cached_content"):
            transcript.hide("content that the server has cached")
            transcript.offer_unlisted()

    def read_reply_part(self, part: JsonObject, reply: Reply, transcript: Transcript) -> bool:
        if part.get("thought"):
            # A streamed thought comes in pieces that end anywhere.
            reply.reasoning += all_words(part.get("text"), transcript)
        elif call := either(part, "functionCall", "function_call"):
            transcript.call(reply, call.get("id"), call.get("name"), call.get("args", call.get("arguments")))
        elif heard := either(part, "audioTranscription", "audio_transcription"):
            reply.text += all_words(heard.get("text"), transcript)
        elif either(part, *_CODE):
            transcript.vendor_ran(reply, "code_execution", part)
        elif record := either(part, *_SERVER_CALLS):
            name = either(record, "toolType", "tool_type") or "a tool"
            transcript.vendor_ran(reply, name, record)
        else:
            return False
        return True

    def read_given_part(self, part: JsonObject, transcript: Transcript) -> bool:
        if not (result := either(part, "functionResponse", "function_response")):
            return False
        response: Json = result.get("response")
        is_error = isinstance(response, dict) and bool(response.get("error"))
        if isinstance(response, dict) and len(response) == 1 and response.keys() <= {"output", "error"}:
            [response] = response.values()
        content = response if isinstance(response, str) else dumps(response)
        content = "\n".join(filter(None, [content, all_words(result.get("parts"), transcript)]))
        is_running = bool(either(result, "willContinue", "will_continue"))
        transcript.answer(result.get("id"), result.get("name"), content, is_error, is_running=is_running)
        return True

    def read_tool(self, tool: JsonObject, transcript: Transcript) -> list[JsonObject] | None:
        kinds = (
            []
            if tool.keys() & {"type", "name"}
            else [snake_case(key) for key in tool if tool[key] is not None]
        )
        if "computer_use" in kinds:
            transcript.offer_unlisted()
        if any(word in kind for kind in kinds for word in _GROUNDING_WORDS):
            transcript.hide("a search that the vendor runs")
        return None
