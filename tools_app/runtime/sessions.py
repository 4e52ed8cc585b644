"""Starting a session."""

from django.db import transaction
from django.db.models import Case, When

from tools_app.examples import SYSTEM_PROMPT
from tools_app.models import ChatModel, Session, Tool, Workspace
from tools_app.providers import SCRIPTED


def default_model(workspace: Workspace, free: bool = False) -> ChatModel | None:
    models = workspace.chat_models.filter(api=SCRIPTED) if free else workspace.usable_models
    return (
        models.filter(lesson="")
        .order_by(Case(When(workspace=workspace, is_example=True, then=0), default=1), "created")
        .first()
    )


def default_tools(workspace: Workspace) -> list[Tool]:
    return list({tool.name: tool for tool in workspace.tools.filter(is_example=True)}.values())


@transaction.atomic
def blank_session(workspace: Workspace, like: Session | None = None) -> Session:
    """An empty session for the workbench, set up like another if one is given. Unused ones are reused."""
    like = None if like and like.lesson else like
    if like and not like.last_seq:
        return like
    unused = workspace.sessions.filter(origin=Session.Origin.WORKBENCH, last_seq=0, title="").first()
    if unused and not like:
        return unused
    session = unused or Session(workspace=workspace)
    if like:
        session.model = like.model or default_model(workspace)
        session.system, session.identity, session.settings = like.system, like.identity, like.settings
        session.pauses = like.pauses
        tools = list({tool.name: tool for tool in like.offered_tools()}.values())
    else:
        session.model, session.system, tools = (
            default_model(workspace),
            SYSTEM_PROMPT,
            default_tools(workspace),
        )
    session.save()
    session.offer(tools)
    return session
