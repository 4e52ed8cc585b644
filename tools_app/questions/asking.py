"""Putting a question to a model for each of many sessions. Progress is in the database, so it survives a restart."""

import asyncio
import logging
from collections.abc import Sequence
from uuid import UUID

from django.db import transaction

from tools_app import fairness, limits
from tools_app.loop.ports import TurnFailure
from tools_app.models import Answer, Question, Session, Workspace, lease
from tools_app.net.addresses import is_local
from tools_app.questions.judge import Judge, judging_model
from tools_app.questions.opinions import Opinion
from tools_app.questions.transcript import Transcript
from tools_app.refusal import Conflict, Refusal, StorageFailure, TooLarge
from tools_app.review import digests, selection
from tools_app.review.diagnosis import Diagnosis
from tools_app.review.search import Search
from tools_app.runtime import bulk
from tools_app.runtime.database import in_pool, in_writer
from tools_app.runtime.jobs import Jobs

AT_ONCE = 4
# After one of these, the next session would fare no better.
_HOPELESS = ("auth", "forbidden", "quota", "unreachable", "budget_exhausted", "setup")

logger = logging.getLogger(__name__)


def check_count(sessions: int) -> None:
    if not sessions:
        raise Refusal("There is no session to ask about.", field="sessions")
    if sessions > limits.SESSIONS_PER_QUESTION:
        raise TooLarge(
            f"A question is about at most {limits.SESSIONS_PER_QUESTION:,} sessions. Narrow the list with a filter.",
            field="sessions",
        )


def sessions_found(search: Search, workspace: Workspace) -> list[UUID]:
    found = search.run(workspace).sessions.values_list("id", flat=True)
    check_count(len(ids := list(found[: limits.SESSIONS_PER_QUESTION + 1])))
    return ids


async def start(
    workspace: Workspace, text: str, model_id: UUID, session_ids: Sequence[UUID], key: UUID | None = None
) -> Question:
    """Saves a question and begins to ask it. With the `key` of one that was saved before, it only returns that."""
    question = await in_writer(_saved, workspace, text, model_id, session_ids, key)
    await jobs.take_up(question.id)
    return question


async def resume(question: Question) -> None:
    """Asks about the sessions that have no answer yet, and again about those whose request failed."""
    await in_writer(_reopen, question)
    await jobs.take_up(question.id)


async def stop(question: Question) -> None:
    await jobs.stop(Question.objects.filter(id=question.id))


async def delete(question: Question) -> None:
    await stop(question)
    await in_writer(Question.objects.filter(id=question.id).delete)


@transaction.atomic
def _saved(
    workspace: Workspace, text: str, model_id: UUID, session_ids: Sequence[UUID], key: UUID | None
) -> Question:
    Workspace.objects.lock(workspace.id)
    if key and (same := workspace.questions.filter(key=key, text=text, model=model_id).first()):
        return same
    check_count(len(session_ids))
    check_count(len(session_ids := selection.existing(workspace, session_ids)))
    workspace.check_storage(adding="questions")
    model = judging_model(workspace, model_id)
    question = workspace.questions.create(text=text, model=model, asked_of=model.spec, key=key)
    lease.hand_over(Question.objects.filter(id=question.id))
    Answer.objects.bulk_create(Answer(question=question, session_id=each) for each in session_ids)
    return question


@transaction.atomic
def _reopen(question: Question) -> None:
    _judge_of(question)
    idle = Question.objects.filter(id=question.id).exclude(status=Question.Status.RUNNING)
    if lease.hand_over(idle, status=Question.Status.RUNNING):
        question.answers.filter(value=Answer.Value.FAILED).update(value=Answer.Value.WAITING, reason="")


def _judge_of(question: Question) -> Judge:
    judge = Judge.of(question.workspace, question.model_id)
    if not judge.setup.model.is_same_model(question.asked_of):
        raise Conflict(f"{question.asked_of.name} has been changed since this was asked. Ask a new question.")
    return judge


def _transcript_of(session: Session) -> Transcript:
    digests.update(session)
    return Transcript.of(session.shown(), Diagnosis.of(session).after(0))


async def _drive(question_id: UUID, driver: UUID) -> None:
    question = await in_writer(Question.objects.select_related("workspace").get, id=question_id)
    fairness.guest.set(question.workspace.guest_id)
    unanswered = Answer.objects.filter(question__driver=driver, value=Answer.Value.WAITING)
    waiting = iter(await in_writer(lambda: list(unanswered.values_list("id", "session"))))
    chars = limits.JUDGED_CHARS

    async def opinion_on(session: Session) -> Opinion:
        nonlocal chars
        transcript = await bulk.run(session.is_large, _transcript_of, session)
        # Afresh each time, since the model may have been deleted, changed or taken back.
        judge = await in_pool(_judge_of, question)
        judge.chars = chars
        opinion = await judge.ask(await in_pool(lambda: session.current_mask.text(question.text)), transcript)
        chars = min(chars, judge.chars)
        return opinion

    async def work() -> None:
        for answer_id, session_id in waiting:
            own = unanswered.filter(id=answer_id)
            asked = Session.objects.filter(id=session_id, answers__in=own).select_related("workspace")
            if not (session := await in_pool(asked.first)):
                continue
            try:
                opinion = await opinion_on(session)
            except StorageFailure:
                raise
            except (TurnFailure, Refusal) as failure:
                opinion = Opinion.failed(failure.message)
                if isinstance(failure, TurnFailure) and failure.code in _HOPELESS:
                    unasked = unanswered.filter(id__in=[key for key, _ in waiting])
                    why = (
                        ""
                        if failure.code == "budget_exhausted"
                        else "Not sent, since another request failed: "
                    )
                    told = Opinion.failed(why + failure.message)
                    await in_writer(unasked.update, **told._asdict())
            except Exception:
                # Otherwise the job would start again and again, and pay each time for the requests under way.
                logger.exception("A question could not be asked about session %s", session_id)
                opinion = Opinion.failed("This could not be asked. The server's log says why.")
            await in_writer(own.update, **opinion._asdict(), last_seq=session.last_seq)

    async with asyncio.TaskGroup() as workers:
        # A local server often answers one request at a time, and the rest would time out in its queue.
        for _ in range(1 if is_local(question.asked_of.base_url) else AT_ONCE):
            workers.create_task(work())


jobs = Jobs(Question, _drive)
