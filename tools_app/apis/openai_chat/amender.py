"""Where things stand in a request of Chat Completions."""

from collections.abc import Iterator, Sequence

from tools_app.apis.amending.amender import Amender, Definition, copy_at, parts_in
from tools_app.apis.reading import values
from tools_app.loop.conversation import ProposedCall, Turn
from tools_app.loop.history import Prompt
from tools_app.loop.original import LaterResult
from tools_app.loop.setup import ToolSpec
from tools_app.schema.strict_json import Json, JsonObject

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_MESSAGE_KEYS = {
    *(
        "role",
        "content",
        "name",
        "tool_calls",
        "tool_call_id",
        "function_call",
        "refusal",
        "audio",
        "annotations",
    ),
    *("reasoning", "reasoning_content", "reasoning_details", "extra_content", "cache_control"),
}
_PARTS = ("text", "image_url", "input_audio", "file", "refusal")
_LIMITS = ("max_completion_tokens", "max_tokens")


class ChatAmender(Amender):
    request_keys = frozenset(
        {
            *(
                "model",
                "messages",
                "tools",
                "tool_choice",
                "parallel_tool_calls",
                "functions",
                "function_call",
            ),
            *("stream", "stream_options", "response_format", "reasoning_effort", "verbosity", *_LIMITS),
            *("temperature", "top_p", "stop", "seed", "frequency_penalty", "presence_penalty", "logit_bias"),
            *("logprobs", "top_logprobs", "n", "modalities", "audio", "prediction", "web_search_options"),
            *(
                "service_tier",
                "store",
                "user",
                "safety_identifier",
                "prompt_cache_key",
                "prompt_cache_retention",
            ),
            # Other servers' own.
            *("top_k", "min_p", "repetition_penalty", "chat_template_kwargs", "reasoning", "thinking"),
        }
    )
    setting_paths = {
        "temperature": ("temperature",),
        "reasoning_effort": ("reasoning_effort",),
        "tool_choice": ("tool_choice",),
        "parallel": ("parallel_tool_calls",),
    }

    def is_sendable(self) -> bool:
        calls = (call for entry in self.entries for call in entry.get("tool_calls") or ())
        return (
            isinstance(self.body.get("model"), str)
            and all(each["role"] in _ROLES and each.keys() <= _MESSAGE_KEYS for each in self.entries)
            and all(isinstance(each.get("content"), str | list | None) for each in self.entries)
            and all(part["type"] in _PARTS for each in self.entries for part in parts_in(each))
            and all(isinstance(each[each["type"]].get("arguments", ""), str) and each["id"] for each in calls)
            and all(each[each["type"]]["name"] for each in self.body.get("tools") or ())
        )

    def calls_in(self, entry: JsonObject) -> list[JsonObject]:
        return [*(entry.get("tool_calls") or ()), *filter(None, [entry.get("function_call")])]

    def results_in(self, entry: JsonObject) -> list[JsonObject]:
        return [entry] if entry.get("role") in ("tool", "function") else []

    def call_id(self, call_or_result: JsonObject) -> Json:
        return values.either(call_or_result, "tool_call_id", "id")

    def set_call(self, part: JsonObject, call: ProposedCall, result: JsonObject | None) -> bool:
        if "custom" in part:
            part["custom"] |= {"name": call.name, "input": values.free_text_in(call.as_object)}
        else:
            part.get("function", part).update(name=call.name, arguments=call.arguments)
        if result and "name" in result:
            result["name"] = call.name
        return True

    def add_system(self, text: str) -> None:
        self.entries.insert(0, {"role": "system", "content": text})

    def definitions(self) -> Iterator[Definition]:
        for tools in (self.body.get("tools") or [], self.body.get("functions") or []):
            for tool in tools:
                if "name" in (fields := values.either(tool, "function", "custom") or tool):
                    yield Definition(fields["name"], tools, tool, fields)

    def vendor_tools(self) -> list[str]:
        return ["web_search"] if self.body.get("web_search_options") is not None else []

    def add_tool(self, tool: ToolSpec, strict: bool) -> None:
        if self.body.get("functions"):
            self.body["functions"].append(self.dialect.definition(tool)["function"])
        else:
            super().add_tool(tool, strict)

    def set_setting(self, name: str, rebuilt: JsonObject) -> None:
        if name == "max_tokens":
            key = next((key for holder in (self.body, rebuilt) for key in _LIMITS if key in holder), "")
            copy_at([key], {key: values.either(rebuilt, *_LIMITS)}, self.body)
        elif name == "reasoning_effort" and values.at_path(self.body, "reasoning", "effort"):
            del self.body["reasoning"]["effort"]  # OpenRouter's spelling.
            self.body["reasoning"] |= {"effort": rebuilt[name]} if name in rebuilt else {}
        else:
            super().set_setting(name, rebuilt)

    def append(self, prompt: Prompt, turns: Sequence[Turn], later: Sequence[LaterResult]) -> None:
        custom = {each.name for each in self.definitions() if "custom" in each.entry}
        names: dict[str, str] = {}
        for entry in self.dialect.messages(prompt, turns):
            for call in (calls := entry.get("tool_calls", [])):
                if "function" in call and call["function"]["name"] in custom:
                    function = call.pop("function")
                    text = values.free_text_in(values.decoded(function["arguments"]))
                    call |= {"type": "custom", "custom": {"name": function["name"], "input": text}}
            if self.body.get("functions") and len(calls) == 1:
                entry["function_call"] = entry.pop("tool_calls")[0]["function"]
                names[calls[0]["id"]] = entry["function_call"]["name"]
            elif entry.get("tool_call_id") in names:
                entry |= {"role": "function", "name": names[entry.pop("tool_call_id")]}
            self.entries.append(entry)
