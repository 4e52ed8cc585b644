"""Puts a recorder's fault into the next reply that has a call."""

from dataclasses import replace
from typing import cast

from tools_app.loop.controls import Controls, Fault, Pauses
from tools_app.loop.conversation import ProposedCall, Reply
from tools_app.loop.faults import with_call_fault
from tools_app.loop.log import Log
from tools_app.loop.setup import Setup
from tools_app.loop.writer import tool_call
from tools_app.models import Recorder
from tools_app.runtime.database import in_writer
from tools_app.runtime.live import relay


async def with_fault(reply: Reply, recorder: Recorder, setup: Setup) -> Reply | None:
    """Returns the reply with the recorder's fault put into a call, and disarms the fault.

    None if the fault fits no call, or another request has used it up.
    """
    controls = Controls(Pauses(), fault=cast(Fault, recorder.fault or None))
    steps = [with_call_fault(tool_call(Log(), call), setup, controls) for call in reply.calls]
    if not any(step.injected for step in steps):
        return None
    if not await in_writer(Recorder.objects.filter(id=recorder.id, fault=recorder.fault).update, fault=""):
        return None
    relay.announce_change(recorder.id)
    calls = [
        ProposedCall(step.provider_id, step.name, step.raw_arguments, step.injected, step.replaced)
        for step in steps
    ]
    return replace(reply, calls=calls)
