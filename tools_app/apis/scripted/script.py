"""The stored form of a script. `docs/models.md` describes it for users."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from tools_app import limits
from tools_app.loop.values import Value

Condition = Literal["always", "ok", "error"]
Phrase = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\n]*$")
]


class ScriptedCall(Value):
    tool: str = Field(pattern=r"^\S+$")
    # Text, not JSON, so that a script can send broken arguments on purpose.
    arguments: str = "{}"


class ScriptedReply(Value):
    # Judged on the results of the reply before it.
    when: Condition = "always"
    # Text that one of those results must hold.
    sees: str = ""
    # A tool, or `tool.parameter`, that must be offered.
    needs: str = ""
    text: str = ""
    calls: list[ScriptedCall] = Field(default=[], max_length=limits.CALLS_PER_REPLY)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.text.strip() and not self.calls:
            raise ValueError("a reply needs text or a call")
        return self


class ScriptRule(Value):
    phrases: list[Phrase] = Field(min_length=1)
    # A message that triggers the rule, offered as a one-click prompt.
    example: str = ""
    replies: list[ScriptedReply] = Field(min_length=1)

    @property
    def called_tools(self) -> set[str]:
        return {call.tool for reply in self.replies for call in reply.calls}

    def works_with(self, offered: Collection[str]) -> bool:
        """Whether the rule can be played with the offered tools.

        A rule with no reply for a success always can, since it may well call an unknown tool on purpose.
        """
        called = (call.tool for reply in self.replies if not reply.needs for call in reply.calls)
        return all(reply.when != "ok" for reply in self.replies) or all(tool in offered for tool in called)


class Script(Value):
    delay_ms: int = Field(default=0, ge=0, le=60_000)
    rules: list[ScriptRule] = []

    def examples_for(self, offered: Collection[str]) -> list[str]:
        return [rule.example for rule in self.rules if rule.example and rule.works_with(offered)]
