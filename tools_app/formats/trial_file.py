"""A trial as one YAML file that stands alone and holds no secret. It has no runs, so it needs no ids."""

import asyncio
from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field, model_validator

from tools_app import limits
from tools_app.analysis.trials.checks import Calls
from tools_app.analysis.trials.masked_cases import VALUE_FIELDS, masked
from tools_app.analysis.trials.plans import BasePlan, Case, FixedSetup, LibrarySetup
from tools_app.executors.checks import check_tool
from tools_app.formats import text
from tools_app.formats.text import yaml_values
from tools_app.formats.tools.export import whole
from tools_app.formats.versions import TRIAL
from tools_app.loop.masking import Mask, sensitive_values, without_sensitive
from tools_app.loop.setup import ToolSpec
from tools_app.loop.values import LINE, Value, parse
from tools_app.providers import SCRIPTED
from tools_app.providers.keys import header_variable
from tools_app.providers.scripted.script import Script
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import JsonObject


class FileModel(Value):
    name: str = Field(default="", max_length=limits.NAME_CHARS, pattern=LINE)
    api: str
    base_url: str = Field(default="", max_length=2000)
    model: str = Field(default="", max_length=limits.NAME_CHARS * 2, pattern=LINE)
    key_env: str = ""
    # For each secret header, the variable that holds its value.
    header_env: dict[str, str] = {}
    script: Script = Script()

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        if self.api != SCRIPTED and not self.model:
            raise ValueError("name the `model` that the server should use")
        return self


class FileSetup(LibrarySetup):
    model: FileModel  # type: ignore[assignment]
    tools: list[ToolSpec] = Field(default=[], max_length=limits.TOOLS_PER_SESSION)  # type: ignore[assignment]

    @classmethod
    def of(cls, setup: FixedSetup, key_env: str, secret_headers: Sequence[str] = ()) -> Self:
        header_env = {name: header_variable(setup.model.base_url, name) for name in secret_headers}
        model = FileModel(**setup.model.model_dump(exclude_none=True), key_env=key_env, header_env=header_env)
        fields: dict[str, Any] = {
            key: getattr(setup, key) for key in ("name", "system", "identity", "settings")
        }
        return cls(model=model, tools=[tool.spec for tool in setup.tools], **fields)


class TrialFile(BasePlan[FileSetup]):
    format: str = TRIAL.name
    version: int = TRIAL.version
    name: str = Field(default="Trial", min_length=1, max_length=limits.NAME_CHARS, pattern=LINE)

    @classmethod
    def of(cls, name: str, plan_fields: dict[str, Any]) -> Self:
        cases = [case.model_copy(update={"id": None}) for case in plan_fields.get("cases", [])]
        return cls(name=name, **plan_fields | {"cases": cases})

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
    for tool in {tool.model_dump_json(): tool for setup in file.setups for tool in setup.tools}.values():
        try:
            await check_tool(tool)
        except Refusal as refusal:
            raise Refusal(f"The tool {tool.name[:80]} cannot be used. {refusal.message}") from None
    return file


def write(file: TrialFile) -> str:
    tools = [tool for setup in file.setups for tool in setup.tools if tool.sensitive]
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
    setups = [_setup(setup, mask) for setup in file.setups]
    options = file.model_dump(include={"repeat", "concurrency", "real_writes"})
    cases = [_case(masked(case), tools, mask) for case in file.cases]
    return yaml_values.write(
        TRIAL.header | {"name": mask.text(file.name), **options, "cases": cases, "setups": setups}
    )


def likeness(file: TrialFile) -> str:
    """The same for a trial and its imported copy, which has no keys and may spell out its headings."""
    keyless = [
        setup.model_copy(
            update={"name": "", "model": setup.model.model_copy(update={"key_env": "", "header_env": {}})}
        )
        for setup in file.setups
    ]
    return write(file.model_copy(update={"setups": keyless}))


def _setup(setup: FileSetup, mask: Mask) -> JsonObject:
    fields = setup.model_dump(exclude_defaults=True, exclude={"id", "tools"})
    for holder, names in [
        (fields, ("name", "system", "identity")),
        (fields.get("settings", {}), ("extra_body",)),
        (fields["model"].get("script", {}), ("rules",)),
    ]:
        holder |= {name: mask.value(holder[name]) for name in names if name in holder}
    return fields | {"tools": [whole(mask.tool(tool)) for tool in setup.tools]}


def _case(case: Case, tools: list[ToolSpec], mask: Mask) -> JsonObject:
    checks = []
    for check in case.checks:
        fields = check.model_dump(exclude_defaults=True)
        for tool in tools:
            if isinstance(check, Calls) and check.arguments and check.tool == tool.name:
                fields["arguments"] = without_sensitive(tool, fields["arguments"])
        checks.append(
            {"kind": check.kind}
            | {key: mask.value(value) if key in VALUE_FIELDS else value for key, value in fields.items()}
        )
    texts: JsonObject = mask.value(
        case.model_dump(exclude_defaults=True, exclude={"id", "checks", "sensitive"})
    )
    return texts | {"checks": checks}
