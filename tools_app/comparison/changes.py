"""How one set-up differs from another, in a person's words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from tools_app.apis import SCRIPTED
from tools_app.loop.masking import Mask
from tools_app.loop.setup import MANUAL, ModelSpec, OfferedTool, Setup, ToolSpec
from tools_app.schema.strict_json import Json, dumps, pretty

# The version of a source's code is compared once for all its tools.
NOT_COMPARED: Json = {"id": True, "prompts": True, "simulated": True, "implementation": {"version", "place"}}
WHERE_THE_MODEL_IS = "the model’s name or server"
_TYPED_PARTS = ("name", "description", "parameters", "result", "mock results", "default result", "code")
_TYPED_SUBJECTS = (
    "system prompt",
    "tool choice",
    "strict",
    "max tokens",
    "temperature",
    "reasoning effort",
    "extra body",
)


@dataclass(frozen=True)
class SetupChange:
    """One difference between two set-ups or steps, with its value before and after."""

    # Such as "system prompt", "get_weather added" or the name of a tool that was edited.
    subject: str
    before: Json
    after: Json
    # The field of an edited tool.
    part: str = ""
    # Where the tool is defined, if it is a source's.
    place: str = ""

    @property
    def is_copyable(self) -> bool:
        """Whether a person would copy this change into their own application, as with a prompt or a description."""
        return self.part in _TYPED_PARTS if self.part else self.subject in _TYPED_SUBJECTS

    def masked(self, mask: Mask) -> "SetupChange":
        return replace(self, before=mask.value(self.before), after=mask.value(self.after))


def as_text(value: Json) -> str:
    if value is None:
        return "(not set)"
    return value if isinstance(value, str) else pretty(value)


def new_texts(changes: Iterable[SetupChange]) -> str:
    """The new values of the changes that a person would copy into their application, each under a heading."""
    return "\n\n".join(
        f"# {each.subject}{each.part and f', {each.part}'}{each.place and f' ({each.place})'}\n"
        + as_text(each.after)
        for each in changes
        if each.is_copyable
    )


def changes_between(before: Setup, after: Setup) -> list[SetupChange]:
    # Compared as text, because the order of a schema's keys matters to a model.
    return [each for each in _pairs(before, after) if dumps(each.before) != dumps(each.after)]


def changes_in_behaviour(before: ToolSpec, after: ToolSpec) -> list[SetupChange]:
    """How a call would run otherwise with a later version of its tool."""
    old, new = before.behaviour, after.behaviour
    return [
        SetupChange(before.name, old.get(part), new.get(part), part.replace("_", " "))
        for part in {**old, **new}
        if old.get(part) != new.get(part)
    ]


def subjects(changes: list[SetupChange]) -> list[str]:
    return list(dict.fromkeys(change.subject for change in changes))


def is_reordered(old: Sequence[object], new: Sequence[object]) -> bool:
    shared = set(old) & set(new)
    return [key for key in old if key in shared] != [key for key in new if key in shared]


def _pairs(before: Setup, after: Setup) -> Iterator[SetupChange]:
    is_one_model = is_the_same_model(before.model, after.model)
    if not is_one_model:
        yield SetupChange("model", _in_words(before.model), _in_words(after.model))
    if _in_words(before.model) == _in_words(after.model):
        yield SetupChange("script", before.model.script, after.model.script)
    yield SetupChange("system prompt", before.system, after.system)
    yield from _pairs_of_tools(before.tools, after.tools)
    yield SetupChange("user", before.identity.user, after.identity.user)
    yield SetupChange("role", before.identity.role, after.identity.role)
    for name, value in after.settings:
        yield SetupChange(name.replace("_", " "), getattr(before.settings, name), value)
    yield SetupChange("the request’s other options", before.model.options, after.model.options)
    if is_one_model:
        yield SetupChange(WHERE_THE_MODEL_IS, _in_words(before.model), _in_words(after.model))


def is_the_same_model(one: ModelSpec, other: ModelSpec) -> bool:
    """Whether both are one real model, though it may be saved under another name, or be on another server."""
    return one.model == other.model and one.model not in ("", SCRIPTED, MANUAL)


def _in_words(model: ModelSpec) -> str:
    parts = [model.model, model.api, model.base_url]
    return f"{model.name} ({', '.join(dict.fromkeys(part for part in parts if part and part != model.name))})"


def _pairs_of_tools(before: list[OfferedTool], after: list[OfferedTool]) -> Iterator[SetupChange]:
    if list(map(id, before)) == list(map(id, after)):
        return  # Within a log, that is so whenever only the prompt has changed.
    old, new = (
        {tool.name: tool.model_dump(exclude=NOT_COMPARED) for tool in each} for each in (before, after)
    )
    versions = versions_in(before)
    for source, version in versions_in(after).items():
        yield SetupChange(f"the code of {source}", versions.get(source, version), version, "version")
    for name, tool in new.items():
        if name in old:
            yield from (SetupChange(name, old[name][part], tool[part], part) for part in tool)
        else:
            yield SetupChange(f"{name} added", "not offered", "offered")
    yield from (SetupChange(f"{name} removed", "offered", "not offered") for name in old if name not in new)
    if is_reordered(list(old), list(new)):
        yield SetupChange("the order of the tools", list(old), list(new))


def versions_in(tools: list[OfferedTool]) -> dict[str, str]:
    """The version of each source's code among these tools, by the source's name."""
    parts = (tool.implementation for tool in tools if tool.version)
    return {each.get("module") or each.get("server", ""): each["version"] for each in parts}
