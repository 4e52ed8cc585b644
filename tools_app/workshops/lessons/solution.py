"""A lesson's sample solution."""

from pydantic import ConfigDict

from tools_app.loop.setup import Settings, ToolSpec
from tools_app.loop.values import Value, parse
from tools_app.schema.strict_json import JsonObject


class Solution(Value):
    """What a learner changes and sends in order to pass."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    # Each holds new values for fields of the lesson's tool of that name, or else is a new tool.
    tools: list[JsonObject] = []
    # Text to find in the Python of the tools or the program, and what to put in its place.
    code: dict[str, str] = {}
    system: str | None = None
    settings: Settings | None = None
    # The lesson's own prompts, if there are none here.
    messages: list[str] = []
    # Whether a call that waits is approved or declined.
    approve: bool = True

    @property
    def changes_setup(self) -> bool:
        return bool(self.tools or self.code or self.system is not None or self.settings)

    def edited(self, source: str) -> str:
        for old, new in self.code.items():
            source = source.replace(old, new)
        return source

    def applied_to(self, tools: list[ToolSpec]) -> list[ToolSpec]:
        """Returns the lesson's tools as the solution leaves them, and then those that it adds."""
        solved = {tool.name: tool for tool in tools}
        for name, tool in solved.items():
            if source := tool.implementation.get("source"):
                implementation = tool.implementation | {"source": self.edited(str(source))}
                solved[name] = tool.model_copy(update={"implementation": implementation})
        for number, fields in enumerate(self.tools):
            known = solved.get(str(fields.get("name")))
            before = (
                known.model_dump() if known else {"implementation": {"kind": "mock", "default": {"ok": True}}}
            )
            tool = parse(ToolSpec, before | fields, "solution", "tools", str(number))
            solved[tool.name] = tool
        return list(solved.values())
