"""A trial as one YAML file that stands alone and holds no secret. It has no runs, so it needs no ids."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator

from tools_app import limits
from tools_app.executors.checks import LEGAL_NAME, check_pinned, check_tool, naming_faults_of
from tools_app.formats import text
from tools_app.formats.model_file import FileModel
from tools_app.formats.text import yaml_values
from tools_app.formats.tools.export import whole
from tools_app.formats.tools.masked import masked_for_use
from tools_app.formats.versions import TRIAL
from tools_app.loop.marks import sensitive_values, without_sensitive
from tools_app.loop.masking import Mask
from tools_app.loop.setup import OfferedTool, ToolSpec
from tools_app.loop.values import LINE, Value, parse
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject
from tools_app.trials.plans.cases import Case
from tools_app.trials.plans.checks import Calls
from tools_app.trials.plans.masked_cases import VALUE_FIELDS, masked
from tools_app.trials.plans.plan import BasePlan, FixedSetup, LibrarySetup

POLICY = (
    "effect",
    "confirm",
    "roles",
    "rules",
    "sensitive",
    "timeout_s",
    "max_result_bytes",
    "cache_s",
    "result_schema",
)


class FromSource(Value):
    """A tool of a source that `--tools` or `--mcp-config` names, as its code has it when the trial runs."""

    source: str = Field(min_length=1, max_length=500, pattern=LINE)
    # Empty for all of its tools.
    tool: str = Field(default="", max_length=500, pattern=LINE)
    # What the code does not say. A new database would not have it.
    policy: JsonObject = {}

    @classmethod
    def of(cls, source: str, tool: str, spec: ToolSpec) -> Self:
        return cls(
            source=source, tool=tool, policy={key: part for key, part in whole(spec).items() if key in POLICY}
        )

    @field_validator("policy")
    @classmethod
    def _is_only_policy(cls, policy: JsonObject) -> JsonObject:
        for key in policy.keys() - set(POLICY):
            raise ValueError(f"{key[:80]} is not among {', '.join(POLICY)}")
        ToolSpec.model_validate(dict(_placeholder("")) | policy)
        return policy

    def with_policy(self, tool: OfferedTool) -> OfferedTool:
        # Unless it is given too, confirmation follows from the effect.
        kept = {key: part for key, part in tool if not (key == "confirm" and "effect" in self.policy)}
        return parse(OfferedTool, kept | self.policy, "policy")


def _defined_or_named(data: Json) -> Json:
    """Parses a tool as a definition or as a `FromSource`.

    The choice is made here, so that an error is about one of the two and not about both.
    """
    if isinstance(data, Value):
        return data
    return (FromSource if isinstance(data, dict) and "source" in data else ToolSpec).model_validate(data)


def _placeholder(name: str) -> ToolSpec:
    return ToolSpec(name=name, implementation={"kind": "mock"})


class FileSetup(LibrarySetup):
    model: FileModel  # type: ignore[assignment]
    tools: list[Annotated[ToolSpec | FromSource, BeforeValidator(_defined_or_named)]] = Field(
        default=[], max_length=limits.TOOLS_PER_SESSION
    )  # type: ignore[assignment]
    pinned: list[ToolSpec] = Field(default=[], max_length=limits.TOOLS_PER_SESSION)  # type: ignore[assignment]

    @property
    def defined_tools(self) -> list[ToolSpec]:
        return [tool for tool in self.tools if isinstance(tool, ToolSpec)]

    @classmethod
    def of(cls, setup: FixedSetup, model: FileModel) -> Self:
        fields: dict[str, Any] = {
            key: getattr(setup, key)
            for key in ("name", "system", "identity", "settings", "baseline", "live", "rewordings")
        }
        own = {tool.name: tool.spec for tool in setup.tools if tool.id and LEGAL_NAME.fullmatch(tool.name)}
        # Among the tools that a run came with, the library's keep their places.
        pinned = [_placeholder(tool.name) if tool.name in own else tool.spec for tool in setup.tools]
        return cls(model=model, tools=list(own.values()), pinned=pinned * (len(own) < len(pinned)), **fields)


class TrialFile(BasePlan[FileSetup]):
    format: str = TRIAL.name
    version: int = TRIAL.version
    name: str = Field(default="Trial", min_length=1, max_length=limits.NAME_CHARS, pattern=LINE)

    @classmethod
    def of(cls, name: str, plan_fields: dict[str, Any]) -> Self:
        cases = [case.model_copy(update={"id": None}) for case in plan_fields.get("cases", [])]
        return cls(name=name, **plan_fields | {"cases": cases})

    @property
    def models(self) -> list[FileModel]:
        """Its set-ups' models, and those that its checks ask."""
        judges = [each for each in self.judges if isinstance(each, FileModel)]
        return [*(setup.model for setup in self.setups), *judges]

    def with_models(self, changed: Callable[[FileModel], FileModel]) -> Self:
        setups = [setup.model_copy(update={"model": changed(setup.model)}) for setup in self.setups]
        judged = self.with_judges(lambda each: changed(each) if isinstance(each, FileModel) else each)
        return judged.model_copy(update={"setups": setups})

    @property
    def names_sources(self) -> bool:
        return any(isinstance(tool, FromSource) for setup in self.setups for tool in setup.tools)

    @property
    def tools_that_may_run(self) -> list[ToolSpec]:
        return [tool for setup in self.setups for tool in setup.defined_tools if self.may_run(tool, setup)]

    @property
    def plan_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in BasePlan.model_fields}


