"""Finds the mistakes in a lesson whose file can be read, such as a goal about a tool that it does not have."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from tools_app.executors.checks import check_tool
from tools_app.loop.setup import ToolSpec
from tools_app.refusal import Refusal
from tools_app.trials.plans.checks import InOrder
from tools_app.workshops.lessons.goals import CallEndsWith
from tools_app.workshops.lessons.lesson import Lesson

# The keys and positions that lead to a value in the file.
Place = Sequence[str | int]


async def faults_in(lesson: Lesson) -> list[tuple[Place, str]]:
    faults = [*_unknown_tools(lesson), *_faults_of_solution(lesson)]
    for number, tool in enumerate(lesson.tools):
        try:
            await check_tool(tool)
        except Refusal as refusal:
            path = refusal.field.split(".")
            within = path if path[0] in ToolSpec.model_fields else ["implementation", *path]
            faults.append((["tools", number, *within], f"{tool.name}: {refusal.message}"))
    for number, goal in enumerate(lesson.goals):
        for position, check in enumerate(goal.turn):
            try:
                await check.check()
            except Refusal as refusal:
                faults.append((["goals", number, "turn", position], refusal.message))
    return faults


def _unknown_tools(lesson: Lesson) -> Iterator[tuple[Place, str]]:
    """Yields each use of a tool that is neither given, nor asked of the learner, nor missing on purpose."""
    given = [tool.name for tool in lesson.tools]
    told = re.findall(r"[\w-]+", " ".join([lesson.reading, lesson.task, lesson.hint, lesson.program]))
    missing_on_purpose = [
        check.tool
        for goal in lesson.goals
        for check in goal.turn
        if isinstance(check, CallEndsWith) and check.error == "unknown_tool"
    ]
    for place, name in _tools_named(lesson):
        if name and name not in (*given, *told, *missing_on_purpose):
            advice = "".join(
                f" Did you mean {near}?" for near in get_close_matches(name, given + told, 1, 0.8)
            )
            yield place, f"The lesson has no tool named {name}, and its text does not ask for one.{advice}"


def _tools_named(lesson: Lesson) -> Iterator[tuple[Place, str]]:
    for number, goal in enumerate(lesson.goals):
        if goal.tool:
            yield ["goals", number, "tool", "name"], goal.tool.name
        for position, check in enumerate(goal.turn):
            for name in check.tools if isinstance(check, InOrder) else [getattr(check, "tool", "")]:
                yield ["goals", number, "turn", position, "tool"], name
    for number, rule in enumerate(lesson.script.rules):
        # A rule that is ready only for a failure may well call an unknown tool on purpose.
        if {reply.when for reply in rule.replies} - {"always"} == {"error"}:
            continue
        for position, reply in enumerate(rule.replies):
            for at, call in enumerate(reply.calls):
                yield ["script", "rules", number, "replies", position, "calls", at, "tool"], call.tool


def _faults_of_solution(lesson: Lesson) -> Iterator[tuple[Place, str]]:
    if not lesson.solution:
        return
    sources = [lesson.program, *(str(tool.implementation.get("source", "")) for tool in lesson.tools)]
    for old in lesson.solution.code:
        if not any(old in source for source in sources):
            yield ["solution", "code", old], f"The lesson’s Python does not hold “{old[:80]}”."
    try:
        lesson.solution.applied_to(lesson.tools)
    except Refusal as refusal:
        yield refusal.field.split("."), refusal.message
