"""Adding to a workspace's tools from outside."""

import os
from collections.abc import Iterable

from django.db import transaction

from tools_app.apis import SCRIPTED
from tools_app.executors.mcp import Mcp
from tools_app.formats import tools as tool_files
from tools_app.formats.model_file import FileModel
from tools_app.formats.tools import ImportedTool, definitions
from tools_app.loop.setup import MANUAL, ToolSpec
from tools_app.models import ChatModel, Tool, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.models.tool import unversioned
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import JsonObject


@transaction.atomic
def add_tools(workspace: Workspace, specs: Iterable[ToolSpec]) -> list[Tool]:
    tools = []
    for spec in specs:
        tools.append(Tool(workspace=workspace))
        tools[-1].define(spec)
        tools[-1].save(follows_marks=False)
    if marked := {str(tool.id): tool.spec for tool in tools if tool.spec.sensitive}:
        workspace.follow_marks_of(marked)
    return tools


def entries_for(workspace: Workspace, specs: list[ToolSpec]) -> list[Tool]:
    """The library's entry for each tool, added unless the very same is there."""
    return [
        known or add_tools(workspace, [spec])[0]
        for spec, known in zip(specs, same_entries(workspace, specs), strict=True)
    ]


def same_entries(workspace: Workspace, specs: list[ToolSpec]) -> list[Tool | None]:
    """For each tool, the library's entry that is the very same, if there is one."""
    named = workspace.tools.filter(name__in=[spec.name for spec in specs])
    known = {_likeness(tool.spec): tool for tool in named}
    return [known.get(_likeness(spec)) for spec in specs]


def _likeness(spec: ToolSpec) -> str:
    """Returns text that is equal for equal tools, whichever version of a source's code they were listed from."""
    implementation = dict(sorted(unversioned(spec.implementation).items()))
    return spec.model_copy(update={"implementation": implementation}).model_dump_json()


def model_for(workspace: Workspace, wanted: FileModel, reads_environment: bool = False) -> ChatModel:
    """The library's entry for a file's model, added unless the very same is there. One manual model serves all."""
    if wanted.api == MANUAL:
        models = workspace.chat_models
        return models.filter(api=MANUAL).first() or models.create(
            api=MANUAL, model=MANUAL, name=wanted.name or MANUAL
        )
    model = ChatModel(workspace=workspace, name=wanted.name or wanted.model or wanted.api, model=wanted.model)
    if wanted.api == SCRIPTED:
        model.follow_script(wanted.script)
    else:
        key_env, headers = (
            (wanted.key_env, _headers_from_environment(wanted)) if reads_environment else (None, None)
        )
        model.point_at(wanted.api, wanted.base_url, None, key_env, headers)
        model.api_key()
    alike = usable_models(workspace).filter(name=model.name)
    if reads_environment:
        alike = alike.filter(key_env=model.key_env)
    if same := next((each for each in alike if each.spec == model.spec), None):
        return same
    model.save()
    return model


def _headers_from_environment(model: FileModel) -> dict[str, str]:
    for header, variable in model.header_env.items():
        if variable not in os.environ:
            raise Refusal(f"Set {variable} to the value of {model.name or model.model}'s header {header}.")
    return {header: os.environ[variable] for header, variable in model.header_env.items()}


async def listed_by(server: Mcp, workspace: Workspace) -> list[ImportedTool]:
    return await tools_of(server, await server.list_tools(workspace.access))


async def tools_of(server: Mcp, listed: list[JsonObject]) -> list[ImportedTool]:
    """Turns an MCP server's list into checked tools.

    A server says what a tool is. It has no say in how the tool runs here, or in its policy.
    """
    plain = [{key: part for key, part in each.items() if key != "implementation"} for each in listed]
    candidates = tool_files.distinct(definitions.find(plain))
    for candidate in candidates:
        candidate.fields["implementation"] = server.model_dump(exclude_defaults=True) | {
            "tool": candidate.name
        }
        if "effect" not in candidate.fields:
            candidate.fields["effect"] = "write"
            candidate.note("The server does not say that it only reads, so it counts as a write.")
    return await tool_files.checked(candidates)
