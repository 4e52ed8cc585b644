"""A source's listing as tools that are ready to save."""

from dataclasses import replace

from tools_app.executors.loading import Listing
from tools_app.executors.mcp import Mcp
from tools_app.formats import tools as tool_files
from tools_app.formats.tools import ImportedTool, docstrings
from tools_app.formats.tools.candidate import Candidate
from tools_app.library import adding
from tools_app.models import Source
from tools_app.schema.strict_json import JsonObject
from tools_app.schema.walking import fields_of


async def tools_in(listing: Listing, source: Source) -> list[ImportedTool]:
    if source.kind == Source.Kind.PYTHON:
        candidates = (_of_project(each, source.name, listing.version) for each in listing.definitions)
        return await tool_files.checked(tool_files.distinct(candidates))
    server = source.server or Mcp(kind="mcp", server=source.name)
    found = await adding.tools_of(server.model_copy(update={"version": listing.version}), listing.definitions)
    # Its secret headers are the source's, so none is missing.
    return [
        replace(each, notes=[note for note in each.notes if "secret header" not in note]) for each in found
    ]


def _of_project(definition: JsonObject, module: str, version: str) -> Candidate:
    parameters = definition["parameters"]
    description, described = docstrings.read(definition.get("docstring", ""), fields_of(parameters))
    if described:
        properties = {
            name: schema | {"description": schema.get("description") or described[name]}
            if described.get(name)
            else schema
            for name, schema in parameters["properties"].items()
        }
        parameters = parameters | {"properties": properties}
    implementation = {"kind": "project", "module": module, "tool": definition["name"], "omit_defaults": True}
    fields = {
        "description": definition.get("description", description),
        "parameters": parameters,
        "strict": definition.get("strict", False),
        "effect": definition.get("effect", "write"),
        "implementation": implementation | {"version": version, "place": definition["place"]},
    }
    return Candidate(definition["name"], fields)
