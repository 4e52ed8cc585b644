"""The `lessons` command: reads a folder of lessons, and runs their sample solutions against their goals."""

import asyncio
import socket
import sys
from argparse import ArgumentParser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import uvicorn
from django.core.management import BaseCommand, CommandError, call_command

from tools_app.library.examples import ensure_host_workspace
from tools_app.management.options import interpreter
from tools_app.management.terminal import line, say
from tools_app.models import Workspace
from tools_app.refusal import Refusal
from tools_app.workshops.lessons import BUILT_IN, Lesson
from tools_app.workshops.lessons.folder import Folder
from tools_app.workshops.rehearsal import Rehearsal

NOT_PASSED, CANNOT_BE_USED = 1, 2


class Command(BaseCommand):
    help = (
        "Run each lesson's sample solution against its goals, with no saved data. "
        "It exits with 1 if one fails, and with 2 if a file has a mistake."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "folder", type=Path, nargs="?", default=BUILT_IN, help="default: the built-in lessons"
        )
        parser.add_argument(
            "--python",
            metavar="INTERPRETER",
            default=sys.executable,
            help="the one that runs a lesson's program",
        )

    def handle(self, *args: str, folder: Path, python: str, **options: Any) -> None:
        try:
            python = interpreter(python)
        except Refusal as refusal:
            raise CommandError(refusal.message, returncode=CANNOT_BE_USED) from None
        call_command("migrate", verbosity=0, skip_checks=True)
        mistakes, failures = asyncio.run(self._run(Folder(folder), ensure_host_workspace(), python))
        if mistakes:
            raise CommandError(f"Mistakes in the files: {mistakes}.", returncode=CANNOT_BE_USED)
        if failures:
            raise CommandError(f"Lessons that failed: {failures}.", returncode=NOT_PASSED)

    async def _run(self, folder: Folder, workspace: Workspace, python: str) -> tuple[int, int]:
        """Prints the folder's mistakes and each lesson's outcome. Returns how many mistakes and failures there are."""
        async with _serving() as site:
            mistakes, rehearsal = await folder.mistakes(), Rehearsal(workspace, site, python)
            for mistake in mistakes:
                say(self.stdout, line(str(mistake), 1000))
            lessons = list(folder.lessons().values())
            outcomes = await asyncio.gather(*(_faults_of(lesson, rehearsal) for lesson in lessons))
        for lesson, faults in zip(lessons, outcomes, strict=True):
            word = "FAILED" if faults else "passed" if lesson.solution else "not run: it has no `solution`"
            say(self.stdout, f"{lesson.slug}: {word}")
            for fault in faults:
                say(self.stdout, f"  {line(fault, 1000)}")
        return len(mistakes), sum(map(bool, outcomes))


async def _faults_of(lesson: Lesson, rehearsal: Rehearsal) -> list[str]:
    return await rehearsal.faults_of(lesson, lesson.solution) if lesson.solution else []


@asynccontextmanager
async def _serving() -> AsyncIterator[str]:
    """Serves the playground on loopback, where a lesson's program finds its recorder, and yields the address."""
    config = uvicorn.Config("playground.asgi:application", log_level="warning", lifespan="on")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        while not (server.started or serving.done()):
            await asyncio.wait([serving], timeout=0.01)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await serving
