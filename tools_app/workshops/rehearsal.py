"""Tries a lesson as a learner would: first as it is set up, and then with its sample solution."""

import asyncio
import os
from asyncio.subprocess import PIPE, STDOUT

from tools_app.executors.checks import check_tool, naming_faults_of
from tools_app.library import adding
from tools_app.loop.setup import ToolSpec
from tools_app.models import Progress, Session, Workspace
from tools_app.recording import save_queues
from tools_app.refusal import Refusal
from tools_app.runtime import actions
from tools_app.runtime.database import in_writer
from tools_app.trials.plans.checks import Turn
from tools_app.workshops import checking, learning
from tools_app.workshops.lessons import Lesson
from tools_app.workshops.lessons.solution import Solution

PROGRAM_SECONDS = 60


class Rehearsal:
    """Runs lessons in a workspace. A lesson's program is run by `python`, and reaches its recorder at `site`."""

    def __init__(self, workspace: Workspace, site: str, python: str) -> None:
        self.workspace, self.site, self.python = workspace, site, python

    async def faults_of(self, lesson: Lesson, solution: Solution) -> list[str]:
        """Returns each goal that the solution misses, and says so if the lesson can be passed without it."""
        lesson = lesson.model_copy(update={"script": lesson.script.model_copy(update={"delay_ms": 0})})
        try:
            untouched = Solution(messages=solution.messages, approve=solution.approve)
            is_free = solution.changes_setup and await self._meets_all(lesson, untouched)
            progress, remarks = await self._attempt(lesson, solution)
        except Refusal as refusal:
            return [refusal.message]
        missed = [
            f"Goal {number} is not met: {state.text} {state.remark}".strip()
            for number, state in enumerate(progress.checked.goals, 1)
            if not state.is_met
        ]
        return missed + remarks if missed else ["Every goal is met without the solution’s changes."] * is_free

    async def _meets_all(self, lesson: Lesson, solution: Solution) -> bool:
        progress, _ = await self._attempt(lesson, solution)
        return progress.goals_met == len(lesson.goals)

    async def _attempt(self, lesson: Lesson, solution: Solution) -> tuple[Progress, list[str]]:
        """Starts the lesson afresh and does as the solution says. Returns the progress, and what each message got."""
        progress = await learning.begin(self.workspace, lesson, afresh=True)
        assert progress.session
        tools = solution.applied_to(lesson.tools)
        for tool in tools:
            with naming_faults_of(tool):
                await check_tool(tool)
        await in_writer(self._apply, solution, tools, progress.session)
        if lesson.program:
            remarks = [await self._run_program(lesson, solution)]
        else:
            messages = solution.messages or lesson.prompts
            remarks = [await self._send(progress.session, each, solution.approve) for each in messages]
        right = {number: goal.options.index(goal.answer) for number, goal in lesson.questions.items()}
        progress = await learning.begin(self.workspace, lesson)
        return await checking.check(progress, lesson, right), remarks

    def _apply(self, solution: Solution, tools: list[ToolSpec], session: Session) -> None:
        session.offer(adding.add_tools(self.workspace, tools))
        session.system = session.system if solution.system is None else solution.system
        session.settings = session.settings.overlaid(solution.settings)
        session.save(update_fields=["system", "settings"])

    async def _send(self, session: Session, message: str, approve: bool) -> str:
        run = await actions.send_message(session.id, message)
        await run.finished()
        while waiting := [call for call in run.journal.log.open_calls if call.awaits_decision]:
            run = await actions.decide(session.id, waiting[0].id, approve)
            await run.finished()
        turn = Turn(run.journal.log)
        return f"“{message}” got {turn.calls_made}, and {f'the answer “{turn.answer}”' if turn.answer else 'no answer'}"

    async def _run_program(self, lesson: Lesson, solution: Solution) -> str:
        recorder = await in_writer(learning.recorder_for, self.workspace, lesson)
        source = solution.edited(lesson.program_for(self.site + recorder.path))
        process = await asyncio.create_subprocess_exec(
            self.python,
            "-",
            stdin=PIPE,
            stdout=PIPE,
            stderr=STDOUT,
            env=os.environ | {"no_proxy": "127.0.0.1"},
        )
        try:
            printed, _ = await asyncio.wait_for(process.communicate(source.encode()), PROGRAM_SECONDS)
        except TimeoutError:
            process.kill()
            await process.wait()
            raise Refusal(f"The program did not end within {PROGRAM_SECONDS} s.") from None
        await save_queues.flush(recorder.id)
        last_line = printed.decode(errors="replace").strip().rpartition("\n")[2]
        return f"The program ended with code {process.returncode}: {last_line}"
