"""A tool of the host's own project, run without a sandbox. Only the command line can name a project."""

from pydantic import Field

from tools_app.executors import loading
from tools_app.executors.base import USE_THE_LIBRARYS, Implementation
from tools_app.executors.exporting import VariableFor
from tools_app.executors.projects.loader import ProjectLoader
from tools_app.loop.ports import Invocation, Outcome, ToolFailure
from tools_app.loop.setup import ToolSpec


class Project(Implementation):
    form = "tools_app.forms.implementations.ProjectForm"

    # The name of a source that `--tools` started, and the tool's name in it. Neither is ever imported from here.
    module: str = Field(max_length=500)
    tool: str = Field(max_length=500)
    # Of the code when the tool was last listed, and the file and line where it stood.
    version: str = Field(default="", max_length=64)
    place: str = Field(default="", max_length=1000)
    # Python fills in its own defaults, which the schema may not be able to spell.
    omit_defaults: bool = True

    @property
    def needs_access(self) -> bool:
        return True

    @property
    def started_source(self) -> str:
        return self.module

    async def run(self, invocation: Invocation) -> Outcome:
        if not invocation.tool.id:
            raise ToolFailure(f"a tool from a file may not run {self.module}; {USE_THE_LIBRARYS}")
        key = invocation.access.source_key
        for loader in loading.loaders.values() if invocation.access.may_use_configured_servers else ():
            if isinstance(loader, ProjectLoader) and (
                loader.target.key == key if key else loader.name == self.module
            ):
                return await loader.call(self.tool, invocation)
        raise ToolFailure(f"{self.module} is not running for this tool; the host names it with --tools")

    def exported(self, tool: ToolSpec, variable_for: VariableFor) -> str:
        hint = f"Call {self.tool} of {self.module} here. Until then, you type the result."
        return f"{hint!r}\n{super().exported(tool, variable_for)}"
