"""How often a model's answers agree with people's verdicts."""

from collections import Counter
from dataclasses import dataclass

from tools_app.models import Answer, Question, Session

# A question asks after a fault.
_EXPECTED = {
    Session.Verdict.BAD.value: Answer.Value.YES.value,
    Session.Verdict.GOOD.value: Answer.Value.NO.value,
}


@dataclass(frozen=True)
class Agreement:
    # Those with a verdict that the model has answered for. Unsure agrees with neither verdict.
    sessions: int
    agreed: int
    # The answer that most of their verdicts call for, and on how many of them it would agree.
    commoner_answer: str
    commoner_agreed: int


def of(question: Question) -> Agreement | None:
    """Returns None if no answered session has a verdict."""
    answered = question.answers.exclude(value__in=[Answer.Value.WAITING, Answer.Value.FAILED])
    rows = answered.exclude(session__verdict="").values_list("value", "session__verdict")
    if not (pairs := [(value, _EXPECTED[verdict]) for value, verdict in rows]):
        return None
    [commoner] = Counter(expected for _, expected in pairs).most_common(1)
    return Agreement(len(pairs), sum(value == expected for value, expected in pairs), *commoner)
