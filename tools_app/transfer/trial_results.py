"""A trial's date and runs, as a workspace file holds them beside the trial's own file."""

from collections.abc import Mapping, Sequence
from typing import Literal, Self
from uuid import UUID, uuid5

from pydantic import NonNegativeInt, model_validator

from tools_app.executors.checks import check_pinned
from tools_app.loop.masking import Mask
from tools_app.loop.values import Value
from tools_app.models import Attempt, Batch, Session, Trial
from tools_app.transfer.dates import Date
from tools_app.trials.plans.masked_cases import masked
from tools_app.trials.plans.plan import FixedPlan, Plan, Report


class SavedAttempt(Value):
    setup: NonNegativeInt
    case: NonNegativeInt
    # Null if it was not done.
    report: Report | None = None
    # A place among the file's sessions.
    session: NonNegativeInt | None = None


class SavedBatch(Value):
    created: Date
    status: Literal["done", "stopped"]
    plan: FixedPlan
    attempts: list[SavedAttempt]

    @classmethod
    def of(
        cls, batch: Batch, sessions: Sequence[Session], places: Mapping[UUID | None, int], mask: Mask
    ) -> Self:
        """Returns a run of a trial, masked. One that is under way is saved as stopped."""
        attempts = list(batch.attempts.all())
        for attempt in attempts:
            attempt.session = sessions[places[attempt.session_id]] if attempt.session_id in places else None
        own = [batch.trial.mask_for(case) for case in batch.plan.cases]
        own += [attempt.session.current_mask for attempt in attempts if attempt.session]
        mask = mask.under(batch.trial.workspace.marks).including(
            value for each in own for value in each.values
        )
        mask = mask.covering(batch.plan.model_dump_json())
        saved = [
            SavedAttempt(
                setup=each.setup,
                case=each.case,
                report=each.report.masked(mask) if each.is_done else None,
                session=places.get(each.session_id),
            )
            for each in attempts
        ]
        is_done = batch.status == Batch.Status.DONE
        plan = _masked(batch.plan, mask)
        return cls(created=batch.created, status="done" if is_done else "stopped", plan=plan, attempts=saved)

    @model_validator(mode="after")
    def _fits_its_plan(self) -> Self:
        setups, cases = len(self.plan.setups), len(self.plan.cases)
        if not 0 < len(self.attempts) == self.plan.run_count or any(
            each.setup >= setups or each.case >= cases for each in self.attempts
        ):
            raise ValueError("its attempts are not those of its plan")
        return self


class SavedResults(Value):
    created: Date
    # The ids by which the runs name the trial's set-ups, their models, its cases and judges, in the order of its file.
    ids: list[UUID | None] = []
    batches: list[SavedBatch] = []

    @property
    def session_places(self) -> list[int]:
        return [each.session for batch in self.batches for each in batch.attempts if each.session is not None]

    async def check(self) -> None:
        for batch in self.batches:
            await batch.plan.check()
        tools = (tool for batch in self.batches for setup in batch.plan.setups for tool in setup.tools)
        for tool in {tool.model_dump_json(): tool for tool in tools}.values():
            await check_pinned(tool)

    def add_to(self, trial: Trial, ids: list[UUID | None], sessions: Mapping[int, Session]) -> int:
        """Gives a trial the runs that its workspace lacks, and returns how many. `ids` are its own, as in `ids_in`."""
        own, count = dict(zip(self.ids, ids, strict=False)), 0
        for saved in self.batches:
            batch = Batch.objects.filter(trial__workspace=trial.workspace, created=saved.created).first()
            if not batch:
                batch = trial.batches.create(
                    plan=_with_ids(saved.plan, own, trial), status="stopped", is_imported=True
                )
                Attempt.objects.bulk_create(
                    Attempt(batch=batch, setup=each.setup, case=each.case) for each in saved.attempts
                )
            if batch.is_imported and batch.status == Batch.Status.STOPPED:
                count += _fill_in(batch, saved, sessions)
        return count


def ids_in(plan: Plan) -> list[UUID | None]:
    return [
        *(key for setup in plan.setups for key in (setup.id, setup.model)),
        *(case.id for case in plan.cases),
        *(each if isinstance(each, UUID) else None for each in plan.judges),
    ]


def _fill_in(batch: Batch, saved: SavedBatch, sessions: Mapping[int, Session]) -> bool:
    """Saves the attempts that are done in the file and not yet here. Returns whether there was any."""
    pairs = [pair for pair in zip(batch.attempts.all(), saved.attempts, strict=False) if not pair[0].is_done]
    taken = set(
        Attempt.objects.filter(batch__trial__workspace=batch.trial.workspace).values_list(
            "session", flat=True
        )
    )
    for attempt, done in pairs:
        attempt.is_done, attempt.report = bool(done.report), done.report or Report()
        session = None if done.session is None else sessions.get(done.session)
        if session and session.id not in taken:
            attempt.session = session
            taken.add(session.id)
    Attempt.objects.bulk_update(
        [attempt for attempt, _ in pairs], ["is_done", "report", "session"], batch_size=100
    )
    Batch.objects.filter(id=batch.id).update(created=saved.created, status=saved.status)
    return any(done.report for _, done in pairs)


def _masked(plan: FixedPlan, mask: Mask) -> FixedPlan:
    cases = [
        masked(case.model_copy(update={"sensitive": mask.values})).model_copy(
            update={"sensitive": [], "picture_data": masked(case).picture_data}
        )
        for case in plan.cases
    ]
    return plan.model_copy(update={"cases": cases, "setups": list(map(mask.setup, plan.setups))})


def _with_ids(plan: FixedPlan, own: Mapping[UUID | None, UUID | None], trial: Trial) -> FixedPlan:
    """Returns a file's plan with the trial's ids. Any other is made one that leads to nothing in the workspace."""

    def here(key: UUID | None) -> UUID | None:
        return key and (own.get(key) or uuid5(trial.id, str(key)))

    setups = [
        setup.model_copy(
            update={
                "id": here(setup.id),
                "model_id": here(setup.model_id),
                "tools": [tool.model_copy(update={"id": None}) for tool in setup.tools],
            }
        )
        for setup in plan.setups
    ]
    plan = plan.with_judges(lambda each: here(each) or each if isinstance(each, UUID) else each)
    cases = [each.model_copy(update={"id": here(each.id)}) for each in plan.cases]
    return plan.model_copy(update={"setups": setups, "cases": cases})
