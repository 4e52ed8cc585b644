"""Reads the steps of Gemini's Interactions API. A reply is spread over several, and none has a role."""

from tools_app.apis.reading import values
from tools_app.apis.reading.content import all_words, parts_of, result_text
from tools_app.apis.reading.messages import ANY_ARGUMENTS, MessageReader
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, count
from tools_app.loop.conversation import Reply
from tools_app.loop.steps import Usage
from tools_app.schema.strict_json import Json, JsonObject

API = "gemini-interactions"

# The model reads what these find, and the step holds at most where it came from.
_OPAQUE_TOOLS = ("file_search", "google_maps", "google_search", "processing", "retrieval", "url_context")
_VENDORS_TOOLS = (*_OPAQUE_TOOLS, "code_execution", "mcp_server_tool", "tool_search")
_VENDORS_STEPS = {f"{tool}_{half}": tool for tool in _VENDORS_TOOLS for half in ("call", "result")}
_STEPS = ("user_input", "system_input", "model_output", "thought", "function_result", *_VENDORS_STEPS)
_CONTENT = ("text", "image", "audio", "video", "document")
# OpenAI Responses also has an `input`, and none of these.
_OWN_OPTIONS = {"agent", "generation_config", "previous_interaction_id", "system_instruction"}


class InteractionsMessages(MessageReader):
    system_keys = ("system_instruction",)

    def is_request(self, body: JsonObject) -> bool:
        entries = (each for each in _listed(body.get("input")) if isinstance(each, dict))
        return "input" in body and (
            bool(body.keys() & _OWN_OPTIONS)
            or self.is_response(body)
            or any(self.is_message(each) or each.get("type") in _CONTENT for each in entries)
        )

    def is_response(self, body: JsonObject) -> bool:
        steps = _listed(body.get("steps"))
        has_steps = all(isinstance(step, dict) and "type" in step for step in steps)
        is_named = body.get("object") == "interaction"
        return ("status" in body and has_steps) or (is_named and not body.get("steps"))

    def request_in(self, response: JsonObject) -> JsonObject | None:
        given = given_and_replied(_listed(response.get("steps") or []))[0] or response.get("input")
        return response | {"input": given} if given else None

    def is_message(self, message: JsonObject) -> bool:
        kind = message.get("type")
        # OpenAI Responses has items of these three types too.
        if kind == "function_call":
            return "call_id" not in message and isinstance(message.get("arguments"), dict)
        if kind in ("file_search_call", "tool_search_call"):
            return "signature" in message
        return kind in _STEPS

    def is_usage(self, counts: JsonObject) -> bool:
        return "total_input_tokens" in counts

    def usage(self, counts: JsonObject) -> Usage:
        thoughts = count(counts.get("total_thought_tokens"))
        return Usage(
            input_tokens=count(counts.get("total_input_tokens")),
            output_tokens=count(counts.get("total_output_tokens")) + thoughts,
            cached_tokens=count(counts.get("total_cached_tokens")),
            reasoning_tokens=thoughts,
        )

    def history(self, entries: list[Json]) -> list[Json]:
        return [{"type": "user_input", "content": entries}] if _is_content(entries) else entries

    def read(self, message: JsonObject, transcript: Transcript) -> None:
        transcript.set(api=API)
        step, transcript.is_in_reply = next(parts_of(message)), False
        if step["type"] == "user_input":
            self.read_user_content(step.get("content"), transcript)
        elif step["type"] == "system_input":
            self.read_system_content(step.get("content"), transcript)
            transcript.withdraw(values.text(each.get("name")) for each in step.get("removed_tools") or ())
            self.read_tools(step.get("added_tools") or (), transcript)
        elif not self.read_given_part(step, transcript):
            self.read_reply_content(step, transcript.reply(joins=True), transcript)

    def read_settings(self, body: JsonObject, transcript: Transcript) -> None:
        config = body.get("generation_config") or {}
        common = {"tool_choice": _tool_choice(config), "reasoning_effort": config.get("thinking_level")}
        transcript.set(
            model=values.text(body.get("agent")),
            options=values.options_in(body | {"generation_config": config | common}),
        )
        if body.get("agent") or body.get("cached_content"):
            transcript.hide("a prompt that the server keeps")
            transcript.offer_unlisted()
        if body.get("continuation_token"):
            transcript.hide("the start of its reply, which the server keeps")
        is_searched = any(at_path(tool, "type") == "tool_search" for tool in _listed(body.get("tools")))
        if is_searched and body.get("previous_interaction_id"):
            transcript.offer_unlisted()  # What earlier searches have loaded is in the history that the server keeps.

    def kept_by_server(self, body: JsonObject) -> tuple[str, str]:
        return values.text(body.get("previous_interaction_id")), ""

    def read_reply_part(self, part: JsonObject, reply: Reply, transcript: Transcript) -> bool:
        kind = str(part.get("type"))
        if kind == "model_output":
            self.read_reply_content(part.get("content"), reply, transcript)
        elif kind == "thought":
            reply.think(all_words(part.get("summary"), transcript))
        elif kind == "function_call" and "call_id" not in part:
            transcript.call(reply, part.get("id"), part.get("name"), part.get("arguments"))
        elif kind == "function_result":
            _take_as_the_vendors(part, reply, transcript)
        elif kind in _VENDORS_STEPS:
            tool = _VENDORS_STEPS[kind]
            record = {key: value for key, value in part.items() if key != "signature"}
            is_opaque = tool in _OPAQUE_TOOLS and kind.endswith("_result")
            transcript.vendor_ran(reply, part.get("name") or tool, record, is_opaque)
        else:
            return False
        return True

    def read_given_part(self, part: JsonObject, transcript: Transcript) -> bool:
        if part.get("type") != "function_result":
            return False
        result = part.get("result")
        if isinstance(result, list) and (loaded := list(filter(_is_function, result))):
            self.read_tools(loaded, transcript)  # The application's own tool search has found them.
            result = [_as_loaded(each) if _is_function(each) else each for each in result]
        content = (all_words if _is_content(result) else result_text)(result, transcript)
        transcript.answer(part.get("call_id"), part.get("name"), content, bool(part.get("is_error")))
        return True

    def read_tool(self, tool: JsonObject, transcript: Transcript) -> list[JsonObject] | None:
        match tool:
            case {"type": "tool_search", "execution": "client", "name": str(name)}:
                schema = tool.get("parameters") or ANY_ARGUMENTS
                return [{"name": name, "description": tool.get("description"), "parameters": schema}]
            case {"type": "computer_use"}:
                transcript.offer_unlisted()
            case {"type": "mcp_server"}:
                return [{"type": "mcp_server"}]  # Its name is no function's, and its headers hold keys.
        return None


