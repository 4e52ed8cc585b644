"""What a rerun changes in the set-up of the run that it starts from. A fork and a repeat both ask here."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from tools_app import limits
from tools_app.apis import SCRIPTED
from tools_app.loop.log import Log, Round
from tools_app.loop.setup import (
    Descriptions,
    Identity,
    ModelSpec,
    OfferedTool,
    Settings,
    Setup,
    SystemPrompt,
    described,
)
from tools_app.loop.steps import UserMessage
from tools_app.loop.values import Value
from tools_app.models import ChatModel, Session, Workspace
from tools_app.refusal import NotFound, Refusal
from tools_app.runtime.playbacks import playback_of

Results = Literal["live", "recorded"]

# A router's or a vendor's prefix, and a snapshot's date.
_AROUND_A_NAME = re.compile(r"^.*/|[-@:](\d{4}-?\d\d-?\d\d|latest)$")


class Changes(Value):
    """Whatever is left out stays as it was."""

    system: SystemPrompt | None = None
    descriptions: Descriptions = {}
    identity: Identity | None = None
    settings: Settings | None = None
    results: Results | None = None
    # The library's tool that really runs for each name, when results are live or a call was not recorded.
    links: Annotated[dict[str, UUID], Field(max_length=limits.TOOLS_PER_SESSION)] | None = None

    def linked(self, tools: list[OfferedTool], workspace: Workspace) -> list[OfferedTool]:
        """A linked tool is the library's, under the name and the description that the model knew it by."""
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


NO_CHANGES = Changes()


def round_at(log: Log, seq: int) -> Round | None:
    """The one whose set-up a rerun starts with. For a message, that is the round which answered it."""
    return log.round_of(seq + isinstance(log[seq], UserMessage))


def setup_at(session: Session, round_: Round | None, is_own: bool) -> Setup:
    """Where no request was made, its owner gets what the next would have been made with."""
    if round_:
        return round_.setup
    model = session.model.spec if is_own and session.model else ModelSpec(name="", api="")
    return session.setup(model) if is_own else Setup(model=model)


def usual_results(session: Session, round_: Round | None) -> Results:
    """A run that we only watched has no tools here that could give a real result."""
    is_observed = session.origin == Session.Origin.IMPORT or (round_ and round_.request.imported)
    has_recorded_case = session.origin == Session.Origin.TRIAL and playback_of(session)
    return "recorded" if is_observed or session.plays_back or has_recorded_case else "live"


def model_meant_by(session: Session) -> UUID | None:
    """An import that nobody has carried on is on the scripted model only for want of a choice."""
    is_as_imported = session.origin == Session.Origin.IMPORT and session.last_seq == session.inherited_seq
    if is_as_imported and session.model and session.model.is_scripted:
        last = session.stored_log.rounds(session.last_seq, session.last_seq)
        then = last.setup_before(session.last_seq + 1)
        if then and (alike := model_like(then.model, session.workspace.usable_models)):
            return alike.id
    return session.model_id


def model_like(then: ModelSpec, models: Iterable[ChatModel]) -> ChatModel | None:
    """The first of the closest, or none rather than a model that is merely there."""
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
