"""The tool objects of LangChain, pydantic-ai and the OpenAI Agents SDK, described and run by their own frameworks."""

from __future__ import annotations

import asyncio
import inspect
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any

from .functions import hint_of
from .tools import Failed, ProjectCall, ProjectTool


def is_tool(value: Any) -> bool:
    return type(value) is ProjectTool or any(_is_a(value, kind) for kind in _KINDS)


def as_tool(value: Any) -> ProjectTool:
    if isinstance(value, ProjectTool):
        return value
    return next(adapt(value) for kind, adapt in _KINDS.items() if _is_a(value, kind))


def tools_held_by(value: Any, context: Any = None) -> list[Any]:
    """The tools of an agent or a toolset, even those that cannot run here, such as a vendor's or a remote toolset."""
    if _is_a(value, "pydantic_ai.Agent"):
        return [tool for each in value.toolsets for tool in tools_held_by(each, context)]
    if _is_a(value, "pydantic_ai.toolsets.AbstractToolset"):
        is_local = all(_is_a(each, "pydantic_ai.toolsets.FunctionToolset") for each in leaves_of(value))
        if not is_local:
            return [value]
        return list(value.tools.values()) if hasattr(value, "tools") else _wrapped_tools(value, context)
    return [*value.tools, *value.handoffs] if _is_a(value, "agents.Agent") else []


def leaves_of(toolset: Any) -> list[Any]:
    leaves: list[Any] = []
    toolset.apply(leaves.append)
    return leaves


def toolsets_inside(value: Any) -> list[Any]:
    """The toolsets that an agent or a toolset wraps, and whose tools it offers in its own way, such as renamed."""
    if _is_a(value, "pydantic_ai.Agent"):
        return [leaf for each in value.toolsets for leaf in toolsets_inside(each)]
    is_toolset = _is_a(value, "pydantic_ai.toolsets.AbstractToolset")
    return [leaf for leaf in leaves_of(value) if leaf is not value] if is_toolset else []


def _is_a(value: Any, path: str) -> bool:
    module, _, name = path.rpartition(".")
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and issubclass(type(value), kind)


def _langchain(tool: Any) -> ProjectTool:
    sent = import_module("langchain_core.utils.function_calling").convert_to_openai_tool(tool)["function"]
    function, coroutine = getattr(tool, "func", None), getattr(tool, "coroutine", None)

    def inputs(call: ProjectCall) -> tuple[Any, Any]:
        config = {"configurable": dict(call.context) if isinstance(call.context, Mapping) else {}}
        arguments = {**call.arguments, **dict(_injected(function or coroutine, sent, call, config))}
        return {"type": "tool_call", "id": call.id, "name": tool.name, "args": arguments}, config

    def run(call: ProjectCall) -> Any:
        return _content_of(tool.invoke(*inputs(call)))

    async def run_async(call: ProjectCall) -> Any:
        return _content_of(await tool.ainvoke(*inputs(call)))

    is_async = bool(coroutine and not function)
    details = {"description": sent.get("description", "")}
    code = function or coroutine or type(tool)
    return ProjectTool(
        sent["name"], sent["parameters"], run_async if is_async else run, is_async, code, details
    )


def _injected(function: Any, sent: Any, call: ProjectCall, config: Any) -> Iterator[tuple[str, Any]]:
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
        if isinstance(message, Mapping):
            return message.get("content", message)
    if getattr(message, "status", None) == "error":
        raise Failed(message.content)
    return getattr(message, "content", message)


def _pydantic_ai(tool: Any) -> ProjectTool:
    schema = tool.function_schema
    return _of_pydantic_ai(tool.tool_def, schema.validator, schema.call, tool.function)


def _wrapped_tools(toolset: Any, context: Any) -> list[ProjectTool]:
    """The tools of a toolset that prefixes, renames or filters others. It says what they are only when it is asked."""

    def adapted(name: str, tool: Any) -> ProjectTool:
        def call(arguments: Any, run_context: Any) -> Any:
            return toolset.call_tool(name, arguments, run_context, tool)

        return _of_pydantic_ai(tool.tool_def, tool.args_validator, call, None)

    return [adapted(*each) for each in asyncio.run(toolset.get_tools(_run_context(context))).items()]


def _run_context(deps: Any, **more: str) -> Any:
    model, usage = (
        import_module("pydantic_ai.models.test").TestModel(),
        import_module("pydantic_ai.usage").RunUsage(),
    )
    return import_module("pydantic_ai").RunContext(deps=deps, model=model, usage=usage, **more)


def _of_pydantic_ai(sent: Any, validator: Any, invoke: Callable[[Any, Any], Any], code: Any) -> ProjectTool:
    async def run(call: ProjectCall) -> Any:
        context = _run_context(call.context, tool_name=sent.name, tool_call_id=call.id)
        result = await invoke(validator.validate_json(json.dumps(call.arguments)), context)
        if not _is_a(result, "pydantic_ai.messages.ToolReturn"):
            return result
        more = [result.content] if isinstance(result.content, str) else result.content
        return [result.return_value, *more] if more else result.return_value

    details = {"description": sent.description or "", "strict": bool(sent.strict)}
    if getattr(getattr(sent, "annotations", None), "read_only", None) and sent.kind != "unapproved":
        details["effect"] = "read"
    return ProjectTool(sent.name, sent.parameters_json_schema, run, True, code, details)


def _agents(tool: Any) -> ProjectTool:
    sdk = import_module("agents.tool")
    # By default the SDK answers with a stock sentence, which would pass for a result and hide the traceback.
    handler_of = getattr(sdk, "resolve_function_tool_failure_error_function", None)
    if handler_of and handler_of(tool) is sdk.default_tool_error_function:
        sdk.set_function_tool_failure_error_function(tool, None)

    async def run(call: ProjectCall) -> Any:
        arguments = json.dumps(call.arguments)
        context = import_module("agents.tool_context").ToolContext(
            context=call.context, tool_name=tool.name, tool_call_id=call.id, tool_arguments=arguments
        )
        result = await tool.on_invoke_tool(context, arguments)
        return result.text if _is_a(result, "agents.tool.ToolOutputText") else result

    details = {"description": tool.description, "strict": tool.strict_json_schema}
    return ProjectTool(
        tool.name, tool.params_json_schema, run, True, getattr(tool, "__wrapped__", tool), details
    )


_KINDS: dict[str, Callable[[Any], ProjectTool]] = {
    "langchain_core.tools.base.BaseTool": _langchain,
    "pydantic_ai.tools.Tool": _pydantic_ai,
    "agents.tool.FunctionTool": _agents,
}
