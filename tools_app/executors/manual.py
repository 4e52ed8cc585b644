"""A tool whose result a person types. The loop waits for them, so there is nothing to run."""

from tools_app.executors.base import Implementation
from tools_app.loop.ports import Invocation, Outcome, ToolFailure


class Manual(Implementation):
    has_external_effects = False
    form = "tools_app.forms.implementations.ManualForm"

    async def run(self, invocation: Invocation) -> Outcome:
        raise ToolFailure("only a person can give this tool's result")
