"""A session as one program on the vendor's own SDK: its tools, the playground's own gates, and the loop."""

import re
from collections.abc import Sequence
from functools import cache

from tools_app.apis import DIALECTS, spoken_api
from tools_app.apis.translation import MODEL_PLACEHOLDER
from tools_app.executors import KINDS
from tools_app.executors.exporting import PARTS, literal
from tools_app.formats.sessions.program.bundling import Bundle
from tools_app.formats.sessions.program.tools import Functions
from tools_app.formats.sessions.program.variables import Variables
from tools_app.loop.history import Prompt
from tools_app.loop.setup import OfferedTool, Setup
from tools_app.schema.strict_json import JsonObject

_WRITTEN_BY_LOOPS = (
    "model",
    "tools",
    "system",
    "instructions",
    "systemInstruction",
    "system_instruction",
    "stream",
    "stream_options",
)
# What to install for a library, where that is not just its name.
_PACKAGES = {
    "google": "google-genai",
    "jsonschema": '"jsonschema>=4.26,<4.27" rfc3339-validator rfc3986-validator',
}

_PROGRAM = '''"""A tool-calling loop, exported from Tool Playground. It needs Python 3.11 or newer.

    pip install {packages}
    python this_file.py "your message"
{variables}
The session's tools come first. Python tools run here with no sandbox, so read them before you run this.
The gates and the loop come last. Between them is the code with which the playground itself judges a call.
"""

from __future__ import annotations

{imports}

{constants}


{functions}


TOOLS = {{
{entries}}}


{shared}


if __name__ == "__main__":
    print(run_turn(" ".join(sys.argv[1:]) or FIRST_MESSAGE))
'''


def write(
    setup: Setup, first_message: str, key_variable: str | None = None, secret_headers: Sequence[str] = ()
) -> str:
    """The source of a Python program that runs this set-up's loop.

    `key_variable` holds the model's key: "" if it has none, or None for the one usual for its server. `secret_headers`
    names the model's secret headers, each of which is read from a variable of its own.
    """
    kinds = {tool.implementation["kind"] for tool in setup.tools}
    helpers = tuple(kind.helper for name, kind in KINDS.items() if name in kinds and kind.helper)
    bundle = _bundle(spoken_api(setup.model), helpers)
    variables = Variables(setup.model, key_variable)
    choice = setup.settings.tool_choice
    constants = {
        "MODEL": (setup.model.api in DIALECTS and setup.model.model) or MODEL_PLACEHOLDER,
        "BASE_URL": setup.model.base_url or None,
        "KEY_VARIABLES": variables.for_key,
        "HEADER_VARIABLES": {name: variables.for_model_header(name) for name in secret_headers},
        "SYSTEM": setup.system,
        "FIRST_MESSAGE": first_message,
        "MAX_ROUNDS": setup.settings.max_rounds,
        "FIRST_SETTINGS": _settings(setup, choice),
        "SETTINGS": _settings(setup, "none" if choice == "none" else "auto"),
        "context": dict(setup.identity),
        "state": {},
    }
    functions = Functions(list(setup.tools), {*bundle.names, *constants, "TOOLS", "sys"}, variables)
    return _PROGRAM.format(
        packages=" ".join(_PACKAGES.get(name, name) for name in sorted(bundle.libraries)),
        variables=_listing(variables),
        imports=bundle.imports("import sys"),
        constants="\n".join(f"{name} = {literal(value)}" for name, value in constants.items()),
        functions="\n\n\n".join(functions.code),
        entries="".join(_entry(tool, functions.names[tool.name], setup) for tool in setup.tools),
        shared=bundle.code,
    )


def _settings(setup: Setup, tool_choice: str) -> JsonObject:
    """The members of a request's body that come from the session's settings, spelled as the playground sends them."""
    dialect = DIALECTS[spoken_api(setup.model)]
    body = dialect.body(Prompt(setup, [], tool_choice))
    return {key: value for key, value in body.items() if key not in (dialect.history_key, *_WRITTEN_BY_LOOPS)}


@cache
def _bundle(api: str, helpers: tuple[tuple[str, str], ...]) -> Bundle:
    wanted = [
        *helpers,
        (f"{PARTS}.environment", "from_environment"),
        (f"{PARTS}.{api.replace('-', '_')}", "run_turn"),
    ]
    return Bundle(wanted, given=f"{PARTS}.session")


def _listing(variables: Variables) -> str:
    """The text that lists the variables in the program's docstring, where only a name's word characters are safe."""
    lines = [f"    {re.sub(r'[^A-Za-z0-9_]', '?', name)}: {why}\n" for name, why in variables.listed.items()]
    return "\nIt reads these environment variables.\n\n" + "".join(lines) if lines else ""


def _entry(tool: OfferedTool, function: str, setup: Setup) -> str:
    optional = {
        "strict": tool.strict or setup.settings.strict,
        "roles": tool.roles,
        "rules": [rule.model_dump(exclude_defaults=True) for rule in tool.rules_in_force],
        "confirm": tool.confirm,
        "sensitive": tool.sensitive,
        "omit_defaults": tool.implementation.get("omit_defaults"),
        "result_schema": tool.result_schema,
    }
    fields: JsonObject = {
        "description": tool.description,
        "parameters": tool.parameters,
        **{key: value for key, value in optional.items() if value},
        "max_result_bytes": tool.max_result_bytes,
    }
    lines = "".join(f"        {key!r}: {literal(value, 8)},\n" for key, value in fields.items())
    return f"    {tool.name!r}: {{\n        'function': {function},\n{lines}    }},\n"
