"""The models that a trial's `judged` checks ask."""

import asyncio
from uuid import UUID

from tools_app.findings import findings
from tools_app.loop.masking import Mask
from tools_app.loop.ports import TurnFailure
from tools_app.models import Answer, Workspace
from tools_app.questions.judge import Judge, judging_model
from tools_app.questions.transcript import Transcript
from tools_app.refusal import Refusal
from tools_app.runtime.database import in_pool
from tools_app.trials.plans.checks import Judged, Turn
from tools_app.trials.plans.plan import Plan


def check_usable(plan: Plan, workspace: Workspace) -> None:
    """Refuses a plan whose runs would be paid for, and could then not be judged."""
    for check in {_id_of(check): check for check in plan.judged_checks}.values():
        try:
            judging_model(workspace, _id_of(check))
        except Refusal as refusal:
            raise type(refusal)(
                f"“{check.question[:80]}” cannot be judged. {refusal.message} Name another in its case."
            ) from None


async def ask(workspace: Workspace, turn: Turn, mask: Mask, check: Judged) -> tuple[str, str]:
    """Returns a model's answer about a turn and an account of it, or raises a Refusal if it gives none."""
    log = turn.log
    transcript = await asyncio.to_thread(lambda: Transcript.of(mask.log(log), findings(log, mask)))
    question = mask.text(check.question)
    if turn.given_seq > 1:
        question += f"\nJudge only what the agent did after step {turn.given_seq}. The rest is context."
    try:
        judge = await in_pool(Judge.of, workspace, _id_of(check))
        opinion = await judge.ask(question, transcript)
    except TurnFailure as failure:
        raise Refusal(f"The judging model gave no answer: {failure.message[:500]}") from None
    if opinion.value == Answer.Value.FAILED:
        raise Refusal(f"The judging model gave no answer: {opinion.reason[:500]}")
    read = ", which read a shortened run" * opinion.is_shortened
    cited = f" Step {opinion.seq}: “{opinion.quote[:200]}”" if opinion.seq else ""
    return (
        opinion.value,
        f"In the opinion of {judge.setup.model.name}{read}: {opinion.value}.{cited} {opinion.reason}",
    )


def _id_of(check: Judged) -> UUID | None:
    return check.model if isinstance(check.model, UUID) else None
