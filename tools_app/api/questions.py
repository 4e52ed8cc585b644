"""Questions that a model is asked about sessions, and its answers."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import BaseModel, ConfigDict, Field

from tools_app import limits
from tools_app.api.auth import ApiRequest
from tools_app.api.common import OptionalPaging, PageOut, Paging, find, page_of
from tools_app.api.many_sessions import SessionsIn
from tools_app.models import Answer, Question
from tools_app.questions import agreement, asking, forecast
from tools_app.questions.agreement import Agreement
from tools_app.questions.forecast import Forecast
from tools_app.questions.judge import judging_model
from tools_app.refusal import Refusal
from tools_app.review.search import Search
from tools_app.runtime.database import in_pool
from tools_app.trials.plans.checks import QuestionText

router = Router()


class QuestionIn(Search):
    """Its `model` is the one to ask. The list's filter of that name can go in the query string, as any other can."""

    model_config = ConfigDict(extra="forbid")

    question: QuestionText
    model: UUID  # type: ignore[assignment]
    sessions: Annotated[list[UUID], Field(min_length=1, max_length=limits.SESSIONS_PER_QUESTION)] | None = (
        None
    )

    async def session_ids(self, request: ApiRequest, in_query: Search) -> list[UUID]:
        filters = {name: getattr(in_query, name) for name in request.GET.keys() & Search.model_fields.keys()}
        filters |= {
            name: getattr(self, name) for name in self.model_fields_set - {"question", "model", "sessions"}
        }
        if bool(filters) == bool(self.sessions):
            raise Refusal('Give either `sessions` or the list’s filters. For every session, give "q": "".')
        if self.sessions:
            return await SessionsIn(sessions=self.sessions).own(request)
        return await in_pool(asking.sessions_found, Search(**filters), request.auth)


class QuestionOut(BaseModel):
    id: UUID
    question: str
    # The name of the model whose opinions the answers are.
    model: str
    status: str
    created: datetime
    counts: dict[str, int]
    agreement: Agreement | None

    @classmethod
    def of(cls, question: Question) -> Self:
        return cls(
            id=question.id,
            question=question.text,
            model=question.asked_of.name,
            status=question.status,
            created=question.created,
            counts=question.counts(),
            agreement=agreement.of(question),
        )


class AnswerOut(BaseModel):
    session: UUID
    answer: str
    seq: int | None
    quote: str
    reason: str
    # The model read only part of the session.
    shortened: bool
    # The session has gone on since.
    outdated: bool

    @classmethod
    def of(cls, answer: Answer) -> Self:
        return cls(
            session=answer.session_id,
            answer=answer.value,
            seq=answer.seq,
            quote=answer.shown_quote,
            reason=answer.shown_reason,
            shortened=answer.is_shortened,
            outdated=answer.is_outdated,
        )


@router.post("", response={201: QuestionOut})
async def ask(request: ApiRequest, body: QuestionIn, search: Query[Search], wait: bool = True) -> object:
    question = await asking.start(
        request.auth, body.question, body.model, await body.session_ids(request, search)
    )
    return Status(201, await _after(request, question.id, wait))


@router.post("/forecast", response=Forecast)
async def estimate(request: ApiRequest, body: QuestionIn, search: Query[Search]) -> object:
    """Says what the question would send and cost, and sends nothing."""
    model = await in_pool(judging_model, request.auth, body.model)
    return asdict(await in_pool(forecast.of, model, await body.session_ids(request, search)))


@router.get("", response=PageOut[QuestionOut])
async def list_questions(request: ApiRequest, paging: Query[Paging]) -> object:
    return await page_of(request.auth.questions.all(), paging, QuestionOut.of)


@router.get("/{uuid:question_id}", response=QuestionOut)
async def read_question(request: ApiRequest, question_id: UUID, wait: bool = False) -> object:
    return await _after(request, (await find(request.auth.questions, question_id)).id, wait)


@router.get("/{uuid:question_id}/answers", response=PageOut[AnswerOut])
async def list_answers(
    request: ApiRequest,
    question_id: UUID,
    paging: Query[OptionalPaging],
    answer: Literal["yes", "no", "unsure", "failed"] | None = None,
) -> object:
    """Lists the answers that have come so far."""
    given = (await find(request.auth.questions, question_id)).given_answers(answer)

    def read() -> object:
        return {
            "items": list(map(AnswerOut.of, given[paging.offset :][: paging.limit])),
            "count": given.count(),
        }

    return await in_pool(read)


@router.post("/{uuid:question_id}/stop", response=QuestionOut)
async def stop_question(request: ApiRequest, question_id: UUID) -> object:
    await asking.stop(await find(request.auth.questions, question_id))
    return await _after(request, question_id, wait=False)


@router.post("/{uuid:question_id}/resume", response=QuestionOut)
async def resume_question(request: ApiRequest, question_id: UUID, wait: bool = True) -> object:
    """Asks about the sessions that have no answer yet, or whose request failed."""
    await asking.resume(await find(request.auth.questions, question_id))
    return await _after(request, question_id, wait)


@router.delete("/{uuid:question_id}", response={204: None})
async def delete_question(request: ApiRequest, question_id: UUID) -> object:
    await asking.delete(await find(request.auth.questions, question_id))
    return Status(204, None)


async def _after(request: ApiRequest, question_id: UUID, wait: bool) -> QuestionOut:
    if wait:
        await asking.jobs.finished(question_id)
    return await in_pool(QuestionOut.of, await find(request.auth.questions, question_id))
