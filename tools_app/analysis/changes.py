"""How one set-up differs from another, in a person's words."""

from collections.abc import Iterator
from dataclasses import dataclass

from tools_app.loop.setup import Setup
from tools_app.schema.strict_json import Json, dumps

_SETTINGS = {
    "max_rounds": "requests a turn",
    "parallel": "parallel calls",
    "strict": "strict mode",
    "max_tokens": "output limit",
    "extra_body": "extra JSON",
}


@dataclass(frozen=True)
class Change:
    # Such as "system prompt", "tools" or the name of a tool that was edited.
    subject: str
    before: Json
    after: Json
    # The field of an edited tool.
    part: str = ""


def changes_between(before: Setup, after: Setup) -> list[Change]:
    # Compared as text, because the order of a schema's keys matters to a model.
    return [each for each in _pairs(before, after) if dumps(each.before) != dumps(each.after)]


def subjects(changes: list[Change]) -> list[str]:
    return list(dict.fromkeys(change.subject for change in changes))


def _pairs(before: Setup, after: Setup) -> Iterator[Change]:
    old, new = (each.model.model_dump(exclude={"script"}, exclude_defaults=True) for each in (before, after))
    yield Change("model", old, new)
    if old == new:
        yield Change("script", before.model.script, after.model.script)
    yield Change("system prompt", before.system, after.system)
    yield Change("role", before.identity.role, after.identity.role)
    yield Change("user", before.identity.user, after.identity.user)
    yield Change("tools", [tool.name for tool in before.tools], [tool.name for tool in after.tools])
    earlier = {tool.name: tool for tool in before.tools}
    for tool in after.tools:
        if tool.name in earlier:
            old, new = (each.model_dump(exclude={"id", "prompts"}) for each in (earlier[tool.name], tool))
            yield from (Change(tool.name, old[part], new[part], part) for part in new)
    for name, value in after.settings:
        yield Change(_SETTINGS.get(name, name.replace("_", " ")), getattr(before.settings, name), value)
