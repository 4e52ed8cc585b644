"""Reads the items of OpenAI Responses. A plain message is a role and content, as Chat Completions has it."""

from tools_app.apis.reading import values
from tools_app.apis.reading.content import all_words, parts_of, result_text, words_in
from tools_app.apis.reading.messages import ANY_ARGUMENTS, MessageReader, free_text_tool
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, count, either
from tools_app.loop.conversation import Reply
from tools_app.loop.steps import Usage
from tools_app.schema.strict_json import Json, JsonObject

# OpenAI defines their arguments. The application runs them, unless the item or the tool says otherwise.
_BUILT_IN = ("apply_patch", "computer", "local_shell", "shell")
# The vendor runs these, and the item need not hold what the model was shown.
_SEARCHES = ("web_search_call", "file_search_call", "video_read_call_output")
_VENDORS_OWN = ("mcp_list_tools", "mcp_approval_request", "program", "program_output", "tool_search_output")
_NOTICES = ("mcp_approval_response", "reasoning_deadline", "current_time_reminder", "compaction_trigger")
_OTHER_ITEMS = (
    "reasoning",
    "compaction",
    "additional_tools",
    "configuration_update",
    "agent_message",
    "item_reference",
)
_OF_THE_ITEM = {"type", "id", "call_id", "status", "execution", "caller", "created_by"}
_STILL_RUNNING = "[The call is still running.]"


def is_call(item: JsonObject) -> bool:
    """Whether an item is a call that the application is to run."""
    kind = str(item.get("type"))
    if kind in ("function_call", "custom_tool_call"):
        return True
    is_hosted = at_path(item, "environment", "type") not in (None, "local")
    is_built_in = kind.removesuffix("_call") in _BUILT_IN and not is_hosted
    return kind.endswith("_call") and (is_built_in or item.get("execution") == "client")


