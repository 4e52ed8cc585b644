"""In words, how one plan of a trial differs from an earlier one."""

from collections.abc import Iterator, Sequence

from tools_app.analysis.pairing import paired
from tools_app.analysis.plans import Case, FixedPlan, FixedSetup
from tools_app.loop.setup import Identity, OfferedTool, Settings
from tools_app.loop.values import Value

MAX_QUOTED_CHARS = 40

_OPTIONS = {"repeat": "repeats", "concurrency": "runs at once", "real_writes": "real writes"}


def changes(before: FixedPlan, after: FixedPlan) -> Iterator[str]:
    before, after = paired(before, after)
    yield from _changes_in_setups(before, after)
    yield from _changes_in_cases(before.cases, after.cases)
    for name, label in _OPTIONS.items():
        old, new = getattr(before, name), getattr(after, name)
        if old != new:
            yield (
                f"{label} {'on' if new else 'off'}"
                if isinstance(new, bool)
                else f"{label} from {old} to {new}"
            )


def _changes_in_setups(before: FixedPlan, after: FixedPlan) -> Iterator[str]:
    old, new = ({setup.id: setup for setup in plan.setups} for plan in (before, after))
    for key, setup in new.items():
        if key not in old:
            yield f"{setup.name}: added"
        elif edits := list(_edits(old[key], setup)):
            yield f"{setup.name}: {', '.join(edits)}"
    yield from (f"{setup.name}: deleted" for key, setup in old.items() if key not in new)
    if _is_reordered(list(old), list(new)):
        yield "the order of the set-ups"


def _changes_in_cases(before: Sequence[Case], after: Sequence[Case]) -> Iterator[str]:
    old, new = ({case.id: case for case in cases} for cases in (before, after))
    for key, case in new.items():
        if key not in old or not case.asks_the_same_as(old[key]):
            yield f"{_quoted(case)}: {'edited' if key in old else 'added'}"
    yield from (f"{_quoted(case)}: deleted" for key, case in old.items() if key not in new)
    if _is_reordered(list(old), list(new)):
        yield "the order of the cases"


def _edits(old: FixedSetup, new: FixedSetup) -> Iterator[str]:
    if old.model_id != new.model_id or _differs(old.model, new.model, {"name", "script"}):
        yield "model"
    elif old.model.script != new.model.script:
        yield "script"
    if old.system != new.system:
        yield "system prompt"
    yield from _edits_of_tools(old.tools, new.tools)
    yield from (name for name in Identity.model_fields if _field_differs(old.identity, new.identity, name))
    for name in Settings.model_fields:
        if _field_differs(old.settings, new.settings, name):
            yield name.replace("_", " ")
    if old.name != new.name:
        yield f"was “{old.name}”"


def _edits_of_tools(before: Sequence[OfferedTool], after: Sequence[OfferedTool]) -> Iterator[str]:
    old, new = ({tool.name: tool for tool in tools} for tools in (before, after))
    for name, tool in new.items():
        if name not in old:
            yield f"{name} added"
        elif _differs(old[name], tool, {"id", "prompts"}):
            yield name
    yield from (f"{name} removed" for name in old if name not in new)
    if _is_reordered(list(old), list(new)):
        yield "the order of the tools"


def _differs(old: Value, new: Value, ignored: set[str]) -> bool:
    """As text, because the order of a schema's keys matters to a model."""
    return old.model_dump_json(exclude=ignored) != new.model_dump_json(exclude=ignored)


def _field_differs(old: Value, new: Value, name: str) -> bool:
    return old.model_dump_json(include={name}) != new.model_dump_json(include={name})


def _is_reordered(old: Sequence[object], new: Sequence[object]) -> bool:
    shared = set(old) & set(new)
    return [key for key in old if key in shared] != [key for key in new if key in shared]


def _quoted(case: Case) -> str:
    line = " ".join(case.message[: 4 * MAX_QUOTED_CHARS].split())
    return f"the case “{line[:MAX_QUOTED_CHARS]}{'…' * (len(line) > MAX_QUOTED_CHARS)}”"
