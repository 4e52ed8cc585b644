"""What the session routes take and give."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from django.db import transaction
from django.http import HttpResponse
from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, StrictBool

from tools_app import limits
from tools_app.api.common import Name, as_json
from tools_app.library.sessions import default_model, default_tools
from tools_app.loop.controls import Fault, Pauses
from tools_app.loop.log import Log
from tools_app.loop.rounds import Totals
from tools_app.loop.setup import Identity, Settings, SystemPrompt
from tools_app.loop.stages import Status, described, next_stage, status_of
from tools_app.loop.steps import Step
from tools_app.loop.values import Value
from tools_app.models import Session
from tools_app.models.chat_model import usable_models
from tools_app.refusal import NotFound
from tools_app.review import judging, labels
from tools_app.runtime.journal import DatabaseJournal
from tools_app.runtime.runs import Run
from tools_app.schema.strict_json import Json, JsonObject

_NONE_IF_EMPTY = BeforeValidator(lambda value: value or None)


class SessionIn(Value):
    """A session's set-up and labels. Whatever is left out keeps its value, or in a new session gets the default."""

    title: Name | None = None
    model: UUID | None = None
    tools: list[UUID] | None = Field(default=None, max_length=limits.TOOLS_PER_SESSION)
    system: SystemPrompt | None = None
    identity: Identity | None = None
    settings: Settings | None = None
    tags: list[str] | None = None
    # Null takes it back.
    verdict: Literal["good", "bad"] | None = None
    pauses: Pauses | None = None
    # Null disarms it.
    fault: Fault | None = None

    @transaction.atomic
    def apply(self, session: Session) -> Session:
        workspace, is_new = session.workspace, session._state.adding
        if self.model:
            session.model = usable_models(workspace).filter(id=self.model).first()
            session.alias = None  # type: ignore[assignment]
            if not session.model:
                raise NotFound(f"There is no model {self.model}.")
        elif is_new:
            session.model = default_model(workspace)
        session.system = session.system if self.system is None else self.system
        session.identity = session.identity.overlaid(self.identity)
        session.settings = session.settings.overlaid(self.settings)
        session.pauses, session.fault = session.pauses.overlaid(self.pauses), self.fault or ""
        changed = self.model_fields_set & {"model", "system", "identity", "settings", "pauses", "fault"}
        session.save(update_fields=None if is_new else changed)
        if self.title or self.tags is not None:
            labels.label(session, self.title, self.tags)
        if "verdict" in self.model_fields_set:
            judging.give_verdict(session, self.verdict or "")
        if self.tools is not None:
            found = workspace.tools.defer("spec").in_bulk(self.tools)
            for missing in set(self.tools) - found.keys():
                raise NotFound(f"There is no tool {missing}.")
            session.offer([found[tool_id] for tool_id in dict.fromkeys(self.tools)])
        elif is_new:
            session.offer(default_tools(workspace))
        return session


class MessageIn(Value):
    text: str


class DecisionIn(Value):
    approve: StrictBool
    arguments: JsonObject | None = None
    # Who decides; by default, the session's user at this moment.
    by: Name | None = None


class CallIn(Value):
    name: str
    # Text is passed on as it is, so that a call can be broken on purpose.
    arguments: JsonObject | str = {}


class ReplyIn(Value):
    text: str = ""
    calls: list[CallIn] = []


class ResultIn(Value):
    result: Json = None
    error: str = ""


class SessionSummary(BaseModel, from_attributes=True):
    id: UUID
    title: str
    status: Status
    tags: list[str] = Field(validation_alias=AliasChoices("tag_list", "tags"))
    parent: UUID | None = Field(validation_alias=AliasChoices("parent_id", "parent"))
    # For a sub-agent's run: the session that began it, and the step of that call.
    caller: UUID | None = Field(validation_alias=AliasChoices("caller_id", "caller"))
    caller_seq: Annotated[int | None, _NONE_IF_EMPTY]
    # Someone's application runs it. It has a `recorder` until that is deleted.
    is_observed: bool
    recorder: UUID | None = Field(validation_alias=AliasChoices("recorder_id", "recorder"))
    verdict: Annotated[str | None, _NONE_IF_EMPTY]
    turns: int
    totals: Totals
    created: datetime
    updated: datetime


class TurnOut(BaseModel):
    id: UUID
    status: Status
    pending: list[str]
    # What a paused loop will do next.
    paused_before: str | None
    awaits_reply: bool
    steps: list[Annotated[Step, Field(discriminator="kind")]]

    @classmethod
    def of(cls, session_id: UUID, log: Log, after: int = 0, is_observed: bool = False) -> "TurnOut":
        pending = [] if is_observed else [call.id for call in log.pending]
        stage = next_stage(log) if log.is_paused else None
        return TurnOut(
            id=session_id,
            status=status_of(log, is_observed),
            pending=pending,
            paused_before=described(stage) if stage else None,
            awaits_reply=log.awaits_reply,
            steps=log.after(after),
        )

    @classmethod
    def read_after(cls, session: Session, seq: int = 0) -> "TurnOut":
        session.refresh_from_db()
        log = session.stored_log.rounds(seq, session.last_seq) if seq else session.log()
        return TurnOut.of(session.id, log, seq, session.is_observed)

    @classmethod
    async def after(cls, run: Run, wait: bool = True) -> "TurnOut":
        if wait:
            await run.finished()
        journal = await DatabaseJournal.open(run.journal.session.id) if run.is_overtaken else run.journal
        return cls.of(journal.session.id, journal.committed_since(run.first_seq), after=run.first_seq - 1)


class SessionOut(TurnOut, SessionSummary):
    model: UUID | None
    tools: list[UUID]
    system: str
    identity: Identity
    settings: Settings
    pauses: Pauses
    fault: str | None
    notes: dict[int, str]
    share_url: str | None
    sub_runs: list[UUID]

    @classmethod
    async def response(cls, session: Session, status: int = 200) -> HttpResponse:
        return await as_json(session.is_large, cls.read, session, status=status)

    @classmethod
    def read(cls, session: Session) -> "SessionOut":
        turn = TurnOut.read_after(session)
        return cls(
            **dict(SessionSummary.model_validate(session)) | dict(turn),
            model=session.model_id,
            tools=list(session.offer_set.order_by("id").values_list("tool_id", flat=True)),
            system=session.system,
            identity=session.identity,
            settings=session.settings,
            pauses=session.pauses,
            fault=session.fault or None,
            notes=dict(session.notes.values_list("seq", "text")),
            share_url=session.share_url or None,
            sub_runs=list(session.sub_runs.order_by("caller_seq").values_list("id", flat=True)),
        )
