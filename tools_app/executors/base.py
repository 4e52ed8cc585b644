"""The base class of every kind of tool implementation."""

from abc import abstractmethod
from typing import ClassVar

from tools_app.executors.exporting import VariableFor
from tools_app.loop.ports import Invocation, Outcome
from tools_app.loop.setup import ToolSpec
from tools_app.loop.values import Value

USE_THE_LIBRARYS = "choose “Use the library’s” in the session's set-up"


class Implementation(Value):
    """The `implementation` of a tool, parsed. It is the loop's `Executor`. A new kind needs only `run`."""

    # Whether its effects can outlast the session. If so, a trial simulates its writes and a lesson never runs it.
    has_external_effects: ClassVar[bool] = True
    # The dotted path of its form in the tool editor. Without one, its fields are typed as JSON.
    form: ClassVar[str] = ""
    # The module and the name of a function that `exported` calls, which is then copied into the program.
    helper: ClassVar[tuple[str, str] | None] = None

    kind: str

    @property
    def uses_state(self) -> bool:
        return False

    @property
    def needs_access(self) -> bool:
        """Whether it runs only with what its entry in the library grants it."""
        return False

    @property
    def started_source(self) -> str:
        """The name of the source that it runs in, if that is one which the host named at start."""
        return ""

    async def check(self, tool: ToolSpec) -> None:
        """Raise a Refusal for a fault that can be found when the tool is saved."""

    @abstractmethod
    async def run(self, invocation: Invocation) -> Outcome: ...

    def exported(self, tool: ToolSpec, variable_for: VariableFor) -> str:
        """The body of the tool's function in an exported program, where `arguments` is a dict.

        By default it asks a person to type the result.
        """
        return f"return input({tool.name!r} + f' {{arguments!r}} returns: ')"
