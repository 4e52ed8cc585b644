"""Loading a project's tools, and calling them."""

import asyncio
import sys
from pathlib import Path

from tools_app.executors.loading import Listing, Loader, LoadFailure
from tools_app.executors.projects.locating import ProjectModule
from tools_app.executors.projects.process import Ended, Process
from tools_app.loop.pictures import PictureExtractor
from tools_app.loop.ports import Invocation, Outcome, ToolFailure
from tools_app.loop.scrubbing import scrubbed, secrets_among_variables
from tools_app.loop.trail import Trail
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, JsonObject


class ProjectLoader(Loader):
    """Loads a project's tools in a child process, and runs their calls there.

    A project has one process, not one a call or a session: its tools share memory, connections and file locks, as they
    do in the application. Forking is unsafe on macOS and absent on Windows. A save imports the project again in the
    same process where that is safe, since importing agent frameworks takes seconds.
    """

    def __init__(self, target: ProjectModule, python: str = "") -> None:
        super().__init__(target.name, str(target.file or target.module))
        self.target, self.python = target, python
        self._process: Process | None = None
        # With those that are still finishing a call.
        self._processes: set[Process] = set()
        self._may_load_again = False
        self._secrets: list[str] = []
        self.files.take_as_read(filter(None, [target.file]))

    @property
    def output(self) -> str:
        return self._scrubbed(self._process.child.output) if self._process else ""

    @property
    def is_behind(self) -> bool:
        if self._process and self._process.is_retired and not (self.failure or self.is_loading):
            self.ask()
        return super().is_behind

    async def load(self, restart: bool) -> Listing:
        old = self._process
        is_reused = bool(old and self._may_load_again and not (restart or old.is_retired or old.is_busy))
        process = old if old and is_reused else await self._new_process(restart)
        try:
            answer = await process.ask(Trail(), do="load")
        except Ended as ended:
            raise LoadFailure(f"Its process {ended} while it was loading.", detail=self.output) from None
        self._secrets = secrets_among_variables(answer["variables"])
        self._may_load_again = not answer["needs_new_process"]
        if "error" in answer:
            if is_reused and not answer.get("is_syntax_error"):
                # It could be due to what the last version left in a library, so a new process tries too.
                self._may_load_again = False
                self.ask()
            raise self._failure(answer)
        return Listing(
            [self._with_place(each) for each in answer["tools"]],
            answer["skipped"],
            {self.target.shown(file): digest for file, digest in answer["files"].items()},
        )

    async def unload(self) -> None:
        self._process = None
        for process in self._processes:
            process.retire(at_once=True)
        await asyncio.gather(*(process.life for process in self._processes))

    async def call(self, name: str, invocation: Invocation) -> Outcome:
        listing, trail = await self.ready_for(invocation), invocation.trail
        if not self._process or self._process.is_retired or self.is_loading:
            raise ToolFailure(f"{self.name} keeps being restarted, so the call did not run")
        if all(each["name"] != name for each in listing.definitions):
            raise ToolFailure(f"{self.name} no longer has the tool {name}")
        try:
            answer = await self._process.ask(
                trail, do="call", tool=name, arguments=invocation.arguments, call=invocation.idempotency_key
            )
        except Ended as ended:
            caveat = "; whether it took effect is unknown" if invocation.tool.effect == "write" else ""
            raise ToolFailure(f"the process of {self.name} {ended} during this call{caveat}") from None
        finally:
            trail.printed = self._scrubbed(trail.printed)
        if "error" in answer:
            raise ToolFailure(
                self._scrubbed(answer["error"]), traceback=self._scrubbed(answer.get("traceback", ""))
            )
        extractor = PictureExtractor()
        try:
            value = extractor.take_from(strict_json.loads(answer["result"]))
        except BadJson as fault:
            raise ToolFailure(f"the tool ran, but its result cannot be used: {fault}") from None
        return Outcome(scrubbed(value, self._secrets), pictures=extractor.pictures)

    async def _new_process(self, ends_calls: bool) -> Process:
        for old in list(self._processes):
            old.retire(at_once=ends_calls)
            if ends_calls or not old.is_busy:
                # It may hold a port or a file's lock that the new one needs.
                await asyncio.shield(old.life)
        process, python = Process(self.files, self._hear_of_end), self.python or sys.executable
        try:
            await process.start(python, self.target)
        except OSError as error:
            raise LoadFailure(f"{python} cannot be started: {error.strerror}.") from None
        self._process = process
        self._processes.add(process)
        return process

    def _hear_of_end(self, process: Process) -> None:
        self._processes.discard(process)
        if process is not self._process or self.is_loading:
            return
        if process.has_crashed and not process.is_busy:
            self.hear_of_crash(process.child.ending)
        elif not self.failure:
            self.ask()

    def _failure(self, answer: JsonObject) -> LoadFailure:
        message = self._scrubbed(answer["error"])[:1000]
        if message.startswith("ModuleNotFoundError") and not self.python:
            message += (
                ". If it is one of the project’s packages, name the project’s interpreter with --python."
            )
        if message.startswith("ImproperlyConfigured: Requested setting"):
            message = "Django has no settings. Set DJANGO_SETTINGS_MODULE before you start the playground."
        file, line = answer.get("at") or ("", 0)
        place = f"{self.target.shown(file)}, line {line}" if file and line else ""
        return LoadFailure(
            message, place, self._scrubbed(answer.get("traceback", "")), bool(answer.get("is_syntax_error"))
        )

    def _with_place(self, definition: JsonObject) -> JsonObject:
        file, line = definition.pop("file", ""), definition.pop("line", 0)
        is_own = (
            file
            and any(root in Path(file).parents for root in self.target.roots)
            and "site-packages" not in file
        )
        return definition | {"place": f"{self.target.shown(file)}:{line}" if is_own else ""}

    def _scrubbed(self, text: str) -> str:
        return str(scrubbed(text, self._secrets))