async def read(source: bytes | str) -> TrialFile:
    data = await asyncio.to_thread(text.read, source)
    if not isinstance(data, dict) or data.get("format", TRIAL.name) != TRIAL.name or "cases" not in data:
        raise Refusal("This is not a trial: it should have `setups` and `cases`.")
    TRIAL.check(data)
    file = parse(TrialFile, data)
    await file.check()
    for tool in {
        tool.model_dump_json(): tool for setup in file.setups for tool in setup.defined_tools
    }.values():
        with naming_faults_of(tool):
            await check_tool(tool)
    for tool in {tool.model_dump_json(): tool for setup in file.setups for tool in setup.pinned}.values():
        await check_pinned(tool)
    return file


def write(file: TrialFile, of_library: Mask | None = None) -> str:
    """The file's text, without the sensitive values of its cases, or any that the mask `of_library` hides."""
    tools = [
        tool for setup in file.setups for tool in [*setup.defined_tools, *setup.pinned] if tool.sensitive
    ]
    calls = [check for case in file.cases for check in case.checks if isinstance(check, Calls)]
    mask = Mask(
        values=[
            value
            for tool in tools
            for call in calls
            if call.tool == tool.name
            for value in sensitive_values(tool, call.arguments)
        ]
    ).including(value for case in file.cases for value in case.sensitive)
    mask = mask.covering(file.model_dump_json(exclude={"setups": {"__all__": {"tools", "model"}}}))
    mask = mask.including(of_library.values if of_library else ())
    setups = [_setup(setup, mask) for setup in file.setups]
    options = file.model_dump(include={"repeat", "concurrency", "real_writes"})
    cases = [_case(case, tools, mask) for case in file.cases]
    return yaml_values.write(
        TRIAL.header | {"name": mask.text(file.name), **options, "cases": cases, "setups": setups}
    )


def likeness(file: TrialFile, of_library: Mask | None = None) -> str:
    """Returns text that is equal for a trial and its imported copy.

    The copy has no keys, and may spell out its headings.
    """
    keyless = file.with_models(lambda model: model.model_copy(update={"key_env": "", "header_env": {}}))
    unnamed = [setup.model_copy(update={"name": ""}) for setup in keyless.setups]
    return write(keyless.model_copy(update={"setups": unnamed}), of_library)


def _setup(setup: FileSetup, mask: Mask) -> JsonObject:
    fields = setup.model_dump(exclude_defaults=True, exclude={"id", "tools", "pinned"})
    for holder, names in [
        (fields, ("name", "system", "identity", "descriptions", "rewordings")),
        (fields.get("settings", {}), ("extra_body",)),
    ]:
        holder |= {name: mask.value(holder[name]) for name in names if name in holder}
    if "script" in fields["model"]:
        fields["model"]["script"] = mask.script(fields["model"]["script"])
    pinned = {"pinned": [_tool(tool, mask) for tool in setup.pinned]} if setup.pinned else {}
    return fields | {"tools": [_tool(tool, mask) for tool in setup.tools]} | pinned


def _tool(tool: ToolSpec | FromSource, mask: Mask) -> JsonObject:
    if isinstance(tool, ToolSpec):
        return whole(masked_for_use(tool, mask))
    rules = {"rules": mask.value(tool.policy["rules"])} if "rules" in tool.policy else {}
    return tool.model_copy(update={"policy": tool.policy | rules}).model_dump(exclude_defaults=True)


def _case(case: Case, tools: list[ToolSpec], mask: Mask) -> JsonObject:
    pictures = {"picture_data": masked(case).picture_data}
    case = masked(case.model_copy(update={"sensitive": mask.values})).model_copy(update=pictures)
    checks = []
    for check in case.checks:
        fields = check.model_dump(mode="json", exclude_defaults=True)
        for tool in tools:
            if isinstance(check, Calls) and check.arguments and check.tool == tool.name:
                fields["arguments"] = without_sensitive(tool, fields["arguments"])
        if isinstance(model := fields.get("model"), dict) and "script" in model:
            model["script"] = mask.script(model["script"])
        checks.append(
            {"kind": check.kind}
            | {key: mask.value(value) if key in VALUE_FIELDS else value for key, value in fields.items()}
        )
    fields = case.model_dump(exclude_defaults=True, exclude={"id", "checks", "sensitive"})
    # What a person reads and edits comes before the bulk.
    return (
        {name: fields.pop(name) for name in ("message", "earlier", "confirmations") if name in fields}
        | {"checks": checks}
        | fields
    )
