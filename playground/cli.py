"""The `tool-playground` command: Django's management commands, with `serve` as the default."""

import os
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from django.core.management import execute_from_command_line


def main() -> None:
    # Not setdefault: a Django developer's shell may well name another project's settings.
    os.environ["DJANGO_SETTINGS_MODULE"] = "playground.settings"
    program, *arguments = sys.argv
    if not arguments or (arguments[0].startswith("--") and arguments[0] not in ("--help", "--version")):
        arguments.insert(0, "serve")
    with ExitStack() as stack:
        if arguments[0] == "trial":
            # A trial from a file neither needs nor touches anyone's saved data.
            os.environ["PLAYGROUND_HOME"] = stack.enter_context(
                TemporaryDirectory(ignore_cleanup_errors=True)
            )
            os.environ["DATABASE_URL"] = os.environ["REDIS_URL"] = ""
        execute_from_command_line([program, *arguments])
