"""The options that several commands share."""

import os
import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from tools_app.library.sources import following
from tools_app.refusal import Refusal


def add_sources(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tools",
        action="append",
        metavar="FILE_OR_MODULE",
        help="your own Python tools, which run without a sandbox; can be repeated",
    )
    parser.add_argument(
        "--python", metavar="INTERPRETER", help="the one that runs them, such as .venv/bin/python"
    )
    parser.add_argument(
        "--mcp-config",
        action="append",
        type=Path,
        metavar="FILE",
        help="a file of MCP servers; can be repeated",
    )


def use_sources(options: dict[str, Any]) -> bool:
    """Puts the options for sources into the settings, and returns whether any source is named.

    It refuses what cannot be used at all, before anything starts.
    """
    for option, setting in (("tools", "PLAYGROUND_TOOLS"), ("mcp_config", "PLAYGROUND_MCP_CONFIG")):
        if given := options.get(option):
            # `call_command` passes a single value as it is.
            set_for_workers(setting, os.pathsep.join(map(str, given if isinstance(given, list) else [given])))
    if python := options.get("python"):
        if not settings.PLAYGROUND_TOOLS:
            raise Refusal(
                "--python is the interpreter for --tools, so name a file or a module with that too."
            )
        set_for_workers("PLAYGROUND_PYTHON", interpreter(python))
    return bool(following.loaders_named_at_start())


def set_for_workers(name: str, value: str | bool) -> None:
    setattr(settings, name, value)
    os.environ[name] = str(value)


def interpreter(given: str) -> str:
    if not (found := shutil.which(Path(given).expanduser())):
        raise Refusal(f"--python {given} is not a program. Give an interpreter such as .venv/bin/python.")
    # Not resolved: a virtual environment is known by the place of its link.
    return str(Path(found).absolute())
