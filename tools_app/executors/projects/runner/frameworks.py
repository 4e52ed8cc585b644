"""The tool objects of LangChain, pydantic-ai and the OpenAI Agents SDK, described and run by their own frameworks."""

from __future__ import annotations

import inspect
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from importlib import import_module
from typing import Any

from .functions import hint_of
from .tools import Call, Failed, Tool


def is_tool(value: Any) -> bool:
    return any(_is_a(value, kind) for kind in _KINDS)


def as_tool(value: Any) -> Tool:
    return next(adapt(value) for kind, adapt in _KINDS.items() if _is_a(value, kind))


def tools_held_by(value: Any) -> list[Any]:
    """With those that cannot be run here, such as a vendor's own or a toolset that wraps another."""
    if _is_a(value, "pydantic_ai.Agent"):
        is_plain = partial(_is_a, path="pydantic_ai.toolsets.FunctionToolset")
        return [
            tool for each in value.toolsets for tool in (tools_held_by(each) if is_plain(each) else [each])
        ]
    if _is_a(value, "pydantic_ai.toolsets.FunctionToolset"):
        return list(value.tools.values())
    return [*value.tools, *value.handoffs] if _is_a(value, "agents.Agent") else []


def _is_a(value: Any, path: str) -> bool:
    module, _, name = path.rpartition(".")
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and issubclass(type(value), kind)


def _langchain(tool: Any) -> Tool:
    sent = import_module("langchain_core.utils.function_calling").convert_to_openai_tool(tool)["function"]
    function, coroutine = getattr(tool, "func", None), getattr(tool, "coroutine", None)

    def inputs(call: Call) -> tuple[Any, Any]:
        config = {"configurable": dict(call.context) if isinstance(call.context, Mapping) else {}}
        arguments = {**call.arguments, **dict(_injected(function or coroutine, sent, call, config))}
        return {"type": "tool_call", "id": call.id, "name": tool.name, "args": arguments}, config

    def run(call: Call) -> Any:
        return _content_of(tool.invoke(*inputs(call)))

    async def run_async(call: Call) -> Any:
        return _content_of(await tool.ainvoke(*inputs(call)))

    is_async = bool(coroutine and not function)
    details = {"description": sent.get("description", "")}
    code = function or coroutine or type(tool)
    return Tool(sent["name"], sent["parameters"], run_async if is_async else run, is_async, code, details)


def _injected(function: Any, sent: Any, call: Call, config: Any) -> Iterator[tuple[str, Any]]:
    """What a graph would pass to a LangChain tool beside the model's arguments."""
    given = config["configurable"]
    state = given.get("state", {})
    for name, parameter in inspect.signature(function).parameters.items() if function else ():
        annotation = str(parameter.annotation)
        if name in sent["parameters"].get("properties", {}):
            continue
        if "ToolRuntime" in annotation:
            yield (
                name,
                import_module("langgraph.prebuilt").ToolRuntime(
                    state=state,
                    context=call.context,
                    config=config,
                    stream_writer=lambda _: None,
                    tool_call_id=call.id,
                    store=given.get("store"),
                ),
            )
        elif "InjectedState" in annotation:
            field = getattr(hint_of(parameter, inspect.unwrap(function)).__metadata__[0], "field", None)
            if field and field not in state:
                raise Failed(f"the tool needs {field} in its state; give that in playground_context['state']")
            yield name, state[field] if field else state
        elif "Injected" in annotation and "InjectedToolCallId" not in annotation and name in given:
            yield name, given[name]


def _content_of(message: Any) -> Any:
    if _is_a(message, "langgraph.types.Command") and isinstance(message.update, Mapping):
        # The model gets only its message. The rest is for a graph.
        message = next(reversed(message.update.get("messages") or ()), message)
    if getattr(message, "status", None) == "error":
        raise Failed(message.content)
    return getattr(message, "content", message)


def _pydantic_ai(tool: Any) -> Tool:
    sent, schema = tool.tool_def, tool.function_schema

    async def run(call: Call) -> Any:
        context = import_module("pydantic_ai").RunContext(
            deps=call.context,
            model=import_module("pydantic_ai.models.test").TestModel(),
            usage=import_module("pydantic_ai.usage").RunUsage(),
            tool_name=sent.name,
            tool_call_id=call.id,
        )
        result = await schema.call(schema.validator.validate_json(json.dumps(call.arguments)), context)
        if not _is_a(result, "pydantic_ai.messages.ToolReturn"):
            return result
        more = [result.content] if isinstance(result.content, str) else result.content
        return [result.return_value, *more] if more else result.return_value

    details = {"description": sent.description or "", "strict": bool(sent.strict)}
    is_read = getattr(getattr(sent, "annotations", None), "read_only", None)
    if is_read and not getattr(tool, "requires_approval", False):
        details["effect"] = "read"
    return Tool(sent.name, sent.parameters_json_schema, run, True, tool.function, details)


def _agents(tool: Any) -> Tool:
    sdk = import_module("agents.tool")
    # By default the SDK answers with a stock sentence, which would pass for a result and hide the traceback.
    handler_of = getattr(sdk, "resolve_function_tool_failure_error_function", None)
    if handler_of and handler_of(tool) is sdk.default_tool_error_function:
        sdk.set_function_tool_failure_error_function(tool, None)

    async def run(call: Call) -> Any:
        arguments = json.dumps(call.arguments)
        context = import_module("agents.tool_context").ToolContext(
            context=call.context, tool_name=tool.name, tool_call_id=call.id, tool_arguments=arguments
        )
        result = await tool.on_invoke_tool(context, arguments)
        return result.text if _is_a(result, "agents.tool.ToolOutputText") else result

    details = {"description": tool.description, "strict": tool.strict_json_schema}
    return Tool(tool.name, tool.params_json_schema, run, True, getattr(tool, "__wrapped__", tool), details)


_KINDS: dict[str, Callable[[Any], Tool]] = {
    "langchain_core.tools.base.BaseTool": _langchain,
    "pydantic_ai.tools.Tool": _pydantic_ai,
    "agents.tool.FunctionTool": _agents,
}
