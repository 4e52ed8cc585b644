"""The routes for trials, their runs and their results."""

from typing import Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router, Status
from pydantic import BaseModel, computed_field, model_validator

from tools_app.api.auth import ApiRequest
from tools_app.api.common import FILE_BODY, Name, PageOut, Paging, find, page_of
from tools_app.api.session_bodies import SessionIn
from tools_app.library.sessions import default_model, default_tools
from tools_app.loop.setup import Descriptions, OfferedTool, RunPrompt
from tools_app.models import Attempt, Batch, Trial
from tools_app.refusal import NotFound, Refusal
from tools_app.runtime.database import in_pool, in_writer
from tools_app.schema.strict_json import Json
from tools_app.transfer.exports import trial_as_file
from tools_app.transfer.library_mask import LibraryMask
from tools_app.trials import batches, planning
from tools_app.trials.files import converting, trial_file
from tools_app.trials.plans.cases import Rewording
from tools_app.trials.plans.plan import BasePlan, FixedPlan, LibrarySetup, Plan, Report, ToolNames
from tools_app.trials.results.before_and_after import BeforeAndAfter, against_the_baseline
from tools_app.trials.results.grid import Cell
from tools_app.trials.results.verdict import Standing, TrialVerdict

router = Router()


class SetupIn(SessionIn):
    id: UUID | None = None
    name: Name | Literal[""] | None = None
    system: RunPrompt | None = None
    baseline: bool = False
    descriptions: Descriptions = {}
    live: ToolNames = []
    rewordings: list[Rewording] = []
    # Only as a set-up of this trial has them already, since they are not checked as the library's tools are.
    pinned: list[OfferedTool] = []


class TrialIn(BasePlan[SetupIn]):
    name: Name = "Trial"

    @model_validator(mode="before")
    @classmethod
    def _as_it_was_read(cls, data: Json) -> Json:
        """Flattens `plan` and drops the read-only fields, so that the answer to a GET can be sent back whole."""
        if not (isinstance(data, dict) and isinstance(data.get("plan"), dict)):
            return data
        read_only = {*TrialOut.model_fields, *TrialOut.model_computed_fields} - {"name"}
        return data["plan"] | {name: value for name, value in data.items() if name not in read_only}

    def apply(self, trial: Trial) -> Trial:
        model, tools = default_model(trial.workspace), default_tools(trial.workspace)
        defaults = {"model": model and model.id, "tools": [tool.id for tool in tools]}
        setups: list[dict[str, object]] = [
            defaults
            | {"name": setup.title or ""}
            | ({"tools": []} if setup.pinned else {})
            | setup.model_dump(include=set(LibrarySetup.model_fields), exclude_none=True)
            for setup in self.setups
        ]
        with trial.editing():
            had = [[], *(setup.pinned for setup in trial.plan.setups)]
            if any(setup.pinned not in had for setup in self.setups):
                raise Refusal("Pinned tools come from a run or a file, and cannot be edited.", field="pinned")
            trial.name = self.name if "name" in self.model_fields_set else trial.name or self.name
            trial.revise(**{name: getattr(self, name) for name in Plan.model_fields} | {"setups": setups})
            planning.runnable_plan(trial)
        return trial


class CellOut(BaseModel):
    # Places in the plan as it was run. The ids also hold after it has been edited.
    setup: int
    case: int
    setup_id: UUID | None = None
    case_id: UUID | None = None
    passed: int
    # Those that could be judged, so without the next two.
    runs: int
    provider_failures: int
    # Those that failed after a call that was not recorded.
    not_recorded: int = 0
    with_unrecorded_calls: int = 0
    interval: tuple[float, float]
    median_ms: float | None
    mean_tokens: int
    cost_usd: float | None
    chosen: dict[str, int]
    change_points: int | None
    change_is_noise: bool | None

    @classmethod
    def of(cls, cell: Cell, plan: FixedPlan | None = None) -> "CellOut":
        since = cell.since_last_run
        ours = {
            "setup": cell.setup,
            "case": cell.case,
            "setup_id": plan.setups[cell.setup].id if plan else None,
            "case_id": plan.cases[cell.case].id if plan and cell.case is not None else None,
            "change_points": since and since.points,
            "change_is_noise": since and since.is_noise,
        }
        return cls(
            **ours, **{name: getattr(cell.tally, name) for name in cls.model_fields if name not in ours}
        )


class BeforeAndAfterOut(BaseModel):
    """A set-up against the baseline, over the cases that have a rate on both."""

    setup_id: UUID | None
    before: float | None
    after: float | None
    before_interval: tuple[float, float]
    after_interval: tuple[float, float]
    is_noise: bool
    repeats_to_settle: int | None

    @classmethod
    def of(cls, pair: BeforeAndAfter) -> "BeforeAndAfterOut":
        return cls(
            setup_id=pair.changed.id,
            before=pair.before.rate,
            after=pair.after.rate,
            before_interval=pair.before.interval,
            after_interval=pair.after.interval,
            is_noise=pair.is_noise,
            repeats_to_settle=pair.repeats_to_settle if pair.is_noise else None,
        )


class TrialSummary(BaseModel, from_attributes=True):
    id: UUID
    name: str


