"""What a rerun asks for, and what follows from that. A fork, a repeat and the panel all ask here."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Annotated, Literal
from uuid import UUID

from django.utils.functional import cached_property
from pydantic import Field

from tools_app import limits
from tools_app.apis import DIALECTS, SCRIPTED
from tools_app.executors.checks import has_external_effects
from tools_app.findings.failures import keeping_its_failure
from tools_app.loop.forking import with_result_edited
from tools_app.loop.log import Log
from tools_app.loop.playback import Recorded
from tools_app.loop.rounds import Call, Round
from tools_app.loop.setup import (
    Alias,
    Descriptions,
    Identity,
    ModelSpec,
    OfferedTool,
    RunPrompt,
    Settings,
    Setup,
    described,
)
from tools_app.loop.steps import CallStep, Context, Request, ToolResult, UserMessage
from tools_app.loop.values import Value
from tools_app.models import ChatModel, Session, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.refusal import NotFound, Refusal
from tools_app.runtime.playbacks import playback_of
from tools_app.schema.strict_json import JsonObject

Results = Literal["live", "recorded"]

# A router's or a vendor's prefix, and a snapshot's date.
_AROUND_A_NAME = re.compile(r"^.*/|[-@:](\d{4}-?\d\d-?\d\d|latest)$")


class Changes(Value):
    """What a rerun changes in the set-up. Whatever is left out stays as it was."""

    system: RunPrompt | None = None
    descriptions: Descriptions = {}
    identity: Identity | None = None
    settings: Settings | None = None
    results: Results | None = None
    # The library's tool that really runs for each name, when results are live or a call was not recorded.
    links: Annotated[dict[str, UUID], Field(max_length=limits.TOOLS_PER_SESSION)] | None = None

    def linked(self, tools: list[OfferedTool], workspace: Workspace) -> list[OfferedTool]:
        """Returns the tools with the links applied.

        A linked tool is the library's, under the name and the description that the model knew it by.
        """
        by_name, links = {tool.name: tool for tool in tools}, self.links or {}
        entries = workspace.tools.in_bulk(links.values()) if links else {}
        for name, key in links.items():
            if not (entry := entries.get(key)):
                raise NotFound(
                    f"The tool that {name[:80]} is linked to is not in the library.", field="links"
                )
            if entry.is_bound_to_its_name and entry.name != name:
                raise Refusal(
                    f"The code of {entry.name} defines a function of that name, so it cannot run as {name[:80]}.",
                    field="links",
                )
            known = by_name.get(name, entry.spec)
            by_name[name] = entry.offered().model_copy(
                update={"name": name, "description": known.description}
            )
        return list(by_name.values()) if links else tools

    def applied_to(self, setup: Setup) -> Setup:
        for name in self.descriptions.keys() - {tool.name for tool in setup.tools}:
            raise Refusal(f"No tool named {name[:80]} is offered at this step.", field="descriptions")
        return Setup(
            model=setup.model,
            tools=described(setup.tools, self.descriptions),
            system=setup.system.replace("\0", "") if self.system is None else self.system,
            identity=setup.identity.overlaid(self.identity),
            settings=setup.settings.overlaid(self.settings),
        )


@dataclass(frozen=True)
class Rerun:
    """A request to go on from a step of a session, with some changes."""

    # The workspace that it runs in. The session may be someone else's, shown on a room's screen.
    workspace: Workspace
    session: Session
    at: int
    # New values for fields of that step.
    edit: JsonObject = field(default_factory=dict)
    model: ChatModel | None = None
    # Use the tools as they are now, and not as they were at that step.
    current_tools: bool = False
    changes: Changes = field(default_factory=Changes)
    # Our own session file holds its tools' code. A fork by the API runs it, unless it asks for recorded results.
    runs_imported_code: bool = False
    # The later result that `edit` is of instead. The model gets it when it makes that call again.
    edited_result: int | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.at <= self.session.last_seq:
            raise NotFound(f"This session has no step {self.at}.")

    def edit_at_start(self, log: Log) -> JsonObject:
        return {} if self.edited_result else keeping_its_failure(log, log[self.at], self.edit)

    def with_later_edit(self, log: Log) -> tuple[Log, Call | None]:
        """Returns the log with `edited_result` edited, and that result's call, if the rerun has such an edit."""
        if not (seq := self.edited_result):
            return log, None
        step = log[seq]
        assert isinstance(step, ToolResult)
        if not (step.is_unanswered or Recorded.of(log.calls[step.call])):
            raise Refusal(
                "That result did not come from the tool, so from an earlier start there is none to replace. "
                f"Start at step {seq}, or undo its edit.",
                field="edit",
            )
        edited = with_result_edited(log, seq, keeping_its_failure(log, step, self.edit))
        return edited, edited.calls[step.call]

    @property
    def is_own(self) -> bool:
        return self.session.workspace_id == self.workspace.id

    @cached_property
    def round(self) -> Round | None:
        return round_at(self.session.stored_log.rounds(self.at, reach_of(self.session, self.at)), self.at)

    @cached_property
    def served_by(self) -> ChatModel | None:
        return server_of(self.session, self.round) if self.is_own else None

    @cached_property
    def results(self) -> Results:
        """Whether its calls really run, or get the results that the session has on record."""
        if self.changes.results:
            return self.changes.results
        if self.current_tools:
            return "live"
        session, round_ = self.session, self.round
        # A run that we only watched has no tools here, and someone else's servers are not ours to call.
        if round_ and (
            round_.request.imported
            or (not self.is_own and any(map(has_external_effects, round_.setup.tools)))
        ):
            return "recorded"
        if session.origin == Session.Origin.IMPORT:
            return "live" if round_ and self.runs_imported_code else "recorded"
        return "recorded" if playback_of(session) else "live"


