"""What a question would send and cost, before anything is sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from statistics import fmean
from uuid import UUID

from tools_app import limits
from tools_app.apis import DIALECTS, prices
from tools_app.loop.steps import Usage
from tools_app.models import ChatModel, Session
from tools_app.questions.opinions import SYSTEM, TOOL
from tools_app.questions.transcript import Transcript
from tools_app.schema.strict_json import dumps

SESSIONS_SAMPLED = 20
# Prose has about four, and JSON fewer.
BYTES_PER_TOKEN = 3.5
REPLY_TOKENS = 200


@dataclass(frozen=True)
class Forecast:
    requests: int
    input_tokens: int
    # At list price. None where that is not known, as on a local server.
    cost_usd: float | None


def of(model: ChatModel, session_ids: Sequence[UUID]) -> Forecast:
    """Estimates from a sample of the sessions, since reading a thousand takes seconds."""
    sample = Session.objects.filter(id__in=session_ids[:: ceil(len(session_ids) / SESSIONS_SAMPLED)])
    sizes = [_bytes_of(session) for session in sample.select_related("workspace")]
    tokens = round((fmean(sizes or [0]) + len(SYSTEM) + len(dumps(TOOL.parameters))) / BYTES_PER_TOKEN)
    usage, dialect = Usage(input_tokens=tokens, output_tokens=REPLY_TOKENS), DIALECTS.get(model.api)
    cost = prices.cost(usage, model.spec, dialect.vendor) if dialect else None
    return Forecast(len(session_ids), tokens * len(session_ids), cost and cost * len(session_ids))


def _bytes_of(session: Session) -> int:
    if session.is_large:
        return limits.JUDGED_CHARS
    return len(Transcript.of(session.shown(), []).within(limits.JUDGED_CHARS)[0].encode(errors="replace"))
