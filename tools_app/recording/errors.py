"""A recorder's own errors, in the shape that the application's SDK can read."""

from tools_app.loop.ports import TurnFailure
from tools_app.net.outbound import NetworkFailure
from tools_app.recording.downstream import Downstream
from tools_app.recording.endpoints import vendor_of
from tools_app.refusal import Refusal, TooBusy

_STATUSES = {"budget_exhausted": 429, "setup": 404, "stalled": 504, "too_slow": 504}


def as_refusal(cause: Refusal | TurnFailure | NetworkFailure) -> Refusal:
    if isinstance(cause, Refusal):
        return cause
    refusal = Refusal(cause.message)
    refusal.code = cause.kind if isinstance(cause, NetworkFailure) else cause.code
    refusal.status = _STATUSES.get(refusal.code, 502)
    return refusal


def status_of(refusal: Refusal) -> int:
    # The vendors' APIs and OTLP say 400 where ours says 422.
    return 400 if refusal.status == Refusal.status else refusal.status


async def refuse(downstream: Downstream, refusal: Refusal) -> None:
    """Sends the application a refusal as an error of its vendor's API.

    Once a reply has begun, it is left unfinished, and the connection breaks as the server's did.
    """
    if downstream.has_started:
        return
    status = status_of(refusal)
    is_passing = status >= 500 or isinstance(refusal, TooBusy)
    body = vendor_of(downstream).error(status, refusal.code, f"Tool Playground: {refusal.message}")
    await downstream.answer_json(status, body, *([] if is_passing else [(b"x-should-retry", b"false")]))
