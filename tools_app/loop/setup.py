"""What is in force for a request: the model, the tools, who is acting, and the loop's settings.

These are stored inside logs, so a bound here may be loosened but never tightened.
"""

import re
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import Field

from tools_app import limits
from tools_app.loop.rules import Rule, in_force
from tools_app.loop.values import Value, omitted_if_empty
from tools_app.schema.strict_json import JsonObject

Effect = Literal["read", "write"]
# As a person may set it in a session.
SystemPrompt = Annotated[str, Field(max_length=limits.MESSAGE_CHARS, pattern=r"^[^\x00]*$")]
# In a rerun or a trial, where it may have come with someone's run.
RunPrompt = Annotated[str, Field(max_length=limits.RUN_PROMPT_CHARS, pattern=r"^[^\x00]*$")]

# The API of a model, or the kind of a tool, whose part a person takes.
MANUAL = "manual"
TOOL_CHOICE_MODES = ("auto", "required", "none")


def _usual_effect(implementation: JsonObject) -> Effect:
    method = implementation.get("method", "GET") if implementation.get("kind") == "http" else "GET"
    return "read" if str(method).upper() in ("GET", "HEAD") else "write"


class ToolSpec(Value):
    """A tool's definition, implementation and policy."""

    name: str
    description: str = Field(default="", max_length=limits.DESCRIPTION_CHARS)
    parameters: JsonObject = {"type": "object", "properties": {}, "additionalProperties": False}
    result_schema: JsonObject | None = None
    implementation: JsonObject
    effect: Effect = Field(default_factory=lambda fields: _usual_effect(fields.get("implementation", {})))
    confirm: bool = Field(default_factory=lambda fields: fields.get("effect") == "write")
    roles: list[str] = []
    rules: list[Rule] = []
    timeout_s: float = Field(default=10, gt=0, le=limits.TOOL_SECONDS)
    max_result_bytes: int = Field(default=16384, ge=64, le=limits.RESULT_BYTES)
    cache_s: float = Field(default=0, ge=0, le=limits.CACHE_SECONDS)
    # Dotted paths of the arguments whose values are masked.
    sensitive: list[str] = []
    prompts: list[str] = []
    # The definition asks for the API's strict mode, whatever the session's setting.
    strict: bool = False

    @property
    def rules_in_force(self) -> list[Rule]:
        """The rules as the gate judges them, each value in its parameter's type. One rule can become two.

        Values are converted here, not when they are saved, so that rules in stored logs and old files need no
        rewriting.
        """
        return [each for rule in self.rules for each in in_force(rule, self.parameters)]

    @property
    def is_guarded(self) -> bool:
        return bool(self.roles or self.rules)

    @property
    def version(self) -> str:
        """The version of the code in the tool's source, or "" where we cannot see that."""
        return str(self.implementation.get("version", ""))

    @property
    def behaviour(self) -> JsonObject:
        """What decides the outcome of a call that runs, and so what a person approves."""
        implementation = {key: part for key, part in self.implementation.items() if key != "place"}
        return {"effect": self.effect, **implementation}

    @property
    def is_manual(self) -> bool:
        return self.implementation.get("kind") == MANUAL


class OfferedTool(ToolSpec):
    """A tool as a request offered it, with the id of the library entry that it was read from."""

    id: str | None = None
    # A write that a trial does not let run. A call that passes its gates gets a made-up result.
    simulated: bool = omitted_if_empty(False)

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(**{name: getattr(self, name) for name in ToolSpec.model_fields})


def described(tools: Iterable[OfferedTool], descriptions: Mapping[str, str]) -> list[OfferedTool]:
    return [
        tool.model_copy(update={"description": descriptions[tool.name]})
        if tool.name in descriptions
        else tool
        for tool in tools
    ]


def full_name(namespace: str, name: str) -> str:
    """The name that a tool goes by when another namespace has one of the same name. It is legal in every API."""
    whole = f"{namespace}__{name}"
    if re.fullmatch(r"[A-Za-z_][\w-]{0,63}", whole, re.ASCII):
        return whole
    legal = re.sub(r"[^\w-]", "_", whole, flags=re.ASCII)[-54:]
    return f"_{legal}_{zlib.crc32(ascii(whole).encode()):08x}"


class Toolset(Value):
    tools: list[OfferedTool] = []


class Identity(Value):
    user: str = Field(default="user_1", max_length=limits.NAME_CHARS)
    role: str = Field(default="agent", max_length=limits.NAME_CHARS)


class Settings(Value):
    max_rounds: int = Field(default=8, ge=1, le=limits.ROUNDS_PER_TURN)
    parallel: bool = True
    retries: int = Field(default=2, ge=0, le=10)
    tool_choice: str = Field(default="auto", min_length=1, max_length=limits.NAME_CHARS)
    strict: bool = False
    max_tokens: int | None = Field(default=None, ge=1, le=limits.TOKENS)
    temperature: float | None = Field(default=None, ge=0, le=2)
    reasoning_effort: str | None = Field(default=None, pattern=r"^[a-z]{1,20}$")
    extra_body: JsonObject = {}
    # For a model that takes no pictures.
    text_only: bool = omitted_if_empty(False)


class ModelSpec(Value):
    """Which model answers. It never holds a credential."""

    name: str
    api: str
    base_url: str = ""
    model: str = ""
    script: JsonObject | None = None
    # What an imported request set that we have no setting for. It is shown, and never sent.
    options: JsonObject = omitted_if_empty({})

    def is_same_model(self, other: "ModelSpec") -> bool:
        return (self.api, self.base_url, self.model) == (other.api, other.base_url, other.model)


class Alias(Value):
    """An application's name for a model, and its API, under which the server of one of the library's models is asked.

    It holds only while that model is the chosen one.
    """

    model_id: UUID
    api: str
    model: str = Field(max_length=limits.NAME_CHARS)


class Setup(Value):
    """The model, system prompt, tools, identity and settings of a request."""

    model: ModelSpec
    tools: list[OfferedTool] = []
    system: str = ""
    identity: Identity = Identity()
    settings: Settings = Settings()

    def tool(self, name: str) -> OfferedTool | None:
        return next((tool for tool in self.tools if tool.name == name), None)

    def simulating(self, is_simulated: Callable[[OfferedTool], bool]) -> Self:
        """Returns the set-up with just those tools simulated."""
        tools = [tool.model_copy(update={"simulated": is_simulated(tool)}) for tool in self.tools]
        return self.model_copy(update={"tools": tools})


# By the names of their tools.
Descriptions = Annotated[
    dict[str, Annotated[str, Field(max_length=limits.DESCRIPTION_CHARS)]],
    Field(max_length=limits.TOOLS_PER_SESSION),
]
