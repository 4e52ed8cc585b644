"""A question and a model's answers to it, as a workspace file holds them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self
from uuid import UUID

from pydantic import Field, NonNegativeInt, PositiveInt

from tools_app import limits
from tools_app.loop.masking import Mask
from tools_app.loop.setup import ModelSpec
from tools_app.loop.values import Value
from tools_app.models import Answer, Question, Session, Workspace
from tools_app.questions.opinions import REASON_CHARS
from tools_app.transfer.dates import Date
from tools_app.trials.plans.checks import QuestionText

_Words = Annotated[str, Field(max_length=10 * REASON_CHARS, pattern=r"^[^\x00]*$")]


class SavedAnswer(Value):
    # A place among the file's sessions.
    session: NonNegativeInt
    value: Answer.Value
    seq: PositiveInt | None = Field(default=None, le=limits.STEPS_PER_SESSION)
    quote: _Words = ""
    reason: _Words = ""
    is_shortened: bool = False
    last_seq: NonNegativeInt = Field(default=0, le=limits.STEPS_PER_SESSION)


class SavedQuestion(Value):
    text: QuestionText
    # Only its name, for whose opinions these are. So the question cannot go on where the file is imported.
    model: str = Field(max_length=limits.NAME_CHARS)
    created: Date
    answers: list[SavedAnswer] = Field(max_length=limits.SESSIONS_PER_QUESTION)

    @classmethod
    def of(
        cls, question: Question, sessions: Sequence[Session], places: Mapping[UUID | None, int], mask: Mask
    ) -> Self:
        answers = []
        for answer in question.answers.all():
            if (place := places.get(answer.session_id)) is not None:
                answer.session = sessions[place]
                shown = {"quote": mask.text(answer.shown_quote), "reason": mask.text(answer.shown_reason)}
                fields = {name: getattr(answer, name) for name in SavedAnswer.model_fields}
                answers.append(SavedAnswer(**fields | shown | {"session": place}))
        text = mask.including(
            value for each in answers for value in sessions[each.session].current_mask.values
        ).text(question.text)
        return cls(
            text=text[: limits.QUESTION_CHARS],
            model=question.asked_of.name,
            created=question.created,
            answers=answers,
        )

    def add_to(self, workspace: Workspace, sessions: Mapping[int, Session]) -> None:
        """Adds the question, unless the workspace has it."""
        if workspace.questions.filter(created=self.created).exists():
            return
        workspace.check_storage(adding="questions")
        is_whole = all(each.value != Answer.Value.WAITING for each in self.answers)
        question = workspace.questions.create(
            text=self.text,
            asked_of=ModelSpec(name=self.model, api=""),
            status=Question.Status.DONE if is_whole else Question.Status.STOPPED,
        )
        Question.objects.filter(id=question.id).update(created=self.created)
        rows = [
            Answer(question=question, **dict(each) | {"session": sessions[each.session]})
            for each in self.answers
            if each.session in sessions
        ]
        Answer.objects.bulk_create(rows, ignore_conflicts=True)
