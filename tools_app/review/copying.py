"""What forks and imports share: a new session that starts with steps from elsewhere."""

from tools_app.loop.log import Log
from tools_app.loop.setup import Setup, Toolset
from tools_app.loop.stages import status_of
from tools_app.loop.steps import ModelResponse, Request, Step
from tools_app.models import Session
from tools_app.models.step import StepRow, append_steps
from tools_app.runtime.environment import within_guest_limits
from tools_app.runtime.journal import summary_of


def without_native(step: Step) -> Step:
    return step.model_copy(update={"native": None}) if isinstance(step, ModelResponse) else step


def within_limits(step: Step) -> Step:
    """An open call runs with the tool as its request recorded it."""
    if not isinstance(step, Request) or not step.setup:
        return step
    setup = step.setup.model_copy(update={"tools": within_guest_limits(step.setup.tools)})
    return step.model_copy(update={"setup": setup})


def adopt(session: Session, setup: Setup) -> None:
    session.system, session.identity, session.settings = (
        setup.system.replace("\0", ""),
        setup.identity,
        setup.settings,
    )
    session.pinned = Toolset(tools=setup.tools)


def save_with_log(session: Session, log: Log, wires: dict[int, bytes]) -> None:
    # It is saved at rest. Whoever wants it to run resumes it.
    log.is_paused = status_of(log) == "running"
    turns = log.turns()
    for name, value in summary_of(session, log).items():
        setattr(session, name, value)
    session.turns, session.totals, session.inherited_seq = len(turns), log.totals(), log.last_seq
    session.mask = session.mask.under(session.workspace.marks).widened(log)
    records = [
        StepRow.of(step, number, wires.get(step.seq)) for number, turn in enumerate(turns, 1) for step in turn
    ]
    session.stored_bytes += sum(record.size for record in records)
    session.save()
    session.workspace.check_storage()
    append_steps(session.id, records)