def given_and_replied(steps: list[JsonObject]) -> tuple[list[JsonObject], list[JsonObject]]:
    """Splits an interaction's steps into those that the model was given, if the server lists them, and its reply."""
    called, start = set(), 0
    for position, step in enumerate(steps, 1):
        if step["type"] == "function_call":
            called.add(values.text(step.get("id")))
        is_given = step["type"] == "function_result" and values.text(step.get("call_id")) not in called
        if is_given or step["type"] in ("user_input", "system_input"):
            start = position
    return steps[:start], steps[start:]


def _take_as_the_vendors(result: JsonObject, reply: Reply, transcript: Transcript) -> None:
    """Reads a result that is part of a reply. One of Google's agents has run the call itself."""
    for call in [each for each in reply.calls if each.id == result.get("call_id")]:
        reply.calls.remove(call)
        transcript.vendor_ran(reply, call.name, {"arguments": call.as_object} | result)


def _tool_choice(config: JsonObject) -> Json:
    match config.get("tool_choice"):
        case {"allowed_tools": {"mode": "any", "tools": [name]}}:
            return {"name": name}
        case {"allowed_tools": {"mode": mode}} | mode:
            return mode


def _is_content(value: Json) -> bool:
    return (
        isinstance(value, list) and bool(value) and all(at_path(each, "type") in _CONTENT for each in value)
    )


def _is_function(part: Json) -> bool:
    return at_path(part, "type") == "function" and "name" in part


def _as_loaded(function: JsonObject) -> JsonObject:
    return {"type": "text", "text": f"[the tool {function['name']} is loaded]"}


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]
