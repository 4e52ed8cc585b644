"""A recorder's own errors, in the shape that the application's SDK can read."""

from tools_app.loop.ports import TurnFailure
from tools_app.net.outbound import NetworkFailure
from tools_app.recording.caller import Caller
from tools_app.recording.targets import vendor_of
from tools_app.refusal import Refusal, TooBusy

_STATUSES = {"budget_exhausted": 429, "setup": 404, "stalled": 504, "too_slow": 504}


def as_refusal(cause: Refusal | TurnFailure | NetworkFailure) -> Refusal:
    if isinstance(cause, Refusal):
        return cause
    refusal = Refusal(cause.message)
    refusal.code = cause.kind if isinstance(cause, NetworkFailure) else cause.code
    refusal.status = _STATUSES.get(refusal.code, 502)
    return refusal


async def refuse(caller: Caller, refusal: Refusal) -> None:
    """Once a reply has begun, it is left unfinished, and the connection breaks as the server's did."""
    if caller.has_started:
        return
    # The vendors' APIs say 400 where ours says 422.
    status = 400 if refusal.status == Refusal.status else refusal.status
    is_passing = status >= 500 or isinstance(refusal, TooBusy)
    body = vendor_of(caller).error(status, refusal.code, f"Tool Playground: {refusal.message}")
    await caller.answer_json(status, body, *([] if is_passing else [(b"x-should-retry", b"false")]))