def round_at(log: Log, seq: int) -> Round | None:
    """The round whose set-up a rerun starts with. The log must go as far as `reach_of` says.

    For a message, that is the round which answered it. For an application's call, it is the one that got the result.
    """
    if isinstance(log[seq], UserMessage | Context):
        seq = next((step.seq for step in log.after(seq) if not isinstance(step, UserMessage | Context)), seq)
    elif isinstance(log[seq], CallStep):
        following = next((step for step in log.after(seq) if isinstance(step, Request | UserMessage)), None)
        seq = following.seq if isinstance(following, Request) and following.is_an_applications else seq
    return log.round_of(seq)


def reach_of(session: Session, seq: int) -> int:
    """The first request from a step on, or else the log's end."""
    requests = session.steps.filter(kind="request", seq__gte=seq).values_list("seq", flat=True)
    return min(requests.first() or session.last_seq, session.last_seq)


def maker_of(session: Session, round_: Round) -> Session | None:
    """The session in which a round's request was made. None if it may have come in a file, however many forks ago."""
    while round_.request.seq <= session.inherited_seq and session.parent:
        session = session.parent
    return session if round_.request.seq > session.inherited_seq else None


def server_of(session: Session, round_: Round | None) -> ChatModel | None:
    """One of the owner's models on the server that a recorded round went to, under the application's name for it."""
    if not (round_ and (maker := maker_of(session, round_)) and (maker.is_observed or maker.alias)):
        return None
    then, used = round_.setup.model, maker.recorder.model_id if maker.recorder else maker.model_id
    if not (then.model and then.base_url and then.api in DIALECTS):
        return None
    apis = [api for api, each in DIALECTS.items() if each.vendor == DIALECTS[then.api].vendor]
    there = ChatModel.objects.filter(workspace=session.workspace_id, base_url=then.base_url, api__in=apis)
    model = max(there, key=lambda each: (each.id == used, each.model == then.model), default=None)
    return model and model.under(
        Alias(model_id=model.id, api=then.api, model=then.model), session.workspace_id
    )


def setup_at(session: Session, round_: Round | None, is_own: bool) -> Setup:
    """Returns the set-up that a rerun starts with: that of the round, with no tool simulated.

    Where no request was made, the session's owner gets what the next would have been made with.
    """
    if round_:
        setup = round_.setup.simulating(lambda _: False)
        return _with_room_for_its_turn(setup, session, round_) if round_.request.imported else setup
    model = session.model.spec if is_own and session.model else ModelSpec(name="", api="")
    return session.setup(model) if is_own else Setup(model=model)


def _with_room_for_its_turn(setup: Setup, session: Session, round_: Round) -> Setup:
    """Raises the limit on requests where the application's own turn went past it. It never had that limit."""
    made = session.steps.filter(kind="request", turn=session.turn_of(round_.request.seq) or 0).count()
    if made <= setup.settings.max_rounds:
        return setup
    settings = setup.settings.model_copy(update={"max_rounds": min(2 * made, limits.ROUNDS_PER_TURN)})
    return setup.model_copy(update={"settings": settings})


def model_meant_by(session: Session) -> UUID | None:
    """Returns the id of the session's model or, for an untouched import, of a usable model like the one in its log.

    An import that nobody has carried on is on the scripted model only for want of a choice.
    """
    is_as_imported = session.origin == Session.Origin.IMPORT and session.last_seq == session.inherited_seq
    if is_as_imported and session.model and session.model.is_scripted:
        last = session.stored_log.rounds(session.last_seq, session.last_seq)
        then = last.setup_before(session.last_seq + 1)
        if then and (alike := model_like(then.model, usable_models(session.workspace))):
            return alike.id
    return session.model_id


def model_like(then: ModelSpec, models: Iterable[ChatModel]) -> ChatModel | None:
    """Returns the first of the models that match `then` most closely. None rather than one that is merely there."""
    candidates = [(each, each.spec) for each in models]
    traits: list[Callable[[ModelSpec], object]] = [
        lambda spec: (spec.name, spec.api, spec.base_url, spec.model)
    ]
    if then.api != SCRIPTED and then.model:
        traits += [
            lambda spec: (spec.api, spec.base_url, spec.model),
            lambda spec: (spec.api, spec.model),
            lambda spec: spec.model,
            lambda spec: _AROUND_A_NAME.sub("", spec.model).casefold(),
        ]
    # A recorder's own model answered, in place of the one that the application named.
    if then.name != then.model:
        traits.insert(2, lambda spec: spec.name)
    alike = (each for trait in traits for each, spec in candidates if trait(spec) == trait(then))
    return next(alike, None)
