from abc import abstractmethod

from tools_app.loop.ports import Invocation, Outcome
from tools_app.loop.setup import ToolSpec
from tools_app.loop.values import Value


class Implementation(Value):
    """The `implementation` of a tool, parsed. It is the loop's `Executor`."""

    kind: str

    @property
    def uses_state(self) -> bool:
        return False

    async def check(self, tool: ToolSpec) -> None:
        """Raise a Refusal for a fault that can be found when the tool is saved."""

    @abstractmethod
    async def run(self, invocation: Invocation) -> Outcome: ...
