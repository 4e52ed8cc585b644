"""Many sessions as the cases of one trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction

from tools_app import limits
from tools_app.executors.checks import writes_elsewhere
from tools_app.loop.log import Log
from tools_app.loop.setup import OfferedTool, Setup
from tools_app.models import Session, Trial, Workspace
from tools_app.refusal import Refusal, TooLarge
from tools_app.reruns.forks import log_until
from tools_app.reruns.rerun import Rerun, round_at, setup_at
from tools_app.trials.planning import tools_of
from tools_app.trials.plans.cases import Case
from tools_app.trials.repeats.repeating import USUAL_REPEAT, after_setup, before_setup, model_for_a_trial
from tools_app.trials.repeats.run_cases import case_from, end_of_turn, problems_between, with_live_results


@dataclass(frozen=True)
class GatheredCases:
    trial: Trial
    added: int
    # Each is the session's title and the reason.
    left_out: list[str]
    # How many had another system prompt or other tools than the trial's first set-up.
    set_up_otherwise: int


def gather(workspace: Workspace, session_ids: Sequence[UUID], trial: Trial | None = None) -> GatheredCases:
    """Adds a case to a trial from each session's first turn with a problem, or else from its last turn.

    With no `trial`, a new one is made, and set up as the first session.
    """
    if len(session_ids) > limits.CASES_PER_TRIAL:
        raise TooLarge(f"A trial has at most {limits.CASES_PER_TRIAL} cases. Tick fewer sessions.")
    found: list[tuple[Case, Setup]] = []
    left_out, size = [], 0
    for key in session_ids:
        if session := workspace.sessions.filter(id=key).first():
            try:
                found.append(_case_of(session))
            except Refusal as refusal:
                left_out.append(f"“{session}”: {refusal.message}")
                continue
            if (size := size + found[-1][0].recorded_bytes) > limits.RECORDED_BYTES_PER_TRIAL:
                break  # The trial refuses this much, with the reason.
    if not found:
        raise Refusal(f"None of them makes a case. {' '.join(left_out[:3])}")
    first = found[0][1]
    with transaction.atomic():
        trial = trial or _trial_like(first, workspace, len(found))
        added = trial.add_cases([case for case, _ in found])
    return GatheredCases(trial, added, left_out, _count_unlike([setup for _, setup in found], trial))


def _case_of(session: Session) -> tuple[Case, Setup]:
    if not session.turns:
        raise Refusal("It has no message.")
    problems = problems_between(session, 1, session.last_seq)
    turn = (problems and session.turn_of(problems[0].seq)) or session.turns
    asked = session.stored_log.start_of_turn(turn) or 1
    last_seq = end_of_turn(session, asked)
    original = log_until(session, last_seq, session.workspace)
    round_, in_turn = round_at(original, asked), [each for each in problems if each.seq <= last_seq]
    setup = setup_at(session, round_, is_own=True)
    case = case_from(session, original, Log(original.steps[:asked]), setup, in_turn)
    # A trial would make up a write's result, and the recorded one is the better guess.
    is_live = Rerun(session.workspace, session, asked).results == "live" and not any(
        map(writes_elsewhere, setup.tools)
    )
    return with_live_results(case, setup.tools)[0] if is_live else case, setup


def _trial_like(setup: Setup, workspace: Workspace, sessions: int) -> Trial:
    model = model_for_a_trial(setup, workspace)
    trial = Trial(workspace=workspace, name=f"From {sessions:,} session{'s' * (sessions > 1)}")
    most = limits.RUNS_PER_TRIAL if workspace.is_host else limits.GUEST_RUNS_PER_TRIAL
    times = max(min(USUAL_REPEAT, most // (2 * sessions)), 1)
    trial.revise(setups=[before_setup(setup, model), after_setup(setup, model, workspace)], repeat=times)
    return trial


def _count_unlike(setups: list[Setup], trial: Trial) -> int:
    def preamble(system: str, tools: list[OfferedTool]) -> object:
        return system, {tool.name for tool in tools}

    if not (first := next(iter(trial.plan.setups), None)):
        return 0
    of_trial = preamble(first.system, tools_of(first, trial.workspace))
    return sum(preamble(each.system, each.tools) != of_trial for each in setups)
