"""The `tool-playground` command: Django's management commands, with `serve` as the default."""

import gc
import os
import sys
from contextlib import ExitStack
from importlib import import_module
from tempfile import TemporaryDirectory

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from playground import home

# Stated here too, since a checkout can run without being installed.
VERSION = "0.1.0"

HELP = """\
usage: tool-playground [COMMAND] [OPTIONS]

Tool Playground is a debugger for the tool-calling loop.

commands:
  serve           serve the playground and open it in a browser (the default)
  link            print a link that signs a browser in
  trial FILE      run a trial file with no server, as in CI
  lessons FOLDER  run the sample solutions of your lessons against their goals

to move the data to another database:
  dumpdata        write it to a file
  migrate         make the tables
  loaddata        read it from a file

options:
  -h, --help      show this; after a command, show that command's options
  --version       show the version
"""


def main() -> None:
    program, *arguments = sys.argv
    if arguments in (["help"], ["--help"], ["-h"]):
        print(HELP, end="")
    elif arguments == ["version"] or "--version" in arguments:
        print(f"tool-playground {VERSION}")
    else:
        if not arguments or (arguments[0].startswith("--") and arguments[0] != "--help"):
            arguments.insert(0, "serve")
        _run(program, arguments)


def _run(program: str, arguments: list[str]) -> None:
    # Starting up makes many objects and little garbage.
    gc.set_threshold(50_000)
    # Not setdefault: a Django developer's shell may well name another project's settings.
    _override("DJANGO_SETTINGS_MODULE", "playground.settings")
    with ExitStack() as stack:
        if arguments[0] in ("trial", "lessons") or {"-h", "--help"} & set(arguments):
            # These neither need nor touch anyone's saved data.
            os.environ["PLAYGROUND_HOME"] = stack.enter_context(
                TemporaryDirectory(ignore_cleanup_errors=True)
            )
            _override("DATABASE_URL", "")
            _override("REDIS_URL", "")
        elif arguments[0] == "link" and not home.has_secret_key():
            # Loading the settings would make a data folder, with a key that no server has.
            sys.exit(home.never_served())
        try:
            # Django would hold this error back, and then fail with another.
            import_module("playground.settings")
        except ImproperlyConfigured as error:
            sys.exit(f"Tool Playground cannot start. {error}")
        execute_from_command_line([program, *arguments])


def _override(name: str, value: str) -> None:
    """Sets an environment variable, and keeps the shell's own value for the tools of `--tools` to get back."""
    if os.environ.get(name, value) != value:
        os.environ[f"PLAYGROUND_SHELL_{name}"] = os.environ[name]
    os.environ[name] = value
