"""Starting a session."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import Case, When

from tools_app.apis import SCRIPTED
from tools_app.library.examples import SYSTEM_PROMPT
from tools_app.models import ChatModel, Session, Tool, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.runtime.setups import values_of

UNUSED_COMPARED = 20


def default_model(workspace: Workspace, free: bool = False) -> ChatModel | None:
    models = workspace.chat_models.filter(api=SCRIPTED) if free else usable_models(workspace)
    return (
        models.filter(lesson="")
        .order_by(Case(When(workspace=workspace, is_example=True, then=0), default=1), "created")
        .first()
    )


def default_tools(workspace: Workspace) -> list[Tool]:
    return _one_of_each_name(workspace.tools.filter(is_example=True))


@transaction.atomic
def blank_session(
    workspace: Workspace, like: Session | None = None, tools: Sequence[Tool] | None = None
) -> Session:
    """An empty session for the workbench, set up like another if one is given.

    An unused one is reused only if it is set up just so already: it may be open in another tab.
    """
    session = Session(workspace=workspace, system=SYSTEM_PROMPT)
    like = None if like and like.lesson else like
    if like:
        session.system, session.identity, session.settings = like.system, like.identity, like.settings
        session.pauses = like.pauses
    session.model = (like and like.model) or default_model(workspace)
    if tools is None:
        tools = _one_of_each_name(like.offered_tools()) if like else default_tools(workspace)
    wanted = values_of(session, [tool.id for tool in tools])
    unused = workspace.sessions.filter(origin=Session.Origin.WORKBENCH, last_seq=0, title="", is_listed=False)
    if same := next((each for each in unused[:UNUSED_COMPARED] if values_of(each) == wanted), None):
        return same
    session.save()
    session.offer(tools)
    return session


def _one_of_each_name(tools: Iterable[Tool]) -> list[Tool]:
    return list({tool.name: tool for tool in tools}.values())