class ResponsesMessages(MessageReader):
    system_keys = ("instructions",)

    def is_request(self, body: JsonObject) -> bool:
        return "input" in body

    def is_response(self, body: JsonObject) -> bool:
        return isinstance(body.get("output"), list)

    def is_message(self, message: JsonObject) -> bool:
        kind = str(message.get("type"))
        return kind.endswith(("_call", "_call_output")) or kind in (*_VENDORS_OWN, *_NOTICES, *_OTHER_ITEMS)

    def is_usage(self, counts: JsonObject) -> bool:
        return "input_tokens_details" in counts

    def usage(self, counts: JsonObject) -> Usage:
        return Usage(
            input_tokens=count(counts.get("input_tokens")),
            output_tokens=count(counts.get("output_tokens")),
            cached_tokens=count(at_path(counts, "input_tokens_details", "cached_tokens")),
            cache_write_tokens=count(at_path(counts, "input_tokens_details", "cache_write_tokens")),
            reasoning_tokens=count(at_path(counts, "output_tokens_details", "reasoning_tokens")),
        )

    def read(self, message: JsonObject, transcript: Transcript) -> None:
        transcript.set(api="openai-responses")
        item, transcript.is_in_reply = next(parts_of(message)), False
        if item["type"] in ("additional_tools", "tool_search_output"):
            self.read_tools(item.get("tools") or (), transcript)
        if _is_result(item, transcript):
            self._read_result(item, transcript)
        elif item["type"] == "configuration_update":
            self._read_update(item, transcript)
        elif item["type"] == "agent_message":
            # Another agent's words. They are this agent's task if they come first, or from the agent that began it.
            is_from_above = str(item.get("recipient")).startswith(f"{item.get('author')}/")
            is_task = is_from_above or not transcript.size
            (transcript.say if is_task else transcript.inject)(_agents_words(item, transcript))
        elif item["type"] == "item_reference":
            transcript.reply(joins=True)
            transcript.references.append(values.text(item.get("id")))
        elif item["type"] == "compaction":
            transcript.compact(summary="")
        elif item["type"] in _NOTICES:
            transcript.inject(values.text({key: value for key, value in item.items() if key != "id"}))
        elif item["type"] != "additional_tools":
            self.read_reply_content(item, transcript.reply(joins=True), transcript)
            transcript.is_in_reply = True
            if item.get("async"):
                transcript.leave_running(item.get("call_id"), _STILL_RUNNING)

    def read_settings(self, body: JsonObject, transcript: Transcript) -> None:
        if body.get("prompt"):
            transcript.hide("a prompt that the server keeps")
            transcript.offer_unlisted()
        tools = body["tools"] if isinstance(body.get("tools"), list) else ()
        is_kept = any(self.kept_by_server(body))
        if is_kept and any(at_path(tool, "type") == "tool_search" for tool in tools):
            transcript.offer_unlisted()  # What earlier searches have loaded is in the history that the server keeps.

    def kept_by_server(self, body: JsonObject) -> tuple[str, str]:
        conversation = at_path(body, "conversation", "id") or body.get("conversation")
        return values.text(body.get("previous_response_id")), values.text(conversation)

    def read_reply_part(self, part: JsonObject, reply: Reply, transcript: Transcript) -> bool:
        kind = str(part.get("type"))
        if kind == "message":
            self.read_reply_content(part.get("content"), reply, transcript)
        elif kind == "reasoning":
            for thought in parts_of(either(part, "summary", "reasoning", "content", "text")):
                reply.think(words_in(thought, transcript))
        elif is_call(part):
            call_id, name = either(part, "call_id", "id"), part.get("name", kind.removesuffix("_call"))
            is_unnamed = kind in ("function_call", "custom_tool_call") and "name" not in part
            transcript.call(
                reply, call_id, None if is_unnamed else name, _arguments(part), part.get("namespace")
            )
        elif kind == "compaction":
            transcript.vendor_ran(reply, kind, {"type": kind})
        elif self.is_message(part):
            name = part.get("name") or kind.removesuffix("_output").removesuffix("_call")
            is_opaque = kind in _SEARCHES and not part.get("results")
            # A picture that was made is base64, and is no evidence for any words.
            record = part | {"result": "[image]"} if kind == "image_generation_call" else part
            transcript.vendor_ran(reply, name, record, is_opaque)
        else:
            return False
        return True

    def read_tool(self, tool: JsonObject, transcript: Transcript) -> list[JsonObject] | None:
        kind = str(tool.get("type")).removesuffix("_use_preview")
        if kind == "namespace":
            members = (self.read_tool(each, transcript) or [each] for each in tool.get("tools") or ())
            return [each | {"namespace": tool.get("name")} for some in members for each in some]
        if kind == "custom" and "name" in tool and "input_schema" not in tool:
            return [free_text_tool(tool)]
        if not is_call(tool | {"type": f"{kind}_call"}) or kind == "function":
            return None
        names = [kind, "video_metadata"] if kind == "video_read" else [kind]
        schema = tool.get("parameters") or ANY_ARGUMENTS
        return [
            {"name": name, "description": tool.get("description"), "parameters": schema} for name in names
        ]

    def _read_result(self, item: JsonObject, transcript: Transcript) -> None:
        output, has_failed = item.get("output"), item.get("status") == "failed"
        if item["type"] == "tool_search_output":
            output = {"loaded": [tool.get("name") or tool.get("type") for tool in item.get("tools") or ()]}
        elif item["type"] == "shell_call_output":
            has_failed |= any(at_path(each, "outcome", "exit_code") != 0 for each in output or ())
        elif at_path(output, "type") == "computer_screenshot":
            output = [item["output"] | {"type": "input_image"}]
        content = result_text(output, transcript) or values.text(item.get("status"))
        transcript.answer(either(item, "call_id", "id"), item.get("name"), content, has_failed)

    def _read_update(self, item: JsonObject, transcript: Transcript) -> None:
        update = item.get("tools") or {}
        removed = (values.text(each.get("name")) for each in update.get("remove") or ())
        transcript.withdraw(None if "replace" in update else removed)
        entries = either(update, "replace", "add") or []
        references = [each for each in entries if str(each.get("type")).endswith("reference")]
        transcript.restore(values.text(each.get("name")) for each in references)
        self.read_tools((each for each in entries if each not in references), transcript)


def _is_result(item: JsonObject, transcript: Transcript) -> bool:
    """Whether an item is the application's answer to a call, and not the vendor's."""
    if (kind := item["type"].removesuffix("_output")) == item["type"]:
        return False
    reply = (transcript.last and transcript.last.reply) or Reply()
    if any(call.id == item.get("call_id") for call in reply.calls):
        return True
    is_hosted = kind == "shell_call" and any(each.name == "shell" for each in reply.vendor_tools)
    return not is_hosted and is_call(item | {"type": "tool_search_call" if kind == "tool_search" else kind})


def _arguments(call: JsonObject) -> Json:
    if call["type"] == "custom_tool_call":
        return {"input": call.get("input")}  # Free text, which is no broken JSON.
    if call["type"] in ("function_call", "tool_search_call"):
        return call.get("arguments")
    own = {key: value for key, value in call.items() if key not in _OF_THE_ITEM}
    return either(call, "action", "operation") or own


def _agents_words(item: JsonObject, transcript: Transcript) -> str:
    # Between agents, a vendor's own server encrypts the task. Any other sends it as it is.
    parts = [part.get("encrypted_content", part) for part in parts_of(item.get("content"))]
    if any(isinstance(part, str) and part.startswith("gAAAA") for part in parts):
        transcript.hide("an encrypted message from another agent")
        parts = ["[encrypted]" if isinstance(part, str) else part for part in parts]
    return all_words(parts, transcript)
