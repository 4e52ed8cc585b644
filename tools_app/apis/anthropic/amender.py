"""Where things stand in a request of Anthropic Messages."""

from collections.abc import Iterator

from tools_app.apis.amending.amender import Amender, Definition, copy_at, parts_in
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, either
from tools_app.loop.conversation import ProposedCall, Result
from tools_app.loop.original import SentCall
from tools_app.schema.strict_json import Json, JsonObject

THINKING = ("thinking", "redacted_thinking")
_BLOCKS = ("text", "image", "document", "search_result", "tool_use", "tool_result", "compaction", *THINKING)
_BLOCK_ENDINGS = ("_tool_use", "_tool_result", "tool_addition", "tool_removal", "container_upload")


class AnthropicAmender(Amender):
    request_keys = frozenset(
        {
            *("model", "messages", "system", "tools", "tool_choice", "max_tokens", "stream", "thinking"),
            *(
                "output_config",
                "temperature",
                "top_p",
                "top_k",
                "stop_sequences",
                "service_tier",
                "cache_control",
            ),
            *("context_management", "container", "inference_geo", "speed"),
        }
    )
    setting_paths = {
        "max_tokens": ("max_tokens",),
        "temperature": ("temperature",),
        "reasoning_effort": ("output_config.effort",),
        "tool_choice": ("tool_choice",),
        "parallel": ("tool_choice",),
    }
    schema_key = "input_schema"

    def is_sendable(self) -> bool:
        kinds = {block["type"] for entry in self.entries for block in parts_in(entry)}
        return (
            isinstance(self.body.get("model"), str)
            and "max_tokens" in self.body
            and all(each["role"] in ("user", "assistant", "system") for each in self.entries)
            and all(each.keys() <= {"role", "content", "output_config"} for each in self.entries)
            and all(kind in _BLOCKS or kind.endswith(_BLOCK_ENDINGS) for kind in kinds)
            and all(
                "input_schema" in each or each["type"] != "function" for each in self.body.get("tools") or ()
            )
        )

    def calls_in(self, entry: JsonObject) -> list[JsonObject]:
        return [block for block in parts_in(entry) if block.get("type") == "tool_use"]

    def results_in(self, entry: JsonObject) -> list[JsonObject]:
        return [block for block in parts_in(entry) if block.get("type") == "tool_result"]

    def call_id(self, call_or_result: JsonObject) -> Json:
        return either(call_or_result, "tool_use_id", "id")

    def set_call(self, part: JsonObject, call: ProposedCall, result: JsonObject | None) -> bool:
        part |= {"name": call.name, "input": call.as_object}
        return True

    def set_result(self, part: JsonObject, sent: SentCall, result: Result) -> None:
        if sent.result != result.content:
            super().set_result(part, sent, result)
        if sent.is_error != result.is_error:
            part.pop("status", None)
            part["is_error"] = result.is_error
        if (
            result.is_error and result.pictures
        ):  # The API refuses a failed result that holds anything but text.
            part["content"] = result.content

    def definitions(self) -> Iterator[Definition]:
        yield from super().definitions()
        for entry in self.entries:
            for block in parts_in(entry):
                if tool := block.get("type") == "tool_addition" and at_path(block, "tool", "definition"):
                    yield Definition(tool["name"], entry["content"], block, tool)

    def vendor_tools(self) -> list[str]:
        reader = self.dialect.messages_reader
        typed = (each for each in self.body.get("tools") or () if "input_schema" not in each)
        return [
            each.get("name") or each["type"] for each in typed if reader.read_tool(each, Transcript()) is None
        ]

    def set_setting(self, name: str, rebuilt: JsonObject) -> None:
        super().set_setting(name, rebuilt)
        if name != "reasoning_effort":
            return
        # A message can set the effort from there on.
        for entry in self.entries:
            if at_path(entry, "output_config", "effort"):
                copy_at(["output_config", "effort"], rebuilt, entry)
        kind = at_path(rebuilt, "thinking", "type")
        if kind and (kind != "adaptive" or at_path(self.body, "thinking", "type") != kind):
            self.body["thinking"] = rebuilt["thinking"]

    def drop_reasoning(self) -> bool:
        signed = [
            each for each in self.entries if any(block.get("type") in THINKING for block in parts_in(each))
        ]
        for entry in signed:
            entry["content"] = [block for block in entry["content"] if block.get("type") not in THINKING]
        self.entries = [each for each in self.entries if each.get("content") != []]
        return bool(signed)