class TrialOut(TrialSummary):
    plan: Plan
    # Of its latest run.
    status: str | None
    results: list[CellOut]
    # At a pass rate of 100%, once the run is done.
    verdict: Standing | None = None
    # How that run differed from the last that finished before it; null if there was none.
    changed_since_last_run: list[str] | None = None
    # What has changed since it began, so that `results` do not show it.
    outdated_by: list[str] = []
    against_baseline: list[BeforeAndAfterOut] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def requests(self) -> tuple[int, int]:
        """The fewest and the most requests to a model that a run sends."""
        return self.plan.request_range

    @classmethod
    def read(cls, trial: Trial) -> "TrialOut":
        if not (batch := trial.batches.first()):
            return cls(id=trial.id, name=trial.name, plan=trial.plan, status=None, results=[])
        grid = batch.grid()
        results = [CellOut.of(cell, grid.plan) for _, cells in grid.rows() for cell in cells]
        return cls(
            id=trial.id,
            name=trial.name,
            plan=trial.plan,
            status=batch.status,
            results=sorted(results, key=lambda result: result.setup),
            verdict=TrialVerdict(grid).standing if batch.status == Batch.Status.DONE else None,
            changed_since_last_run=list(grid.edits_since_last_run()) if grid.before else None,
            outdated_by=planning.changes_since(batch, trial),
            against_baseline=list(map(BeforeAndAfterOut.of, against_the_baseline(grid))),
        )


class AttemptOut(BaseModel):
    setup: int
    case: int
    setup_id: UUID | None = None
    case_id: UUID | None = None
    session: UUID | None
    report: Report | None


@router.get("", response=PageOut[TrialSummary])
async def list_trials(request: ApiRequest, paging: Query[Paging]) -> object:
    return await page_of(request.auth.trials.defer("plan"), paging, TrialSummary.model_validate)


@router.post("", response={201: TrialOut})
async def create_and_run(request: ApiRequest, body: TrialIn, wait: bool = True) -> object:
    await body.check()
    trial = await in_writer(body.apply, Trial(workspace=request.auth))
    return Status(201, await _after(await batches.start(trial), wait))


@router.post("/import", response={201: TrialOut}, openapi_extra=FILE_BODY)
async def import_trial(request: ApiRequest) -> object:
    trial = await in_writer(converting.from_file, request.auth, await trial_file.read(request.body))
    return Status(201, await in_pool(TrialOut.read, trial))


@router.get("/{uuid:trial_id}", response=TrialOut)
async def get_trial(request: ApiRequest, trial_id: UUID) -> TrialOut:
    return await in_pool(TrialOut.read, await find(request.auth.trials, trial_id))


@router.put("/{uuid:trial_id}", response=TrialOut)
async def replace_trial(request: ApiRequest, trial_id: UUID, body: TrialIn) -> TrialOut:
    await body.check()
    return await in_pool(
        TrialOut.read, await in_writer(body.apply, await find(request.auth.trials, trial_id))
    )


@router.delete("/{uuid:trial_id}", response={204: None})
async def delete_trial(request: ApiRequest, trial_id: UUID) -> object:
    await batches.delete(await find(request.auth.trials, trial_id))
    return Status(204, None)


@router.post("/{uuid:trial_id}/run", response=TrialOut)
async def run_again(request: ApiRequest, trial_id: UUID, wait: bool = True) -> TrialOut:
    return await _after(await batches.start(await find(request.auth.trials, trial_id)), wait)


@router.post("/{uuid:trial_id}/stop", response=TrialOut)
async def stop_trial(request: ApiRequest, trial_id: UUID) -> TrialOut:
    trial = await find(request.auth.trials, trial_id)
    await batches.stop(trial)
    return await in_pool(TrialOut.read, trial)


@router.post("/{uuid:trial_id}/resume", response=TrialOut)
async def resume_trial(request: ApiRequest, trial_id: UUID, wait: bool = True) -> TrialOut:
    batch = await _latest(request, trial_id)
    await batches.resume(batch)
    return await _after(batch, wait)


@router.get("/{uuid:trial_id}/attempts", response=PageOut[AttemptOut])
async def list_attempts(request: ApiRequest, trial_id: UUID, paging: Query[Paging]) -> object:
    batch = await _latest(request, trial_id)

    def present(attempt: Attempt) -> AttemptOut:
        return AttemptOut(
            setup=attempt.setup,
            case=attempt.case,
            setup_id=batch.plan.setups[attempt.setup].id,
            case_id=batch.plan.cases[attempt.case].id,
            session=attempt.session_id,
            report=attempt.shown_report if attempt.is_done else None,
        )

    return await page_of(batch.attempts.all(), paging, present)


@router.get("/{uuid:trial_id}/export")
async def export_trial(request: ApiRequest, trial_id: UUID, as_written: bool = False) -> HttpResponse:
    """The trial's file. With `as_written`, its tools and scripts keep the sensitive values that no case has."""
    trial = await find(request.auth.trials, trial_id)
    return (await in_pool(trial_as_file, trial, LibraryMask(request.auth, as_written))).as_download()


async def _latest(request: ApiRequest, trial_id: UUID) -> Batch:
    batch = await in_writer((await find(request.auth.trials, trial_id)).batches.first)
    if not batch:
        raise NotFound("This trial has not been run.")
    return batch


async def _after(batch: Batch, wait: bool) -> TrialOut:
    if wait:
        await batches.jobs.finished(batch.id)
        # It may have been edited or deleted meanwhile.
        batch.trial = await find(Trial.objects, batch.trial_id)
    return await in_pool(TrialOut.read, batch.trial)
