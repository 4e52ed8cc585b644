"""A session as a short program on the vendor's own SDK: its tools, its gates and the loop."""

import ast
from pathlib import Path
from string import Template

from tools_app.formats.sessions.program.tools import Functions, literal
from tools_app.formats.tools.annotations import names_bound_by
from tools_app.loop.setup import OfferedTool, Setup
from tools_app.providers import DIALECTS, spoken_api
from tools_app.providers.translation import MODEL_PLACEHOLDER
from tools_app.schema.strict_json import JsonObject

# The package to install, the line that imports it, and the variable that it reads its key from.
_SDKS = {
    "openai-chat": ("openai", "from openai import OpenAI", "OPENAI_API_KEY"),
    "openai-responses": ("openai", "from openai import OpenAI", "OPENAI_API_KEY"),
    "anthropic": ("anthropic", "from anthropic import Anthropic", "ANTHROPIC_API_KEY"),
    "gemini": ("google-genai", "from google import genai", "GEMINI_API_KEY"),
}
# What a kind of tool needs: packages, and standard modules.
_NEEDS = {
    "http": (["httpx2", "jmespath"], ["import os", "import re", "from urllib.parse import quote"]),
    "mcp": (["httpx2", "mcp"], ["import os"]),
}
_CONSTANTS = (
    "MODEL",
    "BASE_URL",
    "SYSTEM",
    "FIRST_MESSAGE",
    "MAX_ROUNDS",
    "TOOLS",
    "context",
    "state",
    "jsonschema",
)


def write(setup: Setup, first_message: str) -> str:
    api = spoken_api(setup.model)
    package, sdk_import, key_variable = _SDKS[api]
    kinds = sorted({tool.implementation["kind"] for tool in setup.tools})
    needs = [_NEEDS[kind] for kind in kinds if kind in _NEEDS]
    imports = {
        "import asyncio",
        "import json",
        "import sys",
        "import uuid",
        *(line for _, lines in needs for line in lines),
    }
    helpers = [_part(kind) for kind in kinds if kind in ("mock", "http", "mcp")]
    fixed = "\n".join([*imports, sdk_import, *helpers, _part("gates"), _part(api)])
    reserved = {name for statement in ast.parse(fixed).body for name in names_bound_by(statement)}
    functions = Functions(list(setup.tools), reserved | set(_CONSTANTS))
    entries = "".join(_entry(tool, functions.names[tool.name]) for tool in setup.tools)
    is_served = setup.model.api in DIALECTS
    values = {
        "MODEL": (is_served and setup.model.model) or MODEL_PLACEHOLDER,
        "BASE_URL": setup.model.base_url or None,
        "SYSTEM": setup.system,
        "FIRST_MESSAGE": first_message,
        "MAX_ROUNDS": setup.settings.max_rounds,
        "context": dict(setup.identity),
        "state": {},
    }
    return (
        Template(_part("main")).substitute(
            packages=" ".join(
                dict.fromkeys([package, "jsonschema", *(name for names, _ in needs for name in names)])
            ),
            key_variable=key_variable,
            imports="\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line))),
            sdk_import=sdk_import,
            constants="\n".join(f"{name} = {literal(value)}" for name, value in values.items()),
            functions="\n\n\n".join([*helpers, *functions.code]),
            entries=entries,
            gates=_part("gates"),
            loop=_part(api),
        )
        + "\n"
    )


def _entry(tool: OfferedTool, function: str) -> str:
    fields: JsonObject = {"description": tool.description, "parameters": tool.parameters}
    rules = [rule.model_dump(exclude_defaults=True) for rule in tool.rules]
    policy = {
        "roles": tool.roles,
        "rules": rules,
        "confirm": tool.confirm,
        "result_schema": tool.result_schema,
    }
    fields |= {key: value for key, value in policy.items() if value} | {
        "max_result_bytes": tool.max_result_bytes
    }
    lines = "".join(f"        {key!r}: {literal(value, 8)},\n" for key, value in fields.items())
    return f"    {tool.name!r}: {{\n        'function': {function},\n{lines}    }},\n"


def _part(name: str) -> str:
    return (Path(__file__).parent / "parts" / f"{name}.txt").read_text(encoding="utf-8").strip()
